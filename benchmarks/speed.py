"""crf_ner's speed and memory on one core, as ratios to spaCy's ner trained on the same data.

--model and --ner take pipelines that are already trained on CoNLL-2003, and --others takes more,
as NAME=FOLDER with commas between. --released takes another version to compare with, in a folder
that `pip install --no-deps --target` has filled.
"""

import contextlib
import os
import tempfile
import time
import timeit
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from common import Bench, header, row, run_parts, run_spacy, seconds

# isort: split
import numpy as np
import spacy
from crf_layer import compare_layers
from processes import Timer, in_new_process

from spacy_crf_ner import warm_up
from spacy_crf_ner.runtime.annotation import extraction, writing
from spacy_crf_ner.runtime.decoding.decoder import Decoder
from spacy_crf_ner.runtime.kernels import numba_kernels, windows
from spacy_crf_ner.runtime.kernels.interface import LstmWeights
from spacy_crf_ner.runtime.kernels.numba_kernels.products import empty_sums, multiply_rows
from spacy_crf_ner.runtime.kernels.numba_kernels.simd import LANES, kernel
from spacy_crf_ner.runtime.text.fine_tokenizer import FineTokenizer
from spacy_crf_ner.runtime.text.text_tokens import TextTokens
from spacy_crf_ner.runtime.word_table import WordTable

CALLS = {"extract": "`extract`", "pipe": "`nlp.pipe`", "nlp": "`nlp(text)`"}


def our_model(bench: Bench) -> Path:
    return Path(bench.args.model or bench.train("conll2003")).absolute()


def ner_model(bench: Bench) -> Path:
    return Path(bench.args.ner or bench.train("conll2003", "ner")).absolute()


def released_model(bench: Bench, environment: dict[str, str]) -> Path:
    """Trained by the version in --released. Briefly, since speed hardly depends on the weights."""
    config, folder = bench.work / "released.cfg", bench.work / "runs" / "released"
    if not (folder / "model-last").exists():
        paths = [f"--paths.{split}={bench.data('conll2003', split)}" for split in ("train", "dev")]
        with patch.dict(os.environ, environment, PYTHONSAFEPATH="1"):
            run_spacy("crf-ner", "init", config, "--force")
            run_spacy("train", config, "--output", folder, *paths, "--training.max_steps=500")
    return folder / "model-last"


def english(bench: Bench) -> None:
    """Each run loads the pipeline anew, so that it has seen none of the text."""
    sentences = [doc.text for doc in bench.docs("conll2003", "test")]
    documents = [doc.text for doc in bench.docs("conll2003", "test", by_sentence=False)]
    here = Timer()
    systems = {"ner": (here, ner_model(bench)), "crf_ner": (here, our_model(bench))}
    if bench.args.released:
        environment = {"PYTHONPATH": str(Path(bench.args.released).absolute())}
        systems["released"] = Timer(**environment), released_model(bench, environment)
    for name, model in (other.split("=") for other in bench.args.others.split(",") if other):
        systems[name] = here, Path(model).absolute()
    header("Work", *(f"{name} (words/s; over ner)" for name in systems))
    for unit, texts, calls in [
        ("sentences", sentences, ["extract", "pipe"]),
        ("documents", documents, ["extract", "pipe"]),
        ("a sentence a call", sentences[:1000], ["nlp"]),
    ]:
        # Where a system lacks `extract`, its `nlp.pipe` stands in.
        runs = {(name, calls[-1]): (*system, calls[-1]) for name, system in systems.items()}
        runs["crf_ner", calls[0]] = (*systems["crf_ner"], calls[0])
        best = dict(zip(runs, best_times(bench, list(runs.values()), texts), strict=True))
        words = sum(len(text.split()) for text in texts)
        for call in calls:
            times = [best.get((name, call)) or best[name, "pipe"] for name in systems]
            cells = (f"{words / taken:,.0f}; {times[0] / taken:.1f}x" for taken in times)
            row(f"{CALLS[call]}, {unit}", *cells)


def best_times(bench: Bench, runs: list[tuple[Timer, Path, str]], texts: list[str]) -> list[float]:
    """They take turns, so that a change in the machine's speed reaches them all."""
    rounds = [
        [timer(model, texts, call) for timer, model, call in runs]
        for _ in range(bench.scaled(bench.args.rounds))
    ]
    return list(map(min, zip(*rounds, strict=True)))


def crfsuite(bench: Bench) -> None:
    import crfsuite_peer

    if not (path := bench.work / "conll2003.crfsuite").exists():
        crfsuite_peer.train(bench.docs("conll2003", "train"), path)
    test, timer = bench.docs("conll2003", "test"), Timer()
    texts = [doc.text for doc in test]

    def own_timer(model: Path, texts: list[str], _: str) -> float:
        started = time.process_time()
        crfsuite_peer.extract(model, texts)
        return time.process_time() - started

    def f1(found: Iterable[list[tuple]]) -> float:
        gold = {(n, e.start_char, e.end_char, e.label_) for n, d in enumerate(test) for e in d.ents}
        predicted = {(n, *entity[:3]) for n, entities in enumerate(found) for entity in entities}
        return 200 * len(gold & predicted) / (len(gold) + len(predicted))

    runs = [(timer, ner_model(bench), "pipe"), (timer, our_model(bench), "extract")]
    peer, ours, theirs = best_times(bench, [*runs, (own_timer, path, "")], texts)
    pipe = spacy.load(our_model(bench)).get_pipe("crf_ner")
    header("Sentences", "F1", "Speed over ner")
    row("`extract`", f1(pipe.extract(texts)), f"{peer / ours:.1f}x")
    row("CRFsuite", f1(crfsuite_peer.extract(path, texts)), f"{peer / theirs:.1f}x")


