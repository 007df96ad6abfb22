"""What `train` does to its texts before any model sees them."""

import pytest
import spacy
from spacy.tokens import Doc, Span

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments
from spacy_crf_ner.training.lost_spans import add_lost_spans, lost_spans
from spacy_crf_ner.workflow.train import splits
from spacy_crf_ner.workflow.train.gold import Gold, Text
from spacy_crf_ner.workflow.train.leakage import remove_leakage
from spacy_crf_ner.workflow.train.passages import passages
from spacy_crf_ner.workflow.train.run_log import RunLog

VOCAB = spacy.blank("xx").vocab


def texts(names):
    docs = (Doc(VOCAB, [str(name), "came"], ents=["B-PER", "O"]) for name in names)
    return splits.grouped([Text(doc, "") for doc in docs], RunLog(print))


def split(data):
    return splits.split_data(Gold(data, [], []), folds=None, spans_key=None)


def names(part):
    return {int(text.doc[0].text) for text in part}


def test_a_large_corpus_holds_out_a_tenth_each_for_dev_and_test(monkeypatch):
    monkeypatch.setattr(splits, "SMALL_TOKENS", 100)
    made = split(texts([*range(100), *range(100)]))
    parts = made.train, made.dev, made.test
    assert [len(names(part)) for part in parts] == pytest.approx([80, 10, 10], abs=2)
    assert (len(set().union(*map(names, parts))), sum(map(len, parts))) == (100, 200)
    assert (made.folds, made.final) == ([], made.train)


@pytest.mark.parametrize(("documents", "folds"), [(2, 2), (5, 3)])
def test_a_few_documents_are_each_scored_once(documents, folds):
    made = split(texts(range(documents))).folds
    assert len(made) == folds
    assert sorted(n for fold in made for n in names(fold.scored)) == list(range(documents))
    assert all(names(train) == set(range(documents)) - names(scored) for train, scored in made)


def test_a_test_text_is_kept_out_of_training_however_each_side_is_cut():
    def story(n, *parts):
        sentences = [f"Part {part} of story {n} is long enough to be telling" for part in parts]
        words = " ".join(sentences).split()
        return Text(Doc(VOCAB, words, ents=["B-PER"] + ["O"] * (len(words) - 1)), f"{n} {parts}")

    data = [story(0, 1, 2, 3), story(1, 2), story(2, 1, 2), story(3, 1)]
    test = [story(0, 2), story(1, 1, 2, 3), story(2, 1, 2), story(3, 2)]
    assert remove_leakage(Gold(data, [], test), None, RunLog(print)) == (data[3:], [], test)
    # A disclaimer that every document has is not scored, and does not cost the whole corpus.
    data, test = [story(0, 1, n) for n in range(2, 7)], [story(0, 1), story(9, 9)]
    assert remove_leakage(Gold(data, [], test), None, RunLog(print)) == (data, [], test[1:])


def test_passages_keep_every_kind_of_annotation():
    words = "Ada came . St . Ives is far . Bo left . Cy too".split(" ")  # noqa: SIM905
    doc = Doc(VOCAB, words)
    doc.set_ents([Span(doc, 0, 1, "PER"), Span(doc, 3, 6, "LOC")], missing=[doc[9:10]])
    doc.spans["sc"] = [Span(doc, 5, 6, "NAME")]
    add_lost_spans(doc, [(doc[10].idx + 1, doc[12].idx + 1, "ODD")])
    set_annotated_labels(doc, ["PER"])
    parts = passages(doc, 2)
    assert [part.text for part in parts] == [
        "Ada came . ",
        "St . Ives is far . ",
        "Bo left . Cy too ",
    ]
    tags = [(token.ent_iob_, token.ent_type_) for part in parts for token in part]
    assert tags == [(token.ent_iob_, token.ent_type_) for token in doc]
    assert [[span.text for span in part.spans["sc"]] for part in parts] == [[], ["Ives"], []]
    ((start, end, _),) = lost_spans(parts[2])
    assert parts[2].text[start:end] == "eft . C"
    assert all(partly_annotated_segments(part) == {(0, len(part)): {"PER"}} for part in parts)
