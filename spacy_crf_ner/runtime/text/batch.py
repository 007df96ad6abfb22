"""What the network reads: a packed batch of words, and the gaps between them."""

import html
import unicodedata
from itertools import count
from typing import NamedTuple

import numpy as np
from spacy.vocab import Vocab

from ..network_config import NetworkConfig
from .gaps import read_gaps
from .tokens import Tokens

_LONGEST_WORD = 1000
_PLAIN = str.maketrans("‘’“”„‐‑", '\'\'"""--', "\u00ad\u200c\u200d\ufe0f")


class Batch(NamedTuple):
    words: list[str]
    word_of: np.ndarray  # [tokens]: an index into `words`
    gaps: np.ndarray  # [tokens, 2]: the `Gap` before and after each token
    offsets: np.ndarray  # [sequences + 1]: one for each Doc, but training may join some
    doc_offsets: np.ndarray  # [docs + 1]
    vocab: Vocab | None = None  # for its static vectors

    def texts(self, tokens: np.ndarray | slice) -> list[str]:
        return list(map(self.words.__getitem__, self.word_of[tokens].tolist()))

    def lower_cased(self) -> tuple[list[str], np.ndarray]:
        """The words followed by their lower-cased forms, and each token's form among these."""
        forms = list(map(str.lower, self.words))
        index = dict(zip(forms, count(len(forms))))
        lower_of = np.fromiter(map(index.__getitem__, forms), np.int64, len(forms))
        return self.words + forms, lower_of[self.word_of]

    def with_words(self, tokens: np.ndarray | slice, texts: list[str]) -> "Batch":
        """A copy in which these tokens have other texts."""
        index = dict(zip(self.words, range(len(self.words)), strict=True))
        new = [text for text in dict.fromkeys(texts) if text not in index]
        index.update(zip(new, range(len(self.words), len(self.words) + len(new)), strict=True))
        word_of = self.word_of.copy()
        word_of[tokens] = list(map(index.__getitem__, texts))
        return self._replace(words=self.words + new, word_of=word_of)


def read_batch(tokens: Tokens, config: NetworkConfig) -> Batch:
    words, word_of = tokens.visible_words
    if not tokens.keeps_all:
        word_of = word_of[tokens.positions]
    if config.normalise_words and ("&" in (joined := "".join(words)) or not joined.isascii()):
        words = [word if word.isascii() and "&" not in word else _plain(word) for word in words]
    if config.normalise_words and not config.bigram_width:
        joins = joins_a_compound(words, word_of)
    else:
        joins = np.array([word == "-" for word in words], bool)[word_of]
    gaps = read_gaps(tokens, joins)
    return Batch(words, word_of, gaps, tokens.offsets, tokens.offsets, tokens.vocab)


def joins_a_compound(words: list[str], word_of: np.ndarray) -> np.ndarray:
    """Whether each token and the one before it are both letters, digits or a hyphen."""
    parts = np.fromiter(map(is_compound_part, words), bool, len(words))[word_of]
    parts[1:] = parts[1:] & parts[:-1]
    return parts


def is_compound_part(word: str) -> bool:
    return word[0].isalnum() or word == "-"


def _plain(word: str) -> str:
    """One spelling for decomposed accents, ligatures, curly quotes and "&amp;"."""
    if len(word) > _LONGEST_WORD:  # Sorting a long run of accents takes quadratic time.
        return word
    return unicodedata.normalize("NFKC", html.unescape(word)).translate(_PLAIN) or word
