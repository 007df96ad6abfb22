"""The whole pipe on a CUDA device."""

import copy
import gc
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from spacy.tokens import Span
from thinc.api import Adam
from torch.testing import assert_close

from spacy_crf_ner.workflow.presets import preset_config
from tests import toy
from tests.model.test_devices import MODELS, briefly_trained, predictions
from tests.model.test_encoders import CNN, head, tiny_transformer_pipeline
from tests.tiny_encoder import save_encoder

pytestmark = pytest.mark.cuda


@pytest.fixture
def on_gpu():
    pytest.importorskip("cupy")
    spacy.require_gpu()
    yield
    spacy.require_cpu()


@pytest.mark.parametrize("model", [toy.SMALL, {**toy.SMALL, "bigrams": True}, head(CNN, 16)])
def test_trains_on_the_gpu_and_loads_on_the_cpu(on_gpu, model, tmp_path):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*(contiguous chunk|Triton).*")
        nlp = toy.train(toy.blank(model=model), optimizer=Adam(0.01, use_averages=True))
    assert toy.module(nlp).transitions.is_cuda
    assert nlp.evaluate(toy.examples(nlp))["ents_f"] > 0.95
    expected = toy.scored(nlp.pipe(["", *toy.TEXTS]))
    nlp.to_disk(tmp_path)
    spacy.require_cpu()
    assert_close(
        toy.scored(spacy.load(tmp_path).pipe(["", *toy.TEXTS])), expected, atol=0.02, rtol=0
    )


@pytest.mark.parametrize("name", ["crf_spans", "crf_segmenter"])
def test_the_other_components_give_the_cpus_results(on_gpu, name, tmp_path):
    nlp, _ = briefly_trained(*MODELS[name])
    assert toy.module(nlp, name).transitions.is_cuda
    tokens, spans = predictions(nlp)
    nlp.to_disk(tmp_path)
    spacy.require_cpu()
    assert predictions(spacy.load(tmp_path)) == (tokens, pytest.approx(spans, abs=0.02))


def test_a_model_from_the_cpu_runs_and_grows_on_the_gpu(model_path, request):
    expected = toy.scored(spacy.load(model_path).pipe(toy.TEXTS))
    request.getfixturevalue("on_gpu")
    nlp = spacy.load(model_path, config={"components.crf_ner.incorrect_spans_key": "no"})
    assert_close(toy.scored(nlp.pipe(toy.TEXTS)), expected, atol=0.01, rtol=0)
    doc, pipe = nlp(toy.TEXTS[0]), nlp.get_pipe("crf_ner")
    assert pipe.nbest(doc, 2)[0][0] == [span for span, _ in pipe.candidates(doc, 0.5)]
    (example,) = toy.examples(nlp, ["A [cat|ANIMAL] sat"])
    example.reference.spans["no"] = [Span(example.reference, 2, 3, "LOC")]
    toy.fit(nlp, [example], steps=30)
    assert toy.entities(nlp(example.text)) == [("cat", "ANIMAL")]
    assert all(parameter.is_cuda for parameter in toy.module(nlp).parameters())


def test_the_transformer_preset(on_gpu, tmp_path):
    nlp = toy.train(tiny_transformer_pipeline(tmp_path, hidden_width=0), optimizer=Adam(5e-4))
    assert next(nlp.get_pipe("transformer").model.transformer.parameters()).device.type == "cuda"
    assert nlp.evaluate(toy.examples(nlp))["ents_f"] > 0.95


def test_the_encoder_preset(on_gpu, tmp_path):
    config = preset_config("en", "encoder", encoder=save_encoder(tmp_path / "encoder"))
    nlp = toy.train(spacy.util.load_model_from_config(config, auto_fill=True))
    assert toy.module(nlp).transitions.is_cuda
    nlp.to_disk(tmp_path / "model")
    expected = list(map(toy.entities, nlp.pipe(toy.TEXTS)))
    spacy.require_cpu()
    assert list(map(toy.entities, spacy.load(tmp_path / "model").pipe(toy.TEXTS))) == expected
    assert all(expected)


@pytest.mark.parametrize("model", [toy.SMALL, head(CNN, 16)])
def test_threads_and_copies_stay_on_the_gpu(on_gpu, model):
    nlp = toy.train(toy.blank(model=model))
    expected = toy.scored(nlp.pipe(toy.TEXTS * 4))
    with warnings.catch_warnings(), ThreadPoolExecutor(4) as pool:
        warnings.filterwarnings("error", message=".*contiguous chunk.*")
        for pipeline in (nlp, copy.deepcopy(nlp)):
            assert_close(toy.scored(pool.map(pipeline, toy.TEXTS * 4)), expected, atol=0.01, rtol=0)


def test_the_cards_memory_is_flat_over_training(on_gpu):
    nlp, optimizer = toy.train(toy.blank(), steps=0), Adam(0.01)
    allocated = []
    for _ in range(2):
        toy.fit(nlp, toy.examples(nlp), steps=100, optimizer=optimizer)
        gc.collect()
        allocated.append(torch.cuda.memory_allocated())
    assert allocated[1] <= allocated[0]
