"""Reading a term list: a term a line, a table of term and label, or EntityRuler patterns."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..runtime.errors import InputError

_DELIMITERS = "\t;,|"
_EXCEL_SEPARATOR = re.compile(r"\Asep=.")
# A header's names. The first that is there wins.
_TERM_NAMES = ("term", "terms", "pattern", "phrase", "text", "name", "word", "entity")
_LABEL_NAMES = ("label", "labels", "type", "entity type", "tag", "category", "class")
# Room for a title and a few remarks above the header.
_HEADER_ROWS = 20
# With so many rows for each label, a first row with a label of its own is likely a header.
_ROWS_PER_LABEL = 3


class Term(NamedTuple):
    place: str  # its file and line
    pattern: str | list[dict[str, Any]]
    label: str
    any_case: bool = False


def read_terms(path: Path) -> Iterator[Term]:
    readers = {
        ".jsonl": _patterns,
        ".json": _patterns,
        ".csv": _table,
        ".tsv": _table,
        ".txt": _lines,
    }
    if (reader := readers.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path}: this is neither a model nor a term list. Check the order of the arguments. "
            "A term list is a .txt file with one term on each line, a .csv or .tsv file of term "
            "and label, or EntityRuler patterns in a .jsonl or .json file."
        )
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8. Save the file as UTF-8: in Excel, as CSV UTF-8."
        ) from None
    spelled: dict[str, str] = {}
    for term in reader(path, text):
        if (first := spelled.setdefault(term.label.casefold(), term.label)) != term.label:
            raise InputError(f"{term.place}: the label {term.label} is written {first} above.")
        yield term


def _lines(path: Path, text: str) -> Iterator[Term]:
    """The label is the file's name. With tabs, it is the table that Excel saves as text."""
    lines = [(number, line.strip()) for number, line in _numbered_lines(text)]
    if 2 * sum("\t" in line for _, line in lines) > len(lines):
        yield from _table(path, text)
        return
    for number, line in lines:
        if "\t" in line:
            raise InputError(f"{path}:{number}: expected one term, but this line holds a tab.")
        term = " ".join(line.split())
        yield Term(f"{path}:{number}", term, path.stem, any_case=term.islower())


def _patterns(path: Path, text: str) -> Iterator[Term]:
    for place, fields in _json_values(path, text):
        match fields:
            case {"label": str(label), "pattern": str(phrase)} if label.strip() and phrase.strip():
                yield Term(place, phrase.strip(), label.strip())
            case {"label": str(label), "pattern": [_, *_] as tokens} if label.strip():
                yield Term(place, tokens, label.strip())
            case _:
                raise InputError(
                    f'{place}: expected a "label", and a "pattern" that is a string or a list of '
                    'tokens, as in {"label": "DRUG", "pattern": "aspirin"}.'
                )


def _json_values(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """Each with its place: the items of one list, or else a value a line."""
    if text.lstrip().startswith("["):
        try:
            values = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}:{error.lineno}: this is not valid JSON: {error.msg}"
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: this JSON cannot be read: {error}") from None
        yield from ((f"{path}: pattern {number}", value) for number, value in enumerate(values, 1))
        return
    for number, line in _numbered_lines(text):
        try:
            yield f"{path}:{number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}:{number}: this line is not one whole JSON value ({error}). Expected a "
                "pattern a line, or one list of patterns."
            ) from None


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank. Files that were joined leave byte-order marks behind."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if (content := line.removeprefix("\ufeff")).strip():
            yield number, content


def _table(path: Path, text: str) -> Iterator[Term]:
    text = _EXCEL_SEPARATOR.sub("", text)
    rows = list(_rows(path, text, _delimiter(text)))
    header, columns, width = None, (0, 1), 2
    for index, (_, cells) in enumerate(rows[:_HEADER_ROWS]):
        if named := _named_columns(cells):
            header, columns, width = cells, named, len(cells)
            # Above it, a row of one cell is a title or a remark.
            rows = [row for row in rows[:index] if sum(map(bool, row[1])) > 1] + rows[index + 1 :]
            break
    if header is None and (named := _custom_header(rows)):
        header, columns = rows[0][1], named
    for place, cells in rows:
        if cells == header:  # Joining files repeats it.
            continue
        if len(cells) > width:
            raise InputError(
                f"{place}: {len(cells)} cells, where {width} were expected. Quote a term that "
                'holds the delimiter. With more columns, add a header with "term" and "label".'
            )
        term, label = (cells[column] if column < len(cells) else "" for column in columns)
        if not (term and label):
            raise InputError(f"{place}: expected a term and its label, as in: aspirin,DRUG")
        yield Term(place, term, label, any_case=term.islower())


def _custom_header(rows: list[tuple[str, list[str]]]) -> tuple[int, int] | None:
    """The columns of one such as "Disease,Type". A row that may be a term is kept as one."""
    if not rows or len(rows[0][1]) != 2:
        return None
    place, first = rows[0]
    others = [cells for _, cells in rows if cells != first and len(cells) == 2]
    columns = [{cells[column] for cells in others} for column in (0, 1)]
    for term, label in ((0, 1), (1, 0)):
        is_name = first[label].lower() in _LABEL_NAMES and first[label] not in columns[label]
        fits = first[0].isupper() == first[1].isupper() and len(columns[label]) <= len(
            columns[term]
        )
        if others and is_name and fits:
            return term, label
    if others and first[1] not in columns[1] and len(others) >= _ROWS_PER_LABEL * len(columns[1]):
        warnings.warn(
            f"{place}: no other term has the label {first[1]}. If this row is a header, make it "
            "term,label.",
            stacklevel=2,
        )
    return None


def _delimiter(text: str) -> str:
    """The one that most lines hold. A comma loses a tie, since terms hold commas too."""
    lines = text.splitlines()
    return max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """Those that are not empty, without their last empty cells."""
    lines = io.StringIO(text, newline="")
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield f"{path}:{number}", cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{number}: this row cannot be read: {error}") from None


def _named_columns(cells: list[str]) -> tuple[int, int] | None:
    names = [cell.lower().replace("_", " ") for cell in cells]
    terms, labels = (
        [names.index(name) for name in known if name in names]
        for known in (_TERM_NAMES, _LABEL_NAMES)
    )
    return (terms[0], labels[0]) if terms and labels else None
