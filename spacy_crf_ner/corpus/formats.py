"""Finding the files, telling their format, and handing each to its reader."""

import re
from collections.abc import Iterator
from pathlib import Path

from .columns import read_columns
from .conllu import read_conllu
from .notes import Notes
from .records import Document
from .source import ReadOptions, Source, read_text

_READERS = {"columns": read_columns, "conllu": read_conllu}


def read_documents(
    path: Path, options: ReadOptions, lang: str, notes: Notes
) -> Iterator[tuple[str, Document]]:
    """Each document in a file, with the name of its format."""
    source = Source(path, read_text(path, options.encoding), options, notes)
    name = options.format
    if name == "auto":
        name = "conllu" if re.search(r"^1(\t[^\t\n]*){9}$", source.text, re.M) else "columns"
    for document in _READERS[name](source):
        yield name, document
