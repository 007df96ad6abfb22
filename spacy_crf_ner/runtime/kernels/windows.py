"""What the BiLSTM reads at one go.

A long sequence is cut for the BiLSTM only, which bounds memory and lets its parts run side by
side. Each direction first reads some context, so no token is seen cold. The CRF sees it whole.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np


class WindowShape(NamedTuple):
    size: int
    context: int


INFERENCE = WindowShape(size=192, context=24)
# The columns of a window: it yields `[START, END)`, and reads from `LEFT` and back from `RIGHT`.
LEFT, START, END, RIGHT = range(4)


def cut(offsets: np.ndarray, size: int, context: int) -> np.ndarray:
    """`[windows, 4]`, covering every token once, in order."""
    windows: list[int] = []
    for first, stop in pairwise(offsets.tolist()):
        length = stop - first
        if 0 < length <= size:
            windows += first, first, stop, stop
            continue
        parts = -(-length // size)
        for part in range(parts):
            start, end = first + length * part // parts, first + length * (part + 1) // parts
            windows += max(first, start - context), start, end, min(stop, end + context)
    return np.array(windows, np.int64).reshape(-1, 4)
