"""crf_ner's speed and memory on one core, as ratios to spaCy's ner trained on the same data."""

import contextlib
import io
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from common import Bench, header, row, run_parts, run_spacy, seconds

# isort: split
import numpy as np
import spacy
from crf_layer import compare_layers
from processes import Timer, in_new_process
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train

from spacy_crf_ner import warm_up
from spacy_crf_ner.runtime.annotation import writing
from spacy_crf_ner.runtime.decoding import decoder
from spacy_crf_ner.runtime.kernels import numba_kernels, windows
from spacy_crf_ner.runtime.kernels.interface import LstmWeights
from spacy_crf_ner.runtime.kernels.numba_kernels.products import two_rows
from spacy_crf_ner.runtime.kernels.numba_kernels.simd import LANES, add_product, kernel, load, store
from spacy_crf_ner.runtime.text.fine_tokenizer import FineTokenizer


def released_model(bench: Bench) -> Path:
    """Trained on CoNLL-2003 by the version that --released-python has installed."""
    config, folder = bench.work / "configs" / "released.cfg", bench.work / "runs" / "released"
    if not (folder / "model-best").exists():
        python = bench.args.released_python
        paths = [f"--paths.{split}={bench.data('conll2003', split)}" for split in ("train", "dev")]
        run_spacy("crf-ner", "init", config, "--force", python=python)
        run_spacy("train", config, "--output", folder, *paths, python=python)
    return folder / "model-best"


def english(bench: Bench) -> None:
    """Each run loads the pipeline anew, so that it has seen none of the text."""
    warm_up()
    sentences, dev = ([doc.text for doc in bench.docs("conll2003", s)] for s in ("test", "dev"))
    documents = [doc.text for doc in bench.docs("conll2003", "test", by_sentence=False)]
    here, ours = Timer(), bench.train("conll2003")
    systems = {"ner": (here, bench.train("conll2003", "ner")), "crf_ner": (here, ours)}
    if bench.args.released_python:
        systems["released"] = Timer(bench.args.released_python), released_model(bench)
    for name, model in (other.split("=") for other in bench.args.others.split(",") if other):
        systems[name] = here, Path(model).absolute()
    header("Work", *(f"{name} (words/s; over ner)" for name in systems))
    for title, texts, singly in [
        ("Sentences", sentences, False),
        ("Documents", documents, False),
        ("One Doc of 100,000 words", [" ".join(sentences + dev)], False),
        ("One sentence at a time", sentences[:1000], True),
    ]:
        words = sum(len(text.split()) for text in texts)
        times = best_times(bench, list(systems.values()), texts, singly=singly)
        row(title, *(f"{words / taken:,.0f}; {times[0] / taken:.1f}x" for taken in times))


def best_times(
    bench: Bench, systems: list[tuple[Timer, Path]], texts: list[str], *, singly: bool = False
) -> list[float]:
    runs = [
        [timer(model, texts, singly) for timer, model in systems] for _ in range(bench.scaled(3))
    ]
    return list(map(min, zip(*runs, strict=True)))


def languages(bench: Bench) -> None:
    """In words, or characters for Chinese and Japanese."""
    warm_up()
    timer = Timer()
    header("Sentences", "ner (a second)", "crf_ner (a second)", "Ratio")
    for corpus in ("conll2003", "zh_resume", "ja_gsd"):
        test, models = bench.docs(corpus, "test"), [bench.train(corpus, "ner"), bench.train(corpus)]
        texts = [doc.text for doc in test]
        size = sum(len(text.split() if corpus == "conll2003" else text) for text in texts)
        rates = [size / taken for taken in best_times(bench, [(timer, m) for m in models], texts)]
        row(corpus, *(f"{rate:,.0f}" for rate in rates), f"{rates[1] / rates[0]:.1f}x")


