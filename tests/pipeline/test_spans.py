"""The `crf_spans` component."""

import pickle

import numpy as np
import pytest
import spacy
from spacy.scorer import Scorer
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.evaluation.label_errors import rank_label_errors
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.training.span_gold import too_deep
from spacy_crf_ner.workflow.calibration import calibrate
from tests import nested, toy

FRIENDS = "Friends of the Bank of Oslo met ."
ITS_SPANS = [(0, 6, "ORG"), (3, 6, "ORG"), (5, 6, "LOC")]


def copy(nlp, **config):
    return nested.blank(**config).from_bytes(nlp.to_bytes())


def loss(nlp, example):
    nlp.get_pipe("crf_spans").regularizers = toy.NO_REGULARIZERS
    return nlp.update([example], sgd=False)["crf_spans"]


def test_it_learns_spans_that_nest_cross_and_share_bounds(trained_spans, kernels):
    texts, expected = zip(*nested.SENTENCES, strict=True)
    assert list(map(nested.spans, trained_spans.pipe(texts))) == list(map(sorted, expected))
    assert trained_spans.get_pipe("crf_spans").labels == ("LOC", "ORG")
    assert not trained_spans(FRIENDS).has_annotation("ENT_IOB")


def test_scores_survive_saving_the_pipeline_and_the_doc(trained_spans, tmp_path):
    trained_spans.to_disk(tmp_path)
    doc = trained_spans(FRIENDS)
    scores = doc.spans["sc"].attrs["scores"]
    assert scores.shape == (3,) and (scores > 0.5).all() and (scores <= 1).all()
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(doc.vocab)
    pipelines = spacy.load(tmp_path), pickle.loads(pickle.dumps(trained_spans))
    for other in (stored, *(nlp(FRIENDS) for nlp in pipelines)):
        assert nested.spans(other) == ITS_SPANS
        np.testing.assert_allclose([span._.crf_confidence for span in other.spans["sc"]], scores)


def test_odd_texts_get_a_group(trained_spans):
    texts = ["", " \n", "<p>Friends of the <b>Bank of Oslo</b> met .</p>"]
    docs = list(trained_spans.pipe(texts))
    empty, space, marked = (doc.spans["sc"] for doc in docs)
    assert len(empty) == len(space) == len(empty.attrs["scores"]) == 0
    assert [span.text for span in marked][1:] == ["Bank of Oslo", "Oslo"]


def test_no_span_crosses_a_sentence_start(trained_spans):
    doc = trained_spans.make_doc(FRIENDS)
    doc[3].is_sent_start = True
    spans = nested.spans(trained_spans(doc))
    assert (5, 6, "LOC") in spans and not any(start < 3 < end for start, end, _ in spans)


def test_the_threshold_drops_the_less_likely(trained_spans):
    whole = trained_spans(FRIENDS)
    group = whole.spans["sc"]
    threshold = float(np.sort(group.attrs["scores"])[:2].mean(dtype=float))
    doc = copy(trained_spans, threshold=threshold, spans_key="mine")(FRIENDS)
    kept = [span for span in group if span._.crf_confidence > threshold]
    assert len(kept) == 2 and list(doc.spans) == ["mine"]
    assert [span.text for span in doc.spans["mine"]] == [span.text for span in kept]


def test_candidates_hold_the_spans_and_their_runners_up(trained_spans):
    doc, pipe = trained_spans(FRIENDS), trained_spans.get_pipe("crf_spans")
    likely = {(s.start, s.end, s.label_): chance for s, chance in pipe.candidates(doc, 0.5)}
    assert list(likely) == ITS_SPANS
    np.testing.assert_allclose(list(likely.values()), doc.spans["sc"].attrs["scores"], rtol=1e-6)
    assert len(pipe.candidates(doc, 1e-6)) > 3
    assert pipe.candidates(trained_spans(""), 0.5) == []


def test_set_ents_adds_the_outermost_beside_presets(trained_spans):
    nlp = copy(trained_spans, set_ents=True)
    doc = nlp(nlp(FRIENDS))
    assert toy.entities(doc) == [("Friends of the Bank of Oslo", "ORG")]
    assert nested.spans(doc) == ITS_SPANS
    doc = nlp.make_doc(FRIENDS)
    doc.ents = [Span(doc, 0, 1, "SHOW")]
    assert toy.entities(nlp(doc)) == [("Friends", "SHOW"), ("Bank of Oslo", "ORG")]


def test_its_scores_are_spancats(trained_spans):
    data = nested.examples(trained_spans)
    data[0].reference.spans["sc"] = [Span(data[0].reference, 0, 4, "ORG")]
    ours = trained_spans.evaluate(data)
    done = [Example(trained_spans(example.text), example.reference) for example in data]
    theirs = Scorer.score_spans(
        done, "spans_sc", getter=lambda doc, _: doc.spans["sc"], allow_overlap=True
    )
    assert theirs["spans_sc_f"] < 1 and {key: ours[key] for key in theirs} == theirs


def test_on_flat_data_with_one_label_it_is_crf_ner():
    marked = [text.replace("|PER", "|LOC") for text in toy.MARKED]
    weights = []
    for name in ("crf_ner", "crf_spans"):
        spacy.util.fix_random_seed(0)
        nlp = blank_pipeline("en")
        nlp.add_pipe(name, config={"model": toy.SMALL, "scheme": "BIO"})
        data = toy.examples(nlp, marked)
        for example in data:
            example.reference.spans["sc"] = example.reference.ents
        nlp.initialize(lambda data=data: data)
        weights.append(toy.weights(toy.fit(nlp, data, steps=5), name))
    for key, value in weights[0].items():
        np.testing.assert_allclose(weights[1][key], value, atol=1e-4, err_msg=key)


