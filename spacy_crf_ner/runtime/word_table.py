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
_BUCKETS = 2**17
# A word is known by 64 bits, as in spaCy. Python's own hash is quicker, where it is that wide.
_key: Callable[[str], int] = hash if sys.hash_info.width == 64 else lambda w: get_string_id(w) >> 1
_NO_KEY = -1


class WordTable(threading.local):
    """Each thread has its own, so that none waits for another.

    A bucket points to one row. A word whose bucket or row another has taken is computed again.
    """

    def __init__(self, bilstm: Any) -> None:
        self.gates = bilstm.empty_gates(_MOST_ROWS)
        self._fill_gates = bilstm.fill_gates
        self._row_at = np.zeros(_BUCKETS, np.int16)
        self._size, self._free = _FIRST_ROWS, np.arange(_FIRST_ROWS)
        # For each row: its word's key, and the last call that read it.
        self._keys = np.full(_MOST_ROWS, _NO_KEY, np.int64)
        self._last_used = np.zeros(_MOST_ROWS, np.int64)
        self._calls = self._new_words = 0

    def rows(self, words: list[str], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """Each word's row in `gates`, until the next call. `embed` gives the new words' vectors."""
        self._calls += 1
        keys = np.fromiter(map(_key, words), np.int64, len(words))
        buckets = keys & (_BUCKETS - 1)
        rows = self._row_at[buckets].astype(np.int64)
        if len(new := (self._keys[rows] != keys).nonzero()[0]):
            if len(new) > len(self._free):
                self._make_room(np.delete(rows, new), len(new))
            taken, self._free = self._free[: len(new)], self._free[len(new) :]
            self._fill_gates(embed(list(map(words.__getitem__, new.tolist()))), self.gates, taken)
            self._keys[taken] = keys[new]
            rows[new] = self._row_at[buckets[new]] = taken
            self._new_words += len(new)
        self._last_used[rows] = self._calls
        return rows

    def _make_room(self, in_use: np.ndarray, needed: int) -> None:
        """Free the rows that were read least recently."""
        self._last_used[in_use] = self._calls
        earned = _FIRST_ROWS + self._new_words // _NEW_WORDS_A_ROW
        self._size = size = min(_MOST_ROWS, max(self._size, earned, len(in_use) + needed))
        # Many at once, or each short text would pay for the search.
        count = max(needed, min(size // 8, size - len(in_use)))
        free = np.sort(self._last_used[:size].argpartition(count - 1)[:count])
        self._keys[free], self._free = _NO_KEY, free
