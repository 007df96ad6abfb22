"""The ready-made pipeline beside one of spaCy's: accuracy, agreement and speed."""

import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from common import HERE, Bench, header, row, run_parts

sys.path.append(str(HERE.parent))

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

import spacy_crf_ner
from recipe.build import split
from recipe.sources import read_sources
from spacy_crf_ner.training.calibration import reliability

Mention = tuple[int, int, int, str]  # the text's number, the start, the end and the label

_KINDS = {
    **dict.fromkeys(["PERSON", "PER", "person"], "PER"),
    **dict.fromkeys(["ORG", "corporation", "group"], "ORG"),
    **dict.fromkeys(["GPE", "LOC", "FAC", "location"], "LOC"),
}
# Corpora disagree on whether these belong to a name, so neither side keeps them.
_NAME = re.compile(r"(?:the\s+|@\s*)?(.+?)(?:\s*['’]s|\s*\.)?", re.IGNORECASE | re.DOTALL)
_START = """
import time, spacy_crf_ner
imported = time.process_time()
assert spacy_crf_ner.load({model!r})("Ada Lovelace was born in London.").ents
print(imported, time.process_time() - imported)
"""


def accuracy(bench: Bench) -> None:
    """F1 on people, organisations and places."""
    header("Text", "Peer", "Ready-made", "Calibration error")
    for corpus, by_sentence, change in (
        ("wikigold", True, str),
        ("wikigold", False, str),
        ("wikigold", True, _lower),
        ("uner_en_ewt", True, str),
        ("uner_en_ewt", False, str),
        ("uner_en_ewt", True, _lower),
        ("conll2003", True, str),
        ("conll2003", False, str),
        ("wnut17", True, str),
    ):
        gold = bench.docs(corpus, bench.args.split, by_sentence=by_sentence)
        wanted = set(_names(gold))
        peer, ours = (_names(nlp.pipe(change(d.text) for d in gold)) for nlp in _pipelines(bench))
        right = np.array([mention in wanted for mention in ours])
        error = reliability(np.array(list(ours.values())), right).error
        unit = "sentences" if by_sentence else "documents"
        title = f"{corpus}, {unit}" + (", lower case" if change is _lower else "")
        row(title, _f1(set(peer), wanted), _f1(set(ours), wanted), f"{error:.3f}")


def agreement(bench: Bench) -> None:
    """F1 against the teacher for each label, on the texts that the recipe held out."""
    folder = bench.args.corpora / "open_text"
    _, records = split(read_sources(folder, folder / "entities", None, "en"))
    wanted = {(n, *entity) for n, record in enumerate(records) for entity in record.entities}
    found = [
        {
            (n, entity.start_char, entity.end_char, entity.label_)
            for n, doc in enumerate(nlp.pipe(record.text for record in records))
            for entity in doc.ents
        }
        for nlp in _pipelines(bench)
    ]
    header("Label", "Entities", "Peer", "Ready-made")
    for label, count in Counter(mention[-1] for mention in wanted).most_common():
        theirs, *others = ({m for m in each if m[-1] == label} for each in (wanted, *found))
        row(label, count, *(_f1(each, theirs) for each in others))
    row("All", len(wanted), *(_f1(each, wanted) for each in found))


def speed(bench: Bench) -> None:
    """Words a CPU-second, each the better of two runs of a freshly loaded pipeline."""
    spacy_crf_ner.warm_up()
    header("Text", "Peer", "nlp.pipe", "Ratio", "extract", "Ratio")
    for corpus, by_sentence in (("wikigold", True), ("wikigold", False)):
        texts = [doc.text for doc in bench.docs(corpus, "test", by_sentence=by_sentence)]
        peer = _rate(lambda: _load_peer(bench).pipe, texts)
        piped = _rate(lambda: spacy_crf_ner.load(bench.args.model).pipe, texts)
        extracted = _rate(lambda: _recogniser(bench).extract, texts)
        title = f"{corpus}, {'sentences' if by_sentence else 'documents'}"
        row(title, round(peer), round(piped), piped / peer, round(extracted), extracted / peer)


def start(bench: Bench) -> None:
    """CPU-seconds in a new process, the better of two."""
    command = [sys.executable, "-c", _START.format(model=bench.args.model)]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(2)]
    header("Until", "CPU-seconds")
    for title, times in zip(("Imported", "The first entity"), zip(*runs, strict=True), strict=True):
        row(title, min(map(float, times)))


def _load_peer(bench: Bench) -> Language:
    """With only its recogniser, which in spaCy's pipelines needs no other component."""
    nlp = spacy_crf_ner.load(bench.args.peer)
    nlp.select_pipes(enable=[name for name in nlp.pipe_names if name.endswith("ner")])
    return nlp


def _recogniser(bench: Bench) -> spacy.pipeline.Pipe:
    return spacy_crf_ner.load(bench.args.model).get_pipe("crf_ner")


@cache
def _pipelines(bench: Bench) -> tuple[Language, Language]:
    return _load_peer(bench), spacy_crf_ner.load(bench.args.model)


def _lower(text: str) -> str:
    """With the same offsets, although "İ" is two characters in lower case."""
    return "".join(character.lower()[0] for character in text)


def _names(docs: Iterable[Doc]) -> dict[Mention, float | None]:
    """Each with its confidence."""
    names = {}
    for number, doc in enumerate(docs):
        for entity in doc.ents:
            if kind := _KINDS.get(entity.label_):
                start, end = (entity.start_char + at for at in _NAME.fullmatch(entity.text).span(1))
                names[number, start, end, kind] = entity._.crf_confidence
    return names


def _f1(found: set[Mention], wanted: set[Mention]) -> float:
    return 200 * len(found & wanted) / max(1, len(found) + len(wanted))


def _rate(load: Callable[[], Callable[[list[str]], Iterable]], texts: list[str]) -> float:
    times = []
    for _ in range(2):
        process = load()
        list(process(["It starts in Lyon."]))
        started = time.process_time()
        list(process(texts))
        times.append(time.process_time() - started)
    return sum(len(text.split()) for text in texts) / min(times)


if __name__ == "__main__":
    parts = [accuracy, agreement, speed, start]
    run_parts(__doc__, parts, model="en_crf_web", peer="en_core_web_lg", split="test")
