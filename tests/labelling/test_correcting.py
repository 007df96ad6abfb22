import gzip
import json
import threading
from pathlib import Path

import pytest
from spacy.tokens import DocBin

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.data.readers.sniffing import holds_annotation
from spacy_crf_ner.labelling import correcting, learner
from spacy_crf_ner.labelling.settings import Settings
from spacy_crf_ner.labelling.start import make_session
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers import find_teacher
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments
from tests import toy
from tests.labelling.harness import (
    NAMES,
    Guesser,
    answer,
    find_names,
    gold,
    gold_docs,
    lines,
    varied_texts,
    wait_for,
)

SAMPLE = Path(__file__).parents[2] / "assets/sample"


def write_corpus(path, texts, wrong=None):
    """In the text `wrong`, the first entity has the other label."""
    records = [{"id": n, "text": text, "spans": find_names(text)} for n, text in enumerate(texts)]
    for record in records:
        if record["text"] == wrong:
            first = record["spans"][0]
            first["label"] = {"PER": "LOC", "LOC": "PER"}[first["label"]]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def checked(session):
    wait_for(lambda: not session.state()["checking"])
    assert not session.state()["notices"]
    return session


def found(session, query, label=""):
    return session.search(query, label, everywhere=True)["results"]


def contents(doc):
    groups = {key: sorted((s.start, s.end, s.label_) for s in doc.spans[key]) for key in doc.spans}
    tokens = [(t.text, t.whitespace_, t.ent_iob_, t.ent_type_, bool(t.is_sent_start)) for t in doc]
    return tokens, groups, doc.user_data


@pytest.mark.parametrize("checker", ["folds", "crf", "other"])
def test_the_wrong_label_comes_first(start, out, tmp_path, request, checker):
    texts = varied_texts(45) if checker == "folds" else toy.TEXTS
    corpus = write_corpus(tmp_path / "corpus.jsonl", texts, wrong=texts[7])
    original, teacher = corpus.read_bytes(), None
    if checker == "folds":
        request.getfixturevalue("learning")
    elif checker == "crf":
        teacher = find_teacher(request.getfixturevalue("model_path"))
    else:
        teacher = Guesser(NAMES)
    session = checked(start(corpus, labels=(), teacher=teacher))
    passage = session.next_passage()
    assert passage["text"] == texts[7]
    assert passage["proposals"][0] == {
        "remove": passage["spans"][:1],
        "add": find_names(texts[7])[:1],
    }
    answer(session, passage)
    assert gold(out) == gold(write_corpus(tmp_path / "right.jsonl", texts))
    assert corpus.read_bytes() == original
    assert session.state()["changed"] == 1


def test_a_first_model_is_trained_while_a_large_corpus_is_copied(
    out, tmp_path, monkeypatch, inline_workers, learning, slow_copy
):
    texts, checked_texts = varied_texts(150), []
    # The labels are right in the first 60 texts. After those, each person is a LOC.
    corpus = write_corpus(tmp_path / "corpus.jsonl", texts)
    records = corpus.read_text().splitlines(keepends=True)
    corpus.write_text("".join(records[:60]) + "".join(records[60:]).replace("PER", "LOC"))
    monkeypatch.setattr(correcting, "_TRAINING_CHARACTERS", 2 * len("".join(texts[:40])))
    monkeypatch.setattr(learner, "_PREVIEW_STEPS", 30)
    train, find_errors = learner.train, learner.find_label_errors

    def train_once(*arguments):
        assert not slow_copy.is_set(), "only the first model is trained"
        wait_for(lambda: session.state()["read"] == 150)
        assert not out.exists()
        slow_copy.set()
        return train(*arguments)

    def spy(nlp, passages):
        checked_texts.extend(passage.text for passage in passages)
        return find_errors(nlp, passages)

    monkeypatch.setattr(learner, "train", train_once)
    monkeypatch.setattr(learner, "find_label_errors", spy)
    session = make_session(Settings(corpus, out, "en", preset="en_crf_web"), print)
    with session:
        passage = wait_for(session.next_passage, 30)
    assert passage["text"] in texts[60:]
    assert passage["proposals"][0]["add"] == find_names(passage["text"])[:1]
    assert checked_texts and set(checked_texts).isdisjoint(texts[:40])
    assert len(lines(out)) == 150


def test_a_stop_during_the_copy_leaves_nothing_behind(out, tmp_path, inline_workers, slow_copy):
    corpus, before = write_corpus(tmp_path / "corpus.jsonl", toy.TEXTS), set(threading.enumerate())
    with make_session(Settings(corpus, out, "en", preset="default"), print) as session:
        wait_for(lambda: session.state().get("read"))
    assert not list(tmp_path.glob("*.tmp")) and not out.exists()
    slow_copy.set()
    wait_for(lambda: before.issuperset(threading.enumerate()))
    assert not list(tmp_path.glob("*.tmp")) and not out.exists()


def test_an_untouched_corpus_is_read_back_as_it_was(start, out):
    start(SAMPLE / "dev.conll", labels=())
    assert list(map(contents, gold_docs(out))) == list(
        map(contents, gold_docs(SAMPLE / "dev.conll"))
    )


