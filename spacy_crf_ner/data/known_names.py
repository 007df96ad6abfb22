"""Finding, in each text of a project, the names that its other texts annotate."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from .records import Record

# A word, or one character of a script that has no spaces.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# Longer names seldom recur, and this bounds the work for each word of a text.
_MAX_WORDS = 8
# A name must be annotated in this share of the texts that hold it. Others are also common words.
_MIN_ANNOTATED_SHARE = 0.9

Name = tuple[str, ...]


class KnownNames:
    def __init__(self, annotated: Sequence[Record]) -> None:
        self._marked = Counter(name for record in annotated for name in _marked_names(record))
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for name in self._marked:
            self._lengths[name[0]].add(len(name))
        self._seen = Counter(name for record in annotated for name in self._names_in(record))

    def occur_in(self, record: Record) -> bool:
        """Whether the text holds a name that other texts annotate. Its own spans do not count."""
        own, is_counted = _marked_names(record), bool(record.entities)
        for name in self._names_in(record):
            marked, seen = self._marked[name] - (name in own), self._seen[name] - is_counted
            if marked and marked >= _MIN_ANNOTATED_SHARE * seen:
                return True
        return False

    def _names_in(self, record: Record) -> set[Name]:
        words = _WORD.findall(record.text)
        phrases = (
            tuple(words[start : start + length])
            for start, word in enumerate(words)
            for length in self._lengths.get(word, ())
        )
        return {phrase for phrase in phrases if phrase in self._marked}


def _marked_names(record: Record) -> set[Name]:
    names = (tuple(_WORD.findall(record.text[span.start : span.end])) for span in record.entities)
    return {name for name in names if 0 < len(name) <= _MAX_WORDS}
