"""Finding one text within others, whatever their case and spacing, and wherever they were cut."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

# Shorter texts meet by chance.
TELLING_CHARACTERS = 30
# Any text of that length contains one of the indexed character n-grams.
_STRIDE = 11
_NGRAM_LENGTH = TELLING_CHARACTERS - _STRIDE + 1
# This bounds the work on a stock phrase.
_MAX_POSTINGS = 200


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
    """An inverted index of character n-grams, to find the texts that contain a query."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._keys: set[str] = set()
        self._postings: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        if (key := text_key(text)) in self._keys:
            return
        self._keys.add(key)
        for start in range(0, len(key) - _NGRAM_LENGTH + 1, _STRIDE):
            if len(postings := self._postings[key[start : start + _NGRAM_LENGTH]]) < _MAX_POSTINGS:
                postings.append((key, start))

    def holders(self, key: str) -> Iterator[str]:
        """The keys of the texts that equal this `text_key` or, if it is long enough, hold it."""
        if key in self._keys:
            yield key
        for shift in range(_STRIDE if len(key) >= TELLING_CHARACTERS else 0):
            for holder, start in self._postings.get(key[shift : shift + _NGRAM_LENGTH], ()):
                if start >= shift and holder.startswith(key, start - shift):
                    yield holder

    def __contains__(self, key: str) -> bool:
        return next(self.holders(key), None) is not None


class TextFinder:
    """Multi-pattern substring search: finds the added texts within a longer one."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        # For each n-gram near the start of a key: its offset there, and the key's length.
        self._anchors: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)

    def add(self, text: str) -> None:
        if len(key := text_key(text)) >= TELLING_CHARACTERS:
            self._keys.add(key)
            for shift in range(_STRIDE):
                self._anchors[key[shift : shift + _NGRAM_LENGTH]].add((shift, len(key)))

    def find(self, key: str) -> Iterator[tuple[int, int]]:
        """The start and end of each occurrence in this `text_key`."""
        for place in range(0, len(key) if self._keys else 0, _STRIDE):
            for shift, length in self._anchors.get(key[place : place + _NGRAM_LENGTH], ()):
                if (start := place - shift) >= 0 and key[start : start + length] in self._keys:
                    yield start, start + length
