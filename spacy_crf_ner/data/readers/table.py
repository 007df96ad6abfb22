"""A table's rows, a token each, become sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from unicodedata import normalize

from ...runtime.errors import InputError
from ..records import Sentence, TokenizedDocument
from ..source import Source, excerpt
from .blocks import Line, Metadata, Row, group_into_documents
from .layout import CHARACTER_AND_POSITION, SAMPLE_ROWS, ColumnLayout
from .tagging import TAG, UNKNOWN_TAGS, TaggedWord, may_be_bare_label, tagged_sentence

# Room for a title and a few remarks above the columns.
HEADER_LINES = 20
_NO_SPACE = re.compile("NoSpaceAfter|SpaceAfter=No")


def first_rows(lines: Iterable[Line]) -> list[Row]:
    """A sample of the first rows, without those that may be comments."""
    rows = list(islice((line for line in lines if isinstance(line, Row)), SAMPLE_ROWS))
    tagged = (row for row in rows if not row.cells[0].startswith("#") or _ends_in_tag(row))
    return list(tagged) or rows


def _ends_in_tag(row: Row) -> bool:
    return row.cells[0] != "#" and bool(TAG.fullmatch(row.cells[-1]))


def title_rows(rows: list[Row], source: Source) -> list[Row]:
    """The rows above the first one with a tag. `rows` are the first of a file with no header."""
    if source.options.scheme == "io":
        return []
    above = list(takewhile(lambda row: not _may_be_token(row, source), rows[:HEADER_LINES]))
    return above if len(above) < min(len(rows), HEADER_LINES) else []


def _may_be_token(row: Row, source: Source) -> bool:
    """Whether the row has a tag, even one that lacks its prefix, as in `Ada PER`."""
    last = row.cells[-1]
    has_tag = len(row.cells) > 1 and (last in UNKNOWN_TAGS or any(map(TAG.fullmatch, row.cells)))
    return has_tag or may_be_bare_label(last, source)


def without_title(lines: Iterable[Line], title: list[Row], source: Source) -> Iterator[Line]:
    for line in lines:
        if isinstance(line, Row) and line in title:
            where = f"{source.where(line.line)}: {excerpt(' '.join(line.cells))}"
            source.notes.inform("title above the columns, not read", where)
        else:
            yield line


def read_table(
    lines: Iterable[Line],
    layout: ColumnLayout,
    source: Source,
    *,
    has_documents: bool | None = None,
) -> Iterator[TokenizedDocument]:
    last_needed = max(layout.token, *layout.tags)
    feature_columns = [i for i in range(layout.token + 1, last_needed) if i not in layout.tags]
    has_spacing = bool(_NO_SPACE.search(source.text))
    if layout.has_positions:
        what = "file with a position after each character, read without those digits"
        source.notes.inform(what, str(source.path))

    def tagged_word(row: Row) -> TaggedWord:
        where, found = source.where(row.line), len(row.cells)
        # Columns after the tags may come and go; any other difference moves them.
        if found != layout.width and not last_needed < min(found, layout.width - 1):
            raise InputError(
                f"{where}: expected {layout.width} columns but found {found}: "
                f"{excerpt(' '.join(row.cells))}. Each line needs one token and its tag."
            )
        word = row.cells[layout.token]
        if layout.has_positions and (match := CHARACTER_AND_POSITION.fullmatch(word)):
            word = match[1]
        return TaggedWord(where, word, [row.cells[column] for column in layout.tags])

    def make_sentence(rows: list[Row]) -> Sentence:
        sentence = tagged_sentence(map(tagged_word, rows), source)
        if feature_columns and "_" in sentence.words:
            _replace_underscore_rows(sentence, rows, feature_columns)
        if has_spacing:
            sentence.spaces = [not any(map(_NO_SPACE.search, row.cells)) for row in rows]
        return sentence

    lines = _mark_new_ids(_without_comments(lines, layout, source), layout)
    has_documents = True if "newdoc" in layout.ids else has_documents
    return group_into_documents(lines, make_sentence, source, has_documents=has_documents)


def _replace_underscore_rows(sentence: Sentence, rows: list[Row], columns: list[int]) -> None:
    """A row of underscores is a space. A real underscore has a POS tag, as the other tokens do."""
    features = [{row.cells[column] for column in columns} for row in rows]
    if any("_" not in cells for cells in features):
        for index, cells in enumerate(features):
            if sentence.words[index] == "_" and cells == {"_"}:
                sentence.words[index] = " "


def _without_comments(
    lines: Iterable[Line], layout: ColumnLayout, source: Source
) -> Iterator[Line]:
    for line in lines:
        if isinstance(line, Row) and _is_comment(line.cells, layout):
            source.notes.inform("comment line", source.where(line.line))
        else:
            yield line


def _is_comment(cells: list[str], layout: ColumnLayout) -> bool:
    """A "#" and a "#hashtag" are tokens, if the rest of the line is that of a token."""
    if not cells[0].startswith("#"):
        return False
    if layout.token > 0 and 0 not in layout.ids.values():
        return True
    if layout.token == 0 and cells[0].split()[0].strip("#"):
        # Even with a bad tag or none, so that it is reported.
        return len(cells) > layout.width
    if len(cells) != layout.width:
        return True
    tag = cells[layout.tags[0]]
    return not (TAG.fullmatch(tag) or tag.isdigit() or tag == "-")


def _mark_new_ids(lines: Iterable[Line], layout: ColumnLayout) -> Iterator[Line]:
    current: dict[str, str] = {}
    for line in lines:
        if isinstance(line, Row):
            for key, column in layout.ids.items():
                value = line.cells[column] if column < len(line.cells) else ""
                # An input method may write one id in full-width digits, and then in plain ones.
                if value and (plain := normalize("NFKC", value)) != current.get(key):
                    current[key] = plain
                    yield Metadata(key, value)
        yield line
