"""From the scores of a packed batch to its spans and their probabilities. It knows no Doc."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..kernels.interface import Solver
from ..kernels.lattice import HostLattice, HostScores
from ..spans import SpanArrays
from .chains import Chains
from .probabilities import span_probabilities
from .tags import TagSet


class Decoded(NamedTuple):
    spans: SpanArrays  # over the batch's tokens
    confidence: np.ndarray  # [spans]
    lattice: HostLattice  # at the decoder's temperature, for further questions


@dataclass
class Decoder:
    """In each method, `offsets` marks the sequences, and `allowed` is a mask of tags or None."""

    tags: TagSet
    temperature: float = 1.0
    # The last transitions and tags that `_legal_scores` was given, and its answer.
    _last: tuple[Any, Any, Any] = field(default=(None, None, None), repr=False, compare=False)

    def decode(
        self, scores: HostScores, offsets: np.ndarray, allowed: np.ndarray | None, solver: Solver
    ) -> Decoded:
        """The spans of the Viterbi path, each with its marginal probability."""
        lattice = self.lattice(scores, offsets, allowed)
        spans = self.tags.decode(solver.best_path(lattice))
        # Only after decoding, so that not even rounding lets a temperature change an entity.
        lattice = lattice.at_temperature(self.temperature)
        return Decoded(spans, span_probabilities(lattice, self.tags, spans, solver), lattice)

    def lattice(
        self, scores: HostScores, offsets: np.ndarray, allowed: np.ndarray | None
    ) -> HostLattice:
        """Without the transitions that the scheme forbids, and the tags that the mask does."""
        tags, emissions = self.tags, scores.emissions
        if isinstance(tags, Chains):
            emissions = emissions[:, tags.columns]
        if allowed is not None:
            emissions = np.where(allowed, emissions, np.float32(-np.inf))
        if isinstance(tags, Chains):
            emissions = np.ascontiguousarray(tags.stack(emissions))
            offsets = tags.stack_offsets(offsets)
        start, transitions, end = self._legal_scores(scores)
        return HostLattice(emissions, start, transitions, end, offsets)

    def _legal_scores(self, scores: HostScores) -> list[np.ndarray]:
        """A network gives the same arrays for every batch, so one answer serves many calls."""
        transitions, tags, legal = self._last
        if transitions is not scores.transitions or tags is not self.tags:
            legal = list(map(np.add, scores[1:], self.tags.chain.exclusions))
            self._last = scores.transitions, self.tags, legal
        return legal
