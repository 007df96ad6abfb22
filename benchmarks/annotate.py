"""Time and memory of `spacy crf-ner annotate`, on CoNLL-2003's sentences, each with a new word.

The last column shows how it scales: the rate of each run over that of one worker on the same input.
The time includes starting the command and its workers. Run it on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from common import Bench, header, row


def main() -> None:
    bench = Bench(__doc__)
    model, docs = bench.train("conll2003"), bench.docs("conll2003", "train")
    sentences = [(doc.text, len(doc) + 1) for doc in docs]
    header(
        "Records",
        "Workers",
        "Seconds",
        "Records/s",
        "Words/s",
        "Peak of one process (MiB)",
        "Speed-up",
    )
    seconds_alone = {}
    for size, workers in ((100_000, 1), (1_000_000, 1), (1_000_000, 2)):
        records = bench.scaled(size)
        with tempfile.TemporaryDirectory() as folder:
            source, words = Path(folder, "in.jsonl"), 0
            with source.open("w", encoding="utf-8") as file:
                for index, (text, length) in zip(range(records), cycle(sentences)):
                    file.write(json.dumps({"id": index, "text": f"{text} ref{index}"}) + "\n")
                    words += length
            command = [
                sys.executable,
                "-m",
                "spacy",
                "crf-ner",
                "annotate",
                model,
                source,
                Path(folder, "out"),
            ]
            started = time.perf_counter()
            with subprocess.Popen(
                [*command, "--workers", str(workers)], stdout=subprocess.DEVNULL
            ) as run:
                _, status, usage = os.wait4(run.pid, 0)
            taken = time.perf_counter() - started
        if status:
            sys.exit("annotate failed.")
        speed_up = seconds_alone.setdefault(size, taken) / taken
        rates = (f"{count / taken:,.0f}" for count in (records, words))
        row(f"{records:,}", workers, round(taken), *rates, usage.ru_maxrss // 1024, speed_up)


if __name__ == "__main__":
    main()
