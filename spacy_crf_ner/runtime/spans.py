"""Spans over tokens, as arrays."""

from typing import NamedTuple

import numpy as np


class SpanArrays(NamedTuple):
    """Token spans as three parallel arrays. Ends are exclusive; labels are indices."""

    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray

    def select(self, which: np.ndarray) -> "SpanArrays":
        return SpanArrays(self.starts[which], self.ends[which], self.labels[which])

    def shifted(self, by: int | np.ndarray) -> "SpanArrays":
        return SpanArrays(self.starts + by, self.ends + by, self.labels)

    def tuples(self) -> list[tuple[int, int, int]]:
        return list(
            zip(self.starts.tolist(), self.ends.tolist(), self.labels.tolist(), strict=True)
        )

    def tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Every token that a span covers, and the index of that span."""
        lengths = self.ends - self.starts
        owners = np.repeat(np.arange(len(lengths)), lengths)
        return np.arange(len(owners)) + (self.ends - lengths.cumsum())[owners], owners
