"""Finding every place where a text repeats one of some names, in time linear in the text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

# Over the classes that `_character_class` gives: a word, a number, or one ideograph or syllable.
_WORD = re.compile("a[am]*|0+|im*")
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "HALFWIDTH")
_ACCENTS = dict.fromkeys([*range(0x300, 0x370), *map(ord, "\u00ad\u200c\u200d")])
# What joins a word to its neighbour in an e-mail address, a URL or a file's name.
_JOINED_BEFORE, _JOINED_AFTER = re.compile(r"[@_/\d]$|\w\.$"), re.compile(r"[@_/\d]|\.\w")
_APOSTROPHES = ("'", "’")
_SHORTEST_NAME, _SHORTEST_PART = 2, 3  # in characters
# A longer name is found only by its words, so that the work at each word of a text is bounded.
_MOST_WORDS = 40


class _Word(NamedTuple):
    start: int
    end: int
    key: str  # without case or accents


class NameSearch:
    """A name matches whole words, whatever their case and accents and whatever parts them.

    One word of a longer name, such as a surname, matches too, except as a lower-case word of
    prose. A name that is also a stop word, such as "May" or "US", matches only as it is written.
    """

    def __init__(self, labels: Mapping[str, str], stop_words: Collection[str]) -> None:
        """`labels` gives each name's label. Of two names that match alike, the first one counts."""
        self._names: dict[tuple[str, ...], str] = {}
        self._parts: dict[str, str] = {}
        self._as_written: dict[str, str] = {}
        for name, label in labels.items():
            words = _words(name)
            keys = tuple(word.key for word in words)
            if sum(word.end - word.start for word in words) < _SHORTEST_NAME:
                continue
            if len(keys) == 1 and keys[0] in stop_words:
                self._as_written.setdefault(name[words[0].start : words[0].end], label)
                continue
            if len(keys) <= _MOST_WORDS:
                self._names.setdefault(keys, label)
            self._names.setdefault(("".join(keys),), label)  # as in "@AdaByron"
            for key in _run_together(name, words):
                self._parts.setdefault(key, label)
            for start, end, key in words:
                part = name[start:end]
                is_particle = part.islower() and not name.islower()  # such as "van"
                if key in stop_words or is_particle or key.isdigit():
                    continue
                if len(part) >= _SHORTEST_PART:
                    self._parts.setdefault(key, label)
                if len(part) >= _SHORTEST_PART or (len(part) == _SHORTEST_NAME and part.istitle()):
                    self._as_written.setdefault(part, label)  # "Xu" counts, but not "xu" or "XU".
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for keys in self._names:
            self._lengths[keys[0]].add(len(keys))

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and label of each match. Matches may overlap."""
        words = _words(text) if self._names or self._as_written else []
        keys = tuple(word.key for word in words)
        for index, (start, end, key) in enumerate(words):
            for length in self._lengths.get(key, ()):
                if label := self._names.get(match := keys[index : index + length]):
                    yield start, words[index + len(match) - 1].end, label
            if label := self._as_written.get(text[start:end]):
                yield start, end, label
            elif key in self._parts and not _is_lower_case_prose(text, start, end):
                yield start, end, self._parts[key]
            for left, right in _camel_case_parts(text, start, end):
                if label := self._parts.get(_key(text[left:right])):
                    yield left, right, label


def _run_together(name: str, words: list[_Word]) -> Iterator[str]:
    """As in a user name: "abyron" for "Ada Byron", and "obrien" for "O'Brien"."""
    first, last = words[0].key, words[-1].key
    if len(words) > 1 and len(last) > _SHORTEST_PART and (first + last).isalpha():
        yield first[0] + last
    for before, after in pairwise(words):
        if name[before.end : after.start] in _APOSTROPHES and len(after.key) >= _SHORTEST_PART:
            yield before.key + after.key


def _camel_case_parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of a word such as "AdaByronCV", or of "nByron" after a backslash."""
    word = text[start:end]
    if not (word.islower() or word.istitle() or word.isupper()):
        cuts = [i for i in range(start + 1, end) if text[i - 1].islower() and text[i].isupper()]
        yield from pairwise([start, *cuts, end] if cuts else ())


def _is_lower_case_prose(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 2) : start]
    is_joined = _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, end)
    return text[start:end].islower() and not is_joined


def _words(text: str) -> list[_Word]:
    """Unlike a tokenizer, this also finds the words inside URLs and markup."""
    classes = text.translate({ord(c): _character_class(c) for c in set(text)})
    bounds = (match.span() for match in _WORD.finditer(classes))
    return [_Word(start, end, _key(text[start:end])) for start, end in bounds]


def _key(word: str) -> str:
    if word.isascii():
        return word.lower()
    # By character, since sorting a long run of accents takes quadratic time.
    decomposed = "".join(unicodedata.normalize("NFKD", character) for character in word)
    return decomposed.casefold().translate(_ACCENTS)


@cache
def _character_class(character: str) -> str:
    """a: a letter. i: a letter of a script in which no space ends a name. m: a mark. 0: a digit."""
    if unicodedata.category(character)[0] == "M" or ord(character) in _ACCENTS:
        return "m"
    if not character.isalpha():
        return "0" if character.isdecimal() else " "
    is_wide = unicodedata.east_asian_width(character) == "W"
    return "i" if is_wide or unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else "a"
