import json
import pickle

import pytest
import spacy
from spacy.cli.find_threshold import find_threshold
from spacy.pipeline.functions import merge_entities
from spacy.tokens import Doc, DocBin, Span
from torch.testing import assert_close

from tests import toy

TEXT = "Dev Anand Rao moved to New Delhi"


@pytest.fixture(scope="module", params=["BIO", "BILUO"])
def unsure(request):
    return toy.train(toy.blank(scheme=request.param), steps=12)


def key(span):
    return span.start, span.end, span.label_


@pytest.mark.parametrize("with_rules", [False, True])
def test_confidence_and_candidates_are_sums_over_every_reading(unsure, with_rules):
    pipe, doc = unsure.get_pipe("crf_ner"), unsure.make_doc("Ben  Okafor saw New Delhi")
    if with_rules:
        doc[5].is_sent_start = True
        doc.set_ents([Span(doc, 3, 4, "VERB")])
    before = [([key(span) for span in spans], p) for spans, p in pipe.nbest(doc, 10_000)]
    unsure(doc)
    readings = [([key(span) for span in spans], p) for spans, p in pipe.nbest(doc, 10_000)]
    assert readings == before
    assert readings[0][0] == [key(entity) for entity in doc.ents]

    shares = {}
    for spans, probability in readings:
        for span in spans:
            shares[span] = shares.get(span, 0) + probability
    predicted = [entity for entity in doc.ents if entity.label_ != "VERB"]
    assert predicted
    for entity in predicted:
        assert type(entity._.crf_confidence) is float
        assert entity._.crf_confidence == pytest.approx(shares[key(entity)])
    candidates = {key(span): p for span, p in pipe.candidates(doc, 0.01)}
    assert candidates == pytest.approx({span: p for span, p in shares.items() if p >= 0.01})


def test_alternatives_of_a_doc_with_no_words(trained):
    pipe = trained.get_pipe("crf_ner")
    for doc in trained.pipe(["", "\n"]):
        assert (pipe.nbest(doc, 3), pipe.candidates(doc, 0.1)) == ([([], 1.0)], [])
    with pytest.raises(ValueError, match="got 0"):
        pipe.candidates(doc, 0)


def test_nothing_goes_stale_when_a_later_component_changes_the_entities(nlp):
    ruler = nlp.add_pipe("entity_ruler", config={"overwrite_ents": True})
    ruler.add_patterns([{"label": "CITY", "pattern": "Delhi"}])
    for doc in (nlp(TEXT), round_trip(nlp(TEXT))):
        assert [(e.label_, e._.crf_confidence is None) for e in doc.ents] == [
            ("PER", False),
            ("CITY", True),
        ]
        assert [row[2] for row in doc._.crf_confidence] == ["PER"]
        assert not any(doc.to_json()["spans"].values())


def test_spacys_span_groups_are_not_patched(trained):
    assert type(trained(TEXT).spans).__setitem__.__module__.startswith("spacy.")


def round_trip(doc):
    data = DocBin(docs=[doc]).to_bytes()
    return next(DocBin().from_bytes(data).get_docs(spacy.blank("en").vocab))


def test_confidence_survives(nlp):
    expected = toy.scored([nlp(TEXT)])
    assert len(expected[0]) == 2
    assert toy.scored([nlp(nlp(TEXT))]) == expected
    assert toy.scored([round_trip(nlp(TEXT))]) == expected
    merge = nlp.add_pipe("merge_entities")
    for doc in (nlp(TEXT), round_trip(nlp(TEXT)), Doc(nlp.vocab).from_bytes(nlp(TEXT).to_bytes())):
        assert len(doc) == 4
        assert toy.scored([doc]) == expected
        assert len(json.loads(json.dumps(doc.to_json()))["ents"]) == 2
    with nlp.select_pipes(disable="merge_entities"):
        assert toy.scored([merge(round_trip(nlp(TEXT)))]) == expected


