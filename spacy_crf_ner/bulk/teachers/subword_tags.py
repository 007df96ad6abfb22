"""From a model's tags for subwords to entities over our tokens.

Such a model learns a tag only for the first subword of each word, and its words may be longer than
our tokens: "M.", "U.S." or "Nagorno-Karabakh". So a tag on a token that touches the one before is
not taken at its word.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from .answers import DOUBTS

_TAG = re.compile(r"(?:([BILUMES])[-_])?(.+)")
_OPENS, _CLOSES = ("B", "U", "S"), ("L", "E", "U", "S")
_JOINERS = ("-", "'", "’")
# The doubt about where a name ends in "Moscow-backed", "Paris-London" or "C$".
_CORPORA_DIFFER = 0.5


class _Tagged(NamedTuple):
    token: int
    subword: int  # its first
    prefix: str
    label: str
    doubt: float


class SubwordTags:
    def __init__(self, nlp: Language, names: Sequence[str]) -> None:
        """`names` are in IO, BIO, BILUO, BIOES or BMES."""
        self._tags = list(map(_prefix_and_label, names))
        self.labels = tuple(sorted({label for _, label in self._tags if label}))
        self._characters = getattr(nlp.tokenizer, "characters", False)
        self._abbreviations = nlp.Defaults.tokenizer_exceptions

    def annotate(self, doc: Doc, offsets: np.ndarray, probabilities: np.ndarray) -> None:
        """`offsets` has each subword's characters, `[subwords, 2]`."""
        tagged = list(self._first_subwords(doc, offsets, probabilities))
        entities: list[Span] = []
        doc.user_data[DOUBTS] = []
        last = _Tagged(-1, -1, "", "", 0.0)
        for this, following in zip(tagged, [*tagged[1:], last], strict=False):
            token = doc[this.token]
            touches = last.token == token.i - 1 and _touches_last(token) and not self._characters
            if touches and this.label != last.label:
                this = self._within_word(token, last, this, following)
            inside = this.prefix not in _OPENS and last.prefix not in _CLOSES
            joined = inside or touches or this.subword == last.subword
            if this.label and this.label == last.label and joined:
                entities[-1] = Span(doc, entities[-1].start, token.i + 1, this.label)
            elif this.label:
                entities.append(Span(doc, token.i, token.i + 1, this.label))
            doc.user_data[DOUBTS].append((token.idx, token.idx + len(token), this.doubt))
            last = this
        doc.set_ents(entities)

    def _first_subwords(
        self, doc: Doc, offsets: np.ndarray, probabilities: np.ndarray
    ) -> Iterator[_Tagged]:
        tags, doubts = probabilities.argmax(1).tolist(), (1 - probabilities.max(1)).tolist()
        firsts = offsets[:, 1].searchsorted([token.idx for token in doc], "right").tolist()
        for token, subword in zip(doc, firsts, strict=True):
            # A tokenizer drops whitespace and control characters.
            is_read = subword < len(tags) and offsets[subword, 0] < token.idx + len(token)
            if is_read and not token.is_space:
                prefix, label = self._tags[tags[subword]]
                yield _Tagged(token.i, subword, prefix, label, doubts[subword])

    def _within_word(
        self, token: Token, last: _Tagged, this: _Tagged, following: _Tagged
    ) -> _Tagged:
        """For a token that touches the one before, and has another label."""
        goes_on = last._replace(token=this.token, subword=this.subword, prefix="")
        doubt = max(this.doubt, _CORPORA_DIFFER)
        if not last.label:
            return this._replace(label="") if token.is_punct else this
        if self._ends_abbreviation(token) or _splits_alphanumerics(token):
            return goes_on
        if _joins_words(token) and following.label == last.label:  # "O'Brien", "Joe-Max"
            may_be_two = token.text == "-" and following.prefix in _OPENS
            return goes_on._replace(doubt=doubt) if may_be_two else goes_on
        if token.is_currency or (token.text == "-" and _joins_words(token)):
            return this._replace(label="", doubt=doubt)
        return this._replace(label="") if token.is_punct else this

    def _ends_abbreviation(self, token: Token) -> bool:
        word = token.nbor(-1).text
        dotted = "." in word and word.replace(".", "").isalpha()
        return token.text == "." and (dotted or f"{word}." in self._abbreviations)


def _touches_last(token: Token) -> bool:
    return token.i > 0 and not token.nbor(-1).whitespace_


def _splits_alphanumerics(token: Token) -> bool:
    """As in "T3" or "AK-47s"."""
    pair = token.nbor(-1).text[-1] + token.text[0]
    return pair.isascii() and pair.isalnum()


def _joins_words(token: Token) -> bool:
    is_last = token.i + 1 == len(token.doc)
    return token.text_with_ws in _JOINERS and not is_last and token.nbor().is_alpha


def _prefix_and_label(name: str) -> tuple[str, str]:
    """Either may be empty."""
    match = _TAG.fullmatch(name)
    return (match[1] or "", match[2]) if match and name != "O" else ("", "")
