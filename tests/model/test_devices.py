"""The components on a second device give the CPU's results. `tests/test_gpu.py` needs a card."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest
import spacy
import torch
from spacy.tokens import Span
from spacy.training import Example
from thinc.api import Adam, fix_random_seed, get_current_ops, require_cpu
from torch.testing import assert_close

from spacy_crf_ner.crf.lattice import Lattice
from spacy_crf_ner.model import devices
from spacy_crf_ner.runtime.errors import InputError
from tests import toy
from tests.model.test_encoders import CNN, head
from tests.shadow_device import DEVICE, ShadowMode

MARKED = [*toy.MARKED[::9], "The QRX1 is in [B-52|LOC] ."]
TEXTS = ["", "We saw <b>New Delhi</b> with R2D2 . <!-- Chloe moved -->", *toy.TEXTS[::16]]
MODELS = {
    "crf_ner": ("crf_ner", toy.SMALL),
    "crf_spans": ("crf_spans", toy.SMALL),
    "crf_segmenter": ("crf_segmenter", {**toy.SMALL, "bigrams": True}),
    "tok2vec": ("crf_ner", head(CNN, 8)),
}


def briefly_trained(factory, model):
    fix_random_seed(0)
    tokenizer = {"@tokenizers": toy.OURS, "characters": factory == "crf_segmenter"}
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": tokenizer}})
    nlp.add_pipe(factory, config={"model": model})
    gold = [example.reference for example in toy.examples(spacy.blank("en"), MARKED)]
    for doc in gold:
        doc.spans["sc"] = doc.ents
    gold[0].spans["incorrect_spans"] = [Span(gold[0], 2, 3, "LOC")]
    data = [Example(nlp.make_doc(doc.text), doc) for doc in gold]
    nlp.initialize(lambda: data)
    optimizer = Adam(0.02, use_averages=True)
    losses = [nlp.update(data, drop=0.1, sgd=optimizer)[factory] for _ in range(3)]
    with nlp.use_params(optimizer.averages):
        nlp("Ada")
    return nlp, losses


def predictions(nlp):
    """The tokens, and the probability of every span that is at all likely."""
    (name,), docs = nlp.pipe_names, list(nlp.pipe(TEXTS))
    pipe, spans = nlp.get_pipe(name), {}
    for index, doc in enumerate(docs if name != "crf_segmenter" else ()):
        found = pipe.candidates(doc, 1e-30)
        spans |= {(index, s.start, s.end, s.label_): p for s, p in found if len(s) < 3}
    return list(map(len, docs)), spans


@pytest.mark.parametrize(("factory", "model"), MODELS.values(), ids=MODELS)
def test_it_trains_predicts_saves_and_loads_as_on_the_cpu(factory, model, request, tmp_path):
    on_cpu, cpu_losses = briefly_trained(factory, model)
    tokens, spans = predictions(on_cpu)
    expected = tokens, pytest.approx(spans, abs=0.01)

    request.getfixturevalue("second_device")
    devices.use_gpu(0)
    nlp, losses = briefly_trained(factory, model)
    assert {weight.device for weight in toy.module(nlp, factory).parameters()} == {DEVICE}
    assert losses == pytest.approx(cpu_losses, rel=1e-3)
    assert predictions(nlp) == expected
    nlp.to_disk(tmp_path)
    assert toy.module(loaded := spacy.load(tmp_path), factory).transitions.device == DEVICE
    assert predictions(loaded) == expected
    require_cpu()
    assert toy.module(loaded := spacy.load(tmp_path), factory).transitions.is_cpu
    assert predictions(loaded) == expected


def test_a_tensor_left_on_the_host_is_caught(second_device, monkeypatch):
    def on_the_host(lattice, allowed):
        return lattice._replace(allowed=None if allowed is None else torch.as_tensor(allowed))

    devices.use_gpu(0)
    monkeypatch.setattr(Lattice, "restricted", on_the_host)
    with pytest.raises(RuntimeError, match="same device"):
        briefly_trained(*MODELS["crf_ner"])


def test_a_pipe_follows_its_models_device_in_a_new_thread(trained, model_path, second_device):
    devices.use_gpu(0)
    nlp, ops_seen = spacy.load(model_path), set()
    expected = toy.scored(trained.pipe(toy.TEXTS[:3]))

    def work():
        with ShadowMode():
            assert get_current_ops().device_type == "cpu"
            nlp.initialize(lambda: toy.examples(nlp, MARKED))
            assert toy.module(nlp).transitions.device == DEVICE
            nlp.from_bytes(trained.to_bytes())
            toy.module(nlp).register_forward_hook(
                lambda *_: ops_seen.add(get_current_ops().device_type)
            )
            found = toy.scored(nlp.pipe(toy.TEXTS[:3]))
            toy.fit(nlp, toy.examples(nlp, ["A [cat|ANIMAL] sat"]), steps=1)
            assert get_current_ops().device_type == "cpu"
            return found

    with ThreadPoolExecutor(1) as pool:
        assert_close(pool.submit(work).result(), expected, atol=0.01, rtol=0)
    assert ops_seen == {"gpu"}
    assert {weight.device for weight in toy.module(nlp).parameters()} == {DEVICE}


def test_processes_on_a_gpu_are_told_what_to_do(model_path, second_device):
    devices.use_gpu(0)
    with pytest.raises(ValueError, match="Use n_process=1"):
        list(spacy.load(model_path).pipe(toy.TEXTS, n_process=2))


def test_the_lstms_weights_are_flattened_in_a_copy_and_never_move_after(nlp, monkeypatch):
    flattened = []
    monkeypatch.setattr(torch.nn.LSTM, "flatten_parameters", lambda lstm: flattened.append(lstm))
    module, optimizer = toy.module(nlp), Adam(0.01, use_averages=True)
    addresses = [weight.data_ptr() for weight in module.bilstm.parameters()]
    toy.fit(nlp, toy.examples(nlp), steps=2, optimizer=optimizer)
    with nlp.use_params(optimizer.averages):
        assert [weight.data_ptr() for weight in module.bilstm.parameters()] == addresses
    assert not flattened
    assert list(toy.module(copy.deepcopy(nlp)).bilstm.directions) == flattened[-2:]


def test_mixed_precision_changes_no_gradient():
    gradients = []
    for mixed_precision in (False, True):
        nlp = toy.train(toy.blank(model={**toy.SMALL, "mixed_precision": mixed_precision}), steps=0)
        for batch in (toy.MARKED[:3], toy.MARKED[3:6]):
            toy.loss(nlp, toy.examples(nlp, batch))
        gradients.append(toy.module(nlp).output.weight.grad)
    assert_close(*gradients)


def cupy_for(cuda_version):
    runtime = SimpleNamespace(runtimeGetVersion=lambda: cuda_version)
    return SimpleNamespace(__spec__=ModuleSpec("cupy", None), cuda=SimpleNamespace(runtime=runtime))


@pytest.mark.parametrize(
    ("torch_cuda", "cards", "modules", "advice"),
    [
        (None, 0, {"cupy": cupy_for(13000)}, "CPU only. Install a CUDA build"),
        ("13.0", 0, {}, "Install an NVIDIA driver for CUDA 13.0"),
        ("13.0", 1, {}, "GPU 1: this machine has 1"),
        ("12.8", 2, {"cupy": None}, 'needs CuPy: pip install "cupy-cuda12x[ctk]"'),
        (
            "13.0",
            2,
            {"cupy": cupy_for(13000), "cupy.cublas": None},
            'then: pip install "cupy-cuda13x[ctk]"',
        ),
        (
            "13.0",
            2,
            {"cupy": cupy_for(12090), "cupy.cublas": object()},
            'pip uninstall cupy-cuda12x, then: pip install "cupy-cuda13x[ctk]"',
        ),
    ],
)
def test_a_gpu_that_cannot_be_used_gets_one_line(torch_cuda, cards, modules, advice, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr(torch.version, "cuda", torch_cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    with pytest.raises(InputError) as caught:
        devices.use_gpu(1)
    assert advice in str(caught.value)
    assert "\n" not in str(caught.value)
