"""What a Doc may hold before the pipe runs, with spaCy's `ner` as the oracle."""

import pytest
import spacy
import torch
from spacy.kb import InMemoryLookupKB
from spacy.tokens import Doc, Span
from thinc.api import Adam, fix_random_seed
from torch.testing import assert_close

from tests import toy


@pytest.fixture(scope="module")
def built_in():
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    return toy.train(nlp, steps=40, optimizer=Adam(0.003))


def marks(doc):
    return [(t.text, t.ent_iob_, t.ent_type_, t.ent_kb_id_, t.ent_id_) for t in doc]


def preset(doc, start, end, label):
    doc.set_ents([Span(doc, start, end, label, kb_id="Q1", span_id="one")], default="unmodified")


def preset_over_a_sentence_start(doc):
    doc[1].is_sent_start = True
    preset(doc, 0, 2, "PER")


@pytest.mark.parametrize(
    "prepare",
    [
        lambda doc: None,
        lambda doc: preset(doc, 0, 2, "LOC"),
        lambda doc: preset(doc, 0, 2, "UNSEEN"),
        preset_over_a_sentence_start,
        lambda doc: doc.set_ents([], blocked=[doc[0:2]], default="unmodified"),
        lambda doc: doc.set_ents([], default="outside"),
    ],
)
def test_writes_what_ner_writes(either_scheme, built_in, prepare):
    results = []
    for nlp in (either_scheme, built_in):
        doc = nlp.make_doc("Ada Brook moved to New Delhi .")
        prepare(doc)
        results.append(marks(nlp(doc)))
    assert results[0] == results[1]
    assert results[0][4][1:3] == ("B", "LOC")


def test_learns_the_corpus(either_scheme):
    scores = either_scheme.evaluate(toy.examples(either_scheme))
    assert scores["ents_f"] == scores["ents_per_type"]["PER"]["f"] == 1


@pytest.mark.parametrize("start", [2, 3])
def test_no_entity_crosses_a_sentence_start(either_scheme, start):
    doc = either_scheme.make_doc("Dev Anand\nRao moved to Lyon .")
    assert ("Dev Anand\nRao", "PER") in toy.entities(either_scheme(doc.text))
    doc[start].is_sent_start = True
    assert not any(entity.start < start < entity.end for entity in either_scheme(doc).ents)


@pytest.mark.parametrize("label", ["PER", "UNSEEN"])
def test_a_preset_is_not_extended_and_has_no_confidence(either_scheme, label):
    doc = either_scheme.make_doc("Dev Anand Rao moved to Lyon .")
    preset(doc, 0, 2, label)
    first, *_, last = either_scheme(doc).ents
    assert (first.text, first.label_, first._.crf_confidence) == ("Dev Anand", label, None)
    assert last._.crf_confidence > 0.5


def test_a_preset_on_whitespace_splits_an_entity(trained):
    doc = trained.make_doc("Ada\nBrook moved to Lyon .")
    preset(doc, 1, 2, "BREAK")
    assert ("\n", "BREAK") in toy.entities(trained(doc))


def test_each_text_gets_the_result_it_has_alone(either_scheme):
    texts = ["", " ", "Lyon", "\n", "Ada Brook", "", *toy.TEXTS[:9], "x" * 100_000 + " Oslo", "\n"]
    together = list(either_scheme.pipe(texts))
    assert_close(toy.scored(together), toy.scored(map(either_scheme, texts)))
    assert [token.ent_iob_ for token in together[1]] == ["O"]


@pytest.mark.parametrize("gap", ["  ", "     ", "\n", " \r\n ", "\t", "\u00a0"])
def test_whitespace_that_training_lacked_changes_nothing(trained, gap):
    plain = trained("Ada Brook moved to New Delhi .")
    spaced = trained(gap + gap.join(plain.text.split()[:-1]) + "." + gap)
    assert [(e.text.split(), e._.crf_confidence) for e in spaced.ents] == [
        (e.text.split(), pytest.approx(e._.crf_confidence)) for e in plain.ents
    ]
    assert all(entity.text == entity.text.strip() for entity in spaced.ents)


def test_line_breaks_in_the_training_data_are_learned():
    forms = [
        "[Ada Brook|PER]\nLee Street",
        "[Ada Brook Lee|PER]\nStreet",
        "[Ada|PER]\nBrook Lee Street",
    ]
    nlp = toy.train(toy.blank(), forms * 4, steps=120, drop=0.0)
    assert nlp.evaluate(toy.examples(nlp, forms))["ents_f"] == 1


def test_an_inside_tag_scored_at_a_million_still_gives_legal_output(nlp):
    with torch.no_grad():
        toy.module(nlp).output.bias[2] = 1e6
    doc = nlp("one two three")
    assert [token.ent_iob_ for token in doc] == ["B", "I", "I"]
    assert doc.ents[0]._.crf_confidence == pytest.approx(1)


@pytest.mark.parametrize("place", ["before", "after"])
def test_with_a_ruler(nlp, place):
    ruler = nlp.add_pipe("entity_ruler", **{place: "crf_ner"})
    ruler.add_patterns([{"label": "VERB", "pattern": "moved", "id": "move"}])
    doc = nlp("Ada Brook moved to Lyon .")
    assert toy.entities(doc) == [("Ada Brook", "PER"), ("moved", "VERB"), ("Lyon", "LOC")]
    assert doc.ents[1].id_ == "move"


def test_an_entity_linker_reads_the_entities(nlp):
    def make_kb(vocab):
        kb = InMemoryLookupKB(vocab, entity_vector_length=2)
        kb.add_entity("Q456", freq=1, entity_vector=[1, 0])
        kb.add_alias("Lyon", ["Q456"], [1.0])
        return kb

    nlp.add_pipe("sentencizer")
    linker = nlp.add_pipe("entity_linker")
    linker.set_kb(make_kb)
    linker.initialize(lambda: toy.examples(nlp))
    lyon = nlp("Ada Brook moved to Lyon .").ents[1]
    assert lyon.kb_id_ == "Q456"
    assert lyon._.crf_confidence > 0.5


def test_docs_from_other_vocabularies(trained):
    docs = [Doc(spacy.blank("xx").vocab, words=[name, "moved"]) for name in ("Chloe", "Zyx")]
    annotated = list(trained.get_pipe("crf_ner").pipe(docs))
    assert_close(toy.scored(annotated), toy.scored(trained.pipe(["Chloe moved", "Zyx moved"])))


def test_a_long_doc_is_annotated_to_its_end(trained):
    doc = trained(" ".join(toy.TEXTS * 60))
    assert len(doc) > 20_000
    assert (
        toy.entities(doc)
        == [pair for text in toy.TEXTS for pair in toy.entities(trained(text))] * 60
    )


def test_an_untrained_pipe_says_what_to_do():
    with pytest.raises(ValueError, match=r"no weights yet. Call nlp.initialize\(\)"):
        toy.blank()("Lyon")


@pytest.mark.parametrize(("setting", "value"), [("scheme", "IOB"), ("threshold", 80.0)])
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(ValueError, match=f"{setting} .* got '?{value}"):
        toy.blank(**{setting: value})
