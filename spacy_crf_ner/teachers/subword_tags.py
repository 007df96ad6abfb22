"""From a model's tags for subwords to entities over our tokens.

Such a model learns a tag only for the first subword of each word, and its words may be longer than
our tokens: "M.", "O'Brien" or "Nagorno-Karabakh". So a tag on a token that touches the one before
is not taken at its word.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from .answers import UNCERTAINTY_KEY
from .plain_text import Word

_TAG = re.compile(r"(?:([BILUMES])[-_])?(.+)")
_OPENS, _CLOSES = ("B", "U", "S"), ("L", "E", "U", "S")
_APOSTROPHES, _JOINERS = ("'", "’"), ("'", "’", "-", ".")
# The doubt about an edge that the model was never asked for, or that corpora put in different
# places: "Moscow-backed", "Paris-London", "C$", "Smith1", or a name over two lines.
_EDGE_DOUBT = 0.5


class _Tagged(NamedTuple):
    word: Word
    subword: int  # its first
    prefix: str
    label: str
    doubt: float

    def doubted(self) -> "_Tagged":
        return self._replace(doubt=max(self.doubt, _EDGE_DOUBT))


_NOTHING = _Tagged(Word(-1, -1, -1, -1, -1), -1, "", "", 0.0)


class SubwordTags:
    def __init__(self, nlp: Language, names: Sequence[str]) -> None:
        """`names` are in IO, BIO, BILUO, BIOES or BMES."""
        self._tags = list(map(_prefix_and_label, names))
        self.labels = tuple(sorted({label for _, label in self._tags if label}))
        self._characters = getattr(nlp.tokenizer, "characters", False)
        self._abbreviations = nlp.Defaults.tokenizer_exceptions

    def annotate(
        self, doc: Doc, words: list[Word], offsets: np.ndarray, probabilities: np.ndarray
    ) -> None:
        """`offsets` has each subword's characters in the plain text, `[subwords, 2]`."""
        tagged = list(self._first_subwords(words, offsets, probabilities))
        entities: list[Span] = []
        doc.user_data[UNCERTAINTY_KEY] = []
        last = _NOTHING
        for this, following in zip(tagged, [*tagged[1:], _NOTHING], strict=False):
            token = doc[this.word.token]
            within_word = last.word.end == this.word.start and self._is_spaced_script(token)
            if within_word and this.label != last.label:
                this = self._correct(token, last, this, following)
            inside = this.prefix not in _OPENS and last.prefix not in _CLOSES
            goes_on = inside or within_word or this.subword == last.subword
            same = this.label == last.label and this.word.block == last.word.block
            if this.label and same and goes_on:
                entities[-1] = Span(doc, entities[-1].start, token.i + 1, this.label)
                this = this if this.word.line == last.word.line else this.doubted()
            elif this.label:
                entities.append(Span(doc, token.i, token.i + 1, this.label))
            doc.user_data[UNCERTAINTY_KEY].append((token.idx, token.idx + len(token), this.doubt))
            last = this
        doc.set_ents(entities)

    def _first_subwords(
        self, words: list[Word], offsets: np.ndarray, probabilities: np.ndarray
    ) -> Iterator[_Tagged]:
        tags, doubts = probabilities.argmax(1).tolist(), (1 - probabilities.max(1)).tolist()
        firsts = offsets[:, 1].searchsorted([word.start for word in words], "right").tolist()
        for word, subword in zip(words, firsts, strict=True):
            # A tokenizer drops control characters.
            if subword < len(tags) and offsets[subword, 0] < word.end:
                prefix, label = self._tags[tags[subword]]
                yield _Tagged(word, subword, prefix, label, doubts[subword])

    def _is_spaced_script(self, token: Token) -> bool:
        """Where it meets the token before. In Chinese, each character has a tag of its own."""
        pair = _meeting(token)
        return pair.isascii() or not (self._characters or "W" in map(east_asian_width, pair))

    def _correct(self, token: Token, last: _Tagged, this: _Tagged, following: _Tagged) -> _Tagged:
        """For a token within a word, whose label is not that of the one before."""
        goes_on = last._replace(word=this.word, subword=this.subword, prefix="")
        outside, pair = this._replace(label=""), _meeting(token)
        if pair.isalpha():  # The tokens are characters.
            return goes_on
        if last.label:
            if self._ends_abbreviation(token):
                return goes_on
            if pair.isalnum():
                return goes_on.doubted()
            if _joins_words(token) and following.label == last.label:
                is_one = token.text in _APOSTROPHES or following.prefix not in _OPENS
                return goes_on if is_one else goes_on.doubted()
            if token.is_currency or (token.text == "-" and _joins_words(token)):
                return outside.doubted()
        return outside if token.is_punct else this

    def _ends_abbreviation(self, token: Token) -> bool:
        word = token.nbor(-1).text
        dotted = "." in word and word.replace(".", "").isalpha()
        return token.text == "." and (dotted or f"{word}." in self._abbreviations)


def _meeting(token: Token) -> str:
    """The characters on either side of its start."""
    return token.nbor(-1).text[-1] + token.text[0]


def _joins_words(token: Token) -> bool:
    is_last = token.i + 1 == len(token.doc)
    return token.text_with_ws in _JOINERS and not is_last and token.nbor().is_alpha


def _prefix_and_label(name: str) -> tuple[str, str]:
    """Either may be empty."""
    match = _TAG.fullmatch(name)
    return (match[1] or "", match[2]) if match and name != "O" else ("", "")
