"""Each word's share of the LSTM's gates, kept so that it is computed once."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.strings import get_string_id

# A default model's row is 4 KiB, and fresh memory is slow to touch. So only a long stream gets all
# the rows: one more for every few new words.
_FIRST_ROWS, _MOST_ROWS, _NEW_WORDS_A_ROW = 4096, 8192, 16
# A word is known by 64 bits, as in spaCy. Python's own hash is quicker, where it is that wide.
_key: Callable[[str], int] = hash if sys.hash_info.width == 64 else get_string_id


class WordTable(threading.local):
    """Each thread has its own, so that none waits for another."""

    def __init__(self, bilstm: Any) -> None:
        self.gates = bilstm.empty_gates(_MOST_ROWS)
        self._fill_gates = bilstm.fill_gates
        self._row_of: dict[int, int] = {}
        self._size, self._free = _FIRST_ROWS, np.arange(_FIRST_ROWS)
        # For each row: its word's key if it has a word, and the last call that read it.
        self._key_of: dict[int, int] = {}
        self._last_used = np.zeros(_MOST_ROWS, np.int64)
        self._calls = self._new_words = 0

    def rows(self, words: list[str], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """Each word's row in `gates`, until the next call. `embed` gives the new words' vectors."""
        self._calls += 1
        keys, row_of = list(map(_key, words)), self._row_of
        if new := {key: word for key, word in zip(keys, words, strict=True) if key not in row_of}:
            if len(new) > len(self._free):
                self._make_room([row_of[key] for key in keys if key in row_of], len(new))
            taken = self._free[: len(new)]
            self._fill_gates(embed(list(new.values())), self.gates, taken)
            self._free = self._free[len(new) :]
            self._new_words += len(new)
            key_of = self._key_of
            for key, row in zip(new, taken.tolist(), strict=True):
                row_of[key], key_of[row] = row, key
        rows = np.fromiter(map(row_of.__getitem__, keys), np.int64, len(keys))
        self._last_used[rows] = self._calls
        return rows

    def _make_room(self, in_use: list[int], needed: int) -> None:
        """Free the rows that were read least recently."""
        self._last_used[in_use] = self._calls
        earned = _FIRST_ROWS + self._new_words // _NEW_WORDS_A_ROW
        self._size = size = min(_MOST_ROWS, max(self._size, earned, len(in_use) + needed))
        # Many at once, or each short text would pay for the search.
        count = max(needed, min(size // 8, size - len(in_use)))
        self._free = np.sort(self._last_used[:size].argpartition(count - 1)[:count])
        for row in self._key_of.keys() & self._free.tolist():
            del self._row_of[self._key_of.pop(row)]
