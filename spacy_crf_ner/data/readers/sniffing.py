"""Telling annotated data from raw text, by the first lines alone."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...runtime.errors import InputError
from ..bad_records import BadRecords
from ..notes import Notes
from ..records import Document, Record, count_entities
from ..source import NOT_DATA, ReadOptions, Source
from .detection import declared_format
from .formats import read_file

_SAMPLE_BYTES, _SAMPLE_FILES = 2**18, 20
_ONLY_ANNOTATED = (".spacy", ".ann", ".conll", ".conllu")


def holds_annotation(path: Path, lang: str) -> bool:
    """Whether a file or folder starts with entities that a person marked.

    Entities that are marked inline do not count, since raw HTML and Markdown look the same.
    """
    for file in islice(_data_files(path), _SAMPLE_FILES):
        notes = Notes()
        source = Source(file, _head(file), lang, ReadOptions(), notes, BadRecords(notes))
        if source.suffix in _ONLY_ANNOTATED or file.with_suffix(".ann").is_file():
            return True
        if declared_format(source) == "webanno":
            return True
        with suppress(InputError):  # Raw text is bad annotation, and so is a record that was cut.
            if any(map(_is_annotated, read_file(source))):
                return True
    return False


def _is_annotated(document: Document) -> bool:
    is_prediction = isinstance(document, Record) and document.status == "pending"
    return count_entities(document) > 0 and not is_prediction and document.format != "inline"


def _data_files(path: Path) -> Iterator[Path]:
    """In no order, since sorting would list the whole of a large folder."""
    if not path.is_dir():
        yield from [path] if path.is_file() else []
        return
    for file in path.rglob("*"):
        is_hidden = any(part[0] == "." for part in file.relative_to(path).parts)
        is_data = file.suffix == ".spacy" or not NOT_DATA.fullmatch(file.name)
        if file.is_file() and is_data and not is_hidden:
            yield file


def _head(file: Path) -> str:
    """Empty if the file is damaged or is not text. Its real reader says so."""
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as content:
            text = content.read(_SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return ""
    return "" if text.count("\0") > len(text) // 100 else text
