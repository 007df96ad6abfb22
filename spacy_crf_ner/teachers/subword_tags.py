"""From a model's tags for subwords to entities over our tokens.

Such a model learns a tag only for the first subword of each word, and its words may be longer than
our tokens: "M.", "O'Brien" or "Nagorno-Karabakh". So a tag on a token that touches the one before
is not trusted as it stands.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

from .plain_text import Word
from .pseudo_labels import UNCERTAINTY_KEY, Uncertainty

_TAG = re.compile(r"(?:([BILUMES])[-_])?(.+)")
_OPENS, _CLOSES = ("B", "U", "S"), ("L", "E", "U", "S")
_APOSTROPHES, _JOINERS = ("'", "’"), ("'", "’", "-", ".")
# The uncertainty of an edge that the model was never trained on, or that corpora put in different
# places: "Moscow-backed", "Paris-London", "C$", "Smith1", or a name over two lines.
_EDGE_UNCERTAINTY = 0.5


class Subwords(NamedTuple):
    offsets: np.ndarray  # [subwords, 2]: each one's characters in the passage's text
    probabilities: np.ndarray  # [subwords, tags]


class _Tagged(NamedTuple):
    word: Word
    subword: int  # its first
    prefix: str
    label: str
    uncertainty: float

    def at_uncertain_edge(self) -> "_Tagged":
        return self._replace(uncertainty=max(self.uncertainty, _EDGE_UNCERTAINTY))


_NOTHING = _Tagged(Word(-1, -1, -1, -1, -1), -1, "", "", 0.0)


class SubwordTags:
    def __init__(self, nlp: Language, names: Sequence[str]) -> None:
        """`names` are in IO, BIO, BILUO, BIOES or BMES."""
        self._tags = list(map(_prefix_and_label, names))
        self.labels = tuple(sorted({label for _, label in self._tags if label}))
        self._characters = getattr(nlp.tokenizer, "characters", False)
        self._abbreviations = nlp.Defaults.tokenizer_exceptions

    def annotate(self, doc: Doc, passages: Iterable[tuple[list[Word], Subwords]]) -> None:
        """Set the Doc's entities, and the uncertainty of each word's tag."""
        entities: list[Span] = []
        uncertainties: list[Uncertainty] = []
        for words, subwords in passages:
            tagged = list(self._first_subwords(words, subwords))
            entities += self._decode(doc, tagged, uncertainties)
        # An entity of the running text may enclose a tag that holds another.
        doc.set_ents(filter_spans(entities))
        doc.user_data[UNCERTAINTY_KEY] = sorted(uncertainties)

    def _decode(
        self, doc: Doc, tagged: list[_Tagged], uncertainties: list[Uncertainty]
    ) -> list[Span]:
        """Return one passage's entities, and add its words to `uncertainties`."""
        entities: list[Span] = []
        last = _NOTHING
        for this, following in zip(tagged, [*tagged[1:], _NOTHING], strict=False):
            token = doc[this.word.token]
            within_word = last.word.end == this.word.start and self._is_spaced_script(token)
            if within_word and this.label != last.label:
                this = self._correct(token, last, this, following)
            inside = this.prefix not in _OPENS and last.prefix not in _CLOSES
            continues = inside or within_word or this.subword == last.subword
            same = this.label == last.label and this.word.block == last.word.block
            if this.label and same and continues:
                entities[-1] = Span(doc, entities[-1].start, token.i + 1, this.label)
                this = this if this.word.line == last.word.line else this.at_uncertain_edge()
            elif this.label:
                entities.append(Span(doc, token.i, token.i + 1, this.label))
            uncertainties.append((token.idx, token.idx + len(token), this.uncertainty))
            last = this
        return entities

    def _first_subwords(self, words: list[Word], subwords: Subwords) -> Iterator[_Tagged]:
        offsets, probabilities = subwords
        tags, uncertainties = probabilities.argmax(1).tolist(), (1 - probabilities.max(1)).tolist()
        firsts = offsets[:, 1].searchsorted([word.start for word in words], "right").tolist()
        for word, subword in zip(words, firsts, strict=True):
            # A tokenizer drops control characters.
            if subword < len(tags) and offsets[subword, 0] < word.end:
                prefix, label = self._tags[tags[subword]]
                yield _Tagged(word, subword, prefix, label, uncertainties[subword])

    def _is_spaced_script(self, token: Token) -> bool:
        """Where it meets the token before. In Chinese, each character has a tag of its own."""
        pair = _meeting(token)
        return pair.isascii() or not (self._characters or "W" in map(east_asian_width, pair))

    def _correct(self, token: Token, last: _Tagged, this: _Tagged, following: _Tagged) -> _Tagged:
        """For a token within a word, whose label is not that of the one before."""
        continued = last._replace(word=this.word, subword=this.subword, prefix="")
        outside, pair = this._replace(label=""), _meeting(token)
        if pair.isalpha():  # The tokens are characters.
            return continued
        if last.label:
            if self._ends_abbreviation(token):
                return continued
            if pair.isalnum():
                return continued.at_uncertain_edge()
            if _joins_words(token) and following.label == last.label:
                is_one = token.text in _APOSTROPHES or following.prefix not in _OPENS
                return continued if is_one else continued.at_uncertain_edge()
            if token.is_currency or (token.text == "-" and _joins_words(token)):
                return outside.at_uncertain_edge()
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