def test_what_gold_is_silent_on_costs_nothing(trained_spans):
    nlp = copy(trained_spans)
    whole = loss(nlp, nested.example(nlp, FRIENDS, ITS_SPANS))
    example = nested.example(nlp, FRIENDS, ITS_SPANS[:2])
    assert loss(nlp, example) > whole + 1
    set_annotated_labels(example.reference, ["ORG"])
    assert loss(nlp, example) <= whole and nlp.evaluate([example])["spans_sc_p"] == 1

    example = nested.example(nlp, FRIENDS, ITS_SPANS[:2])
    example.reference.set_ents([], missing=[example.reference[5:6]], default="outside")
    assert loss(nlp, example) <= whole and nlp.evaluate([example])["spans_sc_p"] == 1

    del example.reference.spans["sc"]
    with pytest.warns(UserWarning, match="1 of 1 Docs have no doc.spans"):
        assert loss(nlp, example) == pytest.approx(0, abs=1e-4)
    assert nlp.evaluate([example])["spans_sc_f"] is None


def test_a_span_off_the_token_edges_leaves_only_its_label_unknown(trained_spans):
    nlp = copy(trained_spans)
    words = ["The", "Bank", "of", "Os", "lo", "opened", "."]
    gold = Doc(nlp.vocab, words=words, spaces=[word != "Os" for word in words])
    example = Example(nlp.make_doc(gold.text), gold)
    gold.spans["sc"] = [Span(gold, 3, 4, "LOC")]
    with pytest.warns(UserWarning, match="inside a token"):
        without_the_bank = loss(nlp, example)
    gold.spans["sc"].append(Span(gold, 1, 5, "ORG"))
    assert loss(nlp, example) < 1 < without_the_bank
    assert nlp.evaluate([example])["spans_sc_r"] == 0.5


@pytest.mark.filterwarnings("ignore:.*teach nothing")
def test_a_rejected_span_costs_in_any_chain(trained_spans):
    nlp = copy(trained_spans, incorrect_spans_key="no")
    for span in ITS_SPANS:
        example = nested.example(nlp, FRIENDS, [span], key="no")
        chance = nlp(FRIENDS).spans["sc"].attrs["scores"][ITS_SPANS.index(span)]
        assert loss(nlp, example) == pytest.approx(-np.log1p(-chance), rel=0.05)


def test_gold_that_is_too_deep_is_reported_and_counts_as_missed():
    nlp = nested.blank(max_depth=1, scheme="BILUO", spans_key="mine")
    with pytest.warns(UserWarning, match="max_depth.* Found 3 in .*Bank of Lyon"):
        nested.train(nlp)
    example = nested.example(nlp, FRIENDS, ITS_SPANS, key="mine")
    assert [span.text for span in too_deep(example.reference, "mine", 1)] == ["Bank of Oslo"]
    assert nlp.evaluate([example])["spans_mine_r"] == pytest.approx(2 / 3)


def test_a_new_label_leaves_the_old_ones(trained_spans):
    nlp = copy(trained_spans)
    assert nlp.get_pipe("crf_spans").add_label("EVENT") == 1
    assert nested.spans(nlp(FRIENDS)) == ITS_SPANS
    for inner, steps in (([], 1), ([(6, 7, "EVENT")], 60)):
        data = [nested.example(nlp, FRIENDS, [(3, 7, "EVENT"), *inner])]
        set_annotated_labels(data[0].reference, ["EVENT"])
        toy.fit(nlp, data, steps=steps)
    assert nested.spans(nlp(FRIENDS)) == sorted([*ITS_SPANS, (3, 7, "EVENT"), (6, 7, "EVENT")])


def test_a_long_doc_trains_in_pieces(trained_spans, monkeypatch):
    nlp = copy(trained_spans)
    doc = Doc.from_docs([example.reference for example in nested.examples(nlp)])
    monkeypatch.setattr("spacy_crf_ner.training.targets._CHUNK_TOKENS", 10)
    assert np.isfinite(loss(nlp, Example(nlp.make_doc(doc.text), doc)))


def test_data_without_the_group_is_refused():
    nlp = nested.blank()
    with pytest.raises(InputError, match="convert --spans-key sc"):
        nlp.initialize(lambda: toy.examples(nlp))
    with pytest.raises(InputError, match=r"one of \['other'\]"):
        nlp.initialize(lambda: nested.examples(nlp, "other"))


def test_calibration_changes_scores_and_no_span(trained_spans):
    nlp = copy(trained_spans)
    gold = [nested.example(nlp, text, spans[:1]).reference for text, spans in nested.SENTENCES]
    result = calibrate(nlp, gold)
    assert result.entities == sum(len(spans) for _, spans in nested.SENTENCES)
    assert result.temperature > 1 and result.error_after < result.error_before
    assert nested.spans(nlp(FRIENDS)) == ITS_SPANS


def test_a_wrong_inner_label_is_the_one_label_error(trained_spans):
    docs = [example.reference for example in nested.examples(trained_spans)]
    docs.append(nested.example(trained_spans, FRIENDS, [*ITS_SPANS[:1], (3, 6, "LOC")]).reference)
    (error,) = rank_label_errors(trained_spans, docs)
    assert (error.doc, error.span.text) == (len(docs) - 1, "Bank of Oslo")
    assert [span.label_ for span in error.gold] == ["LOC"]
    assert [span.label_ for span in error.predicted] == ["ORG", "LOC"]
    assert 0 < error.probability < 0.01
