"""Which files hold the input, and the format of each."""

from pathlib import Path
from typing import Literal

from ...runtime.errors import InputError
from .csv_table import CsvTable
from .lines import JsonLines, LineFormat, TextLines, WholeFile
from .parquet_table import ParquetTable
from .records import MissingColumnError

DocumentPer = Literal["file", "line"]

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_TEXT_SUFFIXES = (".txt", ".md")
_FOLDER_SUFFIXES = (*_TEXT_SUFFIXES, *_JSON_SUFFIXES, *_TABLE_SUFFIXES)
_ANNOTATED = (".spacy", ".conll", ".conllu")
_NOT_RAW_TEXT = (".xlsx", ".xls", ".docx", ".pdf", ".zip")
# What comes with a downloaded data set, and is not part of its data.
_DOCUMENTATION = ("readme", "license", "licence")
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_FILES_SHOWN = 5


def find_files(path: Path, *, outside: Path, text_key: str) -> tuple[list[Path], list[Path]]:
    """The files to read, in order, and a folder's other files. Nothing in `outside` is input."""
    if not path.is_dir():
        if not path.is_file():
            raise InputError(f"{path}: no such file or folder.")
        if _suffix(path) in _ANNOTATED:
            raise InputError(
                f"{path}: this is annotated data, and raw text is expected here: plain text, "
                "JSONL, CSV, TSV or Parquet. To score a model on it, use `spacy crf-ner report`."
            )
        if _suffix(path) in _NOT_RAW_TEXT:
            raise InputError(
                f"{path}: expected plain text, JSONL, CSV, TSV or Parquet, not a {_suffix(path)} "
                "file. Save it as one of those."
            )
        return [path], []
    output = outside.resolve()
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not is_hidden(file.relative_to(path))
        and not file.resolve().is_relative_to(output)
    ]
    readable = [file for file in visible if _suffix(file) in _FOLDER_SUFFIXES]
    if not readable:
        raise InputError(f"{path}: this folder holds no {', '.join(_FOLDER_SUFFIXES)} file.")
    if any(_suffix(file) not in _TEXT_SUFFIXES for file in readable):
        readable = [file for file in readable if file.stem.lower() not in _DOCUMENTATION]
    # A table with no text column, beside files of text, is an index of them. If there is nothing
    # else, the tables are kept, and planning fails with a list of their columns.
    readable = [file for file in readable if _has_text(file, text_key)] or readable
    chosen = set(readable)
    return readable, [file for file in visible if file not in chosen]


def describe_other_files(files: list[Path]) -> str:
    """The note on the files of a folder that `find_files` left out."""
    names = ", ".join(map(str, files[:_FILES_SHOWN])) + (", ..." if files[_FILES_SHOWN:] else "")
    return f"Files that are not raw text were not read ({len(files):,} in all): {names}"


def find_format(path: Path, text_key: str, document_per: DocumentPer) -> LineFormat | ParquetTable:
    """`document_per` applies to plain text. In the other formats each record is a document."""
    suffix = _suffix(path)
    if suffix == ".parquet":
        return ParquetTable.from_schema(path, text_key)
    if suffix in _TABLE_SUFFIXES:
        return CsvTable.from_header(path, text_key)
    if suffix in _JSON_SUFFIXES:
        return JsonLines()
    return WholeFile() if document_per == "file" else TextLines()


def is_hidden(relative_path: Path) -> bool:
    """Dot files, and system files such as Thumbs.db that a file manager leaves in a folder."""
    return any(part[0] == "." or part.lower() in _SYSTEM_FILES for part in relative_path.parts)


def _has_text(path: Path, text_key: str) -> bool:
    try:
        find_format(path, text_key, "file")
    except MissingColumnError:
        return False
    return True


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
