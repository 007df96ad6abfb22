"""The packed tokens of plain strings, for which no Doc and no lexeme is made."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from spacy.attrs import ENT_IOB, IDX, IS_SPACE, LENGTH, SENT_START, SPACY

from .fine_tokenizer import FineTokenizer
from .markup import may_have_tags
from .tokens import Tokens

# Outside a tag, no token's pattern reads across a single space between two other characters.
_LONE_SPACE = re.compile(r" (?<=\S )(?=\S)")


class TextTokens(Tokens):
    """As `Tokens` would be for the Docs that the tokenizer makes. Its `docs` is empty."""

    def __init__(
        self, texts: Sequence[str], tokenizer: FineTokenizer, *, hide_markup: bool
    ) -> None:
        self.docs, self.vocab = (), tokenizer.vocab
        words, word_of, spaces, self.doc_starts = _tokenize(texts, tokenizer)
        self.words = words, word_of
        lengths = np.fromiter(map(len, words), np.int64, len(words))[word_of]
        starts = np.append(0, (lengths + spaces).cumsum())
        unset = np.zeros(len(word_of), np.int8)
        self._attributes = {
            SPACY: spaces,
            IS_SPACE: np.fromiter(map(str.isspace, words), bool, len(words))[word_of],
            IDX: starts[:-1] - starts[self.doc_starts[:-1]].repeat(np.diff(self.doc_starts)),
            LENGTH: lengths,
            ENT_IOB: unset,
            SENT_START: unset,
        }
        self._read(hide_markup)

    def all(self, attribute: int) -> np.ndarray:
        return self._attributes[attribute]


def _tokenize(
    texts: Sequence[str], tokenizer: FineTokenizer
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The distinct words, each token's word and space, and where each text's tokens start.

    The texts are split into chunks at spaces, and each distinct chunk is tokenized once.
    """
    chunks: list[str] = []
    bounds = [0]
    for text in texts:
        if text:
            chunks += [text] if may_have_tags(text) else _LONE_SPACE.split(text)
        bounds.append(len(chunks))
    distinct, chunk_of = _distinct(chunks)
    cut = list(map(tokenizer.cut, distinct))
    found = list(chain.from_iterable(cut))
    words, word_of = _distinct([word for word, _ in found])
    spaces = np.array([bool(space) for _, space in found], bool)

    counts = np.fromiter(map(len, cut), np.int64, len(cut))
    ends = counts[chunk_of].cumsum()
    rows = (counts.cumsum()[chunk_of] - ends).repeat(counts[chunk_of])
    rows += np.arange(len(rows))
    spaces, is_followed = spaces[rows], np.ones(len(chunks) + 1, bool)
    is_followed[bounds] = False
    spaces[ends[is_followed[1:]] - 1] = True
    return words, word_of[rows], spaces, np.append(0, ends)[bounds]


def _distinct(items: list[str]) -> tuple[list[str], np.ndarray]:
    index = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(index), np.fromiter(map(index.__getitem__, items), np.int64, len(items))
