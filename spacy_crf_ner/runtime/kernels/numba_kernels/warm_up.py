"""One call of each kernel that inference uses, with the types that it uses."""

from contextlib import nullcontext

import numpy as np

from ...network_config import HASHED_ROWS
from ...spans import SpanArrays
from ...text.casing import word_kinds
from ...text.lexicon import Lexicon
from ..interface import LstmWeights
from ..lattice import HostLattice
from . import (
    Affine,
    BiLstm,
    apply_document_memory,
    best_path,
    best_scores,
    embed_words,
    find_chunks,
    hash_words,
    posterior,
    read_contexts,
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

    first, offsets = np.zeros(1, np.int64), np.array([0, 1])
    find_chunks(["a"])
    read_contexts(word_kinds(["a"]), first, first, np.zeros((1, 2), np.int8), offsets)
    tables = zeros(1, 2), zeros(2 * HASHED_ROWS, 2), zeros(3, 256, LANES), zeros(2, LANES + 6)
    embed_words(*hash_words("a\n", "x\n", b"a\n", 1), Lexicon(np.empty(0, np.uint64)), *tables)
    row = zeros(1, 2, 4, 1)
    for quantise in (False, True):
        lstm = BiLstm(LstmWeights(row, row, row, row, row[0]), quantise=quantise)
        lstm.fill_gates(zeros(1, 1), gates := lstm.empty_gates(1), first)
        lstm(gates, first, first, zeros(1, 1), np.array([[0, 0, 1, 1]]))
    outputs = Affine(zeros(6, 2), zeros(6))(zeros(1, 2))
    emissions = apply_document_memory(outputs, first, 1, offsets, 2)
    lattice = HostLattice(emissions, zeros(3), zeros(3, 3), zeros(3), offsets)
    best_path(lattice)
    best_scores(lattice)
    forward_backward(lattice, [])
    posterior(lattice)
    span_probabilities(lattice, np.array([[1, 2, 2, 1]]), SpanArrays(first, first + 1, first))
