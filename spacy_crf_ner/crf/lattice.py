"""The lattice, and the three questions that a back end answers about it."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..runtime.decoding.tags import LegalTransitions
from ..runtime.kernels.lattice import HostLattice


class Lattice(NamedTuple):
    """Scores for every tag path through a packed batch. A score of -inf excludes a path.

    The four score tensors share a device and a dtype, float32 or float64.
    """

    emissions: Tensor  # [tokens, tags]
    start: Tensor  # [tags]
    transitions: Tensor  # [from, to]
    end: Tensor  # [tags]
    offsets: np.ndarray  # [sequences + 1], int64, on the host; a sequence may be empty
    allowed: Tensor | None = None  # [tokens, tags], bool

    @property
    def scores(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.emissions, self.start, self.transitions, self.end

    def with_scores(self, *scores: Tensor) -> "Lattice":
        emissions, start, transitions, end = scores
        return Lattice(emissions, start, transitions, end, self.offsets, self.allowed)

    def masked_emissions(self) -> Tensor:
        if self.allowed is None:
            return self.emissions
        return self.emissions.masked_fill(~self.allowed, -torch.inf)

    def under(self, legal: LegalTransitions) -> "Lattice":
        """Without a scheme's illegal transitions. The parameters themselves stay finite."""
        transitions = (
            torch.where(torch.as_tensor(mask, device=scores.device), scores, -torch.inf)
            for scores, mask in zip(self.scores[1:], legal, strict=True)
        )
        return self.with_scores(self.emissions, *transitions)

    def restricted(self, allowed: np.ndarray | None) -> "Lattice":
        if allowed is None:
            return self
        return self._replace(allowed=torch.as_tensor(allowed, device=self.emissions.device))


def as_tensors(lattice: HostLattice, device: torch.device | None = None) -> Lattice:
    emissions, start, transitions, end = (torch.as_tensor(a, device=device) for a in lattice[:4])
    return Lattice(emissions, start, transitions, end, lattice.offsets)


class Posterior(NamedTuple):
    """A sequence with no path has a log partition of -inf and marginals of 0; an empty one, 0."""

    log_partition: Tensor  # [sequences], float64
    marginals: Tensor  # [tokens, tags]
    # [tokens, tags]: forward scores, up to a constant a row. A sequence's last row is not defined.
    log_alpha: Tensor


class Expectations(NamedTuple):
    """The log partition with its gradient: how often each tag and each move is expected."""

    log_partition: Tensor  # [sequences], float64
    marginals: Tensor  # [tokens, tags]
    pair_counts: Tensor  # [sequences, from, to]


class Backend(Protocol):
    """Results lie on the lattice's device, have at least its precision, and carry no gradient."""

    def posterior(self, lattice: Lattice) -> Posterior: ...

    def expectations(self, lattice: Lattice, path: Tensor | None = None) -> Expectations:
        """With a path, less its score and its counts: its negative log-likelihood and gradient."""
        ...

    def viterbi(self, lattice: Lattice) -> Tensor:
        """The best path's tags, `[tokens]` of int64. A tie goes to the lower tag."""
        ...
