"""Which back end answers for a lattice. Numba and Triton are imported only when chosen."""

import warnings
from functools import cache

import numpy as np
import torch

from ..lattice import Backend, Lattice
from . import reference

BACKEND_NAMES = ("auto", "reference", "numba", "triton")


def choose_backend(name: str, lattice: Lattice) -> Backend:
    """By the tensors' device, not by Thinc's ops: on Apple's GPUs those are NumPy's."""
    device, tags = lattice.emissions.device, len(lattice.start)
    if name == "reference":
        return reference
    if name == "triton":
        return _triton(device, tags)
    if name == "auto" and device.type == "cuda" and _triton_takes(device, tags):
        return _triton(device, tags)
    from . import numba_backend

    return numba_backend


def _triton(device: torch.device, tags: int) -> Backend:
    try:
        from . import triton_backend
    except ImportError as error:
        raise RuntimeError(f'backend "triton" needs the triton package: {error}') from error
    if device.type != "cuda" and not triton_backend.INTERPRETED:
        raise RuntimeError(
            f'backend "triton" needs CUDA tensors, or TRITON_INTERPRET=1. Got tensors on {device}.'
        )
    if tags > triton_backend.MAX_TAGS:
        raise RuntimeError(
            f'backend "triton" takes up to {triton_backend.MAX_TAGS} tags, got {tags}. Use "auto".'
        )
    return triton_backend


@cache
def _has_triton(device: torch.device) -> bool:
    try:
        _triton(device, 1)
    except RuntimeError as error:
        _warn_of_fallback(f"on {device}", error)
        return False
    return True


@cache
def _triton_takes(device: torch.device, tags: int) -> bool:
    """Whether Triton gives the reference's answers. Its kernels are compiled for each size."""
    if not _has_triton(device):
        return False
    from .triton_backend import MAX_TAGS

    try:
        if tags <= MAX_TAGS:
            _check_against_reference(_triton(device, tags), device, tags)
    # A missing compiler, an old card and a wrong result each raise something else.
    except Exception as error:
        _warn_of_fallback(f"for {tags} tags on {device}", error)
        return False
    return tags <= MAX_TAGS


def _warn_of_fallback(where: str, error: Exception) -> None:
    warnings.warn(
        f"The CRF's Triton kernels do not work {where}, so its CPU kernels will be used. "
        f"{type(error).__name__}: {error}",
        stacklevel=2,
    )


def _check_against_reference(backend: Backend, device: torch.device, tags: int) -> None:
    generator = torch.Generator().manual_seed(0)
    scores = 3 * torch.randn(tags + 9, tags, generator=generator, dtype=torch.float32, device="cpu")
    emissions, start, transitions, end = scores.split([7, 1, tags, 1])
    transitions[0, 1::2] = -torch.inf  # As a scheme's illegal transitions are.
    lattice = Lattice(emissions, start[0], transitions, end[0], np.array([0, 6, 6, 7]))
    there = lattice.with_scores(*(part.to(device) for part in lattice.scores))
    torch.testing.assert_close(
        [*backend.expectations(there), backend.viterbi(there)],
        [*reference.expectations(lattice), reference.viterbi(lattice)],
        atol=1e-4,
        rtol=1e-4,
        check_device=False,
        check_dtype=False,
    )
