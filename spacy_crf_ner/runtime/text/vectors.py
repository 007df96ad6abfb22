"""Pretrained word vectors: a vocabulary's own, or those of a table of subwords."""

from typing import Any

import numpy as np
from spacy.vocab import Vocab

# In a table, a piece that starts a word has this before it.
WORD_START = " "
_LONGEST_PIECE, _MOST_PIECES = 16, 8


def static_vectors(vocab: Vocab | None, words: list[str]) -> Any:
    """A word with no vector takes that of its title-cased or lower-cased form, or else zeros.

    The result is an array of the vectors' own kind, NumPy's or CuPy's.
    """
    if vocab is None or not vocab.vectors.size:
        raise ValueError(
            "crf_ner uses static vectors here, but the Doc's vocabulary has none. Set "
            "paths.vectors to a pipeline with vectors, such as en_core_web_lg."
        )
    vectors = vocab.vectors
    if vectors.mode == "floret":
        return vectors.get_batch(words)
    rows = []
    for word in words:
        found = (vectors.key2row.get(vocab.strings[f]) for f in (word, word.title(), word.lower()))
        rows.append(next((row for row in found if row is not None), -1))
    index = np.array(rows, np.int64)
    table = vectors.data[index]
    table[(index < 0).nonzero()[0]] = 0
    return table


class SubwordTable:
    """Reads a word as the longest pieces that the table has, from left to right."""

    def __init__(self, pieces: np.ndarray, vectors: np.ndarray) -> None:
        """`pieces` are UTF-8 bytes, a piece a line. `vectors` are int8; the first is for none."""
        self.pieces, self.vectors = pieces, vectors
        texts = pieces.tobytes().decode().split("\n")
        self._rows = dict(zip(texts, range(1, len(texts) + 1), strict=True))

    def __call__(self, words: list[str]) -> np.ndarray:
        """`[words, width]`: the sum of each word's pieces."""
        pieces = list(map(self._pieces, words))
        sums = self.vectors[[rows[0] for rows in pieces]].astype(np.float32)
        longer = list(range(len(words)))
        for place in range(1, _MOST_PIECES):
            if not (longer := [word for word in longer if len(pieces[word]) > place]):
                break
            sums[longer] += self.vectors[[pieces[word][place] for word in longer]]
        return sums

    def _pieces(self, word: str) -> list[int]:
        find, text = self._rows.get, WORD_START + word
        if row := find(text) or find(text.title()) or find(text.lower()):
            return [row]
        rows: list[int] = []
        text = text.title() if text.isupper() else text
        while text and len(rows) < _MOST_PIECES:
            length = min(len(text), _LONGEST_PIECE)
            while length > 1 and text[:length] not in self._rows:
                length -= 1
            rows.append(find(text[:length], 0))
            text = text[length:]
        return rows
