"""Texts split at spaces, so that each distinct chunk need be tokenized only once."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .markup import may_have_tags
from .tokens import distinct

# Outside a tag, no token's pattern reads across a single space between two other characters.
_LONE_SPACE = re.compile(r" (?<=\S )(?=\S)")


class Chunks(NamedTuple):
    texts: list[str]  # the distinct chunks, in the order in which they first occur
    is_word: np.ndarray  # [distinct chunks]: whether it has only ASCII letters
    text_of: np.ndarray  # [chunks]: an index into `texts`
    offsets: np.ndarray  # [texts + 1]: where each text's chunks start


def find_chunks(texts: Sequence[str]) -> Chunks:
    """A text that may have tags is one chunk, and an empty text has none."""
    chunks: list[str] = []
    offsets = [0]
    for text in texts:
        if text:
            chunks += [text] if may_have_tags(text) else _LONE_SPACE.split(text)
        offsets.append(len(chunks))
    found, text_of = distinct(chunks)
    is_word = np.array([chunk.isalpha() and chunk.isascii() for chunk in found], bool)
    return Chunks(found, is_word, text_of, np.array(offsets))
