"""The differentiable quantities of a lattice: the log partition and a path's log-likelihood."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .backends import choose_backend
from .lattice import Lattice
from .paths import layout


def log_partition(lattice: Lattice, backend: str = "auto") -> Tensor:
    """The log of the summed weight of all allowed paths: `[sequences]`, float64."""
    return _Expected.apply(lattice, None, backend, *lattice.scores)


def log_likelihood(lattice: Lattice, path: Tensor, backend: str = "auto") -> Tensor:
    """The log-probability of `path`, `[tokens]`, in each sequence: `[sequences]`, float64."""
    return _Expected.apply(lattice, path, backend, *lattice.scores)


class _Expected(torch.autograd.Function):
    """The gradient of log Z is the expected count of each tag and move."""

    @staticmethod
    def forward(
        ctx: Any, lattice: Lattice, path: Tensor | None, backend: str, *scores: Tensor
    ) -> Tensor:
        value, marginals, moves = choose_backend(backend, lattice).expectations(lattice, path)
        ctx.save_for_backward(marginals, moves, *layout(lattice))
        ctx.is_negated = path is not None
        # Rounding can lift a certain path just above 0.
        return value if path is None else value.neg().clamp_(max=0)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        marginals, moves, sequence_of, firsts, lasts = ctx.saved_tensors
        weights = (-weights if ctx.is_negated else weights).to(marginals.dtype)
        emissions = marginals * weights.index_select(0, sequence_of).unsqueeze(1)
        start, end = (emissions.index_select(0, edge).sum(0) for edge in (firsts, lasts))
        transitions = (weights @ moves.flatten(1)).view(moves.shape[1:])
        return None, None, None, emissions, start, transitions, end
