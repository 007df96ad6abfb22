"""What `train` reaches from a few labels: with each preset, and with raw text as well.

Each sample of CoNLL-2003 is drawn at random from its training documents. No other label is used.
"""

import random
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from common import CORPORA, Bench, cpu_seconds, f1, header, row, run_parts, run_spacy

# isort: split
import spacy
from distil import news, raw_text
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.workflow.plan import with_steps
from spacy_crf_ner.workflow.presets import preset_config
from spacy_crf_ner.workflow.train import train


def sample(bench: Bench, size: int, seed: int) -> tuple[Path, list[Doc]]:
    """A file of so many training documents, and the other training documents."""
    documents = bench.docs("conll2003", "train", by_sentence=False)
    random.Random(seed).shuffle(documents)
    size = size if bench.args.scale == 1 else len(documents) // 2
    return bench.save(f"few-{size}-{seed}", documents[:size]), documents[size:]


def options(bench: Bench, preset: str = "encoder") -> dict:
    encoder = bench.args.encoder if preset == "encoder" else ""
    return {"encoder": encoder or None, "steps": 5 if bench.args.scale < 1 else None, "force": True}


def final_model(bench: Bench, corpus: str, preset: str, data: Path) -> Language:
    """The model that `train` saves for a small corpus, without the folds that only score it."""
    lang, chosen = CORPORA[corpus][0], options(bench, preset)
    docs = list(read_docs(data, Vocab()))
    config = preset_config(lang, preset, encoder=chosen["encoder"])
    path = bench.work / f"few-{lang}-{preset}.cfg"
    with_steps(config, None, sum(map(len, docs))).to_disk(path, interpolate=False)
    dev = bench.save(f"few-dev-{lang}", docs[:1])  # Unused: the last weights are the ones kept.
    best = bench.train(corpus, preset, variant=data.stem, config=path, train=data, dev=dev)
    return spacy.load(best.with_name("model-last"))


def compare(
    bench: Bench, presets: list[str], corpus: str, samples: list[Path], gold: list[Doc]
) -> Iterator[str]:
    """A cell for each preset: the mean F1, and that of each sample."""
    for preset in presets:
        found = [f1(final_model(bench, corpus, preset, data), gold) for data in samples]
        yield f"{statistics.mean(found):.1f} ({', '.join(f'{score:.1f}' for score in found)})"


def english(bench: Bench) -> None:
    """All are scored in one process, so that the encoder reads the test text once."""
    presets = (bench.args.presets or "default,en_crf_web,encoder").split(",")
    header("Training data", *presets)
    gold = bench.docs("conll2003", bench.args.split, by_sentence=False)
    for size in (60, 20):
        samples = [sample(bench, size, seed)[0] for seed in range(bench.args.seeds)]
        row(f"CoNLL-2003, {size} documents", *compare(bench, presets, "conll2003", samples, gold))
    for corpus in ("crossner", "crossner_ai"):
        data, gold = bench.data(corpus, "train"), bench.docs(corpus, bench.args.split)
        row(corpus, *compare(bench, presets, corpus, [data], gold))


def spanish(bench: Bench) -> None:
    """The Waiting List's first 500 training sentences, scored on its first 1,000 test sentences."""
    corpus = "waiting_list"
    presets = (bench.args.presets or "encoder,default,pretrained").split(",")
    data = bench.save(f"few-{corpus}", bench.docs(corpus, "train")[:500])
    gold = bench.docs(corpus, bench.args.split)[:1000]
    header("Training data", *presets)
    row(corpus, *compare(bench, presets, corpus, [data], gold))


def command(bench: Bench) -> None:
    """The whole command on 60 documents, in a new process, with the encoder downloaded."""
    data, output = sample(bench, 60, 0)[0], bench.work / "few-command"
    header("Preset", "Seconds", "CPU (s)")
    for preset in ("en_crf_web", "encoder"):
        shutil.rmtree(output, ignore_errors=True)
        chosen = [f"--{k}={v}" for k, v in options(bench, preset).items() if v and k != "force"]
        started, cpu = time.perf_counter(), cpu_seconds()
        run_spacy("crf-ner", "train", data, output, "--lang", "en", "--preset", preset, *chosen)
        row(preset, time.perf_counter() - started, cpu_seconds() - cpu)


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
        result = train(data, output, lang="en", text=raw, log=print, **options(bench))
        minutes = (time.process_time() - started) / 60
        found = [f1(spacy.load(model), gold) for model in (result.teacher, result.model)]
        speeds = (
            scores["tokens_per_second"] for scores in (result.scores["teacher"], result.scores)
        )
        row(seed, *found, *(f"{speed:,.0f}" for speed in speeds), minutes)


if __name__ == "__main__":
    parts = [english, spanish, command, student]
    run_parts(__doc__, parts, split="test", seeds=3, presets="", encoder="", news=0)
