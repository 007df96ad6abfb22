"""The differentiable quantities of a lattice: log partition, path score and log-likelihood."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .backends import choose_backend
from .lattice import Lattice


def log_partition(lattice: Lattice, backend: str = "auto") -> Tensor:
    """The log of the summed weight of all allowed paths: `[sequences]`, float64."""
    return _LogPartition.apply(lattice, backend, *lattice.scores)


def path_score(lattice: Lattice, tags: Tensor) -> Tensor:
    """The score of the path `tags`, `[tokens]`, in each sequence: `[sequences]`, float64."""
    sequence_of, firsts, lasts = _layout(lattice)
    steps = lattice.transitions[tags.roll(1), tags].index_put(
        (firsts,), lattice.start[tags[firsts]]
    )
    emitted = lattice.masked_emissions().gather(1, tags[:, None])[:, 0]
    precise = torch.float32 if emitted.is_mps else torch.float64
    scores = emitted.to(precise) + steps
    scores = scores.index_add(0, lasts, lattice.end[tags[lasts]].to(precise))
    return scores.new_zeros(len(lattice.offsets) - 1).index_add(0, sequence_of, scores)


def log_likelihood(lattice: Lattice, tags: Tensor, backend: str = "auto") -> Tensor:
    """The log-probability of the path `tags` in each sequence: `[sequences]`, float64."""
    difference = path_score(lattice, tags) - log_partition(lattice, backend)
    # Rounding can lift a certain path just above 0.
    return difference - difference.detach().clamp(min=0)


def _layout(lattice: Lattice) -> tuple[Tensor, ...]:
    """Each token's sequence, and the first and last token of each sequence that has any."""
    offsets = lattice.offsets
    lengths = offsets[1:] - offsets[:-1]
    sequence_of = np.arange(len(lengths)).repeat(lengths)
    parts = sequence_of, offsets[:-1][lengths > 0], offsets[1:][lengths > 0] - 1
    return tuple(torch.as_tensor(part, device=lattice.emissions.device) for part in parts)


class _LogPartition(torch.autograd.Function):
    """The gradient of log Z is the expected count of each tag and move."""

    @staticmethod
    def forward(ctx: Any, lattice: Lattice, backend: str, *scores: Tensor) -> Tensor:
        expected = choose_backend(backend, lattice).expectations(lattice)
        ctx.save_for_backward(expected.marginals, expected.moves, *_layout(lattice))
        return expected.log_partition

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        marginals, moves, sequence_of, firsts, lasts = ctx.saved_tensors
        emissions = marginals * weights.to(marginals.dtype)[sequence_of, None]
        transitions = (weights.to(moves.dtype) @ moves.flatten(1)).view(moves.shape[1:])
        return None, None, emissions, emissions[firsts].sum(0), transitions, emissions[lasts].sum(0)
