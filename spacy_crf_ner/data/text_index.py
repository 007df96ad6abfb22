"""Finding one text within others, whatever their case and spacing, and wherever they were cut."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

# Shorter texts meet by chance.
TELLING_CHARACTERS = 30
# Any text of that length holds one of the indexed stretches.
_STRIDE = 11
_STRETCH = TELLING_CHARACTERS - _STRIDE + 1
# It bounds the work on a stock phrase.
_MOST_PLACES = 200


def text_key(text: str) -> str:
    """Equal for texts that count as duplicates."""
    return "".join(normalize("NFKC", text).casefold().split())


def quote_pairs(texts: Sequence[str], quotes: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The index of a text and that of a quote, wherever the quote is a part of the text."""
    finder, indices = TextFinder(), defaultdict(list)
    for index, quote in enumerate(quotes):
        finder.add(quote)
        indices[text_key(quote)].append(index)
    for index, key in enumerate(map(text_key, texts)):
        for found in {key[start:end] for start, end in finder.find(key)} - {key}:
            yield from ((index, quote) for quote in indices[found])


class TextIndex:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._keys: set[str] = set()
        self._places: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        if (key := text_key(text)) in self._keys:
            return
        self._keys.add(key)
        for start in range(0, len(key) - _STRETCH + 1, _STRIDE):
            if len(places := self._places[key[start : start + _STRETCH]]) < _MOST_PLACES:
                places.append((key, start))

    def holders(self, key: str) -> Iterator[str]:
        """The keys of the texts that equal this `text_key` or, if it is long enough, hold it."""
        if key in self._keys:
            yield key
        for shift in range(_STRIDE if len(key) >= TELLING_CHARACTERS else 0):
            for holder, start in self._places.get(key[shift : shift + _STRETCH], ()):
                if start >= shift and holder.startswith(key, start - shift):
                    yield holder

    def __contains__(self, key: str) -> bool:
        return next(self.holders(key), None) is not None


class TextFinder:
    """The other way round: where the texts that it was given stand within one that it is shown."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        # For a stretch near the start of some keys: how far in it lies, and how long they are.
        self._shapes: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)

    def add(self, text: str) -> None:
        if len(key := text_key(text)) >= TELLING_CHARACTERS:
            self._keys.add(key)
            for shift in range(_STRIDE):
                self._shapes[key[shift : shift + _STRETCH]].add((shift, len(key)))

    def find(self, key: str) -> Iterator[tuple[int, int]]:
        """Characters of this `text_key`."""
        for place in range(0, len(key) if self._keys else 0, _STRIDE):
            for shift, length in self._shapes.get(key[place : place + _STRETCH], ()):
                if (start := place - shift) >= 0 and key[start : start + length] in self._keys:
                    yield start, start + length
