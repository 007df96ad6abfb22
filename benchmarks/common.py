"""Corpora and trained pipelines for the benchmarks. Whatever is in the work folder is reused."""

import os

# Every figure is for one core. This must come before NumPy and torch are imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.languages import blank_pipeline

HERE = Path(__file__).parent
SPLITS = ("train", "dev", "test")
# For each folder of a corpus: its language, and its train, dev and test files.
CORPORA = {
    "conll2003": ("en", "train.txt", "valid.txt", "test.txt"),
    "ncbi_disease": ("en", "train.tsv", "devel.tsv", "test.tsv"),
    "wnut17": ("en", "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
    "crossner": ("en", *(f"music.{split}.txt" for split in SPLITS)),
    "crossner_ai": ("en", *(f"ai.{split}.txt" for split in SPLITS)),
    "wikigold": ("en", *["wikigold.conll.txt"] * 3),  # It has no splits, and is only scored on.
    "uner_en_ewt": ("en", *(f"en_ewt-ud-{split}.iob2" for split in SPLITS)),
    "zh_resume": ("zh", "train.char.bmes", "dev.char.bmes", "test.char.bmes"),
    "ja_gsd": ("ja", "train.bio", "dev.bio", "test.bio"),
    "waiting_list": ("es", *(f"wl.{split}.iob2.gz" for split in SPLITS)),
    "uner_zh_gsdsimp": ("zh", *(f"zh_gsdsimp-ud-{split}.iob2" for split in SPLITS)),
}
# Where a corpus shares another's folder.
FOLDERS = {"crossner_ai": "crossner"}

_TRIAL = ("--training.max_steps", 20, "--training.eval_frequency", 20)


class Bench:
    def __init__(self, description: str | None, parts: Sequence[str] = (), **options: Any) -> None:
        """`parts` can be chosen with --only. `options` become flags, with those defaults."""
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("corpora", type=Path, help=f"A folder with {', '.join(CORPORA)}.")
        parser.add_argument("--work", type=Path, default=HERE / "work")
        parser.add_argument(
            "--scale", type=float, default=1.0, help="Below 1, shrinks the work to try the script."
        )
        if parts:
            parser.add_argument("--only", nargs="+", choices=parts, default=parts)
        for name, default in options.items():
            parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
        self.args = parser.parse_args()
        self.work: Path = self.args.work.absolute()

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.args.scale))

    def data(
        self, corpus: str, split: str, *, by_sentence: bool = True, spans_key: str = ""
    ) -> Path:
        lang, *files = CORPORA[corpus]
        name = "-".join(filter(None, [split, "" if by_sentence else "documents", spans_key]))
        path = self.work / "data" / corpus / f"{name}.spacy"
        if not path.exists():
            source = self.args.corpora / FOLDERS.get(corpus, corpus) / files[SPLITS.index(split)]
            options = ["--by-sentence"] if by_sentence else []
            options += ["--spans-key", spans_key] if spans_key else []
            run_spacy("crf-ner", "convert", source, path, "--lang", lang, *options)
        return path

    def docs(self, corpus: str, split: str, **options: Any) -> list[Doc]:
        vocab = blank_pipeline(CORPORA[corpus][0]).vocab
        return list(read_docs(self.data(corpus, split, **options), vocab))

    def save(self, name: str, docs: Iterable[Doc]) -> Path:
        path = self.work / "data" / f"{name}.spacy"
        path.parent.mkdir(parents=True, exist_ok=True)
        DocBin(docs=docs).to_disk(path)
        return path

    def config(self, corpus: str, preset: str = "default") -> Path:
        """The preset "ner" is spaCy's efficiency recipe."""
        lang = CORPORA[corpus][0]
        path = self.work / "configs" / f"{preset}-{lang}.cfg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if preset != "ner":
            run_spacy("crf-ner", "init", path, "--lang", lang, "--preset", preset, "--force")
        elif not path.exists():
            # Japanese gets the characters of spaCy's Chinese tokenizer, as crf_ner does.
            recipe = ["-l", "zh" if lang == "ja" else lang, "-p", "ner"]
            run_spacy("init", "config", path, *recipe, "-o", "efficiency")
        return path

    def train(
        self,
        corpus: str,
        preset: str = "default",
        *options: object,
        seed: int = 0,
        variant: str = "",
        train: Path | None = None,
        dev: Path | None = None,
        config: Path | None = None,
    ) -> Path:
        """Returns the best pipeline's folder. `variant` names a run that has other options."""
        folder = self.work / "runs" / "-".join(filter(None, [corpus, preset, variant, str(seed)]))
        if not (folder / "run.json").exists():
            started = cpu_seconds()
            log = run_spacy(
                *("train", config or self.config(corpus, preset), "--output", folder),
                *("--paths.train", train or self.data(corpus, "train")),
                *("--paths.dev", dev or self.data(corpus, "dev")),
                *("--nlp.lang", CORPORA[corpus][0], "--system.seed", seed, *options),
                *(_TRIAL if self.args.scale < 1 else ()),
            )
            srsly.write_json(folder / "run.json", {"seconds": cpu_seconds() - started, "log": log})
        return folder / "model-best"


def run_parts(
    description: str | None, parts: Sequence[Callable[[Bench], None]], **options: Any
) -> None:
    """Run the functions that --only names, or all of them."""
    by_name = {part.__name__: part for part in parts}
    bench = Bench(description, list(by_name), **options)
    for name in bench.args.only:
        by_name[name](bench)


def run_spacy(*arguments: object, python: str = sys.executable) -> str:
    command = [python, "-m", "spacy", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{run.stdout}{run.stderr}")
    return run.stdout


def cpu_seconds() -> float:
    """Of the child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def training_seconds(model: Path) -> float:
    return srsly.read_json(model.parent / "run.json")["seconds"]


def annotated(nlp: Language, gold: Sequence[Doc]) -> list[Example]:
    return list(map(Example, nlp.pipe(doc.text for doc in gold), gold))


def scores(nlp: Language, gold: Sequence[Doc]) -> dict[str, Any]:
    """One scorer for every component: an entity must have exactly the gold characters."""
    return spacy.registry.get("scorers", "spacy_crf_ner.ner_scorer.v1")()(annotated(nlp, gold))


def f1(nlp: Language, gold: Sequence[Doc]) -> float:
    return 100 * scores(nlp, gold)["ents_f"]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