def split(bench: Bench) -> None:
    """Where the time goes on CoNLL-2003's test sentences."""
    warm_up()
    texts, spent = [doc.text for doc in bench.docs("conll2003", "test")], Counter()
    parts = [
        ("Tokens", FineTokenizer, "__call__"),
        ("Tokens", numba_kernels, "find_chunks"),
        ("Tokens", TextTokens, "__init__"),
        ("New words", WordTable, "rows"),
        ("BiLSTM", numba_kernels.BiLstm, "__call__"),
        ("CRF", Decoder, "decode"),
        ("Output", writing, "write_entities"),
        ("Output", extraction, "_entities"),
    ]

    def timed(part: str, function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object, **options: object) -> object:
            started, result = time.process_time(), function(*arguments, **options)
            spent[part] += time.process_time() - started
            return result

        return call

    header("Work", *(names := dict.fromkeys(part for part, _, _ in parts)), "The rest")
    for call in ("extract", "pipe"):
        nlp = spacy.load(our_model(bench))
        nlp("Warm up.")
        spent.clear()
        with contextlib.ExitStack() as patches:
            for part, owner, name in parts:
                patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
            run = nlp.pipe if call == "pipe" else nlp.get_pipe("crf_ner").extract
            timed("All", deque)(run(texts), maxlen=0)
        total = spent.pop("All")
        times = [*map(spent.__getitem__, names), total - spent.total()]
        row(CALLS[call], *(f"{taken / total:.0%}" for taken in times))


@kernel
def products_alone(
    operands: np.ndarray, weights: np.ndarray, sums: np.ndarray, rounds: int
) -> None:
    """The LSTM's inner loop on weights that stay in the L1 cache: the most that a core can do."""
    for _ in range(rounds):
        done = 0
        while done < len(operands):
            done = multiply_rows(operands, done, len(operands), weights.shape[1], weights, 0, sums)


def least_cpu_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=50))


def peak(bench: Bench) -> None:
    """On sentences of 16 tokens, whose first step needs no product, and words that are cached."""
    units, tokens, length, rows, rounds = 128, 4096, 16, 8, bench.scaled(5000)
    matrix = np.random.default_rng(0).normal(0, 0.05, (units, 2, 4, units)).astype(np.float32)
    lstm = numba_kernels.BiLstm(
        LstmWeights(matrix, matrix, matrix[:0], matrix, matrix[0]), quantise=True
    )
    weights, first = lstm._from_state.weights, np.zeros(tokens, np.int64)
    operands, sums = np.ones((rows, weights.shape[1]), weights.dtype), empty_sums(rows, weights)
    lstm.fill_gates(np.ones((1, units), np.float32), gates := lstm.empty_gates(1), first[:1])
    cut = windows.cut(np.arange(0, tokens + 1, length), *windows.INFERENCE)
    inputs = np.empty((tokens, 0), np.float32)
    taken = least_cpu_time(lambda: products_alone(operands, weights, sums, rounds))
    most = rows * units * 4 * LANES * rounds / taken
    taken = least_cpu_time(lambda: lstm(gates, first, first, inputs, cut))
    reached = matrix.size * (tokens - len(cut)) / taken
    header(f"Peak, {LANES} lanes (G multiply-adds/s)", "The LSTM, gates included", "Share")
    row(most / 1e9, reached / 1e9, f"{reached / most:.0%}")


def threads(bench: Bench) -> None:
    warm_up()
    nlp = spacy.load(our_model(bench))
    texts = [doc.text for doc in bench.docs("conll2003", "train", by_sentence=False)]
    halves = [texts[::2], texts[1::2]]

    def timed(run: Callable[..., Iterable[object]], workers: int) -> float:
        with ThreadPoolExecutor(workers) as pool:
            return seconds(lambda: list(pool.map(lambda part: list(run(part)), halves)), 3)

    header("Work", "Two threads against one")
    for call, run in (("extract", nlp.get_pipe("crf_ner").extract), ("pipe", nlp.pipe)):
        row(CALLS[call], f"{timed(run, 1) / timed(run, 2):.2f}x")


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
    ours, path = our_model(bench), bench.work / "documents.txt"
    documents = bench.docs("conll2003", "train", by_sentence=False)
    path.write_text("\n".join(doc.text for doc in documents), "utf-8")
    header("Work", "Result")
    for name, model in (("ner", ner_model(bench)), ("crf_ner", ours)):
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
    model = our_model(bench)
    with tempfile.TemporaryDirectory() as cache:
        row("cold", *in_new_process(PLUGIN, model, NUMBA_CACHE_DIR=cache))
    warm_up()
    row("warm", *in_new_process(PLUGIN, model))


def layer(bench: Bench) -> None:
    compare_layers("cpu", [9, 37, 133], [bench.scaled(50), bench.scaled(512)], repeats=2)


if __name__ == "__main__":
    parts = [english, crfsuite, split, peak, layer, threads, memory, startup]
    run_parts(__doc__, parts, rounds=5, model="", ner="", released="", others="")
