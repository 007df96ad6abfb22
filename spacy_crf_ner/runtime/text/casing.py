"""Passages whose case is uninformative: all in lower case, all in capitals, or all title-cased.

Such a passage is lower-cased, and a feature tells the network its original casing. So training on
one kind helps the others, and any capital that the network does see is informative.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

import numpy as np

from .batch import Batch
from .gaps import Gap


class Casing(IntEnum):
    MIXED = 0
    # Title-cased prose counts as this too, since it is the same text once it is in lower case.
    LOWER = 1
    # Capitalised words, alone or between numbers and commas, as in a table. Most are names.
    NAMES = 2
    UPPER = 3


# The patterns read a letter for each token: l(ower), C(apitalised), U(pper), or "." for no case.
_WHOLE_SEQUENCE = re.compile(rb"\.*+(?:(l[l.]*+)|([U.]*+C[CU.]*+)|(U[U.]*+))")
# The fewest tokens in a run of lower case, and the fewest cased words in each of the others.
LOWER_RUN, NAMES_RUN, UPPER_RUN, PROSE_RUN = 50, 6, 3, 5
_RUNS = {
    Casing.LOWER: re.compile(rb"l[l.]{%d,}" % (LOWER_RUN - 1)),
    Casing.NAMES: re.compile(rb"[CU](?:\.*+[CU]){%d,}" % (NAMES_RUN - 1)),
    Casing.UPPER: re.compile(rb"U(?:\.*+U){%d,}" % (UPPER_RUN - 1)),
}
_PROSE = re.compile(rb"[CU]{%d}" % PROSE_RUN)


def fold_casing(batch: Batch, offsets: np.ndarray) -> tuple[Batch, np.ndarray]:
    """The batch with those passages in lower case, and each token's `Casing`.

    A passage is one of the sequences that `offsets` mark, or a long enough run of words in one.
    """
    casing, is_folded = read_casing(word_kinds(batch.words), batch.word_of, batch.gaps, offsets)
    if len(tokens := is_folded.nonzero()[0]):
        batch = batch.with_words(tokens, list(map(str.lower, batch.texts(tokens))))
    return batch, casing


def word_kinds(words: list[str]) -> np.ndarray:
    """The code of each word's letter."""
    letters = [
        ("l" if word[0].islower() else ".")
        if word.islower()
        else ("U" if word.isupper() else "C" if word.lower() != word else ".")
        for word in words
    ]
    return np.frombuffer("".join(letters).encode(), np.uint8)


def read_casing(
    kinds: np.ndarray, word_of: np.ndarray, gaps: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's `Casing`, and whether it is to be lower-cased."""
    kinds = kinds[word_of]
    # The "based" of "London-based" stays in lower case in a title.
    kinds[(kinds == ord("l")) & (gaps[:, 0] == Gap.JOINED.value)] = ord(".")
    letters = kinds.tobytes()
    casing, is_folded = np.zeros(len(kinds), np.int64), np.zeros(len(kinds), bool)
    for kind, start, end in _passages(letters, offsets):
        if kind != Casing.LOWER:
            is_folded[start:end] = True
        is_prose = kind == Casing.NAMES and _PROSE.search(letters, start, end)
        casing[start:end] = Casing.LOWER if is_prose else kind
    return casing, is_folded


def _passages(letters: bytes, offsets: np.ndarray) -> Iterator[tuple[Casing, int, int]]:
    """Where two overlap, the later one counts."""
    for start, end in pairwise(offsets.tolist()):
        if whole := _WHOLE_SEQUENCE.fullmatch(letters, start, end):
            yield Casing(whole.lastindex or 0), start, end
        else:
            for kind, pattern in _RUNS.items():
                for run in pattern.finditer(letters, start, end):
                    yield kind, *run.span()
