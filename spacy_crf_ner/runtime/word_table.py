"""Each word's share of the LSTM's gates, kept so that it is computed once."""

import threading
from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np

# A default model's row is 4 KiB, and fresh memory is slow to touch. So only a long stream gets all
# the rows: one more for every few new words.
_FIRST_ROWS, _MOST_ROWS, _NEW_WORDS_A_ROW = 4096, 8192, 16


class WordTable(threading.local):
    """Each thread has its own, so that none waits for another."""

    def __init__(self, bilstm: Any) -> None:
        self.gates = bilstm.empty_gates(_MOST_ROWS)
        self._fill_gates = bilstm.fill_gates
        self._row_of: dict[str, int] = {}
        self._size, self._free = _FIRST_ROWS, np.arange(_FIRST_ROWS)
        # For each row: its word, and the last call that read it. The spare entry is for row -1.
        self._word_in = np.empty(_MOST_ROWS, object)
        self._last_used = np.zeros(_MOST_ROWS + 1, np.int64)
        self._calls = self._new_words = 0

    def rows(self, words: list[str], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """Each word's row in `gates`, until the next call. `embed` gives the new words' vectors."""
        rows = np.fromiter(map(self._row_of.get, words, repeat(-1)), np.int64, len(words))
        self._last_used[rows] = self._calls = self._calls + 1
        if len(missing := (rows < 0).nonzero()[0]):
            new = list(map(words.__getitem__, missing.tolist()))
            if len(new) > len(self._free):
                self._make_room(len(new), len(words))
            taken, self._free = self._free[: len(new)], self._free[len(new) :]
            self._fill_gates(embed(new), self.gates, taken)
            rows[missing], self._word_in[taken], self._last_used[taken] = taken, new, self._calls
            self._row_of.update(zip(new, taken.tolist(), strict=True))
            self._new_words += len(new)
        return rows

    def _make_room(self, new_words: int, all_words: int) -> None:
        """Drop the words that were used least recently, which are none of this call's."""
        earned = _FIRST_ROWS + self._new_words // _NEW_WORDS_A_ROW
        self._size = size = min(_MOST_ROWS, max(self._size, earned, all_words))
        # Many at once, or each short text would pay for the search.
        count = max(new_words, min(size // 8, size - all_words))
        free = np.sort(self._last_used[:size].argpartition(count - 1)[:count])
        for word in self._word_in[free].tolist():
            self._row_of.pop(word, None)
        self._word_in[free], self._free = None, free
