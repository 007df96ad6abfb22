"""What the Triton back end must do beyond giving the right answers."""

import os
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import torch
import torchcrf
from torch.testing import assert_close

from spacy_crf_ner import CRF
from spacy_crf_ner.crf.backends import choice, numba_backend
from tests.crf.oracle import random_lattice

triton_backend = pytest.importorskip("spacy_crf_ner.crf.backends.triton_backend")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

COMPILE = """
import torch, triton
from triton.backends.compiler import GPUTarget
from spacy_crf_ner import CRF
from spacy_crf_ner.crf.backends import triton_backend, triton_kernels as kernels

types = dict(offsets="*i64", path="*i64", tags="i32", TAGS="constexpr", BLOCK="constexpr",
             log_partition="*fp64", log_alpha="*fp64", best="*fp64")
for architecture, tags, scores in [(80, 9, "*fp64"), (80, 256, "*fp32"), (90, 150, "*fp32")]:
    sizes = triton_backend.tile_sizes(tags)
    options = {"num_warps": sizes.pop("num_warps")}
    for kernel in (kernels.forward_backward, kernels.count_transitions, kernels.viterbi):
        signature = {name: types.get(name, scores) for name in kernel.arg_names}
        source = triton.compiler.ASTSource(kernel, signature, sizes)
        built = triton.compile(source, GPUTarget("cuda", architecture, 32), options)
        print(f"sm_{architecture}" in built.asm["ptx"] and len(built.asm["cubin"]) > 0)
try:
    CRF(2, backend="triton").decode(torch.zeros(1, 1, 2))
except RuntimeError as error:
    print(error)
"""


def test_compiles_for_sm_80_and_sm_90_and_refuses_cpu_tensors(tmp_path):
    script = tmp_path / "compile.py"
    script.write_text(COMPILE)
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    run = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    *built, refusal = run.stdout.splitlines()
    assert built == ["True"] * 9
    assert "needs CUDA tensors, or TRITON_INTERPRET=1" in refusal


def test_the_layer_matches_pytorch_crf():
    ours, theirs = CRF(3, backend="triton").to(DEVICE), torchcrf.CRF(3).to(DEVICE)
    theirs.load_state_dict(ours.state_dict())
    emissions = torch.randn(4, 2, 3, generator=torch.manual_seed(0)).to(DEVICE)
    tags, mask = emissions.argmin(2), (torch.arange(4)[:, None] < torch.tensor([4, 2])).to(DEVICE)
    results = [
        (
            torch.autograd.grad(layer(emissions, tags, mask), list(layer.parameters())),
            layer.decode(emissions, mask),
        )
        for layer in (ours, theirs)
    ]
    assert_close(*results)


@pytest.mark.parametrize("lengths", [[1], [9, 4, 7]])
def test_the_number_of_launches_is_fixed(monkeypatch, lengths):
    launches = []
    monkeypatch.setattr(triton_backend, "_launch", lambda kernel, *_, tags: launches.append(kernel))
    lattice = random_lattice(lengths, 150)
    triton_backend.expectations(lattice)
    triton_backend.viterbi(lattice)
    assert len(launches) == 3


@pytest.fixture
def choose_for_cuda(monkeypatch):
    """Ask "auto" about CUDA tensors, with its check run on whatever device there is."""
    check = choice._check_against_reference
    monkeypatch.setattr(
        choice, "_check_against_reference", lambda kernels, _, tags: check(kernels, DEVICE, tags)
    )
    choice._has_triton.cache_clear()
    choice._triton_takes.cache_clear()
    on_cuda = SimpleNamespace(device=torch.device("cuda"))
    yield lambda tags: choice.choose_backend(
        "auto", SimpleNamespace(emissions=on_cuda, start=range(tags))
    )
    choice._has_triton.cache_clear()
    choice._triton_takes.cache_clear()


def test_auto_takes_triton_up_to_its_limit(choose_for_cuda):
    assert choose_for_cuda(256) is triton_backend
    assert choose_for_cuda(257) is numba_backend
    with pytest.raises(RuntimeError, match="up to 256 tags, got 257"):
        CRF(257, backend="triton").to(DEVICE).decode(torch.zeros(1, 1, 257, device=DEVICE))


@pytest.mark.parametrize("fault", ["missing", "wrong"])
def test_auto_warns_once_and_falls_back(choose_for_cuda, monkeypatch, fault):
    if fault == "missing":
        monkeypatch.delattr("spacy_crf_ner.crf.backends.triton_backend")
        monkeypatch.setitem(sys.modules, "spacy_crf_ner.crf.backends.triton_backend", None)
        with pytest.raises(RuntimeError, match="needs the triton package"):
            CRF(2, backend="triton").decode(torch.zeros(1, 1, 2))
    else:
        right = triton_backend.viterbi
        monkeypatch.setattr(triton_backend, "viterbi", lambda lattice: right(lattice) + 1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        assert [choose_for_cuda(9), choose_for_cuda(9)] == [numba_backend] * 2
    assert sum("CPU kernels will be used" in str(warning.message) for warning in caught) == 1


def test_auto_falls_back_only_for_the_size_that_fails(choose_for_cuda, monkeypatch):
    right = triton_backend.viterbi
    monkeypatch.setattr(
        triton_backend, "viterbi", lambda lattice: right(lattice) + (len(lattice.start) == 19)
    )
    with pytest.warns(UserWarning, match="for 19 tags"):
        chosen = [choose_for_cuda(tags) for tags in (5, 19, 9)]
    assert chosen == [triton_backend, numba_backend, triton_backend]
