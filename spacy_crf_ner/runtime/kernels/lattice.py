"""The CRF's lattice as NumPy arrays."""

from typing import NamedTuple

import numpy as np


class HostScores(NamedTuple):
    """What the network says of a packed batch. "Host" arrays are NumPy's, as against torch's."""

    emissions: np.ndarray  # [tokens, tags]
    start: np.ndarray  # [tags]
    transitions: np.ndarray  # [from, to]
    end: np.ndarray  # [tags]


class HostLattice(NamedTuple):
    """Scores for every tag path through a packed batch. A score of -inf excludes a path."""

    emissions: np.ndarray  # [tokens, tags]
    start: np.ndarray  # [tags]
    transitions: np.ndarray  # [from, to]
    end: np.ndarray  # [tags]
    offsets: np.ndarray  # [sequences + 1], int64; a sequence may be empty

    def at_temperature(self, temperature: float) -> "HostLattice":
        if temperature == 1:
            return self
        emissions, start, transitions, end = (scores / float(temperature) for scores in self[:4])
        return HostLattice(emissions, start, transitions, end, self.offsets)

    def around(self, rows: np.ndarray) -> tuple["HostLattice", np.ndarray]:
        """Only the sequences that hold one of these rows, and how far each row has moved up."""
        kept, owners = np.unique(self.offsets.searchsorted(rows, "right") - 1, return_inverse=True)
        starts, lengths = self.offsets[kept], self.offsets[kept + 1] - self.offsets[kept]
        offsets = np.append(0, lengths.cumsum())
        moves = starts - offsets[:-1]
        emissions = self.emissions.take(np.arange(offsets[-1]) + moves.repeat(lengths), axis=0)
        return self._replace(emissions=emissions, offsets=offsets), moves[owners]


class HostPosterior(NamedTuple):
    """A sequence with no path has a log partition of -inf and marginals of 0; an empty one, 0."""

    log_partition: np.ndarray  # [sequences]
    marginals: np.ndarray  # [tokens, tags]
    # [tokens, tags]: forward scores, up to a constant a row. A sequence's last row is not defined.
    log_alpha: np.ndarray


class ForwardBackward(NamedTuple):
    """The results of the forward-backward algorithm that a span's probability needs."""

    marginals: np.ndarray
    log_alpha: np.ndarray
    transitions: np.ndarray
    roles: np.ndarray  # as in `TagSet`
