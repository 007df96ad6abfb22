"""The packed tokens of plain strings, for which no Doc and no lexeme is made."""

from itertools import chain, compress
from operator import itemgetter

import numpy as np
from spacy.attrs import ENT_IOB, IDX, IS_SPACE, LENGTH, SENT_START, SPACY

from .chunks import Chunks
from .fine_tokenizer import FineTokenizer
from .tokens import Tokens, distinct


class TextTokens(Tokens):
    """As `Tokens` would be for the Docs that the tokenizer makes. Its `docs` is empty."""

    def __init__(self, chunks: Chunks, tokenizer: FineTokenizer, *, hide_markup: bool) -> None:
        self.docs, self.vocab = (), tokenizer.vocab
        words, word_of, spaces, self.doc_starts = _tokenize(chunks, tokenizer)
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
    chunks: Chunks, tokenizer: FineTokenizer
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The distinct words, each token's word and space, and where each text's tokens start."""
    words, word_of, spaces, counts = _cut_each(chunks, tokenizer)
    lengths = counts[chunks.text_of]
    ends = lengths.cumsum()
    rows = (counts.cumsum()[chunks.text_of] - ends).repeat(lengths)
    rows += np.arange(len(rows))
    # A space follows every chunk but the last of its text.
    spaces, is_followed = spaces[rows], np.ones(len(ends) + 1, bool)
    is_followed[chunks.offsets] = False
    spaces[ends[is_followed[1:]] - 1] = True
    return words, word_of[rows], spaces, np.append(0, ends)[chunks.offsets]


def _cut_each(
    chunks: Chunks, tokenizer: FineTokenizer
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """For the distinct chunks: the words, each token's word and space, and how many each has."""
    # Most chunks are one plain word, and need no pattern.
    texts, is_word = chunks.texts, chunks.is_word & (not tokenizer.characters)
    cut = list(map(tokenizer.cut, compress(texts, (~is_word).tolist())))
    found = list(chain.from_iterable(cut))
    counts = np.ones(len(texts), np.int64)
    counts[~is_word] = list(map(len, cut))
    words, listed = distinct([*compress(texts, is_word.tolist()), *map(itemgetter(0), found)])
    is_cut = ~is_word.repeat(counts)
    word_of, spaces = np.empty(len(is_cut), np.int64), np.zeros(len(is_cut), bool)
    word_of[~is_cut], word_of[is_cut] = np.split(listed, [len(listed) - len(found)])
    spaces[is_cut] = list(map(bool, map(itemgetter(1), found)))
    return words, word_of, spaces, counts
