import json
import pickle
import shutil

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc
from spacy.util import load_model_from_config
from thinc.api import SGD
from torch.testing import assert_close

from spacy_crf_ner.model.architectures import build_frozen_encoder
from spacy_crf_ner.model.devices import use_gpu
from spacy_crf_ner.model.frozen import encoder as encoder_module
from spacy_crf_ner.model.frozen import precision
from spacy_crf_ner.model.frozen.windows import FLAGS
from spacy_crf_ner.workflow.presets import preset_config
from spacy_crf_ner.workflow.saving import save_pipeline
from tests import nested, toy
from tests.teachers.test_tokenizer_families import save_model
from tests.tiny_encoder import save_encoder

transformers = pytest.importorskip("transformers")


@pytest.fixture
def folder(tmp_path):
    return save_encoder(tmp_path / "my-clients-encoder")


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(precision, "_has_int8", lambda: False)
    monkeypatch.setattr(encoder_module, "_live", {})


def layer(folder, layers=None):
    return build_frozen_encoder(str(folder), None, layers).initialize()


def pipeline(folder, spans_key=None):
    config = preset_config("en", "encoder", spans_key, encoder=folder)
    return load_model_from_config(config, auto_fill=True)


def words(text):
    return Doc(spacy.blank("en").vocab, text.split(" "))


@pytest.mark.parametrize("family", ["wordpiece", "byte-level"])
def test_a_word_is_the_mean_of_its_subwords(family, tmp_path, float32):
    save_model(tmp_path, family, torch.float16)
    doc = words("Ada saw Zoë Quill near Lyon")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    model = transformers.AutoModel.from_pretrained(tmp_path).float()
    inputs = tokenizer([token.text for token in doc], is_split_into_words=True, return_tensors="pt")
    states = model(inputs["input_ids"]).last_hidden_state[0].detach()
    states = torch.nn.functional.layer_norm(states, states.shape[-1:])
    # A lone "Ġ" before a rare word covers none of its characters.
    is_text = [piece != "Ġ" for piece in inputs.tokens()]
    owners = torch.tensor([-1 if word is None else word for word in inputs.word_ids()])
    expected = [states[(owners == token.i) & torch.tensor(is_text)].mean(0) for token in doc]
    (rows,) = layer(tmp_path).predict([doc])
    own, context = torch.tensor(rows[:, :-FLAGS]).chunk(2, dim=1)
    assert_close(own, torch.stack(expected), atol=5e-3, rtol=0)
    nearness = np.exp(-np.arange(len(doc)) / 8)
    assert np.allclose(context[0], 1.5 * np.average(own, 0, nearness), atol=5e-3)


def test_int8_stays_close_to_float32_where_one_channel_is_huge(folder, monkeypatch):
    model = transformers.AutoModel.from_pretrained(folder)
    for name, weights in model.named_parameters():
        if name.endswith("LayerNorm.bias"):
            weights.data[0] = 60
        elif weights.dim() == 2 and "embeddings" not in name:
            weights.data *= 10
            weights.data[:, 0] = 0
    model.save_pretrained(folder)
    docs = [words(" ".join(toy.TEXTS[:5]))]
    (fast,) = layer(folder, [1]).predict(docs)
    monkeypatch.setattr(precision, "_has_int8", lambda: False)
    monkeypatch.setattr(encoder_module, "_live", {})
    encoder_module._fetch.cache_clear()
    (exact,) = layer(folder, [1]).predict(docs)
    assert np.linalg.norm(fast - exact) < 0.02 * np.linalg.norm(exact - exact.mean(0))


def test_every_token_of_a_long_or_odd_doc_is_read_and_no_doc_affects_another(folder):
    model = layer(folder)
    odd = words(" ".join(["Lyon", "x" * 5000, "\n", "<s>", "😀", *["Ada", "zebra"] * 400]))
    short, empty = words("Ada saw Lyon"), Doc(odd.vocab)
    long_rows, short_rows, no_rows, spaces = model.predict([odd, short, empty, words("\n")])
    has_features = np.abs(long_rows[:, :48]).sum(1) > 0
    assert has_features.tolist() == [not token.is_space for token in odd]
    assert np.array_equal(short_rows, model.predict([short])[0])
    assert (len(no_rows), len(spaces)) == (0, 1)


