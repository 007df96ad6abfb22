"""From a word's text to its vector."""

import re

import numpy as np

from ...text.lexicon import Lexicon
from ...text.word_features import (
    BEGIN,
    EDGE_BYTES,
    END,
    MULTIPLIER,
    SPELLING_BYTES,
    SUFFIX,
    word_features,
)

_DIGITS = b"123456789", b"000000000"
_ZERO_DIGITS, _ZERO_DIGIT_BYTES = (
    str.maketrans(*map(bytes.decode, _DIGITS)),
    bytes.maketrans(*_DIGITS),
)
_LONG_RUN = re.compile(r"(.)\1{2,}")
_NORM_EPSILON = 1e-5


def hash_words(forms: str, shapes: str, utf8: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each text has a word a line. A shape's runs count up to two: "McCoy-2000" is "XxXxx-dd"."""
    words = forms.translate(_ZERO_DIGITS).split("\n")[:count]
    short_shapes = _LONG_RUN.sub(r"\1\1", shapes).split("\n")[:count]
    columns = words, [word[-SUFFIX:] for word in words], short_shapes
    hashes = {text: _hash(text) for text in set().union(*columns)}
    edges = b"".join(map(_edges, utf8.translate(_ZERO_DIGIT_BYTES).split(b"\n")[:count]))
    return (
        np.array([[hashes[text] for text in column] for column in columns], np.uint64).T,
        np.frombuffer(edges, np.uint8).reshape(count, SPELLING_BYTES).astype(np.int64),
    )


def embed_words(
    hashes: np.ndarray,  # these two as `hash_words` gives them
    edge_bytes: np.ndarray,
    lexicon: Lexicon,
    known: np.ndarray,  # [rows, word_width]
    hashed: np.ndarray,  # [rows, hashed_width]
    responses: np.ndarray,  # [window, 256, filters]: to each byte, at each place in the window
    norm: np.ndarray,  # [2, width]: the scale and the shift
) -> np.ndarray:
    """Three embeddings and a max-pooled CNN over the bytes, side by side and normalised."""
    features = word_features(hashes, edge_bytes, lexicon)
    places = SPELLING_BYTES - len(responses) + 1
    windows = sum(table[edge_bytes[:, at : at + places]] for at, table in enumerate(responses))
    own = [known[features[:, 0]], hashed[features[:, 1]], hashed[features[:, 2]]]
    words = np.concatenate([*own, np.max(windows, axis=1)], axis=1)
    words -= words.mean(1, keepdims=True)
    words /= np.sqrt(np.square(words).mean(1, keepdims=True) + _NORM_EPSILON)
    return words * norm[0] + norm[1]


def _hash(text: str) -> int:
    state = 0
    for code in map(ord, text):
        state = (state + code + 1) * MULTIPLIER & 0xFFFF_FFFF_FFFF_FFFF
        state ^= state >> 32
    return state


def _edges(word: bytes) -> bytes:
    if len(word) > 2 * EDGE_BYTES:
        word = word[:EDGE_BYTES] + word[-EDGE_BYTES:]
    return (b"%c%b%c" % (BEGIN, word, END)).ljust(SPELLING_BYTES, b"\0")
