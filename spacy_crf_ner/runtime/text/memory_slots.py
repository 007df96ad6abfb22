"""Which tokens the document memory takes for the same word."""

import numpy as np

from .batch import Batch


def memory_slots(batch: Batch) -> np.ndarray:
    """For each token, the first in its Doc that differs from it at most in case."""
    words, lower_of = batch.lower_cased()
    return first_mentions(lower_of, len(words), batch.doc_offsets)


def first_mentions(word_of: np.ndarray, word_count: int, offsets: np.ndarray) -> np.ndarray:
    """For each token, the first one in its sequence that has the same word."""
    keys = word_of + word_count * np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    _, firsts, key_of = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[key_of]
