"""Telling in linear time whether a text would stall spaCy's rule-based tokenizer.

That tokenizer is quadratic in a stretch with no whitespace, in three ways. Work is counted here in
characters scanned by its suffix search, of which a core does about a million a second.
"""

import re
from collections.abc import Iterator

from spacy.tokenizer import Tokenizer

_WORK_A_TEXT = 1_000_000
_WORK_A_CHARACTER = 10  # A long text may take as long again as the model will.
_LONG_STRETCH = re.compile(r"(?<!\S)\S{32,}")
_DOTS = re.compile(r"\.{2,}")
_LONGEST_SUFFIX = 16


def stall_cause(tokenizer: object, text: str) -> str | None:
    """Why the text must not be given to this tokenizer, if there is a reason."""
    if not isinstance(tokenizer, Tokenizer) or len(text) ** 2 < _WORK_A_TEXT:
        return None
    allowed = _WORK_A_TEXT + _WORK_A_CHARACTER * len(text)
    for stretch in _LONG_STRETCH.finditer(text):
        for work in _work(tokenizer, stretch[0]):
            allowed -= work
            if allowed < 0:
                return (
                    "this text would stall spaCy's tokenizer: it has too much punctuation with no "
                    f"space, as in the {len(stretch[0]):,} characters from offset "
                    f"{stretch.start():,} ({stretch[0][:12]!r}...). Remove or break up such runs."
                )
    return None


def _work(tokenizer: Tokenizer, stretch: str) -> Iterator[int]:
    # The URL pattern reads on to the end from each colon, in search of a password and a host.
    if tokenizer.url_match:
        yield stretch.count(":") * len(stretch) // (4 if "@" in stretch else 16)
    # The suffix search reads on from each dot of an ellipsis.
    ellipses = sum(len(dots) ** 2 for dots in _DOTS.findall(stretch)) // 100
    # Affixes come off one at a time, and each search reads all that is left.
    while stretch:
        yield len(stretch) + ellipses
        rest = stretch[tokenizer.find_prefix(stretch) :]
        rest = rest[: len(rest) - tokenizer.find_suffix(rest[-_LONGEST_SUFFIX:])]
        if len(rest) == len(stretch):
            return
        stretch = rest
