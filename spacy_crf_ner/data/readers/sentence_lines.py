"""Files with a sentence a line: `word|tag` items, or plain words with spaces between them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...runtime.errors import InputError
from ..records import Passage, Sentence
from ..source import Source, excerpt
from ..spacing import UNSPACED_SCRIPT
from .layout import SAMPLE_ROWS
from .tagging import TAG, TaggedWord, tagged_sentence

# An item of `Ada/B-PER left/O`. A POS tag after a slash is no evidence, so only O counts.
SLASHED_O = re.compile(r"\S/O(?!\S)")


def read_word_tag(source: Source) -> Iterator[Passage]:
    lines = [
        (number, re.findall("[^ \t]+", line)) for number, line in source.lines() if line.strip()
    ]
    items = [item for _, items in lines for item in items]
    bar = max("|/", key=lambda bar: sum(bar in item for item in items))
    # The fewest bars in any item are the file's own: more than that belong to the word.
    bars = min((item.count(bar) for item in items if bar in item), default=1)
    for number, items in lines:
        with source.bad_records.skip_on_error():
            words = (_tagged_word(item, bar, bars, source.where(number)) for item in items)
            yield Passage([tagged_sentence(words, source)])


def _tagged_word(item: str, bar: str, bars: int, where: str) -> TaggedWord:
    word, *fields = item.rsplit(bar, bars)
    if not fields:
        raise InputError(f"{where}: {excerpt(item)} has no tag. Write word{bar}tag.")
    return TaggedWord(where, word, fields[-1:])


def read_segmented(source: Source) -> Iterator[Passage]:
    for number, line in source.lines():
        if words := line.split():
            yield Passage([Sentence(source.where(number), words, complete=False)])


def looks_segmented(source: Source) -> bool:
    """Whether this is Chinese or Japanese prose, beyond any chance of its being a column file."""
    lines = [line for _, line in islice(source.lines(), SAMPLE_ROWS) if line.strip()]
    sentences = [line.split() for line in lines]
    widths = Counter(map(len, sentences))
    words = [word for sentence in sentences for word in sentence]
    return (
        # Columns are regular, and sentences are not.
        max(widths, default=0) > 2
        and max(widths.values()) <= 0.75 * len(sentences)
        and not any("\t" in line.strip() for line in lines)
        and not any(TAG.fullmatch(sentence[-1]) for sentence in sentences if len(sentence[-1]) > 1)
        and _mostly_unspaced(words)
        and _mostly_unspaced([sentence[-1] for sentence in sentences])
    )


def _mostly_unspaced(words: list[str]) -> bool:
    """By each word's end, so that 中国/ns does not count. ASCII punctuation is no evidence."""
    words = [word for word in words if not re.fullmatch(r"[!-/:-@]+", word)]
    unspaced = [word for word in words if UNSPACED_SCRIPT.match(word[-1])]
    return len(unspaced) > 0.6 * len(words)
