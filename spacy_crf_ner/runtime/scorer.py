"""An emission scorer gives a packed batch the scores that the decoder reads.

An exported pipeline has an `ArrayScorer`. A trainable one has a `TorchScorer`, from `model/`.
"""

from typing import Any, Protocol

from .batch import Batch
from .kernels import Solver, choose_kernels
from .lattice import HostScores
from .network import Arrays, Network
from .recutting import merge_emissions, recut
from .sizes import Sizes
from .tags import TagSet
from .tokens import Tokens


class EmissionScorer(Protocol):
    @property
    def config(self) -> Sizes: ...

    @property
    def solver(self) -> Solver:
        """The CRF's algorithms, on the device that suits these scores."""

    def scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        """Only a model on another encoder, such as a transformer, reads `tokens`."""


class ArrayScorer:
    """The runtime's network, on fixed weights."""

    def __init__(self, config: Sizes, arrays: Arrays) -> None:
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
    if (split := recut(batch, scorer.config)) is None:
        return scorer.scores(batch, tokens)
    pieces, starts = split
    scores = scorer.scores(pieces, tokens)
    merged = merge_emissions(scores.emissions, scores.transitions, starts, tags)
    return scores._replace(emissions=merged)
