"""Which tokens the document memory takes for the same word."""

from itertools import pairwise

import numpy as np

from .batch import Batch


def memory_slots(batch: Batch) -> np.ndarray:
    """For each token, the first in its Doc that differs from it at most in case."""
    forms = list(map(list(map(str.lower, batch.words)).__getitem__, batch.word_of.tolist()))
    slots: list[int] = []
    for start, end in pairwise(batch.doc_offsets.tolist()):
        first_mentions: dict[str, int] = {}
        slots += map(first_mentions.setdefault, forms[start:end], range(start, end))
    return np.array(slots, np.int64)
