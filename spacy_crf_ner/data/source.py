"""One input file as text, with the user's settings for reading it."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..runtime.errors import InputError
from .bad_records import BadRecords
from .notes import Notes

BYTE_ORDER_MARK = "\ufeff"
# A file is held in memory whole, and a small .gz file can unpack to any size.
MAX_FILE_BYTES = 2**30
MAX_NESTING = 100
# Not str.splitlines, which also breaks at characters that may be tokens, such as U+2028.
_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")
# The files of a folder that are not parsed as text. `annotate` writes failures.jsonl.
NOT_DATA = re.compile(
    r"(readme|licen[cs]e)(\..*)?|failures\.jsonl|.*\.(md|conf|cfg|spacy)", re.IGNORECASE
)
_OTHER_FILES = {
    ".zip": "unpack this archive, and give its folder.",
    ".xlsx": "save this workbook as CSV.",
}


@dataclass(frozen=True)
class ReadOptions:
    """The settings of `convert` that decide which Docs a file becomes."""

    format: str = "auto"
    encoding: str = "utf-8"
    scheme: str = "auto"
    tag_names: Sequence[str] = ()
    # Counted from 1, as the user gives them.
    token_column: int | None = None
    tag_column: int | None = None
    sentence_column: int | None = None
    # The user's name for a field, by its role: {"text": "body"}.
    fields: Mapping[str, str] = field(default_factory=dict)
    # The span group that is being made, if any. Layers that may overlap are then all read.
    spans_key: str | None = None
    by_sentence: bool = False
    align: str = "unknown"
    offsets: str = "auto"
    ends: str = "auto"
    # The only labels that the data is annotated for, if it says nothing of others.
    annotated_labels: Sequence[str] | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    lang: str
    options: ReadOptions
    notes: Notes
    bad_records: BadRecords

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number and text. Files that were joined leave byte-order marks behind."""
        for number, match in enumerate(_LINE.finditer(self.text), 1):
            line = match[1]
            has_mark = line.startswith(BYTE_ORDER_MARK) and not re.match("[ \t|,;]", line[1:])
            yield number, line[1:] if has_mark else line

    def where(self, line: int) -> str:
        return f"{self.path}:{line}"


def visible_files(folder: Path) -> list[Path]:
    """The files below a folder, in order, without hidden ones and those in hidden folders."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(folder).parts)
    )


def read_text(path: Path, encoding: str) -> str:
    """The file's text. Line ends and a byte-order mark stay, since offsets may count them."""
    if advice := _OTHER_FILES.get(path.suffix.lower()):
        raise InputError(f"{path}: {advice}")
    try:
        text = _read_bytes(path).decode(encoding)
    except LookupError:
        raise InputError(f'`encoding=...`: there is no text encoding "{encoding}".') from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line}: this is not {encoding} text. Name the file's encoding "
            "with `encoding=...`, such as cp1252, gb18030 or utf-16."
        ) from None
    # Text copied from a database may hold a stray NUL. In UTF-16 they are every other byte.
    if text.count("\0") > 1 + len(text) // 10:
        raise InputError(f'{path}: this is a binary file, or it needs `encoding="utf-16"`.')
    return text


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path}: the limit is {MAX_FILE_BYTES:,} bytes a file. Split it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged, or not a gzip file: {error}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise too_large
    return content


def excerpt(value: object) -> str:
    """A value from the user's file, short enough for a message."""
    text = str(value)
    text = text if len(text) <= 60 else f"{text[:57]}..."
    return f'"{printable(text)}"'


def printable(text: str) -> str:
    """On one line, with control characters escaped."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def json_excerpt(value: Any) -> str:
    """A value as JSON, short enough for a message."""
    return excerpt(json.dumps(value, ensure_ascii=False, default=str))[1:-1]
