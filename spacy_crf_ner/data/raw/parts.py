"""Dividing the input into parts that any process can read by itself."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, Any, get_args

from ...outputs import checksum
from ...runtime.errors import InputError
from .files import DocumentPer, find_files, find_format
from .lines import READ_ERRORS, LineFormat, WholeFile, as_bytes, is_gzipped, open_lines
from .parquet_table import ParquetTable
from .records import Failure, Record


@dataclass(slots=True)
class Segment:
    """The share of one file that lies in one part."""

    path: Path
    name: str  # the same wherever the input lies
    format: LineFormat | ParquetTable
    offset: int = 0  # in the file's bytes, after gzip
    first_line: int = 1  # in a Parquet file, rows count as lines
    lines: int = 0
    records: int = 0
    digest: str = ""  # of these lines, or of a whole Parquet file
    fault: Failure | None = None  # why the file cannot be read past these lines


@dataclass
class Part:
    index: int
    records: int = 0
    segments: list[Segment] = field(default_factory=list)

    @property
    def faults(self) -> int:
        return sum(segment.fault is not None for segment in self.segments)


def plan_input(
    source: str | Path,
    *,
    outside: Path,
    part_size: int = 10_000,
    text_key: str = "text",
    document_per: DocumentPer | None = None,
) -> tuple[list[Part], list[Path]]:
    """Return the parts of a file or a folder, and the files in the folder that are not read.

    It makes one pass over the input, and keeps only a few numbers for each part. Nothing in
    `outside`, which is the command's output, is input. By default, plain text is a document a file
    in a folder, and a document a line in a single file.
    """
    if document_per not in (None, *get_args(DocumentPer)):
        raise InputError(f'document_per must be "file" or "line", not {document_per!r}.')
    root = Path(source)
    files, other_files = find_files(root, outside=outside, text_key=text_key)
    is_folder = root.is_dir()
    document_per = document_per or ("file" if is_folder else "line")
    parts = [Part(0)]
    for path in files:
        name = path.relative_to(root).as_posix() if is_folder else path.name
        format = find_format(path, text_key, document_per)
        segment = Segment(path.absolute(), name, format)
        if isinstance(format, ParquetTable):
            _plan_rows(segment, format.row_count, parts, part_size)
        else:
            _plan_lines(segment, format, parts, part_size)
    return parts, other_files


def _plan_lines(segment: Segment, format: LineFormat, parts: list[Part], part_size: int) -> None:
    parts[-1].segments.append(segment)
    digest, offset = sha256(), 0
    try:
        with open_lines(segment.path) as file:
            for row in format.rows(as_bytes(file), 1):
                if row.is_record and parts[-1].records == part_size:
                    segment.digest, digest = digest.hexdigest(), sha256()
                    segment = replace(
                        segment, offset=offset, first_line=row.line, lines=0, records=0
                    )
                    parts.append(Part(len(parts), segments=[segment]))
                parts[-1].records += row.is_record
                segment.records += row.is_record
                segment.lines += row.line_count
                digest.update(row.data)
                offset += len(row.data)
    except READ_ERRORS as error:
        cause = f"the file cannot be read from here on: {error}"
        segment.fault = Failure(segment.name, segment.first_line + segment.lines, cause)
    segment.digest = digest.hexdigest()


def _plan_rows(file: Segment, row_count: int, parts: list[Part], part_size: int) -> None:
    digest, planned = checksum(file.path), 0
    while planned < row_count:
        if parts[-1].records == part_size:
            parts.append(Part(len(parts)))
        rows = min(row_count - planned, part_size - parts[-1].records)
        segment = replace(file, first_line=planned + 1, lines=rows, records=rows, digest=digest)
        parts[-1].segments.append(segment)
        parts[-1].records += rows
        planned += rows


def input_digest(parts: list[Part]) -> str:
    """Changes with the files' names and content, and with how plain text is divided."""
    segments = [
        [segment.name, segment.digest, *(["file"] if isinstance(segment.format, WholeFile) else [])]
        for part in parts
        for segment in part.segments
    ]
    return sha256(json.dumps(segments).encode()).hexdigest()


def read_records(parts: Iterable[Part], text_key: str = "text") -> Iterator[Record | Failure]:
    with PartReader() as reader:
        for part in parts:
            yield from reader.read(part, text_key)


def read_texts(
    source: str | Path, *, outside: Path, text_key: str, document_per: DocumentPer | None
) -> Iterator[str]:
    """Only the texts, of the records that can be read."""
    parts, _ = plan_input(source, outside=outside, text_key=text_key, document_per=document_per)
    return (item.text for item in read_records(parts, text_key) if isinstance(item, Record))


class PartReader(ExitStack):
    """Keeps its last file open: gzip and Parquet seek by reading, and parts tend to be in order."""

    _file: IO[str]
    _parquet_records: Iterator[Record | Failure]
    _open: tuple[Any, ...] | None = None
    _next_line = 1

    def __del__(self) -> None:
        self.close()  # A worker keeps its reader between parts, and is not told of the last.

    def read(self, part: Part, text_key: str) -> Iterator[Record | Failure]:
        for segment in part.segments:
            if isinstance(segment.format, ParquetTable):
                yield from self._read_rows(segment, segment.format, text_key)
            elif segment.records:
                yield from self._read_lines(segment, segment.format, text_key)
            if segment.fault:
                yield segment.fault

    def _read_lines(
        self, segment: Segment, format: LineFormat, text_key: str
    ) -> Iterator[Record | Failure]:
        if self._must_reopen(segment):
            self._file = self.enter_context(open_lines(segment.path))
        if is_gzipped(segment.path):
            # By lines, as in planning: other reads could meet damage before the last good line.
            while self._next_line < segment.first_line:
                self._read_line()
        else:
            self._file.seek(segment.offset)
            self._next_line = segment.first_line
        digest = sha256()
        lines = (self._read_line() for _ in range(segment.lines))
        for row in format.rows(lines, segment.first_line):
            digest.update(row.data)
            if row.is_record:
                yield format.parse(row, segment.name, text_key)
        if digest.hexdigest() != segment.digest:
            raise _file_changed(segment)

    def _read_line(self) -> bytes:
        self._next_line += 1
        return self._file.readline().encode("latin-1")

    def _read_rows(
        self, segment: Segment, table: ParquetTable, text_key: str
    ) -> Iterator[Record | Failure]:
        is_new = self._must_reopen(segment, text_key, segment.name, segment.digest)
        if is_new or self._next_line != segment.first_line:
            self.close()
            records = table.read(segment.path, segment.name, segment.first_line, text_key)
            self._parquet_records = self.enter_context(closing(records))
        # Until the segment is read to its end, the next call must not go on from here.
        identity, self._open = self._open, None
        if is_new and checksum(segment.path) != segment.digest:
            raise _file_changed(segment)
        yield from islice(self._parquet_records, segment.lines)
        self._open, self._next_line = identity, segment.first_line + segment.lines

    def _must_reopen(self, segment: Segment, *settings: str) -> bool:
        """If so, the file that is open has been closed."""
        status = segment.path.stat()
        identity = segment.path, status.st_mtime_ns, status.st_size, *settings
        if identity == self._open and self._next_line <= segment.first_line:
            return False
        self.close()
        self._open, self._next_line = identity, 1
        return True


def _file_changed(segment: Segment) -> InputError:
    return InputError(f"{segment.path}: this file changed while it was being read.")
