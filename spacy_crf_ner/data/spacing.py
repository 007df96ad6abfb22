"""From words back to running text, and from a document to its sentences."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ..runtime.text.tokenizers import UNSPACED_LANGUAGES
from .notes import Notes
from .records import Identifier, Mention, Record, Sentence

# Thai, Han, kana, and the punctuation and full-width forms that go with them. Not Hangul.
UNSPACED_SCRIPT = re.compile(
    "[\u0e00-\u0e7f\u2e80-\u312f\u31f0-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]"
)


def without_padding(word: str) -> str:
    """A token may also be nothing but whitespace."""
    return word.strip() or word


def locate_words(words: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Each word's (start, end), or None unless the text is these words and whitespace."""
    bounds = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return None
        end = start + len(word)
        bounds.append((start, end))
    return None if text[end:].strip() else bounds


def set_spacing(sentence: Sentence, text: str, notes: Notes) -> None:
    """Take the spacing from the sentence as it was written."""
    bounds = locate_words(sentence.words, text)
    if bounds is None:
        notes.inform("text that differs from its tokens, not used for spacing", sentence.where)
    else:
        sentence.spaces = [end < start for (_, end), (start, _) in pairwise(bounds)]


def join_sentences(sentences: Sequence[Sentence], lang: str, identifier: Identifier) -> Record:
    tokens: list[tuple[int, int]] = []
    record = Record(sentences[0].where, "", complete=sentences[0].complete, id=identifier)
    pieces = []
    position = 0
    for sentence in sentences:
        first = len(tokens)
        record.sentence_starts.append(first)
        spaces = sentence.spaces + _default_spaces(sentence.words, lang)[len(sentence.spaces) :]
        for word, space in zip(sentence.words, spaces, strict=True):
            tokens.append((position, position + len(word)))
            pieces.append(f"{word} " if space else word)
            position += len(word) + space
        record.entities += to_character_offsets(sentence.entities, tokens, first)
        record.unknown += to_character_offsets(sentence.unknown, tokens, first)
    record.text = "".join(pieces)[: tokens[-1][1]]
    record.tokens = tokens
    return record


def split_sentences(record: Record) -> list[Record]:
    """A record for each sentence. Two that share a mention stay together."""
    tokens = record.tokens or []
    inside = {offset for span in record.mentions() for offset in range(span.start + 1, span.end)}
    firsts = [first for first in record.sentence_starts if tokens[first][0] not in inside]
    groups = [tokens[first:end] for first, end in pairwise([*firsts, len(tokens)])]
    origins = [group[0][0] for group in groups]
    parts = [
        replace(
            record,
            text=record.text[origin : group[-1][1]],
            tokens=[(start - origin, end - origin) for start, end in group],
            sentence_starts=[0],
            entities=[],
            rejected=[],
            unknown=[],
            annotated_labels=list(_clipped(record.annotated_labels, origin, group[-1][1])),
        )
        for origin, group in zip(origins, groups, strict=True)
    ]
    for name in ("entities", "rejected", "unknown"):
        for start, end, label, _ in getattr(record, name):
            index = bisect_right(origins, start) - 1
            moved = Mention(start - origins[index], end - origins[index], label)
            getattr(parts[index], name).append(moved)
    return parts


def _clipped(spans: list[Mention], start: int, end: int) -> Iterator[Mention]:
    for span in spans:
        if span.start < end and start < span.end:
            yield Mention(max(span.start, start) - start, min(span.end, end) - start, span.label)


def to_character_offsets(
    spans: list[Mention], tokens: list[tuple[int, int]], first: int
) -> list[Mention]:
    return [
        Mention(tokens[first + span.start][0], tokens[first + span.end - 1][1], span.label)
        for span in spans
    ]


def _default_spaces(words: list[str], lang: str) -> list[bool]:
    """Whether a space would follow each word of a sentence whose file does not say."""
    if lang in UNSPACED_LANGUAGES:
        return [False] * len(words)
    spaces = [True] * len(words)
    if UNSPACED_SCRIPT.search("".join(words)):
        unspaced = [bool(UNSPACED_SCRIPT.search(word)) for word in words]
        # Single letters and digits do not count: Chinese files tag them one a line.
        spaced_words = sum(
            len(word) > 1 and word.isalpha() and not UNSPACED_SCRIPT.search(word) for word in words
        )
        if sum(unspaced) > spaced_words:
            return [False] * len(words)
        spaces = [not (this and following) for this, following in pairwise([*unspaced, False])]
    for index, word in enumerate(words):
        if word.isspace():
            spaces[index] = spaces[max(index - 1, 0)] = False
    return spaces
