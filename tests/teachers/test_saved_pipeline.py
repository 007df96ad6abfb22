import pytest
import spacy
from spacy.language import Language

from spacy_crf_ner.teachers import declared_labels, find_teacher, finds_only_terms
from spacy_crf_ner.teachers.entity_reader import EntityReader
from spacy_crf_ner.teachers.pseudo_labels import pseudo_label
from tests import toy

PATTERNS = [
    {"label": "PER", "pattern": "Ada Byron", "id": "ada"},
    {"label": "ORG", "pattern": "R&D"},
    {"label": "LOC", "pattern": "北京"},
]


def load(nlp, folder):
    nlp.to_disk(folder)
    return find_teacher(folder).load()


def ruler(factory="entity_ruler", lang="en"):
    nlp = spacy.blank(lang)
    nlp.add_pipe(factory).add_patterns(PATTERNS)
    return nlp


def found(nlp, *texts):
    labelled_texts = pseudo_label(nlp, texts)
    assert tuple(labelled.text for labelled in labelled_texts) == texts
    return [[a.text[start:end] for start, end, _ in a.entities] for a in labelled_texts]


@pytest.mark.parametrize("factory", ["entity_ruler", "span_ruler"])
def test_a_pipeline_reads_past_markup_and_reads_the_prose_inside_it(tmp_path, factory):
    expected = {
        "<p><b>Ada Byron</b>, of R&amp;D</p>": ["Ada Byron", "R&amp;D"],
        "Ada Byron saw R&D": ["Ada Byron", "R&D"],
        "**Ada**&nbsp;Byron": ["Ada**&nbsp;Byron"],
        "<td>Ada </td><td> Byron</td> <a class=' R&D '>": [],
        '<!--call Ada Byron--><img alt="R&D"/>': ["Ada Byron", "R&D"],
        "<br>": [],
    }
    teacher = load(ruler(factory), tmp_path)
    assert found(teacher, *expected) == list(expected.values())
    assert (declared_labels(teacher), finds_only_terms(teacher)) == (["LOC", "ORG", "PER"], True)


def test_an_entity_may_lie_inside_a_run_of_chinese(tmp_path):
    assert found(load(ruler(lang="zh"), tmp_path), "<p>从<b>北</b>京到北京</p>") == [
        ["北</b>京", "北京"]
    ]


@Language.component("parses_as_a_chain")
def parses_as_a_chain(doc):
    for token in doc:
        token.pos_, token.lemma_ = "NOUN", token.lower_
        token.set_morph("Number=Sing" if token.i else "")
        token.tag_, token.dep_, token.head = "X", "dep", doc[max(0, token.i - 1)]
    return doc


def test_a_doc_with_markup_keeps_its_other_annotation(tmp_path):
    nlp = ruler()
    nlp.add_pipe("parses_as_a_chain")
    doc = load(nlp, tmp_path)("Yes <b>Ada Byron</b> left")
    assert [(entity.text, entity.id_) for entity in doc.ents] == [("Ada Byron", "ada")]
    assert (doc[-1].tag_, doc[-1].dep_, len(list(doc.sents))) == ("X", "dep", 1)
    assert (doc[-1].pos_, doc[-1].lemma_, str(doc[-1].morph)) == ("NOUN", "left", "Number=Sing")


def test_spancat_keeps_its_scores_in_markup(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("spancat", config={"threshold": 0.0}).add_label("A")
    nlp.initialize()
    teacher = load(nlp, tmp_path)
    plain, marked = (
        [(span.text, score) for span, score in EntityReader(teacher).scored_spans(teacher(text))]
        for text in ("Ada left", "<i>Ada left</i>")
    )
    assert marked == [(text, pytest.approx(score)) for text, score in plain] != []


def test_our_model_is_uncertain_of_an_odd_name_in_a_comment_as_anywhere_else(tmp_path):
    text = "Zq Lyon Ada Delhi Xx Brook"
    nlp = toy.train(toy.blank(tokenizer=toy.OURS), steps=5)
    plain, comment = pseudo_label(nlp, [text, f"<!--{text}-->"])
    shifted = [(start + 4, end + 4, pytest.approx(p, abs=2e-3)) for start, end, p in plain.doubts]
    assert comment.doubts == shifted != []


def test_a_gpu_gives_what_the_cpu_gives(model_path, second_device, exact_kernels):
    texts = [*toy.TEXTS[:3], "Zq Lyon Ada Delhi Xx Brook"]
    on_cpu = pseudo_label(find_teacher(model_path).load(), texts)
    teacher = find_teacher(model_path, gpu_id=0).load()
    operations = second_device.operations
    on_gpu = pseudo_label(teacher, texts)
    assert second_device.operations > operations
    assert [labelled.entities for labelled in on_gpu] == [labelled.entities for labelled in on_cpu]
    assert on_gpu[-1].doubts == [pytest.approx(row, abs=2e-3) for row in on_cpu[-1].doubts] != []