def test_nested_unknown_and_rejected_spans_survive(start, out, tmp_path):
    nlp = blank_pipeline("en")
    docs = list(nlp.pipe(["Bank of Porto hired Chloe in May", "Lyon has a mayor"]))
    docs[0].set_ents([docs[0].char_span(0, 13, "ORG")], missing=[docs[0][6:]])
    docs[0].spans["sc"] = [*docs[0].ents, docs[0].char_span(8, 13, "LOC")]
    docs[0].spans["incorrect_spans"] = [docs[0].char_span(20, 25, "LOC")]
    docs[1].set_ents([docs[1].char_span(0, 4, "LOC")])
    docs[1].spans["sc"] = list(docs[1].ents)
    set_annotated_labels(docs[1], ["LOC"])
    DocBin(docs=docs).to_disk(corpus := tmp_path / "corpus.spacy")
    session = start(corpus, labels=())
    assert session.state()["nested"]
    before, after = (gold_docs(path, spans_key="sc") for path in (corpus, out))
    assert list(map(contents, after)) == list(map(contents, before))
    # Accepting a passage settles what was unknown in it.
    for passage in map(session.passage, (one["key"] for one in found(session, ""))):
        answer(session, passage, passage["spans"])
    first, second = gold_docs(out, spans_key="sc")
    assert first[6].ent_iob_ == "O" and not partly_annotated_segments(second)


def test_a_passage_of_a_long_document_is_corrected_in_place_and_undone(start, out, tmp_path):
    sentences = [f"So {text} {'and so on ' * 9}until the end." for text in varied_texts(8)]
    sentences[5] = f"😀 Zork {sentences[5]}"
    corpus = write_corpus(tmp_path / "corpus.jsonl", [" ".join(sentences), "Chloe left Lyon."])
    session = start(corpus, labels=["ORG"])
    (result,) = found(session, "zORK")
    passage = session.passage(result["key"])
    assert passage["text"].strip() == sentences[5] and passage["before"].endswith("the end. ")
    answer(session, passage, [{"start": 2, "end": 6, "label": "ORG"}, *passage["spans"]])

    session = start(corpus, labels=())
    assert [one["key"] for one in found(session, "", "ORG")] == [result["key"]]
    long, short = gold_docs(out)
    assert toy.entities(long)[10] == ("Zork", "ORG") and len(long.ents) == 17
    # Only that passage has been checked for the new label.
    segments = partly_annotated_segments(long)
    assert [long[a:b].text for (a, b), labels in segments.items() if "ORG" in labels] == [
        sentences[5]
    ]
    assert [*partly_annotated_segments(short).values()] == [{"LOC", "PER"}]
    assert len(lines(out)) == 2

    answer(session, session.passage(result["key"]), decision="undo")
    assert list(map(contents, gold_docs(out))) == list(map(contents, gold_docs(corpus)))


def test_a_correction_may_cut_the_corpus_own_token(start, out, tmp_path):
    (corpus := tmp_path / "a.conll").write_text("Lyon-based\tO\nChloe\tB-PER\n\nPorto\tB-LOC\n")
    session = start(corpus)
    answer(session, session.passage(found(session, "lyon")[0]["key"]))
    assert gold(out)["Lyon-based Chloe"] == [("Lyon", "LOC"), ("Chloe", "PER")]


def test_out_belongs_to_one_input(start, tmp_path):
    start(write_corpus(tmp_path / "a.jsonl", toy.TEXTS[:3]))
    with pytest.raises(InputError, match="begun from other data"):
        start(write_corpus(tmp_path / "b.jsonl", toy.TEXTS[3:6]))
    with pytest.raises(InputError, match="holds a corrected corpus"):
        start(toy.TEXTS)


@pytest.mark.parametrize(
    ("name", "content", "is_annotated"),
    [
        ("a.txt", "Chloe B-PER\nleft O\n\nLyon B-LOC\n", True),
        ("a.txt.gz", "Chloe B-PER\nleft O\n\nLyon B-LOC\n", True),
        ("a.jsonl", '{"text": "Chloe left", "label": [[0, 5, "PER"]]}\n', True),
        ("a.json", '[{"tokens": ["Chloe"], "tags": ["B-PER"]}]', True),
        ("a.csv", "word,tag\nChloe,B-PER\nleft,O\n", True),
        ("a.txt", "Chloe left Lyon.\nShe took vitamin B-12\n", False),
        ("a.txt", "Then I left.\n\nNobody saw me go, or heard the door.\n", False),
        ("a.txt", "Send an e-mail today.\n", False),
        ("a.txt", f"The B-52 {'flew on and on ' * 10}.\n", False),
        ("a.txt", "See <name>Chloe</name> and [Lyon](LOC).\n", False),
        ("a.jsonl", '{"text": "Chloe left", "label": "travel", "spans": []}\n', False),
        ("a.csv", "id,text,label\n1,Chloe left Lyon,travel\n", False),
    ],
)
def test_annotated_data_is_told_from_raw_text(tmp_path, name, content, is_annotated):
    data = content.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert (
        holds_annotation(tmp_path / name, "en") == holds_annotation(tmp_path, "en") == is_annotated
    )
