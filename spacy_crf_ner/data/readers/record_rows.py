"""Tables with a text a row, and its spans or tags in a cell: Label Studio's CSV, or pandas'."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations
from typing import Any, NamedTuple

from ...runtime.errors import InputError
from ..records import Document
from ..source import Source, excerpt
from .blocks import Row
from .csv_rows import csv_rows
from .json_layouts import NAMES, Fields, normalize_name
from .json_records import read_records
from .json_values import embedded_value
from .table import HEADER_LINES
from .tagging import TAG
from .token_records import tag_list

# Enough to get past the tasks that nobody annotated.
_SAMPLE_ROWS = 200
_COLUMNS_TRIED = 6
_SPANS_START = re.compile(r"""\s*(\[\s*[\[{(]|\{\s*["'])""")


class Table(NamedTuple):
    delimiter: str
    skip_spaces: bool
    # Its line is 0 if the file has none.
    header: Row


def find_record_table(source: Source) -> Table | None:
    for delimiter in ",\t;":
        if delimiter not in source.text[:100_000]:
            continue
        rows: list[Row] = []
        with suppress(InputError):
            rows.extend(islice(csv_rows(source, delimiter), _SAMPLE_ROWS))
        rows = [row for row in rows if len(row.cells) > 1]
        for index, row in enumerate(rows[:HEADER_LINES]):
            if _is_record_header(row, rows[index + 1 :], source):
                line = next(islice(source.lines(), row.line - 1, None))[1]
                return Table(delimiter, f"{delimiter} " in line, row)
            if any(map(tag_list, row.cells)):
                break
        if header := _guessed_header(rows):
            return Table(delimiter, False, header)
    return None


def _guessed_header(rows: list[Row]) -> Row | None:
    """Names for a column of sentences and one of their tags, under a foreign header or none."""
    width = min((len(row.cells) for row in rows), default=0)
    for text, tags in permutations(range(min(width, _COLUMNS_TRIED)), 2):
        body = rows if tag_list(rows[0].cells[tags]) else rows[1:]
        if 2 * sum(_is_sentence_and_tags(r.cells[text], r.cells[tags]) for r in body) > len(body):
            names = [{text: "text", tags: "tags"}.get(i, f"#{i}") for i in range(width)]
            return Row(0 if body is rows else rows[0].line, names)
    return None


def _is_record_header(header: Row, body: list[Row], source: Source) -> bool:
    names = Fields(dict.fromkeys(cell.strip() for cell in header.cells), source.options.fields)
    if {"annotationid", "annotator"} <= set(map(normalize_name, header.cells)):
        return True
    if not (names.named("text") or names.named("tokens")):
        return False
    rows = [Fields(dict(zip(names.values, row.cells, strict=False)), names.chosen) for row in body]
    if all(names.named(role) for role in ("text", "start", "end", "label")):
        # A table with a token a row may have the same header.
        has_sentences = 2 * sum(" " in (row.get("text") or "").strip() for row in rows) > len(rows)
        return has_sentences or not any(TAG.fullmatch(row.get("label") or "") for row in rows)
    return any(map(_has_annotated_sentence, rows))


def _has_annotated_sentence(row: Fields) -> bool:
    text_keys = row.named("text") + row.named("tokens")
    text = row.get("text") or row.get("tokens") or ""
    known = row.named("spans") + row.named("tags")
    return any(
        _SPANS_START.match(cell)
        or (key in known and isinstance(embedded_value(cell), list))
        or _is_sentence_and_tags(text, cell)
        for key, cell in row.values.items()
        if key not in text_keys
    )


def _is_sentence_and_tags(text: str, cell: str) -> bool:
    """One token may have the tags of several layers."""
    words = re.split(r"[\s\x02]+", text.strip())
    count = len(tag_list(cell) or ())
    return count > 1 and (len(words) > 1 or count == len(text)) and not tag_list(text)


def read_record_rows(source: Source, table: Table) -> Iterator[Document]:
    return read_records(_records(source, table), source)


def _records(source: Source, table: Table) -> Iterator[tuple[str, dict[str, Any]]]:
    chosen = source.options.fields.values()
    keys = [
        name if name in chosen else re.sub(r"\s+", "_", name.lower())
        for name in map(str.strip, table.header.cells)
    ]
    rows = csv_rows(source, table.delimiter, skip_spaces=table.skip_spaces, skip_bad_rows=True)
    for line, cells in rows:
        where = source.where(line)
        if line == table.header.line or cells == table.header.cells or not "".join(cells).strip():
            continue
        if line < table.header.line:
            source.notes.inform("line above the header", where)
            continue
        try:
            record = _record(keys, cells, table.delimiter, where, source)
        except InputError as error:
            source.bad_records.skip(error)
        else:
            yield where, record


def _record(
    keys: list[str], cells: list[str], delimiter: str, where: str, source: Source
) -> dict[str, Any]:
    if "".join(cells[len(keys) :]).strip() or "".join(keys[len(cells) :]):
        raise InputError(
            f"{where}: expected {len(keys)} columns but found {len(cells)}. "
            f"A cell with {excerpt(delimiter)} in it must be in quotation marks."
        )
    named = zip(keys, cells, strict=False)
    return {key: _value(key, cell, where, source) for key, cell in named if key}


def _value(key: str, cell: str, where: str, source: Source) -> Any:
    if not cell.strip():
        return None
    if key == "id" and (number := re.fullmatch(r"\s*(0|[1-9][0-9]{0,17})(\.0)?\s*", cell)):
        return int(number[1])
    value = embedded_value(cell)
    if normalize_name(key) in NAMES["text"] or key == source.options.fields.get("text"):
        is_tokens = isinstance(value, list) and value and all(isinstance(v, str) for v in value)
        return value if is_tokens else cell
    if value is cell and _SPANS_START.match(cell):
        raise InputError(f"{where}: the cell {excerpt(cell)} is not valid JSON. Was it cut?")
    return value
