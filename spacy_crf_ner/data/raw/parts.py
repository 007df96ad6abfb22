"""Dividing the input into parts that any process can read by itself."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import IO

from ...runtime.errors import InputError
from .texts import Failure, Record, is_blank, is_gzipped, open_lines, parse_line


@dataclass
class Segment:
    path: Path
    name: str  # the same wherever the input lies
    offset: int  # in the file's bytes, after gzip
    first_line: int
    newline: str  # as for `open`
    lines: int = 0
    digest: str = ""
    fault: Failure | None = None  # why the file cannot be read past these lines


@dataclass
class Part:
    index: int
    records: int = 0
    segments: list[Segment] = field(default_factory=list)

    @property
    def faults(self) -> int:
        return sum(segment.fault is not None for segment in self.segments)


def plan_parts(root: Path, files: list[Path], part_size: int, newline: str = "") -> list[Part]:
    """One pass over the input that keeps a few numbers for each part.

    By default a line ends at LF, CRLF or CR.
    """
    parts = [Part(0)]
    for path in files:
        name = path.relative_to(root).as_posix() if root.is_dir() else path.name
        segment, digest, offset = Segment(path.absolute(), name, 0, 1, newline), sha256(), 0
        parts[-1].segments.append(segment)
        try:
            with open_lines(path, newline) as lines:
                for number, characters in enumerate(lines, 1):
                    line = characters.encode("latin-1")
                    if not is_blank(line):
                        if parts[-1].records == part_size:
                            segment.digest, digest = digest.hexdigest(), sha256()
                            segment = Segment(segment.path, name, offset, number, newline)
                            parts.append(Part(len(parts), segments=[segment]))
                        parts[-1].records += 1
                    digest.update(line)
                    segment.lines += 1
                    offset += len(line)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            cause = f"the file cannot be read from here on: {error}"
            segment.fault = Failure(name, segment.first_line + segment.lines, cause)
        segment.digest = digest.hexdigest()
    return parts


def input_digest(parts: list[Part]) -> str:
    segments = [(segment.name, segment.digest) for part in parts for segment in part.segments]
    return sha256(json.dumps(segments).encode()).hexdigest()


class PartReader(ExitStack):
    """Keeps its last file open: gzip can only seek by reading, and parts mostly come in order."""

    _file: IO[str]
    _open: tuple[Path, str, int, int] | None = None
    _next_line = 1

    def __del__(self) -> None:
        self.close()  # A worker keeps its reader between parts, and is not told of the last.

    def read(self, part: Part, text_key: str) -> Iterator[Record | Failure]:
        for segment in part.segments:
            digest = sha256()
            self._seek(segment)
            for number in range(segment.first_line, segment.first_line + segment.lines):
                line = self._read_line()
                digest.update(line)
                if not is_blank(line):
                    yield parse_line(line, segment.name, number, text_key)
            if digest.hexdigest() != segment.digest:
                raise InputError(f"{segment.path}: this file changed while it was being read.")
            if segment.fault:
                yield segment.fault

    def _read_line(self) -> bytes:
        self._next_line += 1
        return self._file.readline().encode("latin-1")

    def _seek(self, segment: Segment) -> None:
        status = segment.path.stat()
        identity = segment.path, segment.newline, status.st_mtime_ns, status.st_size
        if identity != self._open or self._next_line > segment.first_line:
            self.close()
            self._file = self.enter_context(open_lines(segment.path, segment.newline))
            self._open, self._next_line = identity, 1
        if is_gzipped(segment.path):
            # By lines, as in planning: other reads could meet damage before the last good line.
            while self._next_line < segment.first_line:
                self._read_line()
        else:
            self._file.seek(segment.offset)
            self._next_line = segment.first_line
