"""The loss for complete, partial and faulty gold, against sums over `nbest`'s whole enumeration."""

import math
import warnings

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from torch.testing import assert_close

from spacy_crf_ner import set_annotated_labels
from tests import toy

pytestmark = pytest.mark.usefixtures("exact_kernels")
TEXT = "Ada Brook saw Lyon"


@pytest.fixture(params=["BIO", "BILUO"])
def nlp(request):
    return toy.train(toy.blank(scheme=request.param, incorrect_spans_key="no"), steps=4)


def readings(nlp, doc):
    found = nlp.get_pipe("crf_ner").nbest(doc, 10_000)
    assert sum(probability for _, probability in found) == pytest.approx(1)
    return [({(s.start, s.end, s.label_) for s in spans}, p) for spans, p in found]


def assert_loss(nlp, example, agrees):
    mass = sum(p for reading, p in readings(nlp, example.predicted) if agrees(reading))
    assert toy.loss(nlp, [example]) == pytest.approx(-math.log(mass), abs=1e-4)


def annotated(nlp, entities=(), text=TEXT, **marks):
    example = Example(nlp.make_doc(text), nlp.make_doc(text))
    gold = example.reference
    gold.set_ents([Span(gold, *entity) for entity in entities], **marks)
    return example


def test_full_annotation_is_summed_over_the_batch(nlp):
    gold = {(0, 2, "PER"), (3, 4, "LOC")}
    assert_loss(nlp, annotated(nlp, gold), lambda reading: reading == gold)
    one = toy.loss(nlp, [annotated(nlp, gold)])
    assert toy.loss(nlp, [annotated(nlp, gold)] * 3) == pytest.approx(3 * one, rel=1e-5)


@pytest.mark.parametrize("default", ["missing", "blocked"])
def test_unknown_tokens_are_summed_over(nlp, default):
    example = annotated(nlp, [(0, 2, "PER")], default=default)
    assert_loss(nlp, example, lambda reading: (0, 2, "PER") in reading)


def test_no_annotation_costs_nothing(nlp):
    assert toy.loss(nlp, [annotated(nlp, default="missing"), annotated(nlp, text=" ")]) == 0
    assert not any(p.grad.any() for p in toy.module(nlp).parameters() if p.grad is not None)
    assert (
        toy.loss(nlp, [annotated(nlp, text="")]) == toy.loss(nlp, [annotated(nlp, text="\n")]) == 0
    )


def test_labels_that_were_not_annotated_are_summed_over(nlp):
    example = annotated(nlp, [(0, 2, "PER")])
    set_annotated_labels(example.reference, ["PER"])
    assert_loss(nlp, example, lambda spans: {s for s in spans if s[2] == "PER"} == {(0, 2, "PER")})


def test_annotated_labels_survive_docbin_and_from_docs(nlp):
    people, everything = (
        annotated(nlp, text="Ada Brook").reference,
        annotated(nlp, text="saw Lyon").reference,
    )
    set_annotated_labels(people, ["PER"])
    data = DocBin(docs=[Doc.from_docs([people, everything])]).to_bytes()
    (gold,) = DocBin().from_bytes(data).get_docs(spacy.blank("en").vocab)
    example = Example(nlp.make_doc(TEXT), gold)
    assert_loss(nlp, example, lambda spans: all(s[2] == "LOC" and s[1] <= 2 for s in spans))


@pytest.mark.parametrize("rejected", [(0, 2, "PER"), (0, 1, "PER"), (1, 4, "LOC")])
def test_exactly_the_rejected_span_is_penalised(nlp, rejected):
    example = annotated(nlp, default="missing")
    example.reference.spans["no"] = [Span(example.reference, *rejected)]
    assert_loss(nlp, example, lambda reading: rejected not in reading)


def test_a_rejected_span_inside_an_accepted_one_costs_nothing(nlp):
    example = annotated(nlp, [(0, 3, "PER")])
    accepted = toy.loss(nlp, [example])
    example.reference.spans["no"] = [Span(example.reference, 0, 2, "PER")]
    assert toy.loss(nlp, [example]) == pytest.approx(accepted)


