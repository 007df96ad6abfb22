"""Files with a sentence a line: `word|tag` items, or plain words with spaces between them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...runtime.errors import InputError
from ..records import Sentence, TokenizedDocument
from ..source import Source, excerpt
from ..spacing import UNSPACED_SCRIPT
from .layout import SAMPLE_ROWS, find_tag_columns
from .tagging import TAG, TaggedWord, tagged_sentence

# An item of `Ada/B-PER left/O`. A POS tag after a slash is no evidence, so only O counts.
SLASHED_O = re.compile(r"\S/O(?!\S)")


def read_word_tag(source: Source) -> Iterator[TokenizedDocument]:
    """The fields of an item are read as the columns of a table are."""
    lines = [
        (number, re.findall("[^ \t]+", line)) for number, line in source.lines() if line.strip()
    ]
    items = [item for _, items in lines for item in items]
    separator = max("|/", key=lambda separator: sum(separator in item for item in items))
    # Separators beyond the usual number belong to the word.
    counts = Counter(item.count(separator) for item in items if separator in item)
    width = 1 + max(sorted(counts), key=counts.__getitem__, default=1)
    if (source.options.tag_column or 0) > width:
        raise InputError(f"{source.path}: its items have only {width} fields.")
    sample = (item.rsplit(separator, width - 1) for item in items[:SAMPLE_ROWS])
    columns = list(zip(*(fields for fields in sample if len(fields) == width), strict=True))
    tag_columns = find_tag_columns(columns, [""] * width, {"token": 0}, source)

    def tagged_word(item: str, where: str) -> TaggedWord:
        fields = item.rsplit(separator, width - 1)
        if len(fields) == 1:
            raise InputError(f"{where}: {excerpt(item)} has no tag. Write word{separator}tag.")
        if len(fields) < width:
            raise InputError(f"{where}: expected {width} fields, but found {excerpt(item)}.")
        return TaggedWord(where, fields[0], [fields[column] for column in tag_columns])

    for number, items in lines:
        with source.bad_records.skip_on_error():
            words = (tagged_word(item, source.where(number)) for item in items)
            yield TokenizedDocument([tagged_sentence(words, source)])


def read_segmented(source: Source) -> Iterator[TokenizedDocument]:
    for number, line in source.lines():
        if words := line.split():
            yield TokenizedDocument([Sentence(source.where(number), words, complete=False)])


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
