"""One call of each kernel that inference uses, with the types that it uses."""

from contextlib import nullcontext

import numpy as np

from ...text.word_features import SPELLING_BYTES
from ..interface import LstmWeights
from ..lattice import ForwardBackward, HostLattice
from . import (
    Affine,
    BiLstm,
    apply_document_memory,
    best_path,
    embed_words,
    hash_words,
    posterior,
    span_probabilities,
)
from .cache import ColdKernel, only_cached
from .lattice import forward_backward
from .simd import LANES


def load_every_kernel(*, may_compile: bool) -> bool:
    """False if one is not in the cache and may not be compiled."""
    try:
        with nullcontext() if may_compile else only_cached():
            _call_each()
    except ColdKernel:
        return False
    return True


def _call_each() -> None:
    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.float32)

    first, features = np.zeros(1, np.int64), np.zeros((1, 3 + SPELLING_BYTES), np.int64)
    hash_words("a\n", "x\n", b"a\n", 1)
    embed_words(features, zeros(1, 2), zeros(1, 2), zeros(3, 256, LANES), zeros(2, LANES + 6))
    row = zeros(1, 2, 4, 1)
    for quantise in (False, True):
        lstm = BiLstm(LstmWeights(row, row, row, row, row[0]), quantise=quantise)
        lstm.fill_gates(zeros(1, 1), gates := lstm.empty_gates(1))
        lstm(gates, first, first, zeros(1, 1), np.array([[0, 0, 1, 1]]))
    emissions = apply_document_memory(Affine(zeros(6, 2), zeros(6))(zeros(1, 2)), first, 2)
    lattice = HostLattice(emissions, zeros(3), zeros(3, 3), zeros(3), np.array([0, 1]))
    best_path(lattice)
    forward_backward(lattice, [])
    evidence = ForwardBackward(
        *posterior(lattice)[1:], lattice.transitions, np.array([[1, 2, 2, 1]])
    )
    span_probabilities(evidence, first, first + 1, first)