def test_a_special_token_in_a_document_is_only_text(folder):
    model = layer(folder)
    as_text = Doc(spacy.blank("en").vocab, ["<", "s", ">", "Ada"], [False, False, True, False])
    whole, parts = model.predict([words("<s> Ada"), as_text])
    assert_close(whole[0, :48], parts[:3, :48].mean(0), atol=5e-3, rtol=0)


def test_it_learns_and_the_saved_pipeline_needs_no_other_file(folder, tmp_path):
    nlp = toy.train(pipeline(folder))
    assert nlp.evaluate(toy.examples(nlp))["ents_f"] == 1
    marked = "<p>We saw **New Delhi** with <b>Chloe</b> . <!-- Ada Brook moved to Lyon . -->"
    assert [e.text for e in nlp(marked).ents] == ["New Delhi", "Chloe", "Ada Brook", "Lyon"]
    expected = toy.scored(nlp.pipe(toy.TEXTS))
    save_pipeline(nlp, tmp_path / "model")
    pickled = pickle.dumps(spacy.load(tmp_path / "model"))
    shutil.rmtree(folder)
    encoder_module._live.clear()
    for loaded in (spacy.load(tmp_path / "model"), pickle.loads(pickled)):
        assert_close(toy.scored(loaded.pipe(toy.TEXTS)), expected)
    saved = (file.read_bytes() for file in (tmp_path / "model").rglob("*") if file.is_file())
    assert not any(folder.name.encode() in content for content in saved)


def test_it_learns_nested_spans(folder):
    nlp = nested.train(pipeline(folder, "sc"))
    assert nlp.evaluate(nested.examples(nlp))["spans_sc_f"] > 0.9


def test_a_second_device_gives_the_cpus_results(folder, tmp_path, float32, second_device):
    on_cpu = toy.train(pipeline(folder), steps=20)
    on_cpu.to_disk(tmp_path / "model")
    texts = [*toy.TEXTS[:3], " ".join(toy.TEXTS[:30])]
    expected = toy.scored(on_cpu.pipe(texts))
    use_gpu(0)
    nlp = spacy.load(tmp_path / "model")
    encoder = nlp.get_pipe("crf_ner").model.get_ref("tok2vec")
    before = second_device.operations
    encoder.predict([nlp.make_doc("Ada")])
    assert second_device.operations > before
    assert_close(toy.scored(nlp.pipe(texts)), expected, atol=5e-3, rtol=0)
    assert nlp.update(toy.examples(nlp)[:4])["crf_ner"] > 0


def test_a_model_that_cannot_serve_is_refused_with_the_cause(folder, tmp_path):
    with pytest.raises(ValueError, match="layers 1 to 3"):
        layer(folder, [2, 4])
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    remote = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    for changes, message in [
        (remote, "code of its own"),
        ({"num_hidden_layers": 12}, "has no weights for"),
        ({"max_position_embeddings": 64}, "subwords at once"),
    ]:
        (folder / "config.json").write_text(json.dumps(config | changes))
        with pytest.raises(ValueError, match=message):
            layer(folder)
    assert not (tmp_path / "ran").exists()


def test_tags_share_weights_as_if_each_were_a_sum_of_parts(folder):
    """The oracle is torch's own gradient descent on the three parts."""
    nlp = toy.train(pipeline(folder), steps=0)
    names, output = nlp.get_pipe("crf_ner").decoder.tags.names, toy.module(nlp).output
    toy.loss(nlp, toy.examples(nlp)[:4])
    before, gradient = output.weight.detach().clone(), output.weight.grad.clone()
    nlp.get_pipe("crf_ner").finish_update(SGD(0.01, L2=0.0, grad_clip=0.0))

    parts = {key: torch.zeros(len(before.T), requires_grad=True) for key in [*"OBI", "PER", "LOC"]}
    sums = torch.stack([sum(parts[key] for key in name.split("-")) for name in names])
    (sums * gradient).sum().backward()
    steps = torch.stack([sum(parts[key].grad for key in name.split("-")) for name in names])
    assert_close(output.weight.detach(), before - 0.01 * (steps + 0.3 * gradient))
