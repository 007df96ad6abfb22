"""A token's context: its casing and the gaps before and after it, as one number."""

import numpy as np

from .casing import read_casing
from .gaps import Gap

GAP_STRIDE, CASING_STRIDE = len(Gap), len(Gap) ** 2


def gap_contexts(gaps: np.ndarray) -> np.ndarray:
    """For a network that does not read casing."""
    return gaps.dot(np.array([GAP_STRIDE, 1], np.int64))


def read_contexts(
    kinds: np.ndarray,
    word_of: np.ndarray,
    lower_of: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's context, and the word to read: from `lower_of` if its case is uninformative."""
    casing, is_folded = read_casing(kinds, word_of, gaps, offsets)
    return gap_contexts(gaps) + casing * CASING_STRIDE, np.where(is_folded, lower_of, word_of)
