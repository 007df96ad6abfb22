"""A Parquet file: one column is the text, and the others are kept as fields."""

import math
from base64 import b64encode
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from ...runtime.errors import InputError
from .records import Failure, Record, find_column, missing_column

_BATCH_ROWS = 256
# With no buffer, PyArrow reads a whole row group at once, and that may be the whole file.
_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class ParquetTable:
    row_count: int
    text_column: str

    @classmethod
    def from_schema(cls, path: Path, text_key: str) -> "ParquetTable":
        with _open(path) as file:
            names = file.schema_arrow.names
            if (column := find_column(names, text_key)) is None:
                raise missing_column(path, text_key, names)
            return cls(file.metadata.num_rows, names[column])

    def read(
        self, path: Path, name: str, first_row: int, text_key: str
    ) -> Generator[Record | Failure, None, None]:
        """From `first_row`, which counts from 1, to the end of the file."""
        for number, row in enumerate(_rows(path, first_row - 1), first_row):
            text = row[self.text_column]
            try:
                # Older writers do not mark a column of bytes as text.
                text = text.decode("utf-8") if isinstance(text, bytes) else text
            except UnicodeDecodeError as error:
                yield Failure(name, number, f"byte {error.start + 1} of the text is not UTF-8.")
                continue
            if not isinstance(text, str):
                found = "null" if text is None else type(text).__name__
                cause = f'expected a string in "{self.text_column}" (`text_key=...`), not {found}.'
                yield Failure(name, number, cause)
                continue
            fields = {
                text_key if key == self.text_column else key: _json_value(value)
                for key, value in (row | {self.text_column: text}).items()
            }
            yield Record.from_fields(name, number, fields, text_key)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            f'{path}: reading Parquet needs: pip install "spacy-crf-ner[parquet]"'
        ) from None
    with path.open("rb") as stream:
        try:
            yield ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: damaged, or not a Parquet file: {error}") from None


def _rows(path: Path, skipped_rows: int) -> Iterator[dict[str, Any]]:
    with _open(path) as file:
        import pyarrow

        schema = pyarrow.schema(map(_convertible_field, file.schema_arrow))
        for group in range(file.num_row_groups):
            if skipped_rows >= (group_rows := file.metadata.row_group(group).num_rows):
                skipped_rows -= group_rows
                continue
            # No threads: each worker process has one core.
            for batch in file.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                if skipped_rows < len(batch):
                    yield from batch.slice(skipped_rows).cast(schema, safe=False).to_pylist()
                skipped_rows = max(0, skipped_rows - len(batch))


def _convertible_field(field: Any) -> Any:
    """Python's times have no nanoseconds, so Arrow itself writes times as strings."""
    import pyarrow
    from pyarrow import types

    kind = field.type
    if types.is_timestamp(kind) or types.is_time(kind) or types.is_date(kind):
        kind = pyarrow.string()
    elif types.is_duration(kind):
        kind = pyarrow.duration("us")
    elif types.is_struct(kind):
        kind = pyarrow.struct(map(_convertible_field, kind))
    elif types.is_list(kind) or types.is_large_list(kind):
        kind = pyarrow.large_list(_convertible_field(kind.value_field))
    elif types.is_map(kind):
        kind = pyarrow.map_(*map(_convertible_field, (kind.key_field, kind.item_field)))
    return field.with_type(kind)


def _json_value(value: Any) -> Any:
    """A value that both JSON and a DocBin can hold."""
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case None | bool() | int() | float() | str():
            return value
        case dict():
            return {key: _json_value(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_json_value, value))
        case bytes():
            return b64encode(value).decode("ascii")
        case timedelta():
            return value.total_seconds()
        case _:  # A decimal keeps every digit as a string, and so does a UUID.
            return str(value)
