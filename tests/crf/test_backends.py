"""Every back end against enumeration on small shapes, and against the reference on large ones."""

from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from torch.testing import assert_close

from spacy_crf_ner.crf.algorithms import _weigh_on_device, log_likelihood, log_partition
from spacy_crf_ner.crf.backends import numba_backend, reference
from spacy_crf_ner.crf.backends.choice import choose_backend
from spacy_crf_ner.crf.lattice import Lattice
from spacy_crf_ner.crf.paths import path_score
from spacy_crf_ner.runtime.decoding.tags import TagSet
from tests.crf.oracle import all_paths, probabilities, random_lattice, small_lattices

# The interpreter does Triton's arithmetic in NumPy, which remarks on every -inf.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")
HAS_TRITON = find_spec("triton") is not None
CUDA = torch.cuda.is_available()
TRITON = pytest.param(
    "triton",
    marks=[pytest.mark.cuda] if CUDA else pytest.mark.skipif(not HAS_TRITON, reason="no Triton"),
)
KERNELS = ["numba", TRITON]
BACKENDS = ["reference", *KERNELS]


def placed(lattice, name):
    """On the GPU for Triton, if there is one. If not, Triton's interpreter runs."""
    if name != "triton" or not CUDA:
        return lattice
    allowed = None if lattice.allowed is None else lattice.allowed.cuda()
    return lattice.with_scores(*(s.cuda() for s in lattice.scores))._replace(allowed=allowed)


def close(actual, expected, tolerance):
    expected = torch.as_tensor(expected, dtype=torch.float64).cpu()
    assert_close(actual.double().cpu(), expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("name", BACKENDS)
@given(small_lattices)
def test_matches_enumeration(name, lattice):
    lattice = placed(lattice, name)
    backend = choose_backend(name, lattice)
    expected, posterior = backend.expectations(lattice), backend.posterior(lattice)
    best = backend.viterbi(lattice).tolist()
    tags = len(lattice.start)
    for sequence, scores in enumerate(all_paths(lattice)):
        first, stop = lattice.offsets[sequence : sequence + 2]
        log_z, shares = probabilities(scores)
        marginals, moves = np.zeros((stop - first, tags)), np.zeros((tags, tags))
        for path, share in shares.items():
            marginals[np.arange(len(path)), list(path)] += share
            for move in pairwise(path):
                moves[move] += share
        for result in (expected, posterior):
            close(result.log_partition[sequence], log_z, 1e-10)
            close(result.marginals[first:stop], marginals, 1e-9)
        close(expected.pair_counts[sequence], moves, 1e-9)
        if scores:
            assert scores[tuple(best[first:stop])] == pytest.approx(max(scores.values()))


@given(small_lattices)
def test_path_score_matches_enumeration(lattice):
    tags = torch.arange(len(lattice.emissions)) * 7 % len(lattice.start)
    expected = [
        scores.get(tuple(tags[first:stop].tolist()), -np.inf)
        for scores, (first, stop) in zip(all_paths(lattice), pairwise(lattice.offsets), strict=True)
    ]
    close(path_score(lattice, tags), expected, 1e-10)


@pytest.mark.parametrize("name", BACKENDS)
def test_gradient_matches_finite_differences(name):
    lattice = placed(random_lattice([3, 0, 1], 2), name)
    tags = torch.tensor([0, 1, 1, 0], device=lattice.emissions.device)
    scores = [scores.requires_grad_() for scores in lattice.scores]
    assert torch.autograd.gradcheck(
        lambda *scores: log_likelihood(lattice.with_scores(*scores), tags, name), scores
    )


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-8)])
@pytest.mark.parametrize("scale", [2.0, 1e4])
@pytest.mark.parametrize(("labels", "scheme"), [(4, "BIO"), (22, "BIO"), (38, "BILUO"), (20, None)])
def test_matches_reference(name, dtype, tolerance, scale, labels, scheme):
    tags = TagSet([f"L{index}" for index in range(labels)], scheme or "BIO")
    lengths = [4, 0, 1, 2] if name == "triton" and not CUDA else [53, 0, 1, 2, 25]
    lattice = random_lattice(lengths, len(tags), scale=scale, dtype=dtype)
    if scheme:
        allowed = torch.rand(lattice.emissions.shape, generator=torch.manual_seed(0)) > 0.2
        allowed[:, 0] = True
        lattice = lattice._replace(allowed=allowed).under(tags.legal)
    lattice = placed(lattice, name)
    backend = choose_backend(name, lattice)
    wanted = reference.expectations(lattice)
    for actual, expected in zip(backend.expectations(lattice), wanted, strict=True):
        close(actual, expected, tolerance)
    inner = np.setdiff1d(np.arange(sum(lengths)), lattice.offsets - 1)
    close(
        backend.posterior(lattice).log_alpha[inner].log_softmax(1),
        reference.posterior(lattice).log_alpha[inner].log_softmax(1),
        tolerance * max(1, scale),
    )
    assert backend.viterbi(lattice).tolist() == reference.viterbi(lattice).tolist()


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize(("dip", "steps"), [(110, 8), (450, 25), (800, 45)])
def test_a_path_that_dips_out_of_range_and_then_wins(name, dip, steps):
    emissions = torch.tensor([[0.0, -dip, 0.0]] + [[0.0, -dip, 20.0]] * steps)
    zeros = torch.zeros(3)
    lattice = Lattice(emissions, zeros, torch.zeros(3, 3), zeros, np.array([0, steps + 1]))
    lattice = placed(lattice.under(TagSet(["X"], "BIO").legal), name)
    close(log_partition(lattice, name), [20 * steps - dip], 1e-6)
    assert choose_backend(name, lattice).posterior(lattice).marginals[0, 1] > 0.999


