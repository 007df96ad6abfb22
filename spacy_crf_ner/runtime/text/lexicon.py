"""The keys that training has met, each with a row in an embedding."""

import numpy as np

UNKNOWN = 0


class Lexicon:
    """Unlike a hashed table it knows when a key is new, which is most of finding a new name."""

    def __init__(self, keys: np.ndarray) -> None:
        """`keys` are uint64, in the order of their rows, from row 1 on."""
        self.keys = keys
        order = keys.argsort()
        # The spare last entry takes the keys that sort after all others.
        self.sorted_keys = np.append(keys[order], np.uint64(2**64 - 1))
        self.sorted_rows = np.append(order + 1, UNKNOWN)

    def __len__(self) -> int:
        return len(self.keys)

    def rows(self, keys: np.ndarray) -> np.ndarray:
        places = self.sorted_keys.searchsorted(keys)
        return self.sorted_rows[places] * (self.sorted_keys[places] == keys)
