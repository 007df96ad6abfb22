"""CoNLL-U, with entity tags in the MISC column."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ...runtime.errors import InputError
from ..records import Sentence, TokenizedDocument
from ..source import Source, excerpt
from .blocks import Line, Row, group_into_documents, parse_metadata
from .tagging import TaggedWord, tagged_sentence

ENTITY_TAG = re.compile(r"(?:^|[\t|])(?:NE|NER|name)=([^|\r\n]*)", re.IGNORECASE)
_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")


def read_conllu(source: Source) -> Iterator[TokenizedDocument]:
    has_entities = bool(ENTITY_TAG.search(source.text))
    if not has_entities:
        source.notes.warn("file with no NE= in MISC, read without entities", str(source.path))
    make_sentence = partial(
        _sentence,
        source=source,
        has_entities=has_entities,
        has_spacing="SpaceAfter=" in source.text,
        has_text=bool(re.search("# ?text =", source.text)),
    )
    return group_into_documents(_lines(source), make_sentence, source)


def _lines(source: Source) -> Iterator[Line]:
    for number, line in source.lines():
        if not line.strip() or line.startswith("#"):
            yield parse_metadata(line)
            continue
        cells = line.strip().split("\t")
        # An index such as 8.1 is an elided word, which is not in the text.
        if not (_ID.fullmatch(cells[0]) and "." in cells[0]):
            yield Row(number, cells)


def _check_row(row: Row, source: Source) -> None:
    if len(row.cells) != 10 or not _ID.fullmatch(row.cells[0]):
        raise InputError(
            f"{source.where(row.line)}: a CoNLL-U line has a word index and 9 more columns, "
            f"separated by tabs. This one has {len(row.cells)} in all, and starts with "
            f"{excerpt(row.cells[0])}."
        )


def _sentence(
    rows: list[Row], *, source: Source, has_entities: bool, has_spacing: bool, has_text: bool
) -> Sentence:
    for row in rows:
        _check_row(row, source)
    words: list[TaggedWord] = []
    spaces: list[bool] = []
    remaining = iter(rows)
    for row in remaining:
        first, _dash, last = row.cells[0].partition("-")
        # A range such as 1-2 is one written word ("don't", "du"); the rows after it are its parts.
        size = int(last) - int(first) + 1 if last else 0
        parts = [_word(part, source) for part in islice(remaining, max(size, 0))]
        written = _word(row, source)
        if last and not 0 < size == len(parts):
            raise InputError(f'{written.where}: the parts of "{written.word}" are missing.')
        written_apart = "".join(part.word for part in parts) != written.word
        if not parts or written.cells:
            parts = [written]
        elif written_apart and has_text and _are_tagged_alike(parts):
            parts = [written._replace(cells=parts[0].cells)]
        words += [part._replace(cells=part.cells or ["O"]) for part in parts]
        space = "SpaceAfter=No" not in row.cells[-1].split("|")
        spaces += [written_apart] * (len(parts) - 1) + [space]
    sentence = tagged_sentence(words, source)
    sentence.complete = has_entities
    sentence.spaces = spaces if has_spacing else []
    return sentence


def _word(row: Row, source: Source) -> TaggedWord:
    return TaggedWord(source.where(row.line), row.cells[1], ENTITY_TAG.findall(row.cells[-1]))


def _are_tagged_alike(parts: list[TaggedWord]) -> bool:
    """Whether no entity starts or ends inside the written word."""
    first, *others = ("".join(part.cells) or "O" for part in parts)
    return all(tag == first == "O" or (tag[0] in "IMEL" and tag[1:] == first[1:]) for tag in others)
