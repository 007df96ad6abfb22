"""Which passage comes next, whose suggestions it has, and the running score."""

import json
import threading
import tracemalloc

import pytest

from spacy_crf_ner.data.records import Mention, Record
from spacy_crf_ner.labelling import pool
from spacy_crf_ner.labelling.learner import Learner
from spacy_crf_ner.labelling.passages import Passage
from spacy_crf_ner.labelling.predictions import Prediction
from spacy_crf_ner.labelling.raw_passages import RawPassages
from spacy_crf_ner.labelling.running_score import running_score
from spacy_crf_ner.model.frozen.encoder import Encoder
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers import LanguageModelOptions, find_teacher
from tests import toy
from tests.labelling.harness import (
    NAMES,
    Guesser,
    answer,
    find_names,
    lines,
    marked,
    varied_texts,
    wait_for,
)
from tests.teachers.language_model.conftest import server  # noqa: F401
from tests.tiny_encoder import save_encoder


def catch_up(session):
    wait_for(lambda: session.state()["learned_from"] == session.state()["accepted"])


def suggested(session):
    return wait_for(lambda: not (passage := session.next_passage())["awaits_model"] and passage)


@pytest.fixture
def oracle(monkeypatch, learning):
    """A learner that is always right, except that it is unsure of "tricky" texts and misses all."""

    def predict(_, training, texts):
        return [
            Prediction({}, 1.0)
            if "tricky" in text
            else Prediction({tuple(span.values()): 1.0 for span in find_names(text)}, 0.0)
            for text in texts
        ]

    monkeypatch.setattr(Learner, "predict", predict)


def test_the_model_learns_to_suggest_the_names(start, learning):
    session = start(varied_texts(60))
    with session._lock:  # One refit, and not one for each answer.
        for _ in range(30):
            answer(session)
    catch_up(session)
    answer(session, decision="ignore")
    right = 0
    for _ in range(10):
        passage = answer(session, decision="ignore")
        right += marked(passage) == marked({**passage, "spans": find_names(passage["text"])})
    assert right >= 8


def test_hard_passages_come_first_and_only_random_ones_are_scored(start, out, oracle):
    texts = [f"{text} tricky" if n % 3 == 0 else text for n, text in enumerate(varied_texts(140))]
    session = start(texts)
    answer(session), answer(session)
    catch_up(session)
    offered = [answer(session) for _ in range(32)]
    drawn = [passage for passage in offered if passage["reason"] == "random"]
    assert len(drawn) == 8
    assert all("tricky" in passage["text"] for passage in offered if passage not in drawn)
    found = sum("tricky" not in passage["text"] for passage in drawn)
    assert 0 < found < 8
    expected = pytest.approx(2 * found / (found + 8))
    assert session.state()["score"]["f1"] == expected
    session = start(texts)
    assert session.state()["score"]["f1"] == expected
    missed = next(passage for passage in drawn if "tricky" in passage["text"])
    answer(session, session.passage(missed["key"]), decision="ignore")
    assert session.state()["score"]["f1"] == pytest.approx(2 * found / (found + 7))


def test_the_score_is_of_what_was_predicted_before_the_answer(start, out, monkeypatch, learning):
    def recite(_, training, texts):
        known = {one.text: {span[:3]: 1.0 for span in one.entities} for one in training}
        return [Prediction(known.get(text, {}), 0.0) for text in texts]

    monkeypatch.setattr(Learner, "predict", recite)
    session = start(varied_texts(50))
    answer(session), answer(session)
    catch_up(session)
    for _ in range(24):
        answer(session)
    catch_up(session)
    assert session.state()["score"]["f1"] == 0


def test_the_trend_compares_with_half_as_many_passages():
    poor, good = (1, 1, 1), (2, 0, 0)
    rising = running_score([poor] * 40 + [good] * 40)
    assert (rising["f1"], rising["trend"], rising["gain"]) == (1, "rising", 0.5)
    assert rising["history"][0] == 0.5 and rising["history"][-1] == 1
    assert running_score([poor] * 20 + [good] * 60)["trend"] == "level"
    assert running_score([poor] * 5 + [good] * 10)["trend"] == "unknown"
    assert running_score([good] * 4) is None


