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
_RUNS = {
    Casing.LOWER: re.compile(rb"l[l.]{49,}"),
    Casing.NAMES: re.compile(rb"[CU](?:\.*+[CU]){5,}"),
    Casing.UPPER: re.compile(rb"U(?:\.*+U){2,}"),
}
_PROSE = re.compile(rb"[CU]{5}")


def fold_casing(batch: Batch, offsets: np.ndarray) -> tuple[Batch, np.ndarray]:
    """The batch with those passages in lower case, and each token's `Casing`.

    A passage is one of the sequences that `offsets` mark, or a long enough run of words in one.
    """
    kinds = np.frombuffer("".join(map(_kind, batch.words)).encode(), np.uint8)[batch.word_of]
    if Gap.JOINED.value in batch.gaps.tobytes():
        # The "based" of "London-based" stays in lower case in a title.
        kinds[(kinds == ord("l")) & (batch.gaps[:, 0] == Gap.JOINED.value)] = ord(".")
    letters, casing = kinds.tobytes(), np.zeros(len(kinds), np.int64)
    folded: list[int] = []
    for kind, start, end in _passages(letters, offsets):
        folded += range(start, end) if kind != Casing.LOWER else ()
        is_prose = kind == Casing.NAMES and _PROSE.search(letters, start, end)
        casing[start:end] = Casing.LOWER if is_prose else kind
    if folded:
        tokens = np.array(folded)
        batch = batch.with_words(tokens, list(map(str.lower, batch.texts(tokens))))
    return batch, casing


def _passages(letters: bytes, offsets: np.ndarray) -> Iterator[tuple[Casing, int, int]]:
    """Where two overlap, the later one counts."""
    for start, end in pairwise(offsets.tolist()):
        if whole := _WHOLE_SEQUENCE.fullmatch(letters, start, end):
            yield Casing(whole.lastindex or 0), start, end
        else:
            for kind, pattern in _RUNS.items():
                for run in pattern.finditer(letters, start, end):
                    yield kind, *run.span()


def _kind(word: str) -> str:
    if word.islower():
        return "l" if word[0].islower() else "."
    return "U" if word.isupper() else "C" if word.lower() != word else "."
