"""What a student is shown of a teacher's labels."""

import json
import re
from pathlib import Path

import pytest

from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.teachers.pseudo_labels import LabelledText, PseudoLabelLines, pseudo_label
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments
from spacy_crf_ner.workflow.train.distillation import pseudo_labels
from spacy_crf_ner.workflow.train.distillation.examples import entity_example, span_example
from spacy_crf_ner.workflow.train.distillation.pseudo_labels import PseudoLabels
from tests import nested, toy

pytestmark = pytest.mark.usefixtures("cli")  # for its empty working folder


def tags(labelled, complete=True):
    example = entity_example(blank_pipeline("en"), labelled, complete=complete, only_labels=None)
    return "".join(token.ent_iob_ or "-" for token in example.reference)


def test_what_the_teacher_is_unsure_of_or_cuts_otherwise_is_unknown():
    text, ada, lyon = "So Ada Brook saw old Lyonnais men", (3, 12, "PER"), (21, 25, "LOC")
    assert tags(LabelledText(text, [ada], [(3, 6, 0.1)])) == "OBIOOOO"
    assert tags(LabelledText(text, [ada], []), complete=False) == "-BI----"
    assert tags(LabelledText(text, [ada, lyon], [])) == "OBIOO-O"
    assert tags(LabelledText(text, [ada], [(7, 12, 0.4), (30, 33, 0.4)])) == "O--OOO-"
    assert tags(LabelledText(text, [ada], [(13, 16, 0.4)])) == "O---OOO"


def test_doubt_within_a_span_costs_only_the_inner_one():
    text = "So Bank of Lyon and Sons saw Lyonnais men"
    entities = [(3, 24, "ORG"), (11, 15, "LOC"), (29, 33, "LOC")]
    reference = span_example(
        blank_pipeline("en"),
        LabelledText(text, entities, [(11, 15, 0.4)]),
        spans_key="sc",
        teacher_labels={"ORG", "LOC", "PER"},
        nested={"ORG": {"PER"}},
        student_has_more_labels=True,
    ).reference
    assert nested.spans(reference) == [(1, 6, "ORG")]
    assert partly_annotated_segments(reference) == {
        (0, 9): {"ORG", "LOC", "PER"},
        (1, 6): {"ORG", "LOC"},
        (3, 4): set(),
        (7, 8): {"ORG", "PER"},
    }


def test_our_own_model_gives_its_doubts_and_later_components_have_their_say(nlp):
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "VERB", "pattern": "moved"}])
    sure, odd = pseudo_label(nlp, [toy.TEXTS[0], "<b>Zq</b> Lyon Ada Delhi Xx Brook"])
    assert sure == (toy.TEXTS[0], [(0, 9, "PER"), (10, 15, "VERB"), (19, 23, "LOC")], [])
    assert odd.doubts
    assert {(a, b) for a, b, _ in odd.doubts} <= {(t.idx, t.idx + len(t)) for t in nlp(odd.text)}


def labelled(*parts, map_labels=lambda text: text):
    for index, texts in enumerate(parts):
        found = [[(*m.span(), "LOC") for m in re.finditer("Lyon", text)] for text in texts]
        lines = [
            json.dumps(LabelledText(*pair, [])._asdict()) + "\n"
            for pair in zip(texts, found, strict=True)
        ]
        PseudoLabelLines().write(map(str.encode, lines), Path(f"part{index}"))
    return PseudoLabels([Path(f"part{n}") for n in range(len(parts))], map_labels)


def test_long_texts_are_cut_into_passages_and_nothing_is_lost():
    text = "We saw Lyon. " * 400 + "in Lyon " * 700 + "x" * 3000 + " Lyon"
    passages = list(labelled([text]))
    assert "".join(passage.text for passage in passages) == text
    assert max(len(passage.text) for passage in passages) <= 2000
    assert [p.text[start:end] for p in passages for start, end, _ in p.entities] == ["Lyon"] * 1101
    assert LabelledText("in New Delhi", [(3, 12, "LOC")], []).cut(7, 12) == (
        "Delhi",
        [],
        [(0, 5, 1.0)],
    )


def test_dev_text_is_left_out_whether_it_came_as_sentences_or_as_documents():
    one, two = (
        "The first of the dev sentences lies in Lyon.",
        "The second is part of a whole document.",
    )
    text = labelled([f"Before Lyon. {one} After Lyon.", two, "SHORT  ONE .", "Yes."])
    text.exclude([one.replace(".", " ."), f"Yes. {two} No.", "Short one."])
    assert list(text) == [
        ("Before Lyon. ", [(7, 11, "LOC")], []),
        ("After Lyon.", [(6, 10, "LOC")], []),
        ("Yes.", [], []),
    ]
    assert text.excluded_count == 3


def test_a_headline_with_no_full_stop_does_not_hide_dev_text():
    headline, lead = (
        "Lyon wins the cup for the third time running",
        "It was never in doubt, said the coach.",
    )
    for raw, dev in ([f"{headline} {lead}"], [lead]), ([headline, lead], [f"{headline} {lead}"]):
        text = labelled([*raw, "Rain in Lyon."])
        text.exclude(dev)
        assert [passage.text for passage in text] == ["Rain in Lyon."]


@pytest.mark.parametrize("frame", ['"{}." He left.', "{} Rain fell on.", "<p>{}</p><p>Rain.</p>"])
def test_dev_text_is_left_out_wherever_it_stands_in_a_sentence(frame):
    dev = "Lyon wins the cup for the third time running"
    text = labelled([f"Before Lyon. {frame.format(dev)} After Lyon."])
    text.exclude([dev])
    kept = "".join(passage.text for passage in text)
    assert kept.startswith("Before Lyon.")
    assert "cup" not in kept


def test_shuffling_holds_only_its_buffer(monkeypatch):
    monkeypatch.setattr(pseudo_labels, "_SHUFFLED_CHARACTERS", 100)
    texts = [f"text {number:03}" for number in range(200)]
    read = []
    text = labelled(texts[:100], texts[100:], map_labels=lambda a: read.append(a.text) or a)
    given = []
    for passage in text.shuffled():
        given.append(passage.text)
        assert len(read) - len(given) <= 13
    assert sorted(given) == texts
    assert given != read
