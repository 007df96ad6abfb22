"""CSV and its kin: a token a row, mostly under a header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from ..errors import InputError
from .blocks import Line, Metadata, Row
from .layout import SAMPLE_ROWS, Layout, guess_layout, holds_ids, read_table
from .records import Passage
from .source import Source
from .tagging import TAG

# A header's names in lower case, with nothing but their letters. The first that is there wins.
_NAMES = {
    "token": ("token", "tokens", "word", "words", "form", "char", "character", "text"),
    "tag": ("nertag", "nertags", "ner", "ne", "bio", "iob", "label", "labels", "tag", "tags"),
    "newdoc": ("docid", "documentid", "doc", "document"),
    "sent_id": ("sentenceid", "sentid", "sentenceidx", "sentenceno", "sentence", "sent", "id"),
}
_DELIMITERS = "\t,;| "
# Room for a title and a few remarks above the header.
_HEADER_LINES = 20
_QUOTING_ADVICE = 'a quoted cell does not end where it should. Write the token " as """".'


def find_header(source: Source) -> tuple[int, str] | None:
    """The line number and the delimiter of a row that names a token and a tag column."""
    for number, line in islice(source.lines(), _HEADER_LINES):
        for delimiter in _DELIMITERS:
            cells = line.split(delimiter)
            if len(cells) > 1 and len(cells[-1]) > 1 and TAG.fullmatch(cells[-1]):
                return None
            # A sentence of prose may well hold "word" and "tag".
            is_prose = delimiter == " " and (len(cells) > 5 or line.startswith("#"))
            if not is_prose and {"token", "tag"} <= _named_columns(cells).keys():
                return number, delimiter
    return None


def read_spreadsheet(source: Source) -> Iterator[Passage]:
    header_line, delimiter = find_header(source) or (0, _commonest_delimiter(source))
    rows = (line for line in _lines(source, delimiter) if isinstance(line, Row))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    # A header in other words is the row above the first that has a tag.
    header_line = header_line or _line_above_tags(sample)
    header = [row for row in sample if row.line <= header_line]
    body = sample[len(header) :]
    for row in header[:-1]:
        source.notes.inform("line above the header", source.where(row.line))
    if not body:
        return
    layout = _layout(header[-1], body, source) if header else guess_layout(body, source)
    lines = (
        row
        for row in dropwhile(lambda row: row != body[0], _lines(source, delimiter))
        # Files that were joined repeat their header.
        if not (row and header and row.cells == header[-1].cells)
    )
    yield from read_table(_checked(lines, layout, source), layout, source)


def _named_columns(cells: list[str]) -> dict[str, int]:
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    return {
        role: names.index(name)
        for role, known in _NAMES.items()
        for name in reversed(known)
        if name in names
    }


def _layout(header: Row, body: list[Row], source: Source) -> Layout:
    named = _named_columns(header.cells)
    if not {"token", "tag"} <= named.keys():
        source.notes.inform("line with no tag, taken for the header", source.where(header.line))
        return guess_layout(body, source)
    token = (source.options.token_column or named.pop("token") + 1) - 1
    tag = (source.options.tag_column or named.pop("tag") + 1) - 1
    if max(token, tag) >= len(header.cells):
        raise InputError(f"{source.where(header.line)}: there are {len(header.cells)} columns.")
    ids: dict[str, int] = {key: named[key] for key in ("newdoc", "sent_id") if key in named}
    if "sent_id" in ids and header.cells[ids["sent_id"]].lower() == "id":
        # A plain "id" numbers the sentences only if it does not number the rows.
        values = [cell for row in body for cell in row.cells[ids["sent_id"] :][:1]]
        if not holds_ids(values):
            del ids["sent_id"]
    return Layout(len(header.cells), token, tag, ids)


def _commonest_delimiter(source: Source) -> str:
    lines = [line for _, line in islice(source.lines(), SAMPLE_ROWS)]
    return max(",;|\t", key=lambda delimiter: sum(delimiter in line for line in lines))


def _line_above_tags(rows: list[Row]) -> int:
    for above, row in zip([Row(0, []), *rows[:_HEADER_LINES]], rows, strict=False):
        if any(map(TAG.fullmatch, row.cells)):
            return above.line
    return 0


def _lines(source: Source, delimiter: str) -> Iterator[Row | None]:
    # Outside CSV proper, a quotation mark that stands alone is a token and quotes nothing.
    bare_quote = delimiter not in ",;" and re.search(
        rf'(^|[{delimiter}])"[{delimiter}]', source.text, re.MULTILINE
    )
    reader = csv.reader(
        io.StringIO(source.text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if bare_quote else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            cells = [cell.strip() or cell for cell in cells]
            while cells and not cells[-1].strip():
                cells.pop()
            yield Row(number, cells) if cells else None
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source.where(number)}: {_QUOTING_ADVICE} ({error})") from None


def _checked(lines: Iterable[Row | None], layout: Layout, source: Source) -> Iterator[Line]:
    for row in lines:
        # Where ids mark the sentences, an empty row is only an empty row.
        if row is None and "sent_id" in layout.ids:
            continue
        token = row.cells[layout.token] if row and layout.token < len(row.cells) else ""
        if row and re.search("[\r\n]", token.strip()):
            raise InputError(f"{source.where(row.line)}: {_QUOTING_ADVICE}")
        yield Metadata("newdoc") if token == "-DOCSTART-" else row
