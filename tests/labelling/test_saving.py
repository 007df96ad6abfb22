"""Nothing is lost, nothing is stored twice, and only what was accepted is gold."""

import errno
import json
import os

import pytest

from spacy_crf_ner.data import read_annotated
from spacy_crf_ner.labelling.session import ConflictError
from spacy_crf_ner.labelling.start import make_session
from spacy_crf_ner.labelling.store import AnswerFile
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments
from tests.labelling.harness import answer, fields_for, gold, gold_docs, lines, marked, varied_texts

TEXTS = varied_texts(8)


def test_only_the_latest_accepted_answers_are_gold(start, out):
    session = start(TEXTS)
    kept, changed, undone = (answer(session) for _ in range(3))
    answer(session, decision="ignore")
    answer(session, session.passage(changed["key"]), spans=[])
    answer(session, session.passage(undone["key"]), decision="undo")
    expected = {kept["text"]: marked(session.passage(kept["key"])), changed["text"]: []}
    assert len(expected[kept["text"]]) == 2
    assert gold(out) == expected
    assert session.next_passage()["key"] == undone["key"]
    assert [label["count"] for label in session.state()["labels"]] == [1, 1]
    start.stop()
    assert gold(out) == expected
    assert [line["answer"] for line in lines(out)] == ["accept", "accept", "undo", "ignore"]


def test_a_second_run_goes_on_with_the_labels_and_the_other_passages(start, out):
    session = start(TEXTS[:5])
    first = [answer(session)["text"], answer(session, decision="ignore")["text"]]
    session.add_label(" New  label ")
    session = start(TEXTS[::-1] * 2, labels=())
    assert session.labels == ["PER", "LOC", "New label"]
    rest = [answer(session, passage)["text"] for passage in iter(session.next_passage, None)]
    assert sorted(first + rest) == sorted(TEXTS)


def test_earlier_answers_are_silent_on_a_label_that_is_added(start, out):
    session = start(TEXTS, labels=["PER"])
    early, revisited = answer(session), answer(session)
    session.add_label("LOC")
    late = answer(session)
    answer(session, session.passage(revisited["key"]))
    annotated = {doc.text: [*partly_annotated_segments(doc).values()] for doc in gold_docs(out)}
    assert annotated == {early["text"]: [{"PER"}], revisited["text"]: [], late["text"]: []}


def test_an_answer_that_comes_twice_is_stored_once_and_another_is_refused(start, out):
    session = start(TEXTS)
    passage = answer(session)
    answer(session, passage)
    with pytest.raises(ConflictError):
        answer(session, passage, spans=[])
    assert [len(line["spans"]) for line in lines(out)] == [2]


def test_a_failed_save_changes_nothing_and_can_be_retried(start, out, monkeypatch):
    session = start(TEXTS)
    answer(session)
    before, passage = out.read_bytes(), session.next_passage()

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full_disk)
        answer(session, passage)
    assert out.read_bytes() == before
    assert session.next_passage()["key"] == passage["key"]
    answer(session, passage)
    assert len(gold(out)) == len(lines(out)) == 2


@pytest.mark.parametrize(("cut", "kept"), [(1, 2), (40, 1)])
def test_a_last_line_that_was_cut_short_is_mended(start, out, recwarn, cut, kept):
    session = start(TEXTS)
    answer(session), answer(session)
    start.stop()
    out.write_bytes(out.read_bytes()[:-cut])
    answer(start(TEXTS))
    assert len(lines(out)) == kept + 1
    assert any("unfinished line" in str(one.message) for one in recwarn) == (kept == 1)


@pytest.mark.parametrize(("answers", "old", "new"), [(2, b"\n", b"\r"), (1, b"},", b"}")])
def test_an_edited_last_line_is_not_taken_for_one_cut_short(start, out, answers, old, new):
    session = start(TEXTS)
    for _ in range(answers):
        answer(session)
    start.stop()
    out.write_bytes(damaged := out.read_bytes().rstrip().replace(old, new))
    with pytest.raises(InputError, match="not valid JSON"):
        start(TEXTS)
    assert out.read_bytes() == damaged


def test_a_line_may_be_cut_short_at_any_byte(start, out):
    answer(start(['Zoë\u2028 and Chloe said "😀" in Lyon']))
    start.stop()
    line = out.read_bytes()
    for length in range(1, len(line) - 1):
        out.write_bytes(line + line[:length])
        with pytest.warns(UserWarning, match="unfinished line"):
            AnswerFile(out).load()
        assert out.read_bytes() == line


