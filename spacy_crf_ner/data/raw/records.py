"""What the readers give: a text with its other fields, or the reason why one cannot be read."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ...runtime.errors import InputError

_COLUMNS_SHOWN = 30


class Record(NamedTuple):
    file: str
    line: int  # in a Parquet file, the row
    text: str
    fields: dict[str, Any]  # all of them, the text included
    json: str  # the fields as a JSON object, spelled as in the input if that is JSONL

    @classmethod
    def from_fields(cls, file: str, line: int, fields: dict[str, Any], text_key: str) -> "Record":
        return cls(file, line, fields[text_key], fields, json.dumps(fields, ensure_ascii=False))

    @property
    def id(self) -> Any:
        """Its field `id`, in any case, or else its file and line."""
        if (found := self.fields.get("id")) is None:
            others = (self.fields.get(key) for key in ("ID", "Id"))
            found = next((value for value in others if value is not None), None)
        return f"{self.file}:{self.line}" if found is None else found

    def failure(self, cause: str) -> "Failure":
        return Failure(self.file, self.line, cause)


class Failure(NamedTuple):
    """The cause must not quote the record, since it is also written beside redacted text."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class MissingColumnError(InputError):
    """A table has no column with the name that was given for the text."""


def missing_column(path: Path, text_key: str, columns: Iterable[str]) -> MissingColumnError:
    names = [json.dumps(name[:40], ensure_ascii=False) for name in columns]
    listed = ", ".join(names[:_COLUMNS_SHOWN]) + (", ..." if len(names) > _COLUMNS_SHOWN else "")
    return MissingColumnError(
        f'{path}: no column is named "{text_key}". Its columns are: {listed or "none"}. '
        "Name the one that holds the text with `text_key=...`."
    )


def find_column(columns: list[str], text_key: str) -> int | None:
    """The index of the column of that name, or else of one that differs only in case."""
    if text_key in columns:
        return columns.index(text_key)
    folded = [name.strip().casefold() for name in columns]
    return folded.index(text_key.casefold()) if text_key.casefold() in folded else None


def encode_json(text: str) -> bytes:
    """UTF-8 cannot hold a lone surrogate, from an id or a file's name, but JSON's escape can."""
    return text.encode("utf-8", "backslashreplace")
