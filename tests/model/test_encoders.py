"""The head on other encoders: spaCy's own, a shared one, static vectors and a transformer."""

import numpy as np
import pytest
import spacy
import torch
from spacy.pipeline.tok2vec import DEFAULT_TOK2VEC_MODEL
from spacy.training import Example
from thinc.api import Adam, Config, fix_random_seed
from torch.testing import assert_close

from spacy_crf_ner.workflow.presets import render_config
from tests import toy

CNN = {**DEFAULT_TOK2VEC_MODEL, "width": 32, "depth": 1, "embed_size": 300}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
AWKWARD = ["", "Ada  Brook moved to\nLyon .", " "]


def head(tok2vec, hidden_width):
    return {
        "@architectures": "spacy_crf_ner.Tok2VecCrf.v1",
        "tok2vec": tok2vec,
        "hidden_width": hidden_width,
    }


def assert_learned_and_reloads(nlp, tmp_path):
    assert nlp.evaluate(toy.examples(nlp))["ents_f"] > 0.95
    expected = toy.scored(nlp.pipe(AWKWARD + toy.TEXTS))
    assert toy.entities(nlp("")) == []
    nlp.to_disk(tmp_path / "model")
    reloaded = spacy.load(tmp_path / "model")
    assert_close(toy.scored(reloaded.pipe(AWKWARD + toy.TEXTS)), expected, atol=1e-4, rtol=1e-4)


def shared_with_a_tagger(hidden_width):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec", config={"model": CNN})
    nlp.add_pipe(
        "tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": LISTENER}}
    )
    nlp.add_pipe("crf_ner", config={"model": head(LISTENER, hidden_width)})
    data = toy.examples(nlp, toy.MARKED + AWKWARD[::2])
    for example in data:
        for token in example.reference:
            token.tag_ = "UPPER" if token.is_title else "LOWER"
    nlp.initialize(lambda: data)
    return nlp, data


@pytest.mark.parametrize("hidden_width", [0, 16])
def test_its_own_tok2vec(hidden_width, tmp_path):
    nlp = toy.train(toy.blank(model=head(CNN, hidden_width)), optimizer=Adam(0.005))
    assert_learned_and_reloads(nlp, tmp_path)


@pytest.mark.parametrize("encoder", ["own", "listener", "transformer"])
def test_markup_changes_nothing(encoder, tmp_path):
    if encoder == "own":
        nlp = toy.blank(model=head(CNN, 16))
    elif encoder == "listener":
        nlp, _ = shared_with_a_tagger(16)
    else:
        nlp = tiny_transformer_pipeline(tmp_path, hidden_width=0)
    data = toy.examples(nlp)
    if encoder != "listener":
        nlp.initialize(lambda: data)
    toy.fit(nlp, data, steps=30, optimizer=Adam(5e-4 if encoder == "transformer" else 5e-3))
    outside, inside = "We saw New Delhi with Chloe .", "Ada Brook moved to Lyon ."
    marked = f"<p> We saw **New Delhi** with <b> Chloe </b> . <!-- {inside} -->"
    found, *clean = (
        [(entity.text, pytest.approx(entity._.crf_confidence, abs=1e-4)) for entity in doc.ents]
        for doc in nlp.pipe([marked, outside, inside])
    )
    assert [(text, score.expected) for text, score in found] == clean[0] + clean[1] != []
    (entities,) = nlp.get_pipe("crf_ner").extract([marked])
    assert [(entity.text, entity.confidence) for entity in entities] == found


def test_a_listener_can_be_replaced(tmp_path):
    nlp, data = shared_with_a_tagger(16)
    toy.fit(nlp, data, optimizer=Adam(0.005))
    expected = toy.scored(nlp.pipe(toy.TEXTS))
    nlp.replace_listeners("tok2vec", "crf_ner", ["model.tok2vec"])
    nlp.remove_pipe("tagger")
    nlp.remove_pipe("tok2vec")
    assert_close(toy.scored(nlp.pipe(toy.TEXTS)), expected)
    assert_learned_and_reloads(nlp, tmp_path)


