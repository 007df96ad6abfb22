"""An exported wheel's size, start, memory and speed. --python is that of an environment for it:

python -m venv bare && bare/bin/pip install spacy    # and numba, for the extra `fast`
"""

import json
import subprocess
import sys
import tempfile

from common import Bench, header, row

# isort: split
import spacy
from processes import Timer, in_new_process

from spacy_crf_ner.workflow.export import export

START = """
import json
started = time.perf_counter()
nlp = spacy.load("en_bench")
nlp("Mr Smith flew to Paris.").ents
print(time.perf_counter() - started, peak())
texts, expected = json.load(open(sys.argv[1]))
found = {
    f"{i} {e.start_char} {e.end_char} {e.label_}": e._.crf_confidence
    for i, doc in enumerate(nlp.pipe(texts)) for e in doc.ents
}
shared = found.keys() & expected.keys()
drift = max([0] + [abs(found[key] - expected[key]) for key in shared])
print(peak(), len(found.keys() ^ expected.keys()), drift)
"""


def main() -> None:
    bench = Bench(__doc__, python=sys.executable, model="")
    model, python = bench.args.model or bench.train("conll2003"), bench.args.python
    wheel = export(model, bench.work / "wheels", name="bench")
    sentences, documents = (
        [doc.text for doc in bench.docs("conll2003", "test", by_sentence=unit)]
        for unit in (True, False)
    )
    expected = {
        f"{index} {e.start_char} {e.end_char} {e.label_}": e._.crf_confidence
        for index, doc in enumerate(spacy.load(model).pipe(sentences))
        for e in doc.ents
    }
    (path := bench.work / "expected.json").write_text(json.dumps([sentences, expected]))
    with tempfile.TemporaryDirectory() as site:
        install = ["-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", site, wheel]
        subprocess.run([sys.executable, *install], check=True)
        first, start, most, changed, drift = in_new_process(
            START, path, python=python, PYTHONPATH=site
        )
        header("Measure", "Result")
        row("Wheel", f"{wheel.stat().st_size / 1e6:.1f} MB")
        row("From spacy.load to the first entity", f"{first:.2f} s")
        row("Peak memory then, and after the test split", f"{start:.0f} and {most:.0f} MiB")
        row(f"Entities that differ, of {len(expected)}", round(changed))
        row("Largest change of confidence", f"{drift:.4f}")
        timer, peer = Timer(python, PYTHONPATH=site), bench.train("conll2003", "ner")
        for title, texts, call in [
            ("`extract`, sentences", sentences, "extract"),
            ("Sentences", sentences, "pipe"),
            ("Documents", documents, "pipe"),
        ]:
            runs = [
                (timer(peer, texts), timer("en_bench", texts, call)) for _ in range(bench.scaled(3))
            ]
            theirs, ours = map(min, zip(*runs, strict=True))
            row(f"{title}, over ner", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
