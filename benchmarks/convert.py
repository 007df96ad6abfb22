"""Time and peak memory of `spacy crf-ner convert` on a corpus, and on ten copies of it.

    python benchmarks/convert.py FOLDER

FOLDER holds CoNLL-2003 as *.txt files. Each figure is that of a whole process; the first row,
on one sentence, is the cost of starting spaCy. Needs Linux or macOS.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# ru_maxrss counts bytes on macOS, and kibibytes on Linux.
MAXRSS_PER_MEBIBYTE = 2**20 if sys.platform == "darwin" else 2**10


def measure(corpus: str) -> str:
    """The cells of a table row: tokens, wall time, CPU time and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "corpus.txt"), Path(folder, "corpus.spacy")
        source.write_text(corpus, encoding="utf-8")
        command = [sys.executable, "-m", "spacy", "crf-ner", "convert", "--lang", "en"]
        started = time.perf_counter()
        with subprocess.Popen([*command, source, output], stdout=subprocess.PIPE, text=True) as run:
            summary = run.stdout.read()
            _, status, usage = os.wait4(run.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit("convert failed.")
    tokens = int(re.search(r"tokens +(\d+)", summary)[1])
    return (
        f"{tokens:,} | {seconds:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s "
        f"| {usage.ru_maxrss / MAXRSS_PER_MEBIBYTE:,.0f} MiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.txt"))
    if not files:
        parser.error("the folder holds no .txt file.")
    corpus = "".join(file.read_text(encoding="utf-8") + "\n" for file in files)
    print("| Input | Tokens | Wall time | CPU time | Peak memory |\n|---|--:|--:|--:|--:|")
    for name, text in {"one sentence": "Hello O\n", "1x": corpus, "10x": corpus * 10}.items():
        print(f"| {name} | {measure(text)} |", flush=True)


if __name__ == "__main__":
    main()