def test_near_duplicates_come_last(start):
    template = "Dear customer, your parcel {} was handed to our driver and will arrive by noon."
    session = start([*map(template.format, range(100, 130)), *varied_texts(12)])
    offered = [answer(session, one, decision="ignore") for one in iter(session.next_passage, None)]
    assert sum("parcel" in passage["text"] for passage in offered[:13]) == 1
    assert len(offered) == 42


def test_the_pool_is_bounded_and_still_reaches_every_passage(monkeypatch):
    monkeypatch.setattr(pool, "POOL_SIZE", 8)
    texts, answered = varied_texts(50), {}
    candidates = pool.Pool([Passage(text, 0, len(text)) for text in texts], answered)
    while candidates.draw(5) or len(candidates):
        candidates.trim()
        assert len(candidates) <= 8
        candidates.choose_next(prefer_taught=False)
        answered[candidates.current.key] = candidates.current.passage.text
        candidates.remove(candidates.current.key)
    assert sorted(answered.values()) == sorted(texts)


def test_a_large_input_is_sampled_throughout_and_not_held(start, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_crf_ner.labelling.raw_passages._SAMPLE_BYTES", 400_000)
    path, filler = tmp_path / "large.jsonl", "x" * 4000
    with path.open("w") as file:
        for number in range(3000):
            print(json.dumps({"id": number, "text": f"Text {number}", "more": filler}), file=file)
    tracemalloc.start()
    session = start(path, mode="label")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3
    sources = [answer(session, decision="ignore")["source"] for _ in range(30)]
    assert min(sources) < 1000 and max(sources) > 2000


def test_a_click_does_not_wait_while_the_input_is_read(start, monkeypatch):
    is_reading, may_go_on = threading.Event(), threading.Event()

    def slow_disk(_):
        for number, text in enumerate(varied_texts(210)):
            if number == 200:
                is_reading.set()
                assert may_go_on.wait(10)
            yield Passage(text, 0, len(text))

    monkeypatch.setattr(RawPassages, "__iter__", slow_disk)
    session = start(["Unused"])
    assert is_reading.wait(10)
    for _ in range(3):
        answer(session)
    assert session.next_passage() and not session.state()["notices"]
    may_go_on.set()


def test_a_record_that_cannot_be_read_is_named(start, tmp_path):
    (path := tmp_path / "bad.jsonl").write_text('{"text": "Chloe left."}\n{"body": "Lyon"}\n')
    assert start(path).state()["unreadable"] == 1
    assert "bad.jsonl:2" in start.log[0]


def test_a_term_list_suggests_and_brings_its_rare_terms_first(start, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("term,label\nAvalon,place\n")
    texts = [f"{text} Avalon" if n % 10 == 0 else text for n, text in enumerate(varied_texts(100))]
    session = start(texts, teacher=find_teacher(terms, "en"), renamed={"place": "LOC"})
    answer(session, suggested(session), decision="ignore")
    assert [marked(answer(session, decision="ignore")) for _ in range(2)] == [
        [("Avalon", "LOC")]
    ] * 2


def test_the_labels_are_the_teachers_unless_given_and_a_mismatch_is_explained(start):
    session = start(varied_texts(3), labels=(), teacher=Guesser(NAMES))
    assert wait_for(lambda: session.labels) == ["LOC", "PER"]
    session = start(varied_texts(3), labels=["per"], teacher=Guesser(NAMES))
    assert [label for _, label in marked(suggested(session))] == ["per"]
    session = start(varied_texts(3), labels=["DRUG"], teacher=Guesser(NAMES))
    assert "cannot suggest DRUG" in wait_for(lambda: session.state()["notices"])[0]
    assert marked(suggested(session)) == []
    session = start(varied_texts(3), labels=["PER", "DRUG"], teacher=Guesser(NAMES))
    assert wait_for(lambda: session.state()["teacher_lacks"]) == ["DRUG"]
    assert "labels that you do not use: LOC." in start.log[-1]


def test_the_commonest_of_many_labels_get_the_number_keys(start):
    names = {f"Absent{letter}": letter for letter in "ABCDEFGHIJ"} | NAMES
    texts = [f"{text} Chloe" for text in varied_texts(5)]
    session = start(texts, labels=(), teacher=Guesser(names))
    assert wait_for(lambda: session.labels) == ["PER", "LOC", *"ABCDEFGHIJ"]


@pytest.mark.parametrize(
    ("renamed", "message"),
    [({"PERSN": "PER"}, "no label PERSN. Its labels are LOC, PER"), ({"PER": "O"}, "O cannot")],
)
def test_a_mistaken_renaming_is_refused(start, renamed, message):
    with pytest.raises(InputError, match=message):
        session = start(varied_texts(3), teacher=Guesser(NAMES), renamed=renamed)
        assert session.finished.wait(10)
        raise session.error


@pytest.mark.parametrize(
    ("names", "outcome"), [(NAMES, "leads"), ({"Chloe": "LOC", "Lyon": "PER"}, "overtaken")]
)
def test_the_learner_takes_over_once_it_is_better(start, out, oracle, names, outcome):
    session = start(varied_texts(60), teacher=Guesser(names))
    answer(session), answer(session)
    catch_up(session)
    for _ in range(31):
        answer(session, suggested(session))
    assert session.state()["teacher"] == outcome
    passage = suggested(session)
    assert marked(passage) == marked({**passage, "spans": find_names(passage["text"])})
    assert lines(out)[10]["predicted"].keys() == {"learner", "teacher"}


def test_a_language_model_is_sent_little_more_than_what_is_shown(start, oracle, server):  # noqa: F811
    options = LanguageModelOptions(server.url, ["PER", "LOC"])
    session = start(varied_texts(100), teacher=find_teacher("openai:toy", "en", -1, options))
    assert all(len(answer(session, suggested(session))["spans"]) == 2 for _ in range(10))
    start.stop()
    assert len(server.requests) <= 20


def test_labelling_goes_on_when_a_refit_fails(start, monkeypatch, learning):
    monkeypatch.setattr(Learner, "predict", lambda *_: 1 / 0)
    session = start(varied_texts(6))
    answer(session), answer(session)
    assert "could not be refitted" in wait_for(lambda: session.state()["notices"])[0]
    monkeypatch.setattr(Learner, "predict", lambda _, __, texts: [Prediction({}, 0)] * len(texts))
    answer(session)
    catch_up(session)
    wait_for(lambda: not session.state()["notices"])


def test_the_encoder_learns_and_reads_each_passage_once(start, learning, tmp_path, monkeypatch):
    encoded, encode = [], Encoder.encode

    def spy(self, docs, device):
        encoded.extend(doc.text for doc in docs)
        return encode(self, docs, device)

    monkeypatch.setattr(Encoder, "encode", spy)
    session = start(toy.TEXTS, preset=None, encoder=str(save_encoder(tmp_path / "encoder")))
    for count in (4, 24):
        with session._lock:
            for _ in range(count):
                answer(session)
        catch_up(session)
    assert session.state()["preset"] == "encoder"
    assert any(answer(session, decision="ignore")["spans"] for _ in range(5))
    assert sorted(text for text in encoded if text in toy.TEXTS) == sorted(toy.TEXTS)


def test_with_no_encoder_english_starts_from_the_ready_made_pipeline(monkeypatch):
    monkeypatch.setattr("spacy_crf_ner.labelling.learner.find_spec", lambda name: None)
    answers = [
        Record("", "Ada Brook left Lyon.", [Mention(0, 9, "WHO"), Mention(15, 19, "WHERE")]),
        Record("", "In Oslo we met Tom.", [Mention(3, 7, "WHERE"), Mention(15, 18, "WHO")]),
    ]
    nlp = Learner("en", None, None).trained_on(answers)
    doc = nlp("People in Nairobi admire the novelist Margaret Atwood.")
    found = [(entity.text, entity.label_) for entity in doc.ents]
    assert found == [("Nairobi", "WHERE"), ("Margaret Atwood", "WHO")]
    assert Learner("de", None, None).choice().preset == "default"


def test_the_fast_model_stands_in_for_an_encoder_that_was_not_asked_for(start, monkeypatch):
    pytest.importorskip("transformers")

    def offline(*_):
        raise InputError("no network")

    monkeypatch.setattr("spacy_crf_ner.labelling.learner.prepare_encoder", offline)
    session = start(toy.TEXTS, preset=None)
    assert "the fast model is used" in wait_for(lambda: session.state()["notices"])[0]
    assert session.preset == "en_crf_web" and "no network" in start.log[0]
    with pytest.raises(InputError, match="no network"):
        session = start(toy.TEXTS, preset="encoder")
        assert session.finished.wait(60)
        raise session.error
