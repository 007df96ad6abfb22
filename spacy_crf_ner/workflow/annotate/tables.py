"""Parts with a row for each entity, in CSV or Parquet."""

import csv
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...data.raw.records import Failure, Record, encode_json
from ...runtime.errors import InputError
from .entities import ENTITY_FIELDS, find_entities

# A spreadsheet takes a cell that starts with one of these for a formula, even in quotes.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP = 50_000


@dataclass(frozen=True)
class _Table:
    keep: tuple[str, ...]  # the record's fields that become further columns

    @property
    def columns(self) -> tuple[str, ...]:
        return "id", *ENTITY_FIELDS, *self.keep

    def annotate(self, nlp: Language, records: list[Record]) -> list[tuple[Any, ...] | Failure]:
        found = find_entities(nlp, [record.text for record in records])
        rows: list[tuple[Any, ...] | Failure] = []
        for record, entities in zip(records, found, strict=True):
            record_id, *kept = map(_as_string, [record.id, *map(record.fields.get, self.keep)])
            rows += [(record_id, *entity.values(), *kept) for entity in entities]
        return rows


class CsvRows(_Table):
    suffix = "csv"

    def write(self, encoded: Iterable[tuple[Any, ...]], path: Path) -> None:
        # Excel reads a file as UTF-8 only if it has a byte-order mark.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_not_a_formula, self.columns))
            writer.writerows(map(_not_a_formula, row) for row in encoded)


class ParquetRows(_Table):
    suffix = "parquet"

    def __init__(self, keep: tuple[str, ...]) -> None:
        super().__init__(keep)
        try:
            import pyarrow  # noqa: F401
        except ImportError:
            raise InputError(
                'writing Parquet needs: pip install "spacy-crf-ner[parquet]"'
            ) from None

    def write(self, encoded: Iterable[tuple[Any, ...]], path: Path) -> None:
        import pyarrow
        from pyarrow.parquet import ParquetWriter

        numbers = {"start": "int64", "end": "int64", "confidence": "float64"}
        schema = pyarrow.schema([(name, numbers.get(name, "string")) for name in self.columns])
        rows = iter(encoded)
        with path.open("wb") as file, ParquetWriter(file, schema) as writer:
            while group := list(islice(rows, _ROW_GROUP)):
                writer.write_table(pyarrow.table(list(zip(*group, strict=True)), schema=schema))


def _as_string(value: Any) -> str | None:
    """So that a column has one type in every part, whatever the records hold."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return encode_json(text).decode()


def _not_a_formula(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
