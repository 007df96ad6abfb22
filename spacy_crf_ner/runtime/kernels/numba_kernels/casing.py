"""The passages whose case is uninformative. The patterns in `text/casing.py` define them."""

import numpy as np

from ...text.casing import LOWER_RUN, NAMES_RUN, PROSE_RUN, UPPER_RUN, Casing
from ...text.contexts import CASING_STRIDE, GAP_STRIDE
from ...text.gaps import Gap
from .simd import inlined, kernel

_l, _C, _U, _NO_CASE = b"lCU."
_LOWER, _NAMES, _UPPER, _JOINED = map(int, (Casing.LOWER, Casing.NAMES, Casing.UPPER, Gap.JOINED))


def read_contexts(
    kinds: np.ndarray,
    word_of: np.ndarray,
    lower_of: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    contexts, folded = np.empty(len(word_of), np.int64), np.empty(len(word_of), np.int64)
    _read_contexts(kinds, word_of, lower_of, gaps, offsets, contexts, folded)
    return contexts, folded


@kernel
def _read_contexts(
    kinds: np.ndarray,
    word_of: np.ndarray,
    lower_of: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    contexts: np.ndarray,  # these two are the results
    folded: np.ndarray,
) -> None:
    # Each token's `Casing`, and whether it is to be lower-cased.
    found = np.zeros(len(word_of), np.int64), np.zeros(len(word_of), np.bool_)
    letters = np.empty(len(word_of), np.uint8)
    for token in range(len(letters)):
        letter = kinds[word_of[token]]
        letters[token] = _NO_CASE if letter == _l and gaps[token, 0] == _JOINED else letter
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        has_l = has_c = has_u = False
        for letter in letters[start:end]:
            has_l |= letter == _l
            has_c |= letter == _C
            has_u |= letter == _U
        if has_l and (has_c or has_u):
            for casing in (_LOWER, _NAMES, _UPPER):
                _mark_runs(casing, letters, start, end, found)
        elif has_l or has_c or has_u:
            _mark(_LOWER if has_l else _NAMES if has_c else _UPPER, letters, start, end, found)
    for token in range(len(letters)):
        around = gaps[token, 0] * GAP_STRIDE + gaps[token, 1]
        contexts[token] = found[0][token] * CASING_STRIDE + around
        folded[token] = lower_of[token] if found[1][token] else word_of[token]


@inlined
def _mark_runs(
    casing: int, letters: np.ndarray, start: int, end: int, found: tuple[np.ndarray, np.ndarray]
) -> None:
    first = last = words = 0
    for token in range(start, end + 1):
        letter = letters[token] if token < end else 0
        if letter == (_l if casing == _LOWER else _U) or (casing == _NAMES and letter == _C):
            first, last, words = first if words else token, token, words + 1
        elif letter != _NO_CASE and words:
            if casing == _LOWER:
                is_long, stop = token - first >= LOWER_RUN, token
            else:
                is_long, stop = words >= (NAMES_RUN if casing == _NAMES else UPPER_RUN), last + 1
            if is_long:
                _mark(casing, letters, first, stop, found)
            words = 0


@inlined
def _mark(
    casing: int, letters: np.ndarray, start: int, end: int, found: tuple[np.ndarray, np.ndarray]
) -> None:
    run = longest = 0
    for token in range(start, end):
        run = 0 if letters[token] == _NO_CASE else run + 1
        longest = max(longest, run)
    for token in range(start, end):
        found[0][token] = _LOWER if casing == _NAMES and longest >= PROSE_RUN else casing
        found[1][token] |= casing != _LOWER
