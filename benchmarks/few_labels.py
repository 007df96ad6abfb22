"""What `train` reaches from a few labels: with the encoder preset, and with raw text as well.

Each sample of CoNLL-2003 is drawn at random from its training documents. No other label is used.
"""

import random
import shutil
import statistics
import time
from pathlib import Path

from common import Bench, cpu_seconds, f1, header, row, run_parts, run_spacy

# isort: split
import spacy
from distil import news, raw_text
from spacy.tokens import Doc

from spacy_crf_ner.workflow.train import train


def sample(bench: Bench, size: int, seed: int) -> tuple[Path, list[Doc]]:
    """A file of so many training documents, and the other training documents."""
    documents = bench.docs("conll2003", "train", by_sentence=False)
    random.Random(seed).shuffle(documents)
    size = size if bench.args.scale == 1 else len(documents) // 2
    return bench.save(f"few-{size}-{seed}", documents[:size]), documents[size:]


def options(bench: Bench) -> dict:
    steps = 5 if bench.args.scale < 1 else None
    return {"lang": "en", "encoder": bench.args.encoder or None, "steps": steps, "force": True}


def encoder(bench: Bench) -> None:
    """All in one process, so that the test text is encoded once."""
    split, seeds = bench.args.split, range(bench.args.seeds)
    conll = bench.docs("conll2003", split, by_sentence=False)
    cases = {
        f"CoNLL-2003, {size} documents": ([sample(bench, size, s)[0] for s in seeds], conll)
        for size in (20, 60)
    }
    for corpus in ("crossner", "crossner_ai"):
        cases[corpus] = [bench.data(corpus, "train")], bench.docs(corpus, split)
    header("Training data", "F1", "Of each sample")
    for name, (files, gold) in cases.items():
        results = (train(f, bench.work / "few", preset="encoder", **options(bench)) for f in files)
        found = [f1(spacy.load(result.model), gold) for result in results]
        row(name, statistics.mean(found), " ".join(f"{score:.1f}" for score in found))


def command(bench: Bench) -> None:
    """The whole command on 60 documents, in a new process, with the encoder downloaded."""
    data, output = sample(bench, 60, 0)[0], bench.work / "few-command"
    shutil.rmtree(output, ignore_errors=True)
    chosen = [f"--{k}={v}" for k, v in options(bench).items() if v and k != "force"]
    started, cpu = time.perf_counter(), cpu_seconds()
    run_spacy("crf-ner", "train", data, output, "--preset", "encoder", *chosen)
    header("Command", "Seconds", "CPU (s)")
    row("train --preset encoder", time.perf_counter() - started, cpu_seconds() - cpu)


def student(bench: Bench) -> None:
    """The raw text is that of the other training documents, and with --news other news too."""
    gold = bench.docs("conll2003", bench.args.split, by_sentence=False)
    header("Sample", "Teacher F1", "Student F1", "Teacher, tokens/s", "Student", "CPU (min)")
    for seed in range(bench.args.seeds):
        data, others = sample(bench, 60, seed)
        texts = [doc.text for doc in others] + (news(bench) if bench.args.news else [])
        raw, _ = raw_text(bench, f"few-{seed}", texts, float("inf"))
        shutil.rmtree(output := bench.work / f"few-student-{seed}", ignore_errors=True)
        started = time.process_time()
        result = train(data, output, text=raw, log=print, **options(bench))
        minutes = (time.process_time() - started) / 60
        found = [f1(spacy.load(model), gold) for model in (result.teacher, result.model)]
        speeds = (
            scores["tokens_per_second"] for scores in (result.scores["teacher"], result.scores)
        )
        row(seed, *found, *(f"{speed:,.0f}" for speed in speeds), minutes)


if __name__ == "__main__":
    run_parts(__doc__, [encoder, command, student], split="test", seeds=3, encoder="", news=0)