def test_a_threshold_set_at_load_time_only_shrinks_the_output(unsure, tmp_path):
    unsure.to_disk(tmp_path)
    everything = toy.scored(unsure.pipe(toy.TEXTS))
    middle = sorted(float(score) for doc in everything for score in doc.values())[30] + 1e-4
    nlp = spacy.load(tmp_path, config={"components.crf_ner.threshold": middle})
    expected = [{k: score for k, score in doc.items() if score >= middle} for doc in everything]
    assert expected != everything
    assert_close(toy.scored(nlp.pipe(toy.TEXTS)), expected)
    doc = nlp.make_doc("saw")
    doc.set_ents([Span(doc, 0, 1, "PER")])
    assert toy.entities(nlp(doc)) == [("saw", "PER")]


def test_find_threshold_tunes_it(trained, model_path, tmp_path):
    DocBin(docs=[eg.reference for eg in toy.examples(trained)]).to_disk(tmp_path / "dev.spacy")
    *_, scores = find_threshold(
        model_path, tmp_path / "dev.spacy", "crf_ner", "threshold", "ents_f", n_trials=2
    )
    assert scores == {0.0: 1.0, 1.0: 0.0}


def through_json(doc):
    data = json.loads(json.dumps(doc.to_json(underscore=["crf_confidence"])))
    return Doc(doc.vocab).from_json(data)


COPIES = {
    "copy": Doc.copy,
    "docbin": round_trip,
    "bytes": lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
    "pickle": lambda doc: pickle.loads(pickle.dumps(doc)),
    "from_docs": lambda doc: Doc.from_docs([doc]),
    "as_doc": lambda doc: doc[:].as_doc(copy_user_data=True),
    "json": through_json,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_keeps_the_confidence_and_can_be_merged_and_saved(trained, copy):
    expected, merged = toy.scored([trained(TEXT)]), merge_entities(copy(trained(TEXT)))
    assert len(merged) == 4
    assert toy.scored([merged, copy(merged)]) == expected * 2
    assert merged.to_json()["ents"] == round_trip(merged).to_json()["ents"]


def test_confidence_moves_with_its_entity(trained):
    docs = list(trained.pipe(toy.TEXTS[:20:7]))
    scores = [entity._.crf_confidence for doc in docs for entity in doc.ents]
    joined = Doc.from_docs(docs)
    assert [entity._.crf_confidence for entity in joined.ents] == scores
    tail = joined[len(docs[0]) :].as_doc(copy_user_data=True)
    assert [entity._.crf_confidence for entity in tail.ents] == scores[2:]


def test_a_span_that_was_not_predicted_has_no_confidence(trained):
    doc = trained(TEXT)
    doc.set_ents([Span(doc, 0, 3, "LOC"), Span(doc, 5, 6, "LOC")])
    assert [entity._.crf_confidence for entity in doc.ents] == [None, None]
    assert [e._.crf_confidence for e in trained(TEXT)[:].as_doc().ents] == [None, None]


def test_json_holds_the_confidence_of_the_entities_as_they_stand(trained):
    assert through_json(trained("moved to")).ents == ()
    doc = trained(TEXT)
    tail = doc[3:].as_doc(copy_user_data=True)
    assert through_json(tail).ents[0]._.crf_confidence == doc.ents[1]._.crf_confidence
    doc.set_ents([Span(doc, 0, 3, "LOC"), doc.ents[1]])
    assert [row[2] for row in through_json(doc)._.crf_confidence] == ["LOC"]
    assert through_json(doc).ents[0]._.crf_confidence is None


def test_a_joined_docs_entities_are_still_the_pipes_own(unsure):
    pipe, doc = unsure.get_pipe("crf_ner"), unsure(TEXT)
    joined = Doc.from_docs([doc])
    assert [p for _, p in pipe.nbest(joined, 3)] == [p for _, p in pipe.nbest(doc, 3)]
    assert toy.scored([round_trip(unsure(joined))]) == toy.scored([doc])
