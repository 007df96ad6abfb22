"""A CSV or TSV file with a header: one column is the text, and the others are kept as fields."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from ...runtime.errors import InputError
from .lines import (
    MAX_DOCUMENT_BYTES,
    READ_ERRORS,
    Row,
    as_bytes,
    decode,
    open_lines,
)
from .records import Failure, Record, find_column, missing_column

_DELIMITERS = ",;\t|"
# For a table of one column, where a comma is part of the text.
_NO_DELIMITER = "\x1f"
# Room for a title and a few remarks above the header.
_HEADER_LINES = 20


@dataclass(frozen=True)
class CsvTable:
    delimiter: str
    skip_spaces: bool  # whether it was typed with a space after each delimiter
    header: tuple[str, ...]  # as it is written
    header_line: int
    field_names: tuple[str, ...]  # one for each column, and no two alike
    text_column: int

    @classmethod
    def from_header(cls, path: Path, text_key: str) -> "CsvTable":
        """Find the row that names the column `text_key`, and with it the delimiter."""
        lines = _first_lines(path)
        samples = {
            delimiter: [row for row in _split_rows(lines, 1, delimiter, True) if row.is_record]
            for delimiter in _DELIMITERS
        }
        headers = [
            (header, delimiter)
            for delimiter, rows in samples.items()
            if (header := _header_row(rows, text_key))
        ]
        if not headers:
            candidates = [row for rows in samples.values() for row in rows[:3]]
            widest = max(candidates, key=lambda row: len(_filled_cells(row)), default=None)
            if widest and isinstance(failure := decode(widest, str(path)), Failure):
                raise InputError(str(failure))
            raise missing_column(path, text_key, _filled_cells(widest) if widest else ())
        row, delimiter = max(headers, key=lambda pair: len(_column_names(pair[0])))
        if isinstance(failure := decode(row, str(path)), Failure):
            raise InputError(str(failure))
        names = _column_names(row)
        text_column = find_column(names, text_key)
        assert text_column is not None
        return cls(
            delimiter if len(row.cells or ()) > 1 else _NO_DELIMITER,
            f"{delimiter} ".encode() in row.data,
            tuple(names),
            row.line,
            _field_names(names, text_column, text_key),
            text_column,
        )

    def rows(self, lines: Iterable[bytes], first_line: int) -> Iterator[Row]:
        for row in _split_rows(lines, first_line, self.delimiter, self.skip_spaces):
            # Joining files repeats the header.
            is_header = row.line <= self.header_line or tuple(_column_names(row)) == self.header
            yield row._replace(is_record=False) if is_header else row

    def parse(self, row: Row, file: str, text_key: str) -> Record | Failure:
        if isinstance(failure := decode(row, file), Failure):
            return failure
        if row.cells is None:
            cause = 'a quoted cell does not end where it should. Inside quotes, write " as "".'
            return Failure(file, row.line, cause)
        width = len(self.field_names)
        if len(row.cells) <= self.text_column or any(map(str.strip, row.cells[width:])):
            cause = (
                f"this row has {len(row.cells)} cells, and the header has {width}. "
                f"Quote a cell that holds {self.delimiter!r} or a line break."
            )
            return Failure(file, row.line, cause)
        cells = [*row.cells, *[""] * (width - len(row.cells))]
        fields = dict(zip(self.field_names, cells, strict=False))
        return Record.from_fields(file, row.line, fields, self.field_names[self.text_column])


def _split_rows(
    lines: Iterable[bytes], first_line: int, delimiter: str, skip_spaces: bool
) -> Iterator[Row]:
    """A row with broken quoting is its first line alone, so that it spoils no other row."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    unread, read_again = iter(lines), deque[bytes]()
    consumed: list[bytes] = []

    def decoded_lines() -> Iterator[str]:
        while line := read_again.popleft() if read_again else next(unread, b""):
            consumed.append(line)
            # A bad byte is reported when its row is parsed.
            yield line.decode("utf-8-sig" if len(consumed) == 1 else "utf-8", "replace")

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(
            decoded_lines(), delimiter=delimiter, skipinitialspace=skip_spaces, strict=True
        )

    reader, number = new_reader(), first_line
    while True:
        consumed.clear()
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error:
            cells = None
        if cells is None or _are_separate_rows(consumed, len(cells), delimiter):
            read_again.extendleft(reversed(consumed[1:]))
            del consumed[1:]
            reader, cells = new_reader(), _unquoted_cells(consumed[0], delimiter)
        is_record = cells is None or any(map(str.strip, cells))
        yield Row(number, len(consumed), b"".join(consumed), is_record, cells)
        number += len(consumed)


def _are_separate_rows(lines: list[bytes], width: int, delimiter: str) -> bool:
    """Whether a quotation that opens in one row of a TSV file has run on into later rows."""
    if delimiter != "\t" or len(lines) == 1 or width == 1:
        return False
    return all(line.count(b"\t") == width - 1 for line in lines)


def _unquoted_cells(line: bytes, delimiter: str) -> list[str] | None:
    """Most TSV files quote nothing, so there a text may simply begin with a quotation mark."""
    if delimiter in ",;":
        return None
    return line.decode("utf-8-sig", "replace").rstrip("\r\n").split(delimiter)


def _first_lines(path: Path) -> list[bytes]:
    try:
        with open_lines(path) as file:
            return list(islice(as_bytes(file), _HEADER_LINES))
    except READ_ERRORS as error:
        raise InputError(f"{path}: this file cannot be read: {error}") from None


def _header_row(rows: list[Row], text_key: str) -> Row | None:
    """Only a title may stand above it: a row as wide as itself would be data."""
    widest_above = 0
    for row in rows:
        width = len(_filled_cells(row))
        is_widest = widest_above < max(width, 2)
        if is_widest and find_column(_column_names(row), text_key) is not None:
            return row
        widest_above = max(widest_above, width)
    return None


def _filled_cells(row: Row) -> list[str]:
    return [name for name in _column_names(row) if name]


def _column_names(row: Row) -> list[str]:
    """The row read as a header, without the empty cells that a spreadsheet leaves at its end."""
    names = [cell.strip() for cell in row.cells or ()]
    while names and not names[-1]:
        names.pop()
    return names


def _field_names(header: Sequence[str], text_column: int, text_key: str) -> tuple[str, ...]:
    """A column with no name, or with that of an earlier one, is numbered so that none is lost."""
    names: list[str] = []
    for column, written in enumerate(header):
        name, numbers = written, count(column + 1)
        while not name or name == text_key or name in names:
            name = f"{written or 'column'}_{next(numbers)}"
        names.append(text_key if column == text_column else name)
    return tuple(names)
