"""What the BiLSTM reads at one go.

A long sequence is cut for the BiLSTM only, which bounds memory and lets its parts run side by
side. Each direction first reads some context, so no token is seen cold. The CRF sees it whole.
"""

from bisect import bisect_left
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np


class WindowShape(NamedTuple):
    size: int
    context: int


INFERENCE = WindowShape(size=192, context=24)
# The columns of a window: it yields `[START, END)`, and reads from `LEFT` and back from `RIGHT`.
LEFT, START, END, RIGHT = range(4)
Window = tuple[int, int, int, int]


def cut(offsets: np.ndarray, size: int, context: int) -> np.ndarray:
    """`[windows, 4]`, covering every token once, in order."""
    return np.array(_cut(offsets, size, context), np.int64).reshape(-1, 4)


def chunks(offsets: np.ndarray, tokens: int) -> list[tuple[Window, np.ndarray]]:
    """The windows of inference, in groups of about so many tokens.

    Each group comes after the one window that spans it, and is counted from that window's left.
    """
    if len(offsets) == 2 and 0 < (length := offsets.item(1)) <= INFERENCE.size:
        return [_one_window(length)]
    windows, first, groups = _cut(offsets, *INFERENCE), 0, []
    while first < len(windows):
        left, start, _, _ = windows[first]
        stop = bisect_left(windows, start + tokens, first, key=itemgetter(START))
        chunk = np.array(windows[first:stop], np.int64)
        _, _, end, right = windows[stop - 1]
        groups.append(((left, start, end, right), chunk - left))
        first = stop
    return groups


@cache
def _one_window(length: int) -> tuple[Window, np.ndarray]:
    window = 0, 0, length, length
    return window, np.array([window], np.int64)


def _cut(offsets: np.ndarray, size: int, context: int) -> list[Window]:
    windows = []
    for first, stop in pairwise(offsets.tolist()):
        length = stop - first
        if 0 < length <= size:
            windows.append((first, first, stop, stop))
            continue
        parts = -(-length // size)
        for part in range(parts):
            start, end = first + length * part // parts, first + length * (part + 1) // parts
            windows.append((max(first, start - context), start, end, min(stop, end + context)))
    return windows