@pytest.mark.parametrize("name", ["numba", pytest.param("triton", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("scale", [3.0, 1e4])
def test_a_million_steps_in_float32(name, scale):
    # With equal transitions the steps are independent, so softmax is the oracle.
    lattice = random_lattice([1_000_000], 5, scale=scale, dtype=torch.float32)
    lattice = lattice.with_scores(lattice.emissions, *(0 * s for s in lattice.scores[1:]))
    lattice = placed(lattice, name)
    backend = choose_backend(name, lattice)
    emissions = lattice.emissions.double()
    posterior = backend.posterior(lattice)
    close(
        posterior.log_partition[0], emissions.logsumexp(1).sum(), 1e-11 if name == "numba" else 1e-7
    )
    close(posterior.marginals, emissions.softmax(1), 1e-7 if name == "numba" else 1e-6)
    assert torch.equal(backend.viterbi(lattice), emissions.argmax(1))
    expected = backend.expectations(lattice)
    close(expected.log_partition, posterior.log_partition, 1e-7)
    close(expected.marginals, posterior.marginals, 1e-6)
    close(expected.pair_counts[0], emissions[:-1].softmax(1).T @ emissions[1:].softmax(1), 1e-5)


@pytest.mark.parametrize("name", BACKENDS)
def test_nan_spoils_only_its_own_sequence(name):
    lattice = placed(random_lattice([3, 3], 4), name)
    clean = log_partition(lattice, name)
    lattice.emissions[1, 2] = torch.nan
    spoiled = log_partition(lattice, name)
    assert spoiled[0].isnan()
    assert spoiled[1] == clean[1]
    assert set(choose_backend(name, lattice).viterbi(lattice).tolist()) <= {0, 1, 2, 3}


def test_the_gradient_for_other_devices_equals_the_cpus():
    lattice = random_lattice([3, 0, 1, 2], 4)
    _, marginals, moves = reference.expectations(lattice)
    weights, rows = torch.arange(4.0).double() - 1, np.array([7, 1, 0, 4, 5, 2])
    arguments = marginals, moves, weights, lattice.offsets, rows, torch.Size([2, 4, 4])
    assert_close(_weigh_on_device(*arguments), numba_backend.weigh(*arguments))
