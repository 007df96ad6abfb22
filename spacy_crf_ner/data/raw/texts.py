"""Unlabelled input: JSONL, or a document a line, gzipped or not, in a file or a folder."""

import gzip
import json
import re
from pathlib import Path
from typing import IO, Any, NamedTuple

from ...runtime.errors import InputError

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_FOLDER_SUFFIXES = (*_JSON_SUFFIXES, ".txt")
_NOT_A_TEXT_A_LINE = (".spacy", ".csv", ".tsv", ".conll", ".conllu", ".parquet", ".xlsx", ".zip")
_DESKTOP_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    file: str
    line: int
    text: str
    fields: dict[str, Any]
    json: str  # the fields as the input spelled them

    def failure(self, cause: str) -> "Failure":
        return Failure(self.file, self.line, cause)


class Failure(NamedTuple):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


def find_files(path: Path, *, outside: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, in order, and a folder's other files. Nothing in `outside` is input."""
    if not path.is_dir():
        if not path.is_file():
            raise InputError(f"{path}: no such file or folder.")
        if _suffix(path) in _NOT_A_TEXT_A_LINE:
            raise InputError(
                f"{path}: expected JSONL or a document a line, not a {_suffix(path)} file. "
                "If it does hold a document a line, name it .txt."
            )
        return [path], []
    output = outside.resolve()
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not is_clutter(file.relative_to(path))
        and not file.resolve().is_relative_to(output)
    ]
    readable = [file for file in visible if _suffix(file) in _FOLDER_SUFFIXES]
    if not readable:
        raise InputError(f"{path}: this folder holds no {', '.join(_FOLDER_SUFFIXES)} file.")
    return readable, [file for file in visible if _suffix(file) not in _FOLDER_SUFFIXES]


def is_clutter(relative_path: Path) -> bool:
    """Hidden files, and those that a desktop leaves in any folder that someone looks at."""
    return any(part[0] == "." or part.lower() in _DESKTOP_FILES for part in relative_path.parts)


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_lines(path: Path, newline: str) -> IO[str]:
    """One character for each byte, so that offsets hold and a bad byte spoils only its line."""
    if is_gzipped(path):
        return gzip.open(path, "rt", encoding="latin-1", newline=newline)
    return path.open(encoding="latin-1", newline=newline)


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(b"\xef\xbb\xbf").strip()


def parse_line(data: bytes, name: str, number: int, text_key: str) -> Record | Failure:
    """A line of text becomes a record whose id is its file and line."""
    try:
        line = data.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        return Failure(
            name, number, f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8."
        )
    if "\0" in line:
        return Failure(name, number, "this line holds a zero byte. Save the file as UTF-8 text.")
    if _suffix(Path(name)) not in _JSON_SUFFIXES:
        fields = {"id": f"{name}:{number}", text_key: line}
        return Record(name, number, line, fields, json.dumps(fields, ensure_ascii=False))
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        return Failure(name, number, f"this line is not one whole JSON value: {error}")
    if not isinstance(fields, dict) or not isinstance(fields.get(text_key), str):
        return Failure(
            name, number, f'expected an object with a string under "{text_key}" (--text-key).'
        )
    if "\\u" in line and (half := _SURROGATE.search(fields[text_key])):
        cause = f"the text has half of a surrogate pair, {half[0]!a}, at offset {half.start()}."
        return Failure(name, number, cause)
    return Record(name, number, fields[text_key], fields, line.strip())


def encode_json(text: str) -> bytes:
    """UTF-8 cannot hold a lone surrogate, from an id or a file's name, but JSON's escape can."""
    return text.encode("utf-8", "backslashreplace")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