def test_an_edit_of_the_text_that_shifts_a_span_is_refused(start, out):
    answer(start(["So Chloe left Lyon today"]))
    start.stop()
    out.write_text(out.read_text().replace("So Chloe", "Then Chloe"))
    for read in (lambda: gold(out), lambda: start(TEXTS)):
        with pytest.raises(InputError, match='is "n Chl", but the span was saved as "Chloe"'):
            read()


def test_nulls_from_a_table_library_stand_for_absent_fields(start, out):
    answer(session := start(TEXTS))
    session.add_label("ORG")
    expected, saved = gold(out), lines(out)
    start.stop()
    empty = dict.fromkeys([*saved[0], "cuts", "reviews", "unknown"])
    out.write_text("".join(json.dumps(empty | line) + "\n" for line in saved))
    assert gold(out) == expected
    session = start(TEXTS, labels=())
    assert session.labels == ["PER", "LOC", "ORG"] and session.state()["accepted"] == 1


def test_a_file_that_changes_under_the_session_is_left_alone(start, out):
    session = start(TEXTS)
    answer(session, session.passage(answer(session)["key"]), spans=[])
    out.write_text("mine\n")
    with pytest.raises(OSError, match="another program has changed it"):
        answer(session)
    start.stop()
    assert out.read_text() == "mine\n"


def test_a_second_run_on_the_same_file_is_refused(start):
    settings = start(TEXTS).settings
    with pytest.raises(InputError, match="another run is writing"), make_session(settings, print):
        pass


@pytest.mark.parametrize(
    "change",
    [
        {"spans": [{"start": 0, "end": 999, "label": "PER"}]},
        {"spans": [{"start": 3, "end": 3, "label": "PER"}]},
        {"spans": [{"start": 0, "end": 3, "label": "ORG"}]},
        {"spans": None},
        {"labels": ["ORG"]},
        {"labels": [], "spans": []},
        {"answer": "maybe"},
        {"key": "none"},
    ],
)
def test_a_malformed_answer_is_not_stored(start, out, change):
    session = start(TEXTS[:1])
    with pytest.raises(InputError):
        session.answer({**fields_for(session.next_passage(), session.labels), **change})
    assert not out.exists()


# As docs/label.md gives it. Files of this version must always be read in this way.
VERSION_1 = {
    "crf_ner_label": 1,
    "key": "a",
    "text": "😀 Ada left.",
    "spans": [{"start": 2, "end": 5, "label": "PER"}],
    "labels": ["PER"],
    "answer": "accept",
}


def test_the_documented_format_is_read_and_resumed(start, out):
    out.write_text(json.dumps(VERSION_1, sort_keys=True) + "\n")
    assert gold(out) == {"😀 Ada left.": [("Ada", "PER")]}
    assert marked(start(TEXTS).passage("a")) == [("Ada", "PER")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"crf_ner_label": 2}, "format version 2.*Upgrade"),
        ({"spans": [{"start": 2, "end": 50, "label": "PER"}]}, "2 to 50 is not a range"),
        ({"spans": [{"start": 2, "end": 5}]}, '"label" is missing'),
        ({"labels": "PER"}, "not a list of labels"),
        ({"labels": ["PERSON"]}, 'the label "PER", which "labels" lacks'),
        ({"crf_ner_label": "1"}, 'is "1", not 1'),
        ({"key": None}, '"key" is missing'),
    ],
)
def test_a_newer_or_damaged_line_is_named(start, out, change, message):
    out.write_text(json.dumps({**VERSION_1, **change}) + "\n")
    for read in (lambda: gold(out), lambda: start(TEXTS)):
        with pytest.raises(InputError, match=f"answers.jsonl:1: .*{message}"):
            read()


def test_the_order_of_the_given_labels_decides_the_number_keys(start):
    answer(start(TEXTS, labels=("PER", "LOC")))
    assert start(TEXTS, labels=("LOC", "ORG")).labels == ["LOC", "ORG", "PER"]


def test_a_skipped_passage_is_noted_but_is_no_caveat_to_a_score(start, out):
    session = start(TEXTS)
    answer(session)
    answer(session, decision="ignore")
    data = read_annotated(out, blank_pipeline("en"))
    assert "skipped" in data.notes[0] and data.caveats == []
