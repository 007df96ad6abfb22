"""A word's features: hashes of its form, suffix and shape, and its first and last bytes.

A saved model depends on every detail here.
"""

from collections.abc import Callable

import numpy as np
from spacy.strings import get_string_id

from ..network_config import HASHED_ROWS, NetworkConfig
from .batch import Batch
from .lexicon import Lexicon

EDGE_BYTES = 7
# A word's first and last bytes lie between two marks that UTF-8 never uses. The rest is 0.
SPELLING_BYTES = 2 * EDGE_BYTES + 2
BEGIN, END = 0xFE, 0xFF
SUFFIX = 3
MULTIPLIER = 0x9E3779B97F4A7C15
LEXICON_COLUMN, SHAPE_COLUMN = 0, 2  # of `word_features`
_HASHED_TABLES = np.array([0, HASHED_ROWS])


class _Shapes(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if char.isdigit():
            shape = "d"
        elif char.isupper() or char.islower():
            shape = "X" if char.isupper() else "x"
        elif char.isalpha():  # Japanese tells its names by the script.
            shape = "h" if "ぁ" <= char <= "ゟ" else "k" if "゠" <= char <= "ヿ" else "l"
        else:
            shape = char
        return self.setdefault(code, shape)


_SHAPES = _Shapes()


def hash_words(
    words: list[str], config: NetworkConfig, kernel: Callable[..., tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """`[words, 3]` hashes of the lower-cased form, its suffix and the shape, and the edge bytes.

    Digits all read as 0. With `normalise_words` the bytes are lower-cased too, so only the shape
    has case. The words go through Python's string methods as one text, a word a line.
    """
    lines = "".join([word.replace("\n", " ") + "\n" for word in words])
    forms = lines.lower()
    utf8 = (forms if config.normalise_words else lines).encode()
    return kernel(forms, lines.translate(_SHAPES), utf8, len(words))


def word_features(hashes: np.ndarray, edge_bytes: np.ndarray, lexicon: Lexicon) -> np.ndarray:
    """`[words, 3 + SPELLING_BYTES]` of int64: a row in each of three embeddings, and the bytes."""
    hashed_rows = (hashes[:, 1:] % HASHED_ROWS).view(np.int64) + _HASHED_TABLES
    return np.concatenate([lexicon.rows(hashes[:, :1]), hashed_rows, edge_bytes], axis=1)


def bigram_keys(batch: Batch) -> np.ndarray:
    """`[tokens, 2]`: each token with its left and with its right neighbour, if it has one."""
    keys = np.array(list(map(get_string_id, batch.words)), np.uint64)[batch.word_of]
    offsets, pairs = batch.offsets, np.zeros((len(keys), 2), np.uint64)
    pairs[1:, 0], pairs[:-1, 1] = keys[:-1], keys[1:]
    filled = offsets[:-1] < offsets[1:]
    pairs[offsets[:-1][filled], 0] = pairs[offsets[1:][filled] - 1, 1] = 0
    pairs[:, 0] = pairs[:, 0] * np.uint64(MULTIPLIER) + keys
    pairs[:, 1] += keys * np.uint64(MULTIPLIER)
    return pairs
