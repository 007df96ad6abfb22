"""Finding in a passage the strings that a model quoted from it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from ...data.quotes import normalize_quote
from ...data.source import excerpt
from ..failures import UnlabelledTextError
from ..plain_text import Passage
from .prompt import Quote

# Models retype curly quotes and dashes in ASCII, and leave out invisible characters.
_LOOKALIKES = str.maketrans("‘’ʼ“”‐‑‒–—−", "'''\"\"------", "\u00ad\u200b\u200c\u200d\u200e\u200f")


class Placement(NamedTuple):
    """In tokens of the Doc."""

    entities: list[tuple[int, int, str]]  # They may overlap.
    # A quoted string in another case or spacing, such as "may" where the model quoted "May".
    variants: list[tuple[int, int]]
    unlabelled: list[tuple[int, int, str]]  # Each with the cause.


def place_quotes(passage: Passage, quotes: Iterable[Quote]) -> Placement:
    """Mark each occurrence that is whole tokens.

    A quote in lower case matches in any case, as in a term list. So does any quote that the passage
    does not have exactly. One that is not there at all raises `UnlabelledTextError`, since it may
    stand for any of the passage's words, as "United States" does for "U.S.".
    """
    index, placement = _WordIndex(passage), Placement([], [], [])
    # For each range of words: the labels of the quotes with its exact spelling, and of the others.
    exact: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    inexact: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    variants = set()
    for quote in quotes:
        quoted, places = _spelling(quote.text), list(index.find(quote.text))
        spellings = {place: _spelling(index.text(*place)) for place in places}
        whole = [place for place in places if _key(spellings[place]) == _key(quoted)]
        if not whole:
            cause = f"the model quoted {excerpt(quote.text)}, which is"
            if not (parts := [place for place in places if quoted in spellings[place]]):
                raise UnlabelledTextError(f"{cause} not in the text.")
            cause += " only part of a word."
            placement.unlabelled.extend((*index.tokens(*place), cause) for place in parts)
        is_verbatim = any(spellings[place] == quoted for place in whole)
        for place in whole:
            if spellings[place] == quoted:
                exact[place].add(quote.label)
            elif spellings[place].lower() == quoted or not is_verbatim:
                inexact[place].add(quote.label)
            else:
                variants.add(place)
    marked = inexact | exact
    for place, labels in marked.items():
        label, *others = sorted(labels)
        if others:
            cause = (
                f"the model labelled {excerpt(index.text(*place))} both {label} and {others[0]}."
            )
            placement.unlabelled.append((*index.tokens(*place), cause))
        else:
            placement.entities.append((*index.tokens(*place), label))
    placement.variants.extend(index.tokens(*place) for place in variants - marked.keys())
    return placement


class _WordIndex:
    """Searches a passage whatever its case, spacing and Unicode form."""

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        keys = [_key(passage.text[word.start : word.end]) for word in passage.words]
        self._keys, self._edges = "".join(keys), list(accumulate(map(len, keys), initial=0))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The first word and the stop of each occurrence that lies in one paragraph."""
        key, words, edges, start = _key(text), self._passage.words, self._edges, -1
        while key and (start := self._keys.find(key, start + 1)) >= 0:
            first, stop = bisect_right(edges, start) - 1, bisect_left(edges, start + len(key))
            if words[first].block == words[stop - 1].block:
                yield first, stop

    def text(self, first: int, stop: int) -> str:
        words = self._passage.words
        return self._passage.text[words[first].start : words[stop - 1].end]

    def tokens(self, first: int, stop: int) -> tuple[int, int]:
        return self._passage.words[first].token, self._passage.words[stop - 1].token + 1


def _spelling(text: str) -> str:
    return " ".join(normalize("NFKC", text.translate(_LOOKALIKES)).split())


def _key(text: str) -> str:
    return normalize_quote(_spelling(text))