def test_a_rejected_span_in_a_long_doc(nlp):
    example = annotated(nlp, text=" ".join([TEXT] * 100), default="missing")
    example.reference.spans["no"] = [Span(example.reference, 200, 202, "PER")]
    found = nlp.get_pipe("crf_ner").candidates(example.predicted, 1e-4)
    (probability,) = (p for s, p in found if (s.start, s.end, s.label_) == (200, 202, "PER"))
    assert toy.loss(nlp, [example]) == pytest.approx(-math.log(1 - probability), abs=1e-3)


def test_training_unlearns_a_rejected_span(trained):
    nlp = toy.blank(incorrect_spans_key="no").from_bytes(trained.to_bytes())
    example = annotated(nlp, text="Ada Brook moved to Lyon .", default="missing")
    example.reference.spans["no"] = [Span(example.reference, 0, 2, "PER")]
    toy.fit(nlp, [example], steps=10, drop=0.0)
    assert ("Ada Brook", "PER") not in toy.entities(nlp(example.text))


def test_tokens_that_gold_offsets_cut_are_unknown(nlp):
    gold = Doc(
        nlp.vocab, ["Ada", "saw", "Ly", "on"], [1, 1, 0, 0], ents=["B-PER", "O", "B-LOC", "O"]
    )
    example = Example(nlp.make_doc(gold.text), gold)
    with pytest.warns(UserWarning, match="inside a token.* Found 1 in .* 'Ly' in 'Ada saw Lyon'"):
        assert_loss(nlp, example, lambda spans: {s for s in spans if s[0] < 2} == {(0, 1, "PER")})


def test_gold_may_have_other_tokens_and_other_whitespace(nlp):
    gold = Doc(
        nlp.vocab, ["Ada Brook", "\n", "s", "aw", "Lyon"], ents=["B-PER", "O", "O", "O", "O"]
    )
    assert_loss(nlp, Example(nlp.make_doc(TEXT), gold), lambda spans: spans == {(0, 2, "PER")})
    with pytest.raises(ValueError, match=r"same text.*'Ada'"):
        toy.loss(nlp, [Example(nlp.make_doc("Ada"), gold)])


def test_whitespace_at_an_edge_is_trimmed(nlp):
    example = annotated(nlp, [(0, 3, "PER")], text="Ada Brook\nsaw")
    with pytest.warns(UserWarning, match="trimmed. Found 1 in"):
        assert_loss(nlp, example, lambda reading: reading == {(0, 2, "PER")})


@pytest.mark.parametrize("clash", ["sentence", "preset"])
def test_gold_that_breaks_a_rule_becomes_unknown_with_one_warning(nlp, clash):
    example = annotated(nlp, [(0, 2, "PER"), (3, 4, "LOC")])
    if clash == "sentence":
        example.predicted[1].is_sent_start = True
    else:
        example.predicted.set_ents([Span(example.predicted, 1, 2, "LOC")])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert_loss(
                nlp, example, lambda spans: {s for s in spans if s[1] > 2} == {(3, 4, "LOC")}
            )
    assert len([w for w in caught if "'Ada Brook' in" in str(w.message)]) == 1


def test_a_preset_beats_gold_outside(nlp):
    example = annotated(nlp)
    example.predicted.set_ents([Span(example.predicted, 0, 2, "PER")])
    assert_loss(nlp, example, lambda reading: reading == {(0, 2, "PER")})


def test_gradients_accumulate(nlp):
    data = toy.examples(nlp)[:6]
    gradients = []
    for batches in ([data], [data[:2], data[2:]]):
        toy.module(nlp).zero_grad()
        for batch in batches:
            toy.loss(nlp, batch)
        gradients.append(
            [p.grad.clone() for p in toy.module(nlp).parameters() if p.grad is not None]
        )
    assert_close(*gradients, atol=1e-4, rtol=1e-4)
