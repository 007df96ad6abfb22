"""From a word's text to its vector."""

import numpy as np

from ...network_config import HASHED_ROWS
from ...text.lexicon import Lexicon
from ...text.word_features import BEGIN, EDGE_BYTES, END, MULTIPLIER, SPELLING_BYTES, SUFFIX
from .simd import LANES, filled, inlined, kernel, load, maximum, store

_NORM_EPSILON = 1e-5
_ROWS = np.uint64(HASHED_ROWS)
_SEPARATOR, _ZERO, _NINE = map(ord, "\n09")


def hash_words(forms: str, shapes: str, utf8: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
    hashes = np.empty((count, 3), np.uint64)
    edge_bytes = np.zeros((count, SPELLING_BYTES), np.int64)
    texts = code_points(forms), code_points(shapes), np.frombuffer(utf8, np.uint8)
    _hash_words(*texts, hashes, edge_bytes)
    return hashes, edge_bytes


def embed_words(
    hashes: np.ndarray, edge_bytes: np.ndarray, lexicon: Lexicon, *tables: np.ndarray
) -> np.ndarray:
    words = np.empty((len(hashes), tables[-1].shape[1]), np.float32)
    _embed_words(hashes, edge_bytes, lexicon.sorted_keys, lexicon.sorted_rows, *tables, words)
    return words


@kernel
def _embed_words(
    hashes: np.ndarray,
    edge_bytes: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    known: np.ndarray,  # [rows, word_width]
    hashed: np.ndarray,  # [rows, hashed_width]
    responses: np.ndarray,  # [window, 256, filters]: to each byte, at each place in the window
    norm: np.ndarray,  # [2, width]: the scale and the shift
    words: np.ndarray,  # [words, width]: the result
) -> None:
    own, hashed_width, width = known.shape[1], hashed.shape[1], norm.shape[1]
    window, filters = responses.shape[0], responses.shape[2]
    # In a loop of its own, so that the processor can wait for several words' memory at once.
    for word in range(len(words)):
        row, suffix, shape = words[word], hashes[word, 1] % _ROWS, hashes[word, 2] % _ROWS + _ROWS
        _copy(known[_find(keys, rows, hashes[word, 0])], row)
        _copy(hashed[suffix], row[own:])
        _copy(hashed[shape], row[own + hashed_width :])
    for word in range(len(words)):
        row, word_bytes = words[word], edge_bytes[word]
        # The windows that lie wholly in the padding have one response, so the first will do.
        length = len(word_bytes)
        while length and not word_bytes[length - 1]:
            length -= 1
        places = min(length, len(word_bytes) - window) + 1
        for column in range(0, filters, LANES):
            top = filled(words, -np.inf)
            for first in range(places):
                response = load(responses, (0, word_bytes[first], column))
                for place in range(1, window):
                    response = response + load(
                        responses, (place, word_bytes[first + place], column)
                    )
                top = maximum(response, top)
            store(words, (word, width - filters + column), top)
        total = squares = 0.0
        for column in range(width):
            total += row[column]
            squares += np.float64(row[column]) ** 2
        mean = np.float32(total / width)
        scale = np.float32((squares / width - (total / width) ** 2 + _NORM_EPSILON) ** -0.5)
        for column in range(width):
            row[column] = (row[column] - mean) * scale * norm[0, column] + norm[1, column]


@inlined
def _find(keys: np.ndarray, rows: np.ndarray, key: np.uint64) -> int:
    """`Lexicon.rows` for one key, by a binary search with no branch to mispredict."""
    first, size = 0, len(keys)
    while size > 1:
        half = size // 2
        first, size = first + half * (keys[first + half - 1] < key), size - half
    return rows[first] * (keys[first] == key)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for column in range(len(source)):
        target[column] = source[column]


@kernel
def _hash_words(
    forms: np.ndarray,
    shapes: np.ndarray,
    utf8: np.ndarray,
    hashes: np.ndarray,
    edge_bytes: np.ndarray,
) -> None:
    _hash_forms(forms, hashes)
    _hash_shapes(shapes, hashes)
    _copy_edges(utf8, edge_bytes)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


@inlined
def _hash_forms(text: np.ndarray, hashes: np.ndarray) -> None:
    word = start = 0
    for end in range(len(text)):
        if text[end] == _SEPARATOR:
            form = suffix = np.uint64(0)
            for index in range(start, end):
                form = mix(form, _without_digit(text[index]))
                if index >= end - SUFFIX:
                    suffix = mix(suffix, _without_digit(text[index]))
            hashes[word, 0], hashes[word, 1] = form, suffix
            word, start = word + 1, end + 1


@inlined
def _hash_shapes(text: np.ndarray, hashes: np.ndarray) -> None:
    """Runs count up to two: "McCoy-2000" has the shape "XxXxx-dd"."""
    word, shape = 0, np.uint64(0)
    for index in range(len(text)):
        if text[index] == _SEPARATOR:
            hashes[word, 2] = shape
            word, shape = word + 1, np.uint64(0)
        elif index < 2 or not text[index] == text[index - 1] == text[index - 2]:
            shape = mix(shape, text[index])


@inlined
def _copy_edges(text: np.ndarray, edge_bytes: np.ndarray) -> None:
    word = start = 0
    for end in range(len(text)):
        if text[end] == _SEPARATOR:
            length = min(end - start, 2 * EDGE_BYTES)
            for place in range(length):
                index = start + place if place < EDGE_BYTES else end - length + place
                edge_bytes[word, 1 + place] = _without_digit(text[index])
            edge_bytes[word, 0], edge_bytes[word, 1 + length] = BEGIN, END
            word, start = word + 1, end + 1


@inlined
def _without_digit(code: int) -> int:
    return _ZERO if _ZERO <= code <= _NINE else code


@inlined
def mix(state: np.uint64, code: int) -> np.uint64:
    state = (state + np.uint64(code) + np.uint64(1)) * np.uint64(MULTIPLIER)
    return state ^ (state >> np.uint64(32))
