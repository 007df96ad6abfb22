"""OUT on disk: a line is appended and flushed for each answer, and read back by its key."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..atomic import atomic_output
from ..data.readers.label_answers import VERSION, VERSION_KEY, Line, parse_line, without_nulls
from ..runtime.errors import InputError

_LINE_START = f'{{"{VERSION_KEY}":'.encode()


class AnswerFile:
    """Memory holds only the offset of each key's last line. The caller holds the file's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.labels: list[str] = []  # of all lines, in the order of their first use
        self._offsets: dict[str, int] = {}
        self._size = 0
        self._line_count = 0

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Line]:
        """The last line of each key, in the order of their first lines."""
        if offsets := list(self._offsets.values()):
            with self.path.open("rb") as file:
                for offset in offsets:
                    file.seek(offset)
                    yield _decode(file.readline())

    def get(self, key: str) -> Line | None:
        if key not in self._offsets:
            return None
        with self.path.open("rb") as file:
            self._check_unchanged(file.fileno())
            file.seek(self._offsets[key])
            return _decode(file.readline())

    def check_format(self) -> None:
        """Refuse a file that another program wrote. It reads only the first bytes."""
        if self.path.exists():
            with self.path.open("rb") as file:
                first_line = file.readline()
            if not _LINE_START.startswith(first_line) and VERSION_KEY.encode() not in first_line:
                raise InputError(
                    f"{self.path}: it exists, and `label` did not write it. Give another name."
                )

    def load(self) -> None:
        """Index the file, and mend a last line that a crash cut short."""
        if not self.path.exists():
            return
        with self.path.open("r+b") as file:
            for number, data in enumerate(file, 1):
                where = f"{self.path}:{number}"
                if not data.strip():
                    self._size += len(data)
                    continue
                try:
                    line = json.loads(data)
                except ValueError as error:
                    if not _is_cut_short(data):
                        raise InputError(
                            f"{where}: not valid JSON: {error}. Mend or remove this line."
                        ) from None
                    # The page was never told that this one was saved.
                    warnings.warn(f"{where}: an unfinished line is removed.", stacklevel=1)
                    file.truncate(self._size)
                    break
                parse_line(line, where)
                self._index(without_nulls(line), len(data))
                if not data.endswith(b"\n"):
                    self._size += file.write(b"\n")

    def append(self, line: Line) -> None:
        """When this returns the line is on disk. If it raises, the file is as it was."""
        data, is_new = _encode(line), not self._size
        flags = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0) | (os.O_CREAT * is_new)
        with os.fdopen(os.open(self.path, flags, 0o666), "wb", buffering=0) as file:
            self._check_unchanged(file.fileno())
            try:
                written = 0
                while written < len(data):
                    written += file.write(data[written:])
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._size)
                raise
        if is_new:
            _flush_folder(self.path.parent)
        self._index(line, len(data))

    def add_labels(self, labels: Iterable[str]) -> None:
        """They are saved at once, since no answer may follow."""
        if new := [label for label in labels if label not in self.labels]:
            self.append({"labels": [*self.labels, *new]})

    def replace(self, lines: Iterable[Line]) -> None:
        """Write the whole file anew, atomically."""
        new = AnswerFile(self.path)
        with atomic_output(self.path) as draft, draft.open("wb") as file:
            for line in lines:
                new._index(line, file.write(_encode(line)))
        _flush_folder(self.path.parent)
        self._offsets, self._size, self._line_count = new._offsets, new._size, new._line_count
        self.labels = list(dict.fromkeys([*self.labels, *new.labels]))

    def compact(self) -> None:
        """Leave one line for each key, so that any other program can read the file."""
        if self._line_count > len(self._offsets):
            with self.path.open("rb") as file:
                self._check_unchanged(file.fileno())
            self.replace(self._current_lines())

    def _current_lines(self) -> Iterator[Line]:
        used: dict[str, None] = {}
        for line in self:
            used.update(dict.fromkeys(_labels_of(line)))
            yield line
        if used.keys() != set(self.labels):
            yield {"labels": self.labels}

    def _index(self, line: Line, length: int) -> None:
        if "key" in line:
            self._offsets[line["key"]] = self._size
        self.labels += [one for one in dict.fromkeys(_labels_of(line)) if one not in self.labels]
        self._size += length
        self._line_count += 1

    def _check_unchanged(self, descriptor: int) -> None:
        if os.fstat(descriptor).st_size != self._size:
            raise OSError("another program has changed it. Stop the command, and run it again")


def _is_cut_short(data: bytes) -> bool:
    """Whether nothing is wrong with a line but that its end is missing, as after a crash."""
    text = data.decode(errors="ignore").rstrip("\0")
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        # The error is placed at the start of a string, or of a word such as `false` or `\u2028`.
        is_at_end = error.msg.startswith("Unterminated") or error.pos >= len(text) - 5
        return is_at_end and not data.endswith(b"\n")
    return False


def _labels_of(line: Line) -> list[str]:
    return [label for part in (line, *line.get("reviews", ())) for label in part["labels"]]


def _decode(data: bytes) -> Line:
    return without_nulls(json.loads(data))


def _encode(line: Line) -> bytes:
    if "spans" in line:  # With their words, so that an edit of the text cannot shift them unseen.
        spans = [{**one, "text": line["text"][one["start"] : one["end"]]} for one in line["spans"]]
        line = {**line, "spans": spans}
    text = json.dumps({VERSION_KEY: VERSION, **line}, ensure_ascii=False)
    # Some programs end a line at these too.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return f"{text}\n".encode(errors="replace")  # A file's name may hold half a surrogate pair.


def _flush_folder(folder: Path) -> None:
    """A new file's name is on disk only once its folder is. Windows cannot open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
