"""Cutting a document into passages of a sentence or two."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

import regex

from ..data.records import Identifier

# In characters. A passage ends at the first sentence end after the minimum.
_MIN_LENGTH, _MAX_LENGTH = 100, 600
# A text that is no longer than this, such as a message, stays whole.
_WHOLE_LENGTH = 280
_MIN_REST = 30
_CONTEXT_LENGTH = 240

_CLOSING = r"""["'”’»)\]」』]*"""
# A full stop after a short capitalised word may lie inside a name, as in "St. Louis".
_FULL_STOP = r"(?<=\b\p{Ll}{3,}|\p{L}{7}|\p{Lo}{2}|\d\d|[\s\p{Pe}\p{Pf}\"'%])(?<!\betc)\."
# The places to cut, the best kind first. Each match ends where the next passage starts.
_BREAKS = [
    regex.compile(
        rf"(?:{_FULL_STOP}|[!?؟।…]){_CLOSING}\s++(?!\p{{Ll}})|[。！？]++{_CLOSING}\s*+"
        r"|\n[^\S\n]*+\n\s*+"
    ),
    regex.compile(rf"(?:{_FULL_STOP}|[!?])\s++"),  # In text that has no capitals.
    regex.compile(r"\n\s*+"),
    regex.compile(r"[,;:]\s++(?=\p{Ll})|[，；]"),
    regex.compile(r"(?<=\b\p{Ll}{2,20})\s++(?=\p{Ll})"),
    regex.compile(r"\s++"),
    regex.compile(r"\X"),
]
_WORD_CHARACTER = re.compile(r"\w")


class Passage(NamedTuple):
    """A part of a document. It shares the document's string, and copies none of it."""

    document: str
    start: int
    end: int
    id: Identifier = None  # the document's

    @property
    def text(self) -> str:
        return self.document[self.start : self.end]

    @property
    def key(self) -> str:
        """From the text alone, so copies are one passage, and the input may be moved or grow."""
        return sha256(self.text.encode()).hexdigest()[:16]

    @property
    def context(self) -> tuple[str, str]:
        """The text before and after it. An ellipsis marks where the document goes on."""
        first, last = self.start - _CONTEXT_LENGTH, self.end + _CONTEXT_LENGTH
        before, after = self.document[max(first, 0) : self.start], self.document[self.end : last]
        if first > 0:
            before = "… " + re.sub(r"^\S{0,20}\s+", "", before)
        if last < len(self.document):
            after = re.sub(r"\s+\S{0,20}\Z", "", after) + "\N{NO-BREAK SPACE}…"
        return before, after


def split_document(text: str, identifier: Identifier) -> Iterator[Passage]:
    """The passages that hold a word, without the whitespace at their edges."""
    for start, end in pairwise([0, *find_cuts(text), len(text)]):
        if _WORD_CHARACTER.search(text, start, end):
            piece = text[start:end]
            left = start + len(piece) - len(piece.lstrip())
            yield Passage(text, left, start + len(piece.rstrip()), identifier)


def find_cuts(text: str, spans: Iterable[tuple[int, int]] = ()) -> list[int]:
    """Where each passage but the first starts. No cut lies inside one of `spans`."""
    inside = {offset for start, end in spans for offset in range(start + 1, end)}
    cuts = [0]
    while len(text) - cuts[-1] > _WHOLE_LENGTH:
        cut = _next_cut(text, cuts[-1], inside)
        if cut > len(text) - _MIN_REST:
            break
        cuts.append(cut)
    return cuts[1:]


def _next_cut(text: str, start: int, inside: set[int]) -> int:
    limit = start + _MAX_LENGTH
    window = text[start : limit + 1]  # One more, for the patterns that look ahead.
    for rank, pattern in enumerate(_BREAKS):
        # What fits in one passage is cut only between sentences. Any other cut comes late, since
        # each one may split an entity.
        if rank and len(text) <= limit:
            return len(text)
        for match in pattern.finditer(window, _WHOLE_LENGTH if rank else _MIN_LENGTH):
            if match.end() < len(window) and start + match.end() not in inside:
                return start + match.end()
    while limit in inside:
        limit += 1
    return limit
