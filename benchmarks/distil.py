"""`distil` with no annotated data: the F1 of a term list, and of its student.

The raw text is the text of a training split, never dev or test text.
"""

import csv
import gzip
import random
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from common import Bench, f1, header, row, run_parts

# isort: split
import spacy
import srsly
from spacy.tokens import Doc

from spacy_crf_ner.teachers import find_teacher
from spacy_crf_ner.workflow.distil import distil

COLUMNS = ["Raw words", "Teacher F1", "Student F1", "CPU (s)"]


def news(bench: Bench) -> list[str]:
    texts = []
    for path in sorted((bench.args.corpora / "news_text").glob("*.txt.gz")):
        texts += gzip.decompress(path.read_bytes()).decode().splitlines()
    random.Random(0).shuffle(texts)
    return texts


def raw_text(bench: Bench, name: str, texts: Iterable[str], words: float) -> tuple[Path, int]:
    """The first of the texts, up to so many words."""
    records, count = [], 0
    for text in texts:
        if count >= words:
            break
        records.append({"text": text})
        count += len(text.split())
    path = bench.work / "data" / f"raw-{name}-{count}.jsonl"
    srsly.write_jsonl(path, records)
    return path, count


def compare(
    bench: Bench, name: str, teacher: str | Path, texts: Sequence[str], test: Sequence[Doc]
) -> None:
    path, words = raw_text(bench, name, texts, bench.scaled(bench.args.words))
    steps, started = 20 if bench.args.scale < 1 else None, time.process_time()
    output = bench.work / "students" / name
    result = distil(teacher, path, output, lang="en", steps=steps, force=True)
    taken = time.process_time() - started
    models = find_teacher(str(teacher), "en").load(), spacy.load(result.model)
    row(name, words, *(f1(nlp, test) for nlp in models), round(taken))


def term_list(bench: Bench) -> None:
    """Each list holds the diseases of another third of NCBI's training split."""
    sentences, test = (bench.docs("ncbi_disease", split) for split in ("train", bench.args.split))
    size = len(sentences) // 3
    header("Term list", *COLUMNS)
    for number in range(bench.args.lists):
        third, terms = sentences[number * size :][:size], bench.work / "data" / "diseases.csv"
        with terms.open("w", encoding="utf-8", newline="") as file:
            rows = {(entity.text, entity.label_) for doc in third for entity in doc.ents}
            csv.writer(file).writerows(sorted(rows))
        compare(bench, f"terms-{number}", terms, [doc.text for doc in sentences], test)


if __name__ == "__main__":
    run_parts(__doc__, [term_list], words=200_000, lists=3, split="test")
