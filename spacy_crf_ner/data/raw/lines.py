"""Files that are read line by line, gzipped or not, and how their lines become records."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from .records import Failure, Record

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# A document is held in memory whole.
MAX_DOCUMENT_BYTES = 2**25
_SURROGATE = re.compile("[\ud800-\udfff]")


class UnreadableFileError(Exception):
    """The rest of a file cannot be read. The records before it are good."""


READ_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error, UnreadableFileError)


class Row(NamedTuple):
    """The lines of one record, or lines that hold none, such as a blank line or a header."""

    line: int  # the number of the first
    line_count: int
    data: bytes
    is_record: bool
    cells: Sequence[str] | None = None  # in a CSV file, unless the row's quoting is broken


class LineFormat(Protocol):
    """It pickles, and needs nothing of a file but the lines that it is given."""

    def rows(self, lines: Iterable[bytes], first_line: int) -> Iterator[Row]:
        """Group the lines. Each line is in exactly one row."""

    def parse(self, row: Row, file: str, text_key: str) -> Record | Failure: ...


class TextLines:
    """A document a line. Its id is its file and line."""

    def rows(self, lines: Iterable[bytes], first_line: int) -> Iterator[Row]:
        for number, line in enumerate(lines, first_line):
            yield Row(number, 1, line, bool(line.removeprefix(BYTE_ORDER_MARK).strip()))

    def parse(self, row: Row, file: str, text_key: str) -> Record | Failure:
        if isinstance(text := decode(row, file), Failure):
            return text
        fields = {"id": f"{file}:{row.line}", text_key: text.rstrip("\r\n")}
        return Record.from_fields(file, row.line, fields, text_key)


class JsonLines(TextLines):
    def parse(self, row: Row, file: str, text_key: str) -> Record | Failure:
        if isinstance(line := decode(row, file), Failure):
            return line
        try:
            fields = json.loads(line.rstrip("\r\n"))
        except (ValueError, RecursionError) as error:
            return Failure(file, row.line, f"this line is not one whole JSON value: {error}")
        if not isinstance(fields, dict) or not isinstance(fields.get(text_key), str):
            cause = f'expected an object with a string under "{text_key}" (`text_key=...`).'
            return Failure(file, row.line, cause)
        if "\\u" in line and (half := _SURROGATE.search(fields[text_key])):
            cause = f"the text has half of a surrogate pair, {half[0]!a}, at offset {half.start()}."
            return Failure(file, row.line, cause)
        return Record(file, row.line, fields[text_key], fields, line.strip())


class WholeFile:
    """A document a file, with its line breaks as they are. Its id is the file's name."""

    def rows(self, lines: Iterable[bytes], first_line: int) -> Iterator[Row]:
        data, line_count = bytearray(), 0
        for line in lines:
            data += line
            line_count += 1
            if len(data) > MAX_DOCUMENT_BYTES:
                raise UnreadableFileError(
                    f"one document may have {MAX_DOCUMENT_BYTES:,} bytes. If the file holds a "
                    'document a line, pass `document_per="line"`.'
                )
        yield Row(first_line, line_count, bytes(data), is_record=True)

    def parse(self, row: Row, file: str, text_key: str) -> Record | Failure:
        if isinstance(text := decode(row, file), Failure):
            return text
        return Record.from_fields(file, row.line, {"id": file, text_key: text}, text_key)


def decode(row: Row, file: str) -> str | Failure:
    try:
        text = row.data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cause = f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8."
        return Failure(file, row.line, cause)
    if "\0" in text:
        return Failure(file, row.line, "this text holds a zero byte. Save the file as UTF-8.")
    return text


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_lines(path: Path) -> IO[str]:
    """One character for each byte, so that offsets hold and a bad byte spoils only its record.

    Text mode ends a line at LF, CRLF or CR, and binary mode only at LF.
    """
    if is_gzipped(path):
        return gzip.open(path, "rt", encoding="latin-1", newline="")
    return path.open(encoding="latin-1", newline="")


def as_bytes(lines: Iterable[str]) -> Iterator[bytes]:
    """For the lines of `open_lines`."""
    return (line.encode("latin-1") for line in lines)
