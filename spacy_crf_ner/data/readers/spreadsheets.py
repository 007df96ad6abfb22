"""CSV, TSV and similar tables: a token a row, mostly under a header."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ...runtime.errors import InputError
from ..records import TokenizedDocument
from ..source import Source
from .blocks import Line, Metadata, Row, parse_metadata
from .csv_rows import QUOTING_ADVICE, csv_rows
from .layout import SAMPLE_ROWS, ColumnLayout, guess_layout, named_columns
from .table import HEADER_LINES, first_rows, read_table, title_rows
from .tagging import TAG, may_be_bare_label

_DELIMITERS = "\t,;| "


def find_header(source: Source) -> tuple[int, str] | None:
    """The line number and the delimiter of a row that names the columns."""
    lines = [(n, line) for n, line in islice(source.lines(), 2 * HEADER_LINES) if line.strip()]
    # A header that names only one of the two is known by the tags below it.
    partial = None
    for number, line in lines:
        for delimiter in _DELIMITERS:
            cells = [cell.strip(' "') for cell in line.rstrip(delimiter).split(delimiter)]
            if len(cells) < 2 or (delimiter in " \t" and line.startswith("# ")):
                continue
            if "O" in cells or TAG.fullmatch(cells[-1]) or _has_prefixed_tag(cells):
                return partial[:2] if partial and partial[1:] == (delimiter, len(cells)) else None
            # A sentence of prose may well hold "word" and "tag".
            if number > HEADER_LINES or (delimiter == " " and (len(cells) > 5 or line[0] == "#")):
                continue
            roles = {"token", "tag"} & named_columns(cells).keys()
            if len(roles) == 2:
                return number, delimiter
            is_first = all(earlier.startswith("#") for n, earlier in lines if n < number)
            if (roles or (delimiter == "\t" and is_first)) and _may_be_header(cells, source):
                partial = number, delimiter, len(cells)
    return None


def _has_prefixed_tag(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[BI]-\w+", cell) for cell in cells)


def _may_be_header(cells: list[str], source: Source) -> bool:
    """Whether the row is a header, and not a first token whose tag lacks its prefix."""
    return (
        source.options.scheme != "io"
        and not cells[0].startswith(("#", "-DOCSTART-"))
        and all(re.match(r"[^\W\d_]", cell) for cell in cells if cell)
        and not may_be_bare_label(cells[-1], source)
    )


def read_spreadsheet(source: Source) -> Iterator[TokenizedDocument]:
    named_line, delimiter = find_header(source) or (0, _commonest_delimiter(source))
    rows = (line for line in _lines(source, delimiter) if isinstance(line, Row))
    top = list(islice(rows, HEADER_LINES))
    if not top:
        return
    above = [row for row in top if row.line <= named_line] or title_rows(top, source)
    header_line = above[-1].line if above else 0
    # A header with foreign names is told from a title by its width.
    is_header = above and (named_line or len(above[-1].cells) > 1)
    header = above.pop() if is_header else None
    for row in above:
        source.notes.inform("line above the header", source.where(row.line))
    if header and not {"token", "tag"} & named_columns(header.cells).keys():
        source.notes.warn("line with no tag, taken for the header", source.where(header.line))
    if body := first_rows(_below(header_line, header, _lines(source, delimiter))):
        layout = guess_layout(body, source, header)
        lines = _checked(_below(header_line, header, _lines(source, delimiter)), layout, source)
        yield from read_table(lines, layout, source)


def _commonest_delimiter(source: Source) -> str:
    lines = [line for _, line in islice(source.lines(), SAMPLE_ROWS)]
    return max(",;|\t", key=lambda delimiter: sum(delimiter in line for line in lines))


def _lines(source: Source, delimiter: str) -> Iterator[Line]:
    # A lone space may be a token, unless the file pads its cells, as in `Ada, B-PER`.
    is_padded = delimiter == " " or bool(
        re.search(rf"[{delimiter}] +[^\s{delimiter}]", source.text)
    )
    for number, cells in csv_rows(source, delimiter, skip_spaces=is_padded):
        metadata = parse_metadata(delimiter.join(cells).rstrip(delimiter))
        cells = [cell.strip() or cell for cell in cells]
        while cells and not cells[-1].strip():
            cells.pop()
        yield metadata or (Row(number, cells) if cells else None)


def _below(last_line_above: int, header: Row | None, lines: Iterable[Line]) -> Iterator[Line]:
    """The lines below the title and header, without the repeated headers of joined files."""
    for line in lines:
        if not isinstance(line, Row) or (
            line.line > last_line_above and not (header and line.cells == header.cells)
        ):
            yield line


def _checked(lines: Iterable[Line], layout: ColumnLayout, source: Source) -> Iterator[Line]:
    for line in lines:
        if isinstance(line, Row):
            token = line.cells[layout.token] if layout.token < len(line.cells) else ""
            if re.search("[\r\n]", token.strip()):
                raise InputError(f"{source.where(line.line)}: {QUOTING_ADVICE}")
            yield Metadata("newdoc") if token == "-DOCSTART-" else line
        # Where ids mark the sentences, an empty row is only an empty row.
        elif line is not None or "sent_id" not in layout.ids:
            yield line
