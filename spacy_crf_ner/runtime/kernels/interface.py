"""What both sets of kernels, NumPy's and Numba's, provide."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..spans import SpanArrays
from ..text.chunks import Chunks
from .lattice import HostLattice, HostPosterior


class LstmWeights(NamedTuple):
    """Each ends in the axes `[direction, gate, unit]`, with the gates in torch's order."""

    from_state: np.ndarray  # [units, ...]
    from_word: np.ndarray  # [word width, ...]
    from_token: np.ndarray  # [width, ...]: for inputs that differ from token to token
    contexts: np.ndarray  # [contexts, ...]: the gates' share of each mix of gaps and casing
    bias: np.ndarray


class Solver(Protocol):
    """Viterbi and forward-backward, from the NumPy or Numba kernels or on a GPU."""

    def best_path(self, lattice: HostLattice) -> np.ndarray: ...

    def posterior(self, lattice: HostLattice) -> HostPosterior: ...

    def span_probabilities(
        self, lattice: HostLattice, roles: np.ndarray, spans: SpanArrays
    ) -> np.ndarray: ...


class Kernels(Solver, Protocol):
    Affine: Any
    BiLstm: Any
    best_scores: Callable[[HostLattice], tuple[np.ndarray, np.ndarray]]
    embed_words: Callable[..., np.ndarray]
    find_chunks: Callable[[Sequence[str]], Chunks]
    apply_document_memory: Callable[..., np.ndarray]
    read_contexts: Callable[..., tuple[np.ndarray, np.ndarray]]
    hash_words: Callable[..., tuple[np.ndarray, np.ndarray]]
