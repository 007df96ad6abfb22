"""Distil each kind of teacher, and print its F1 and speed beside its student's.

The raw text is the text of a training split and `news_text`, never dev or test text.
"""

import csv
import gzip
import random
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from common import Bench, f1, header, row, run_parts, seconds

# isort: split
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc

from spacy_crf_ner import warm_up
from spacy_crf_ner.teachers import find_teacher
from spacy_crf_ner.workflow.distil import distil

COLUMNS = ["Raw words", "Teacher F1", "Student F1", "Lower-cased", "Teacher, tokens/s"]
COLUMNS += ["Student, tokens/s", "Student (MB)", "CPU (s)"]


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


def lower_cased(nlp: Language, gold: Sequence[Doc]) -> list[Doc]:
    return [
        Doc(
            nlp.vocab,
            words=[token.lower_ for token in doc],
            spaces=[bool(token.whitespace_) for token in doc],
            ents=[f"{t.ent_iob_}-{t.ent_type_}" if t.ent_type else "O" for t in doc],
        )
        for doc in gold
    ]


def compare(
    bench: Bench,
    name: str,
    teacher: str | Path,
    texts: Sequence[str],
    test: Sequence[Doc],
    **options: Path,
) -> None:
    """A row for each amount of raw text. A student that is in the work folder is reused."""
    args = bench.args
    steps = 20 if args.scale < 1 else args.steps or None
    header(name, *COLUMNS)
    teacher_f1 = f1(find_teacher(str(teacher), "en", args.gpu_id).load(), test)
    limits = [bench.scaled(int(words)) for words in args.words.split(",")]
    for path, words in dict(raw_text(bench, name, texts, limit) for limit in limits).items():
        folder = bench.work / "students" / f"{name}-{words}-{steps or 'planned'}"
        if not (folder / "run.json").exists():
            started = time.process_time()
            result = distil(
                str(teacher),
                path,
                folder,
                lang="en",
                steps=steps,
                answers=bench.work / "answers",
                gpu_id=args.gpu_id,
                force=True,
                **options,
            )
            run = [result.teacher_speed, result.student_speed, time.process_time() - started]
            srsly.write_json(folder / "run.json", run)
        *speeds, taken = srsly.read_json(folder / "run.json")
        student = spacy.load(folder / "model")
        size = sum(file.stat().st_size for file in (folder / "model").rglob("*")) / 1e6
        found = f1(student, test), f1(student, lower_cased(student, test))
        speeds = [f"{speed:,.0f}" for speed in speeds]
        row("", f"{words:,}", teacher_f1, *found, *speeds, size, round(taken))


def on_conll(bench: Bench, name: str, teacher: str | Path, gold: slice, dev: Path) -> None:
    """The student has these of the training documents, and the others as raw text."""
    documents = bench.docs("conll2003", "train", by_sentence=False)
    unlabelled = [doc.text for doc in documents]
    del unlabelled[gold]
    test = bench.docs("conll2003", bench.args.split, by_sentence=False)
    train = bench.save(f"distil-{name}", documents[gold])
    compare(bench, name, teacher, unlabelled + news(bench), test, train=train, dev=dev)


def all_gold(bench: Bench) -> None:
    dev = bench.data("conll2003", "dev", by_sentence=False)
    on_conll(bench, "all_gold", bench.args.teacher, slice(None), dev)


def own_teacher(bench: Bench) -> None:
    """The default model teaches, and the student has a tenth of its gold."""
    teacher = bench.args.own_teacher or bench.train("conll2003")
    dev = bench.data("conll2003", "dev", by_sentence=False)
    on_conll(bench, "own_teacher", teacher, slice(None, None, 10), dev)


def term_list(bench: Bench) -> None:
    """The mentions in the first third of NCBI disease's training split, and no gold at all."""
    sentences, terms = bench.docs("ncbi_disease", "train"), bench.work / "data" / "diseases.csv"
    third = sentences[: len(sentences) // 3]
    with terms.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(sorted({(e.text, e.label_) for doc in third for e in doc.ents}))
    texts = [doc.text for doc in sentences]
    compare(bench, "term_list", terms, texts, bench.docs("ncbi_disease", bench.args.split))


def side_by_side(bench: Bench) -> None:
    """The teacher and the last student of `all_gold` on single sentences, timed beside ner."""
    warm_up()
    test = bench.docs("conll2003", bench.args.split)
    student = max((bench.work / "students").glob("all_gold-*"), key=lambda p: p.stat().st_mtime)
    teacher = find_teacher(bench.args.teacher, "en").load
    models = {"ner": bench.train("conll2003", "ner"), "Student": student / "model"}
    loaders = {name: partial(spacy.load, model) for name, model in models.items()}
    header("Sentences", "F1", "Words/s")
    for name, load in {**loaders, "Teacher": teacher}.items():
        texts = [doc.text for doc in (test[::20] if load is teacher else test)]
        times = []
        for _ in range(bench.scaled(3)):
            nlp = load()  # Anew, so that it has seen none of the text.
            nlp("Warm up.")
            times.append(seconds(lambda nlp=nlp, texts=texts: list(nlp.pipe(texts))))
        row(name, f1(nlp, test), f"{sum(len(text.split()) for text in texts) / min(times):,.0f}")


if __name__ == "__main__":
    run_parts(
        __doc__,
        [all_gold, own_teacher, term_list, side_by_side],
        words="100000,300000,1000000,3000000",
        split="test",
        steps=0,
        teacher="dslim/bert-base-NER",
        own_teacher="",
        gpu_id=-1,
    )
