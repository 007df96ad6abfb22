"""Cutting a document into passages that each fit one request."""

from bisect import bisect_right
from collections.abc import Iterator

from spacy.tokens import Doc

from ..plain_text import Passage, Word, plain_passages

# A model misses more names in a longer passage, and one bad reply costs the whole passage.
_MAX_CHARACTERS = 1000
_SENTENCE_ENDS, _UNSPACED_SENTENCE_ENDS = ".!?", "。！？।؟"


def request_passages(doc: Doc, max_characters: int = _MAX_CHARACTERS) -> list[Passage]:
    """The text without its markup. A passage with no letter or digit is not worth a request."""
    pieces = (piece for whole in plain_passages(doc) for piece in _split(whole, max_characters))
    return [piece for piece in pieces if any(map(str.isalnum, piece.text))]


def _split(passage: Passage, max_characters: int) -> Iterator[Passage]:
    words, first = passage.words, 0
    ends = [word.end for word in words]
    while first < len(words):
        offset = words[first].start
        stop = max(first + 1, bisect_right(ends, offset + max_characters))
        if stop < len(words):
            # The best place in the last three quarters, and the latest among equals.
            places = range(stop, first + (stop - first) // 4, -1)
            stop = max(places, key=lambda index: _break_strength(passage, index))
        shifted = [
            w._replace(start=w.start - offset, end=w.end - offset) for w in words[first:stop]
        ]
        yield Passage(passage.text[offset : ends[stop - 1]], shifted)
        first = stop


def _break_strength(passage: Passage, index: int) -> int:
    """How safely the passage can be cut before this word, without cutting through a name."""

    def text(word: Word) -> str:
        return passage.text[word.start : word.end]

    before, after = passage.words[index - 1], passage.words[index]
    is_spaced = before.end < after.start
    if before.block != after.block or text(before) in _UNSPACED_SENTENCE_ENDS:
        return 4
    if is_spaced and text(before) in _SENTENCE_ENDS and index > 1:
        word = text(passage.words[index - 2])
        if len(word) > 3 or word.islower():  # Not an initial or a title, as in "Dr. J. Watson".
            return 4
    if before.line != after.line:
        return 3
    if text(before) in ",;:，、" or (
        is_spaced and text(before).islower() and text(after).islower()
    ):
        return 2
    return int(is_spaced)
