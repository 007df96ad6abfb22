import math
import random

import numpy as np
import pytest

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.training import targets
from tests import toy


def positives_only(nlp, marked, keep=lambda entity: True):
    data = toy.examples(nlp, marked)
    for example in data:
        kept = [entity for entity in example.reference.ents if keep(entity)]
        example.reference.set_ents(kept, default="missing")
    return data


@pytest.mark.parametrize("scheme", ["BIO", "BILUO"])
@pytest.mark.parametrize("sought", [("LOC", "PER"), ("LOC",)])
def test_the_loss_is_what_enumeration_gives(scheme, sought):
    nlp = toy.train(toy.blank(scheme=scheme, coverage=0.7), steps=2)
    (example,) = positives_only(nlp, ["Chloe saw [Lyon|LOC] well"])
    set_annotated_labels(example.reference, sought)
    pipe = nlp.get_pipe("crf_ner")
    likelihood = 0.0
    for spans, probability in pipe.nbest(example.predicted, 1000):
        if any((span.text, span.label_) == ("Lyon", "LOC") for span in spans):
            likelihood += probability * 0.3 ** (sum(s.label_ in sought for s in spans) - 1)
    assert toy.loss(nlp, [example]) == pytest.approx(-math.log(likelihood), rel=1e-4)


@pytest.mark.parametrize("scheme", ["BIO", "BILUO"])
@pytest.mark.parametrize("sought", [("LOC", "PER"), ("LOC",)])
@pytest.mark.parametrize(
    "text",
    [
        "Chloe saw [Lyon|LOC] well",
        "[Ada Brook|PER] saw [Lyon|LOC]",
        "saw [Ada|PER] [Lyon|LOC] [Oslo|LOC]",
    ],
)
def test_the_loss_with_open_edges_is_what_enumeration_gives(scheme, sought, text):
    nlp = toy.train(toy.blank(scheme=scheme, coverage=0.7), steps=2)
    nlp.get_pipe("crf_ner").open_edges = True
    (example,) = positives_only(nlp, [text])
    set_annotated_labels(example.reference, sought)
    marked, likelihood = example.reference.ents, 0.0
    for spans, probability in nlp.get_pipe("crf_ner").nbest(example.predicted, 1000):
        for term in marked:
            holders = [s for s in spans if s.start <= term.start and term.end <= s.end]
            probability *= any(s.label_ == term.label_ for s in holders)
            probability *= 0.2 if any(s.end > term.end for s in holders) else 1
        starts = {term.start for term in marked}
        misses = sum(s.label_ in sought and s.start not in starts for s in spans)
        likelihood += probability * 0.3**misses
    assert toy.loss(nlp, [example]) == pytest.approx(-math.log(likelihood), rel=1e-4)


def test_a_marked_span_does_not_grow_over_a_sentence_start():
    nlp = toy.train(toy.blank(coverage=0.7), steps=2)
    nlp.get_pipe("crf_ner").open_edges = True
    (example,) = positives_only(nlp, ["saw [Lyon|LOC] well"])
    for token in example.predicted:
        token.is_sent_start = True
    readings = nlp.get_pipe("crf_ner").nbest(example.predicted, 1000)
    likelihood = sum(
        probability * 0.3 ** (len(spans) - 1)
        for spans, probability in readings
        if any((span.text, span.label_) == ("Lyon", "LOC") for span in spans)
    )
    assert toy.loss(nlp, [example]) == pytest.approx(-math.log(likelihood), rel=1e-4)


def test_a_doc_with_a_token_marked_outside_is_not_touched():
    plain, covered = (toy.train(toy.blank(coverage=value), steps=0) for value in (None, 0.7))
    example = toy.example(plain, toy.MARKED[0])
    example.reference.set_ents([], missing=[example.reference[:3]], default="unmodified")
    other = positives_only(plain, toy.MARKED[1:2])
    assert toy.loss(covered, [example]) == toy.loss(plain, [example])
    extra = [toy.loss(covered, data) - toy.loss(plain, data) for data in (other, [example, *other])]
    assert extra[0] > 1
    assert extra[1] == pytest.approx(extra[0], rel=1e-3)
    covered.get_pipe("crf_ner").open_edges = True
    assert toy.loss(covered, [example]) == toy.loss(plain, [example])


def test_it_learns_from_half_of_the_mentions_which_plain_training_refuses():
    def trained(coverage):
        nlp, chooser = toy.blank(tokenizer=toy.OURS, coverage=coverage), random.Random(0)
        data = positives_only(nlp, toy.MARKED * 2, lambda _: chooser.random() < 0.5)
        nlp.initialize(lambda: data)
        return toy.fit(nlp, data, steps=80)

    nlp = trained(0.5)
    gold = (example.reference for example in toy.examples(nlp))
    assert np.mean([toy.entities(nlp(doc.text)) == toy.entities(doc) for doc in gold]) > 0.9
    with pytest.raises(ValueError, match="set the coverage"):
        trained(None)


def test_a_batch_that_goes_in_pieces_keeps_its_charges(monkeypatch):
    nlp = toy.train(toy.blank(coverage=0.7), steps=0)
    data = positives_only(nlp, toy.MARKED[:1] * 4)
    whole = toy.loss(nlp, data)
    monkeypatch.setattr(targets, "_CHUNK_TOKENS", 2 * len(data[0]))
    assert toy.loss(nlp, data) == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("coverage", [0.0, 1.0, 60.0])
def test_it_is_a_share(coverage):
    with pytest.raises(ValueError, match="above 0 and below 1"):
        toy.blank(coverage=coverage)
