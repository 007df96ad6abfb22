"""Spans that overlap: several linear chains over the same tokens, packed into one lattice.

Each chain finds spans of one label that do not overlap. A label that occurs inside itself has a
further chain for each level.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..spans import SpanArrays
from .tags import OUTSIDE, TagSet


class Chains(TagSet):
    """The network's tags: O, and a block for each chain. `labels` has the label of each chain.

    A mask is `[tokens, chains, a chain's tags]`. A lattice has the whole batch once for each chain.
    """

    def __init__(self, labels: Sequence[str], scheme: str) -> None:
        super().__init__(labels, scheme)
        self._chain, self.count = TagSet(["span"], scheme), len(labels)
        block = len(self.prefixes)
        # [chains, a chain's tags]: the network's tag for each. The chains share the score of O.
        self.columns = block * np.arange(self.count)[:, None] + np.arange(block + 1)
        self.columns[:, OUTSIDE] = OUTSIDE
        self.chain_tag = np.append(OUTSIDE, np.tile(np.arange(1, block + 1), self.count))
        # [chains]: the first chain with the same label. Its index stands for that label.
        self.first = np.array(list(map(self.labels.index, labels)), np.int64)

    @property
    def chain(self) -> TagSet:
        return self._chain

    def one_hot(self, spans: SpanArrays, length: int) -> np.ndarray:
        """Each span's label is the index of its chain."""
        rows = self.chain.one_hot(self.stack_spans(spans, length), self.count * length)
        return self.unstack(rows, length)

    def decode(self, tags: np.ndarray) -> SpanArrays:
        return self.unstack_spans(self.chain.decode(tags), len(tags))

    def unstack_spans(self, stacked: SpanArrays, rows: int) -> SpanArrays:
        """From spans over a lattice of so many rows to the distinct spans, by start and end."""
        length, (starts, ends, _) = rows // max(1, self.count), stacked
        chains = starts // max(1, length)
        spans = SpanArrays(starts - chains * length, ends - chains * length, self.first[chains])
        keys = (spans.starts * (length + 1) + spans.ends) * self.count + spans.labels
        return spans.select(np.unique(keys, return_index=True)[1])

    def in_every_chain(self, spans: SpanArrays) -> tuple[SpanArrays, np.ndarray]:
        """Each span in each chain of its label, and the index of the span that each came from."""
        owners, chains = (spans.labels[:, None] == self.first).nonzero()
        return spans.select(owners)._replace(labels=chains), owners

    def token_confidence(self, marginals: np.ndarray, length: int) -> np.ndarray:
        """For each token. It does not matter which of a label's chains holds a span."""
        by_chain, confidence = self.unstack(marginals, length), np.ones(length, marginals.dtype)
        for first in np.unique(self.first):
            chains = by_chain[:, self.first == first]
            if chains.shape[1] == 1:
                confidence *= chains[:, 0].max(1)
            else:
                in_none = np.delete(1 - chains, OUTSIDE, 2).prod(1)
                confidence *= np.maximum(in_none, 1 - in_none).min(1)
        return confidence

    def stack(self, rows: Any) -> Any:
        """From an array or tensor of `[tokens, chains, ...]` to the rows of the lattice."""
        return rows.swapaxes(0, 1).reshape(len(rows) * self.count, *rows.shape[2:])

    def unstack(self, rows: np.ndarray, length: int) -> np.ndarray:
        return rows.reshape(self.count, length, *rows.shape[1:]).swapaxes(0, 1)

    def stack_offsets(self, offsets: np.ndarray) -> np.ndarray:
        return np.append(0, offsets[1:] + offsets[-1] * np.arange(self.count)[:, None])

    def stack_spans(self, spans: SpanArrays, length: int) -> SpanArrays:
        """From spans whose labels are chains to spans over the rows of the lattice."""
        shift = spans.labels * length
        return SpanArrays(spans.starts + shift, spans.ends + shift, np.zeros_like(shift))
