"""Sessions whose models run in this process, and a person who knows the toy corpus's names."""

import json
import random
import re
import threading
import time
from typing import NamedTuple

import spacy
from spacy.language import Language

from spacy_crf_ner.data import read_annotated
from spacy_crf_ner.labelling.learner import Learner
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.teachers.pseudo_labels import UNCERTAINTY_KEY
from tests import toy

NAMES = {**dict.fromkeys(toy.PEOPLE, "PER"), **dict.fromkeys(toy.PLACES, "LOC")}


class InlineWorker:
    """Stands in for `BackgroundWorker`, whose process takes seconds to start."""

    # If not, each refit lasts until the session ends.
    learns = False

    def __init__(self, build):
        self.build, self.state = build, None
        self.busy, self.closed = threading.Lock(), threading.Event()

    def call(self, method, *arguments):
        if method in (Learner.predict, Learner.fit, Learner.fit_preview) and not self.learns:
            self.closed.wait()
        with self.busy:
            assert not self.closed.is_set()
            self.state = self.state or self.build()
            return method(self.state, *arguments)

    def close(self):
        with self.busy:
            self.closed.set()


class Guesser(NamedTuple):
    """A teacher that knows `names`, and is unsure of Oslo."""

    names: dict
    name: str = "guesser"
    digest: str = ""

    def load(self):
        nlp = spacy.blank("en")
        nlp.add_pipe("guesser").names = self.names
        return nlp


@Language.factory("guesser", assigns=["doc.ents"])
class GuesserComponent:
    def __init__(self, nlp, name):
        self.names = {}

    @property
    def labels(self):
        return sorted(set(self.names.values()))

    def __call__(self, doc):
        doc.ents = [doc.char_span(*span.values()) for span in find_names(doc.text, self.names)]
        doubts = [(e.start_char, e.end_char, 0.4) for e in doc.ents if e.text == "Oslo"]
        doc.user_data[UNCERTAINTY_KEY] = doubts
        return doc


def find_names(text, names=NAMES):
    found = re.finditer("|".join(names), text)
    return [{"start": m.start(), "end": m.end(), "label": names[m[0]]} for m in found]


def varied_texts(count, seed=0):
    """Each has a person and a place, and no two are near-duplicates."""
    chooser = random.Random(seed)

    def words():
        return " ".join("".join(chooser.choices("abcdefghiklmnop", k=4)) for _ in range(3))

    return [
        f"{words()} {chooser.choice(toy.PEOPLE)} {words()} in {chooser.choice(toy.PLACES)}"
        for _ in range(count)
    ]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def fields_for(passage, labels, spans=None, decision="accept"):
    """The request that the page would send. By default it marks the names with those labels."""
    if spans is None:
        spans = [span for span in find_names(passage["text"]) if span["label"] in labels]
    fields = {"key": passage["key"], "revision": passage["revision"], "labels": labels}
    return {**fields, "answer": decision, "spans": spans}


def answer(session, passage=None, spans=None, decision="accept"):
    passage = passage or session.next_passage()
    session.answer(fields_for(passage, session.labels, spans, decision))
    return passage


def marked(passage):
    return [(passage["text"][s["start"] : s["end"]], s["label"]) for s in passage["spans"]]


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def gold_docs(path, lang="en", spans_key=None):
    """As `train` reads them."""
    return read_annotated(path, blank_pipeline(lang), spans_key).docs


def gold(path, lang="en"):
    return {doc.text: toy.entities(doc) for doc in gold_docs(path, lang)}
