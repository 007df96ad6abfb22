"""Quicker ways to the same lexical attributes.

spaCy calls two dozen Python functions for each word that is new to the vocabulary, which on fresh
text takes as long as the whole network does.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from spacy.lang import lex_attrs
from spacy.lang.en import lex_attrs as english
from spacy.vocab import Vocab

_LONG_WORD, _LONGEST_URL = 100, 500
_LONG_RUN = re.compile(r"(.)\1{4,}", re.DOTALL)
_ENGLISH_NUMBERS = frozenset([*english._num_words, *english._ordinal_words])


def quicken_lexemes(vocab: Vocab) -> None:
    """Replace spaCy's stock functions. Those of a language or of the user stay."""
    getters = vocab.lex_attr_getters  # type: ignore[attr-defined]
    for attribute, getter in getters.items():
        if isinstance(getter, partial) and getter.func is lex_attrs.get_lang:
            getters[attribute] = getter.keywords["lang"].format  # It ignores its argument.
        elif isinstance(getter, partial) and getter.func is lex_attrs.is_stop:
            getters[attribute] = partial(_is_stop, getter.keywords["stops"])
        else:
            getters[attribute] = _QUICKER.get(getter, getter)


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, lex_attrs.word_shape(chr(code)))


_SHAPES = _Shapes()


@lru_cache(maxsize=4096)
def _shortened(shape: str) -> str:
    return _LONG_RUN.sub(r"\1\1\1\1", shape)


def _word_shape(text: str) -> str:
    if (length := len(text)) >= _LONG_WORD:
        return "LONG"
    if text.isalpha() and text.isascii():
        if text.islower():
            return "xxxx"[:length]
        if text.istitle():
            return "Xxxxx"[:length]
    return _shortened(text.translate(_SHAPES))


def _is_stop(stops: set[str], text: str) -> bool:
    return text.lower() in stops


def _is_punct(text: str) -> bool:
    return not text.isalnum() and lex_attrs.is_punct(text)


def _is_currency(text: str) -> bool:
    return not text.isalnum() and lex_attrs.is_currency(text)


def _like_num_in_english(text: str) -> bool:
    # spaCy's searches two long lists.
    return text.lower() in _ENGLISH_NUMBERS if text.isalpha() else english.like_num(text)


def _like_email(text: str) -> bool:
    return "@" in text and lex_attrs.like_email(text)


def _like_url(text: str) -> bool:
    # spaCy's pattern takes quadratic time, so a longer text is judged by its start.
    return ("." in text or ":" in text) and lex_attrs.like_url(text[:_LONGEST_URL])


def _members(test: Callable[[str], bool]) -> Callable[[str], bool]:
    """For a test that holds only for a few marks, alone or doubled."""
    marks = [*map(chr, [*range(0x100), *range(0x2010, 0x2040), *range(0x2750, 0x2780)]), "''", "``"]
    return frozenset(filter(test, marks)).__contains__


_QUICKER: dict[Any, Callable[[str], Any]] = {
    lex_attrs.lower: str.lower,
    lex_attrs.prefix: itemgetter(0),
    lex_attrs.suffix: itemgetter(slice(-3, None)),
    lex_attrs.is_alpha: str.isalpha,
    lex_attrs.is_digit: str.isdigit,
    lex_attrs.is_lower: str.islower,
    lex_attrs.is_space: str.isspace,
    lex_attrs.is_title: str.istitle,
    lex_attrs.is_upper: str.isupper,
    lex_attrs.is_ascii: str.isascii,
    lex_attrs.word_shape: _word_shape,
    lex_attrs.is_punct: _is_punct,
    lex_attrs.is_currency: _is_currency,
    english.like_num: _like_num_in_english,
    lex_attrs.like_email: _like_email,
    lex_attrs.like_url: _like_url,
    lex_attrs.is_bracket: _members(lex_attrs.is_bracket),
    lex_attrs.is_quote: _members(lex_attrs.is_quote),
    lex_attrs.is_left_punct: _members(lex_attrs.is_left_punct),
    lex_attrs.is_right_punct: _members(lex_attrs.is_right_punct),
}
