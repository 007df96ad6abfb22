"""A corpus that a small model learns in a second, and ways to look at what it learned."""

import random
import re
from itertools import product
from unittest import mock

import spacy
import torch
from spacy.tokens import DocBin
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from spacy_crf_ner.training.regularizers import Regularizers

SMALL = {"@architectures": "spacy_crf_ner.BiLstmCrf.v2", "hidden_width": 20, "word_width": 16}
NO_REGULARIZERS = dict.fromkeys(Regularizers._fields, 0)
OURS, FINEST = "spacy_crf_ner.Tokenizer.v3", "spacy_crf_ner.Tokenizer.v2"
PEOPLE = ["Ada Brook", "Ben Okafor", "Chloe", "Dev Anand Rao"]
PLACES = ["Lyon", "Porto", "New Delhi", "Oslo"]
FRAMES = ["{0} moved to {1} .", "We saw {1} with {0} .", "In {1} , nobody knew {0} well ."]
MARKED = [
    frame.format(f"[{person}|PER]", f"[{place}|LOC]")
    for frame, person, place in product(FRAMES, PEOPLE, PLACES)
]


def example(nlp, marked):
    """From text such as "[Lyon|LOC] is big"."""
    text, entities = "", []
    for before, name, label in re.findall(r"([^\[]*)(?:\[([^|]*)\|(\w+)\])?", marked):
        text += before
        if label:
            entities.append((len(text), len(text) + len(name), label))
        text += name
    reference = nlp.make_doc(text)
    reference.set_ents([reference.char_span(*entity) for entity in entities])
    return Example(nlp.make_doc(text), reference)


def examples(nlp, marked=MARKED):
    return [example(nlp, text) for text in marked]


TEXTS = [re.sub(r"\[([^|]*)\|\w+\]", r"\1", marked) for marked in MARKED]


def blank(seed=0, lang="en", tokenizer="spacy.Tokenizer.v1", **config):
    """The default component but for its size, by default on spaCy's own tokenizer."""
    fix_random_seed(seed)
    nlp = spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": tokenizer}}})
    nlp.add_pipe("crf_ner", config={"model": SMALL, **config})
    return nlp


def fit(nlp, data, steps=60, drop=0.1, optimizer=None, **options):
    optimizer = optimizer or Adam(0.02, use_averages=False)
    chooser = random.Random(0)
    for _ in range(steps):
        nlp.update(chooser.sample(data, min(12, len(data))), drop=drop, sgd=optimizer, **options)
    return nlp


def train(nlp, marked=MARKED, **options):
    data = examples(nlp, marked)
    nlp.initialize(lambda: data)
    return fit(nlp, data, **options)


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def scored(docs):
    """In a form that `torch.testing.assert_close` can compare."""
    return [
        {
            f"{e.start_char}:{e.end_char}:{e.label_}": torch.tensor(e._.crf_confidence)
            for e in doc.ents
        }
        for doc in docs
    ]


def module(nlp, name="crf_ner"):
    return nlp.get_pipe(name).model.layers[0].shims[0].module


def weights(nlp, name="crf_ner"):
    return {key: value.detach().clone() for key, value in module(nlp, name).named_parameters()}


def loss(nlp, data):
    """Of the Examples as they stand, with no regularizer. The gradients accumulate."""
    pipe = nlp.get_pipe("crf_ner")
    with mock.patch.object(pipe, "regularizers", NO_REGULARIZERS):
        return nlp.update(data, sgd=False)["crf_ner"]


def save(path, marked, lang="en"):
    DocBin(docs=[eg.reference for eg in examples(spacy.blank(lang), marked)]).to_disk(path)
    return path