@pytest.mark.parametrize("text", ["Ada moved", " "])
def test_the_shared_encoder_learns_from_a_batch_with_no_entity_annotation(text):
    nlp, _ = shared_with_a_tagger(0)
    doc = nlp.make_doc(text)
    before = nlp("Ada").tensor
    for _ in range(
        3
    ):  # The tagger's first gradient is 0, and the encoder applies each a step late.
        losses = nlp.update([Example.from_dict(doc, {"tags": ["UPPER"] * len(doc)})], drop=0.1)
    assert losses["crf_ner"] == 0
    assert np.abs(nlp("Ada").tensor - before).max() > 1e-3


def test_static_vectors_tell_apart_words_that_training_never_saw(tmp_path):
    nlp = toy.blank(model={**toy.SMALL, "static_vectors": True})
    with pytest.raises(ValueError, match=r"Set paths\.vectors"):
        nlp.initialize()
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("abcdefgh"), 5)) for _ in range(120)]
    for index, word in enumerate(words):
        nlp.vocab.set_vector(word, np.array([index % 2, 1 - index % 2], "f"))
    marked = [f"see [{word}|{'AB'[index % 2]}] now" for index, word in enumerate(words)]
    toy.train(nlp, marked[:100]).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert nlp.evaluate(toy.examples(nlp, marked[100:]))["ents_f"] == 1


def tiny_transformer_pipeline(tmp_path, hidden_width):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("spacy_transformers")
    fix_random_seed(0)
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(" ".join(toy.TEXTS).lower().split())),
    ]
    transformers.BertTokenizer(
        {piece: index for index, piece in enumerate(pieces)}
    ).save_pretrained(tmp_path)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(pieces), **sizes)
    ).save_pretrained(tmp_path)
    overrides = {
        "components.transformer.model.name": str(tmp_path),
        "components.crf_ner.model.hidden_width": hidden_width,
    }
    config = Config().from_str(render_config("en", "transformer"), overrides=overrides)
    return spacy.util.load_model_from_config(config, auto_fill=True)


@pytest.mark.parametrize("hidden_width", [0, 16])
def test_the_transformer_preset(tmp_path, hidden_width):
    nlp = tiny_transformer_pipeline(tmp_path, hidden_width)
    data = toy.examples(nlp, toy.MARKED + AWKWARD[::2])
    nlp.initialize(lambda: data)
    encoder = nlp.get_pipe("transformer").model.transformer
    before = encoder.embeddings.word_embeddings.weight.detach().clone()
    toy.fit(nlp, data, optimizer=Adam(5e-4))
    assert not torch.allclose(encoder.embeddings.word_embeddings.weight, before, atol=1e-3)
    assert toy.weights(nlp)["transitions"].abs().max() > 60 * 5e-4
    assert_learned_and_reloads(nlp, tmp_path)
    nlp.replace_listeners("transformer", "crf_ner", ["model.tok2vec"])
    nlp.remove_pipe("transformer")
    assert_learned_and_reloads(nlp, tmp_path)


@pytest.mark.parametrize(("supported", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_it_trains_in_bfloat16_where_the_cpu_has_it(tmp_path, monkeypatch, supported, dtype):
    monkeypatch.setattr("spacy_crf_ner.pipeline.bfloat16.has_bfloat16", lambda: supported)
    nlp = tiny_transformer_pipeline(tmp_path, hidden_width=0)
    data = toy.examples(nlp)
    nlp.initialize(lambda: data)
    before, products = toy.loss(nlp, data), set()
    layer = nlp.get_pipe("transformer").model.transformer.encoder.layer[0].intermediate.dense
    layer.register_forward_hook(lambda module, inputs, output: products.add(output.dtype))
    spacy.registry.resolve({"call": nlp.config["training"]["before_update"]})["call"](nlp, {})
    toy.fit(nlp, data, steps=8, optimizer=Adam(5e-4))
    assert products == {dtype} and layer.weight.dtype == torch.float32
    assert toy.loss(nlp, data) < before / 2
    nlp.to_disk(tmp_path / "saved")


def test_on_a_transformer_the_head_learns_faster_with_no_setting(tmp_path):
    nlp = tiny_transformer_pipeline(tmp_path, hidden_width=0)
    assert nlp.config["components"]["crf_ner"]["model"]["learn_rate_scale"] is None
    toy.train(nlp, steps=1, optimizer=Adam(5e-5))
    assert toy.weights(nlp)["transitions"].abs().max() == pytest.approx(40 * 5e-5, rel=0.01)
