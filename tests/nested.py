"""A toy corpus whose spans nest, cross and share their bounds."""

from itertools import product

from spacy.tokens import Span
from spacy.training import Example
from thinc.api import fix_random_seed

from spacy_crf_ner.languages import blank_pipeline
from tests import toy

_LONG = "Society for the study of very long and rather winding names of learned bodies in {0}"
# Each frame with its spans, as (start, end, label) over tokens.
_FRAMES = {
    "The Bank of {0} opened .": [(1, 4, "ORG"), (3, 4, "LOC")],
    "Friends of the Bank of {0} met .": [(0, 6, "ORG"), (3, 6, "ORG"), (5, 6, "LOC")],
    "{0} beat us again .": [(0, 1, "LOC"), (0, 1, "ORG")],
    "We saw North {0} Museum today .": [(2, 4, "LOC"), (3, 5, "ORG")],
    f"A {_LONG} closed .": [(1, 17, "ORG"), (16, 17, "LOC")],
    "Nothing happened in May .": [],
}
SENTENCES = [
    (frame.format(place), spans)
    for (frame, spans), place in product(_FRAMES.items(), ["Lyon", "Porto", "Oslo"])
]


def example(nlp, text, spans, key="sc"):
    reference = nlp.make_doc(text)
    reference.spans[key] = [Span(reference, *span) for span in spans]
    return Example(nlp.make_doc(text), reference)


def examples(nlp, key="sc"):
    return [example(nlp, text, spans, key) for text, spans in SENTENCES]


def blank(**config):
    fix_random_seed(0)
    nlp = blank_pipeline("en")
    nlp.add_pipe("crf_spans", config={"model": toy.SMALL, **config})
    return nlp


def train(nlp, steps=90):
    data = examples(nlp, nlp.get_pipe("crf_spans").spans_key)
    nlp.initialize(lambda: data)
    return toy.fit(nlp, data, steps=steps)


def spans(doc, key="sc"):
    return sorted((span.start, span.end, span.label_) for span in doc.spans[key])
