"""The regular expression for one token. A saved model depends on every detail here.

Groups are atomic and never possessive: Python 3.11.0 to 3.11.4 match `(?:...)*+` wrongly.
"""

import re
import unicodedata
from functools import cache
from itertools import chain, groupby

from spacy.lang.char_classes import UNITS

from .markup import CHARACTER_REFERENCE, LETTER_REFERENCE

# The kinds of word that a tokenizer may keep whole.
ADDRESSES, WORDS_WITH_DIGITS = "addresses", "words_with_digits"

_HAN_AND_KANA = "\u2e80-\u312f\u31f0-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_JOINERS = "\u00ad\u200c\u200d"
# Conjoining vowels and finals, into which NFD takes a Hangul syllable apart.
_JAMO = "\u1160-\u11ff"
_NUMBER = r"\d++(?>(?:[.,]\d++)*)"
# Not the end of a sentence that lacks its space, as in "example.org.Marta left".
_DOT_IN_ADDRESS = r"\.(?!\.|[A-Z][a-z])"
# A URL ends at the punctuation of prose or of a table's row, or it would hide what follows.
_URL_PUNCTUATION = rf"[#$%&+/=?@_~]|-(?!-)|:(?![^\W\d])|{_DOT_IN_ADDRESS}"
_TOP_LEVEL_DOMAINS = "com|org|net|edu|gov|mil|int|info|biz|app|dev|[a-z]{2}"


@cache
def token_pattern(
    characters: bool, is_ascii: bool, has_ampersand: bool, whole: frozenset[str]
) -> re.Pattern[str]:
    """A token, and the one space after it. Plainer text gets a quicker, equal pattern."""
    letter, marks, in_word = "[A-Za-z]", "", []
    if not is_ascii:
        mark = f"[{_category('M')}\U000e0100-\U000e01ef{_JOINERS}{_JAMO}]"
        # To `re`, a footnote's superscript number is a letter.
        letter, marks, in_word = rf"[^\W\d_{_category('No')}{_HAN_AND_KANA}]", f"{mark}*+", [mark]
    kinds = [CHARACTER_REFERENCE, r"\*++|_++|`++|~++|#++|\|++", rf"\S{marks}", r"\s++"]
    if not characters:
        starts = [f"{letter}++", LETTER_REFERENCE] if has_ampersand else [f"{letter}++"]
        goes_on = "|".join([*starts, *in_word])
        word = f"(?:{'|'.join(starts)})" + (f"(?>(?:{goes_on})*)" if goes_on != starts[0] else "")
        alphanumeric = "[A-Za-z0-9]" if is_ascii else rf"(?:{letter}|\d|{in_word[0]})"
        url_rest = rf"(?:{alphanumeric}|{_URL_PUNCTUATION})*(?:{letter}|\d){marks}/?"
        kinds = [
            # Most tokens, so they are tried first.
            rf"{word}(?![.:_+-]\S|[@\d])" if whole else rf"{word}(?![.:]\S)",
            # A shortcut past the kinds below, for the usual marks and for a plain number.
            rf'(?:[,;:!?()"]|-(?!-)|\.(?!\.\.)){marks}|\d++(?!\S)',
            rf"(?i:https?://|www\.){url_rest}",
            *([_address(alphanumeric, url_rest)] if ADDRESSES in whole else []),
            *([_word_with_digits(letter, alphanumeric)] if WORDS_WITH_DIGITS in whole else []),
            rf"(?:[A-Za-z]\.)+[A-Za-z](?!{goes_on})",  # "U.S", whose last stop may go either way
            word,
            f"{_NUMBER}{marks}",
            rf"['’][sS](?!{goes_on})|\.{{3,}}+|--++",
            *kinds,
        ]
    return re.compile(f"({'|'.join(kinds)})( ?)")


def _address(alphanumeric: str, url_rest: str) -> str:
    """An email address or a domain. The bounds on their parts keep the search linear."""
    local_part = rf"(?>{alphanumeric}(?:{alphanumeric}|[._%+-]){{0,63}})"
    label = rf"(?>{alphanumeric}(?:-?{alphanumeric}){{0,62}})"
    email = rf"{local_part}@{label}(?:{_DOT_IN_ADDRESS}{label}){{1,8}}"
    domain = rf"(?:{label}\.){{1,8}}(?:{_TOP_LEVEL_DOMAINS})(?!{alphanumeric})(?:/{url_rest})?"
    return f"{email}|{domain}"


def _word_with_digits(letter: str, alphanumeric: str) -> str:
    """Such as "QRX1", "COVID-19" or "12/05/2020". As in spaCy, "10km" is a number and a unit."""
    before_unit = rf"{_NUMBER}(?=(?={letter})(?:{UNITS}|[ap]m)(?!{alphanumeric}))"
    joiner = r"(?:(?<=\d)[.,:/]|(?<!\d)[-_])(?=\d)"
    has_digit = rf"(?=\d|{letter}(?>(?:(?!\d){alphanumeric})*)[-_]?\d)"
    return rf"{before_unit}|{has_digit}(?>{alphanumeric}+(?:{joiner}{alphanumeric}+)*)"


@cache
def _category(prefix: str) -> str:
    """The characters of a Unicode category, as ranges for a character class. `re` has none."""
    planes = (
        range(0x80, 0x3300),
        range(0xA600, 0xAC00),
        range(0xFB00, 0xFE30),
        range(0x10000, 0x12000),
    )
    codes = [code for code in chain(*planes) if unicodedata.category(chr(code)).startswith(prefix)]
    runs = [
        [code for _, code in run] for _, run in groupby(enumerate(codes), lambda c: c[1] - c[0])
    ]
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in runs)