def split(bench: Bench) -> None:
    """Where the time goes on CoNLL-2003's test sentences."""
    warm_up()
    nlp, spent = spacy.load(bench.train("conll2003")), Counter()
    texts = [doc.text for doc in bench.docs("conll2003", "test")]
    nlp("Warm up.")

    def timed(part: str, function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            started, result = time.perf_counter(), function(*arguments)
            spent[part] += time.perf_counter() - started
            return result

        return call

    with contextlib.ExitStack() as patches:
        for part, owner, name in [
            ("Tokenizer", FineTokenizer, "__call__"),
            ("BiLSTM", numba_kernels.BiLstm, "__call__"),
            ("CRF", numba_kernels, "best_path"),
            ("CRF", decoder, "span_probabilities"),
            ("Writing to the Doc", writing, "write_entities"),
        ]:
            patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        total = seconds(lambda: list(nlp.pipe(texts)))
    spent["Features, and the rest"] = total - spent.total()
    header(*spent)
    row(*(f"{taken / total:.0%}" for taken in spent.values()))


@kernel
def products_alone(operands: np.ndarray, weights: np.ndarray, out: np.ndarray, rounds: int) -> None:
    """The LSTM's inner loop on weights that stay in the L1 cache: the most that a core can do."""
    for turn in range(rounds):
        for sums in two_rows(operands, turn % 2, weights, 0):
            for gate in range(4):
                store(
                    out,
                    (turn % 2, gate, 0),
                    add_product(sums[gate], out[0, 0, 0], load(out, (0, gate, 0))),
                )


def peak(bench: Bench) -> None:
    units, tokens, rounds = 128, 2048, bench.scaled(100_000)
    matrix = np.random.default_rng(0).normal(0, 0.05, (units, 2, 4, units)).astype(np.float32)
    lstm = numba_kernels.BiLstm(
        LstmWeights(matrix, matrix, matrix[:0], matrix, matrix[0]), quantise=True
    )
    weights, first = lstm._from_state.weights, np.zeros(tokens, np.int64)
    operands, out = (
        np.ones((3, weights.shape[1]), weights.dtype),
        np.zeros((2, 4, LANES), weights.dtype),
    )
    most = (
        2
        * units
        * 4
        * LANES
        * rounds
        / seconds(lambda: products_alone(operands, weights, out, rounds), 5)
    )
    lstm.fill_gates(np.ones((1, units), np.float32), gates := lstm.empty_gates(1))
    cut = windows.cut(np.arange(0, tokens + 1, 16), *windows.INFERENCE)
    inputs = np.empty((tokens, 0), np.float32)
    reached = matrix.size * tokens / seconds(lambda: lstm(gates, first, first, inputs, cut), 20)
    header(
        f"Peak, {weights.dtype} lanes (G multiply-adds/s)",
        "The LSTM kernel, gates included",
        "Share",
    )
    row(most / 1e9, reached / 1e9, f"{reached / most:.0%}")


def threads(bench: Bench) -> None:
    nlp = spacy.load(bench.train("conll2003"))
    texts = [doc.text for doc in bench.docs("conll2003", "train", by_sentence=False)]
    halves = [texts[::2], texts[1::2]]

    def timed(workers: int) -> float:
        with ThreadPoolExecutor(workers) as pool:
            return seconds(lambda: list(pool.map(lambda part: list(nlp.pipe(part)), halves)), 3)

    header("Two threads against one")
    row(f"{timed(1) / timed(2):.2f}x")


STREAM = """
for doc in spacy.load(sys.argv[1]).pipe(open(sys.argv[2], encoding="utf-8")): pass
print(peak())
"""
DISTINCT_WORDS = """
nlp = spacy.load(sys.argv[1])
size = int(sys.argv[2])
for block in range(100):
    with nlp.memory_zone():
        nlp(" ".join(f"W{word:x}" for word in range(block * size, (block + 1) * size)))
    if block in (9, 99):
        print(peak())
"""
LONG_DOC = """
nlp, words = spacy.load(sys.argv[1]), open(sys.argv[2], encoding="utf-8").read().split() * 5
nlp("Warm up.")
for length in (int(sys.argv[3]) // 10, int(sys.argv[3])):
    doc, started = spacy.tokens.Doc(nlp.vocab, words[:length]), time.perf_counter()
    nlp(doc)
    print(time.perf_counter() - started)
print(peak())
"""


def memory(bench: Bench) -> None:
    ours, path = bench.train("conll2003"), bench.work / "documents.txt"
    documents = bench.docs("conll2003", "train", by_sentence=False)
    path.write_text("\n".join(doc.text for doc in documents), "utf-8")
    header("Work", "Result")
    for name, model in (("ner", bench.train("conll2003", "ner")), ("crf_ner", ours)):
        row(
            f"Peak on a stream of documents, {name}",
            "{:.0f} MiB".format(*in_new_process(STREAM, model, path)),
        )
    row(
        "Peak after 100,000 and 1,000,000 distinct words",
        "{:.0f} and {:.0f} MiB".format(*in_new_process(DISTINCT_WORDS, ours, bench.scaled(10_000))),
    )
    row(
        "One Doc of 100,000 and of 1,000,000 tokens",
        "{:.2f} and {:.2f} s, peak {:.0f} MiB".format(
            *in_new_process(LONG_DOC, ours, path, bench.scaled(1_000_000))
        ),
    )


PLUGIN = """
started = time.perf_counter()
import spacy_crf_ner.pipeline.factories
print(time.perf_counter() - started)
nlp = spacy.load(sys.argv[1])
nlp("Mr Smith flew to Paris.").ents
print(time.perf_counter() - started)
"""


def startup(bench: Bench) -> None:
    header("Kernel cache", "Added to spacy.blank (s)", "From import spacy to the first entity (s)")
    model = bench.train("conll2003")
    with tempfile.TemporaryDirectory() as cache:
        row("cold", *in_new_process(PLUGIN, model, NUMBA_CACHE_DIR=cache))
    warm_up()
    row("warm", *in_new_process(PLUGIN, model))


class Finished(Exception):
    pass


def seconds_to_reach(bench: Bench, preset: str, target: float, limit: float) -> tuple[float, float]:
    """Train as `spacy train` does, from reading the data on. Returns the time and best score."""
    started, best = time.perf_counter(), 0.0

    @spacy.registry.loggers("stop_at_target")
    def make_logger() -> Callable[..., object]:
        def log(info: dict | None) -> None:
            nonlocal best
            best = max(best, info["score"]) if info else best
            if best >= target or time.perf_counter() - started > limit:
                raise Finished

        return lambda nlp, stdout, stderr: (log, lambda: None)

    paths = {f"paths.{split}": str(bench.data("conll2003", split)) for split in ("train", "dev")}
    config = spacy.util.load_config(bench.config("conll2003", preset), overrides=paths)
    config["training"]["logger"] = {"@loggers": "stop_at_target"}
    nlp: Language = init_nlp(config)
    with contextlib.suppress(Finished):
        train(nlp, stdout=io.StringIO())
    return time.perf_counter() - started, best


def training(bench: Bench) -> None:
    """ner runs until it gets there, or for --patience times as long as crf_ner took."""
    target = spacy.load(bench.train("conll2003", "ner")).meta["performance"]["ents_f"] - 1e-6
    ours, reached = seconds_to_reach(bench, "default", target, float("inf"))
    theirs, best = seconds_to_reach(bench, "ner", target, bench.args.patience * ours)
    header("ner's best dev F1", "crf_ner: F1, seconds", "ner: F1, seconds", "Ratio")
    ratio = f"{'' if best >= target else 'over '}{theirs / ours:.1f}x"
    row(100 * target, f"{100 * reached:.2f}, {ours:.0f}", f"{100 * best:.2f}, {theirs:.0f}", ratio)


def layer(bench: Bench) -> None:
    compare_layers("cpu", [9, 37, 133], [bench.scaled(50), bench.scaled(512)], repeats=2)


if __name__ == "__main__":
    parts = [english, languages, split, peak, layer, threads, memory, startup, training]
    # --others takes more English pipelines to time, as NAME=FOLDER with commas between.
    run_parts(__doc__, parts, patience=100.0, released_python="", others="")
