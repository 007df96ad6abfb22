"""An emission scorer gives a packed batch the scores that the decoder reads.

An exported pipeline has an `ArrayScorer`. A trainable one has a `TorchScorer`, from `model/`.
"""

from typing import Any, Protocol

import numpy as np

from .decoding.tags import TagSet
from .kernels.choice import choose_kernels
from .kernels.interface import Solver
from .kernels.lattice import HostScores
from .network import Arrays, Network
from .network_config import NetworkConfig
from .spans import SpanArrays
from .text.batch import Batch
from .text.pieces import split_tokens
from .text.tokens import Tokens


class EmissionScorer(Protocol):
    @property
    def config(self) -> NetworkConfig: ...

    @property
    def solver(self) -> Solver:
        """The CRF's algorithms, on the device that suits these scores."""

    def scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        """Only a model on another encoder, such as a transformer, reads `tokens`."""


class ArrayScorer:
    """The runtime's network, on fixed weights."""

    def __init__(self, config: NetworkConfig, arrays: Arrays) -> None:
        self.config, self.arrays = config, arrays
        self._network: Network | None = None

    @property
    def solver(self) -> Solver:
        return choose_kernels()

    def scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        return self.network(len(batch.word_of)).scores(batch)

    def network(self, token_count: int) -> Network:
        """For work on so many tokens. It is built again once Numba's kernels replace NumPy's."""
        kernels, network = choose_kernels(token_count), self._network
        if network is None or network.kernels is not kernels:
            network = self._network = Network(self.config, self.arrays, kernels)
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayScorer, (self.config, self.arrays)


def score_tokens(scorer: EmissionScorer, batch: Batch, tokens: Tokens, tags: TagSet) -> HostScores:
    """With a row for each token, also for one that the network reads in pieces."""
    if (split := split_tokens(batch, scorer.config)) is None:
        return scorer.scores(batch, tokens)
    pieces, starts = split
    scores = scorer.scores(pieces, tokens)
    merged = merge_emissions(scores.emissions, scores.transitions, starts, tags)
    return scores._replace(emissions=merged)


def merge_emissions(
    emissions: np.ndarray, transitions: np.ndarray, starts: np.ndarray, tags: TagSet
) -> np.ndarray:
    """From the pieces' emissions to the tokens', with the transitions inside each token."""
    first, inner, last = tags.piece_tags
    merged, coarse = emissions[starts[:-1]], np.diff(starts) > 1
    firsts, lasts = starts[:-1][coarse], starts[1:][coarse] - 1
    between, inner_scores = (lasts - firsts - 1)[:, None], np.zeros((len(firsts), len(tags)))
    pieces, owners = SpanArrays(firsts + 1, lasts, firsts).tokens()
    np.add.at(inner_scores, owners, emissions[pieces][:, inner])
    opening, middle, closing = tags.chain_tag[tags.piece_tags]
    by_inner = transitions[opening, middle] + transitions[middle, closing]
    by_inner = by_inner + (between - 1) * transitions[middle, middle]
    merged[coarse] = (
        emissions[firsts][:, first]
        + inner_scores
        + emissions[lasts][:, last]
        + np.where(between > 0, by_inner, transitions[opening, closing])
    )
    return merged
