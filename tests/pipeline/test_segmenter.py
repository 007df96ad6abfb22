import io
from itertools import product

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.scorer import Scorer
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Corpus, Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import Config

from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.training.scoring import score_words
from spacy_crf_ner.workflow.presets import render_config
from tests import toy

SENTENCES = list(
    product(["我们", "他", "老师"], ["喜欢", "去", "离开"], ["北京", "上海", "哈尔滨"], ["。"])
)
texts = st.text("我们去北京a \n\u3000\t", max_size=12)


def gold(vocab, words):
    return Doc(vocab, list(words), [False] * 4, ents=["O", "O", "B-LOC", "O"])


@pytest.fixture(scope="module")
def nlp(tmp_path_factory):
    """It segments and then finds entities; trained by spaCy's loop, saved and loaded."""
    folder = tmp_path_factory.mktemp("segmenter")
    vocab = spacy.blank("zh").vocab
    DocBin(docs=[gold(vocab, words) for words in SENTENCES]).to_disk(data := folder / "data.spacy")
    overrides = {"paths.train": str(data), "paths.dev": str(data), "training.max_steps": 60}
    config = Config().from_str(
        render_config("zh", "segmenter"), overrides=overrides, interpolate=False
    )
    config["components"]["crf_segmenter"]["model"]["hidden_width"] = 20
    config["components"]["crf_ner"] = {"factory": "crf_ner", "model": toy.SMALL}
    config["nlp"]["pipeline"].append("crf_ner")
    # Until the segmenter has learned, its words cut through entities.
    with pytest.warns(UserWarning, match="inside a token"):
        train(init_nlp(config), folder, stdout=io.StringIO())
    return spacy.load(folder / "model-last")


def test_later_components_see_words(nlp):
    doc = nlp("老师离开哈尔滨。")
    assert [token.text for token in doc] == ["老师", "离开", "哈尔滨", "。"]
    assert [(entity.start, entity.end, entity.label_) for entity in doc.ents] == [(2, 3, "LOC")]
    ((entity,),) = nlp.get_pipe("crf_ner").extract([doc.text])
    assert entity == (4, 7, "LOC", "哈尔滨", doc.ents[0]._.crf_confidence)
    assert toy.module(nlp).embedder.knows(["哈尔滨"])
    assert toy.module(nlp).bigrams is None
    assert nlp.meta["performance"]["token_f"] == nlp.meta["performance"]["ents_f"] == 1


@given(st.lists(texts, max_size=3))
def test_the_text_is_unchanged_and_no_word_holds_whitespace(nlp, batch):
    for text, doc in zip(batch, nlp.pipe(batch), strict=True):
        assert doc.text == text
        assert all(text[t.idx : t.idx + len(t)] == t.text for t in doc)
        assert all(t.is_space or t.text.split() == [t.text] for t in doc)
        assert [token.text for token in doc] == [token.text for token in nlp(text)]


def test_what_was_set_is_kept_and_bounds_words(nlp):
    doc = nlp.make_doc("老师离开哈尔滨。")
    doc.set_ents([Span(doc, 5, 7, "X", kb_id="Q1")], default="unmodified")
    doc.spans["marked"] = [Span(doc, 1, 4, "Y")]
    doc.user_data["id"] = 7
    ((doc, context),) = nlp.pipe([(doc, "context")], as_tuples=True, disable=["crf_ner"])
    assert [(e.text, e.label_, e.kb_id_) for e in doc.ents] == [("尔滨", "X", "Q1")]
    assert [(span.text, span.label_) for span in doc.spans["marked"]] == [("师离开", "Y")]
    assert (doc.user_data, context) == ({"id": 7}, "context")


def test_gold_words_that_break_a_rule_give_a_finite_loss(nlp):
    reference = Doc(nlp.vocab, ["New York", "去"], [False, False])
    example = Example(nlp.make_doc(reference.text), reference)
    pipe = nlp.get_pipe("crf_segmenter")
    assert 0 < pipe.get_loss([example], pipe.model.predict([example.predicted]))[0] < float("inf")


def test_scores_equal_spacys():
    vocab = spacy.blank("zh").vocab
    examples = [
        Example(Doc(vocab, ["我", "们", "去", "北京。"], [False] * 4), gold(vocab, SENTENCES[3]))
    ]
    assert score_words(examples).items() <= Scorer.score_tokenization(examples).items()


@given(texts)
def test_the_character_tokenizer_gives_spacys_tokens(text):
    ours, theirs = (tokenizer(text) for tokenizer in TOKENIZERS)
    assert [(t.text, t.whitespace_) for t in ours] == [(t.text, t.whitespace_) for t in theirs]


TOKENIZERS = blank_pipeline("zh").tokenizer, spacy.blank("zh").tokenizer


def test_words_without_their_text_are_warned_of(cli):
    nlp = blank_pipeline("zh")
    DocBin(docs=[Doc(nlp.vocab, words=["北京", "很", "大"])]).to_disk("words.spacy")
    assert "Docs split into words: 1" in cli("check", "words.spacy", "--lang", "zh")
    nlp.add_pipe("crf_segmenter")
    with pytest.warns(UserWarning, match="1 Docs are split into words"):
        nlp.initialize(lambda: Corpus("words.spacy")(nlp))
