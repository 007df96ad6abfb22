"""Cutting a Doc into the windows of subwords that the encoder reads."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

# A window gives features for about this many subwords, and reads some context on each side.
WINDOW, CONTEXT = 128, 12
# Of a longer token, such as an address or a hash, the encoder reads only the start.
_TOKEN_CHARACTERS, _TOKEN_SUBWORDS = 200, 16
LONGEST_WINDOW = WINDOW + 2 * (CONTEXT + _TOKEN_SUBWORDS)
# The encoder takes nearly any word in a headline of capitals for an acronym.
_HEADLINE_WORDS = 3
FLAGS = 6


class Window(NamedTuple):
    ids: np.ndarray  # [subwords], without special tokens
    first_token: int
    ranges: np.ndarray  # [tokens, 2]: where each token's subwords start and stop in `ids`


class Subwords:
    """A text as the encoder's tokenizer cuts it, aligned to the Doc's tokens.

    A subword that spans several tokens, as a Chinese word does, belongs to each of them.
    """

    def __init__(self, words: list[str], spaces: list[bool], tokenizer: Any) -> None:
        """`tokenizer` is one of the library `tokenizers`."""
        self._words = words
        text, bounds = _plain_text(_without_headlines(words), spaces)
        encoding = tokenizer.encode(text, add_special_tokens=False)
        offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        firsts = offsets[:, 1].searchsorted(bounds[:, 0], "right")
        stops = np.maximum(offsets[:, 0].searchsorted(bounds[:, 1]), firsts)
        stops = np.where(bounds[:, 0] < bounds[:, 1], stops, firsts)
        padded = np.concatenate([offsets, [[0, 0]]])
        self._starts_inside = (firsts < stops) & (padded[firsts, 0] < bounds[:, 0] - 1)
        self._starts_inside[1:] |= (firsts < stops)[1:] & (firsts[1:] < stops[:-1])
        self._ends_inside = (firsts < stops) & (padded[stops - 1, 1] > bounds[:, 1])

        is_read = np.ones(len(offsets), bool)
        for token in (stops - firsts > _TOKEN_SUBWORDS).nonzero()[0]:
            is_read[firsts[token] + _TOKEN_SUBWORDS : stops[token]] = False
        self._ids = np.array(encoding.ids, np.int64)[is_read]
        self._ranges = np.concatenate([[0], is_read.cumsum()])[np.stack([firsts, stops], axis=1)]

    def windows(self) -> Iterator[Window]:
        """They are of about equal length, so that none is left with a few subwords."""
        count = math.ceil(len(self._ids) / WINDOW)
        cuts = self._ranges[:, 0].searchsorted(np.arange(count) * len(self._ids) / max(1, count))
        for first, stop in pairwise(np.unique([*cuts, len(self._ranges)]).tolist()):
            ranges = self._ranges[first:stop]
            left = max(0, ranges[0, 0] - CONTEXT)
            right = min(ranges[:, 1].max() + CONTEXT, left + LONGEST_WINDOW)
            if left < right:
                yield Window(self._ids[left:right], first, np.minimum(ranges, right) - left)

    def flags(self) -> np.ndarray:
        """`[tokens, FLAGS]`: each token's casing, and whether it shares a subword on each side."""
        casing = [(w.islower(), w.istitle(), w.isupper(), w[0].isdigit()) for w in self._words]
        return np.column_stack([casing, self._starts_inside, self._ends_inside])


def _plain_text(words: list[str], spaces: list[bool]) -> tuple[str, np.ndarray]:
    """The text with one space for any whitespace, and each token's start and end in it.

    It starts with a space, since RoBERTa spells a word differently where none comes before it.
    """
    parts, bounds, length, has_space = [" "], [], 1, True
    for word, space in zip(words, spaces, strict=True):
        text = word.strip()[:_TOKEN_CHARACTERS]
        bounds.append((length, length + len(text)))
        if (text and space) or not (text or has_space):
            text += " "
        parts.append(text)
        length, has_space = length + len(text), text.endswith(" ") or not text
    return "".join(parts).rstrip(), np.array(bounds, np.int64)


def _without_headlines(words: list[str]) -> list[str]:
    """The words, with each long run of capitals in title case."""
    words, run = list(words), []
    for index, word in enumerate([*words, "end"]):
        if word.isupper():
            run.append(index)
        elif word != word.upper() or "\n" in word:
            for place in run if len(run) >= _HEADLINE_WORDS else ():
                words[place] = words[place].title()
            run = []
    return words
