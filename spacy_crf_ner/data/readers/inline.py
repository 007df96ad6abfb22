"""Text with its entities marked in it, a document a line: <PER>Ada</PER>, or [Ada](PER)."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from ...runtime.errors import InputError
from ..records import Mention, Record
from ..source import MAX_NESTING, Source, excerpt
from .blocks import Row
from .csv_rows import csv_rows
from .json_layouts import NAMES, normalize_name

_ELEMENT = re.compile(
    r"<(?P<close>/?)(?P<name>[^\W\d][\w.-]*)(?::(?P<kind>[\w.-]+))?"
    r"(?P<attributes>\s[^<>=]*=[^<>]*|\s*/?)>"
)
_LABEL_ATTRIBUTE = re.compile(
    r"""\s(?:type|label|category|cat|class|tag)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))""", re.I
)
_WORDS, _LABEL = r"(?P<words>[^\[\]{}\r\n]+)", r"(?P<label>[^\W\d][\w-]*)"
_BRACKET_NOTATIONS = [
    re.compile(pattern)
    for pattern in (
        rf"\[{_WORDS}\]\({_LABEL}\)",
        rf"\[{_LABEL} : {_WORDS}\]",
        rf"\[(?P<label>[A-Z][A-Z_-]+) {_WORDS}\]",
        rf"\[[@$]{_WORDS}#{_LABEL}\*\]",
        rf"\{{\{{{_LABEL}:{_WORDS}\}}\}}",
    )
]
# A document's structure and formatting, which name no entity.
_STRUCTURE = re.compile(
    "a|b|body|br|corpus|div|doc|document|em|h[1-6l]|headline|html|i|li|p|paragraph|root|s|sent|"
    "sentence|span|strong|text|txt|u|ul"
)
_METADATA = re.compile(r"\s*(<(docno|docid|doctype)\b.*</\2>|<[?!].*>)\s*", re.I)
# A spreadsheet doubles the quotation marks in a cell.
_DOUBLED_QUOTES = re.compile(r'=""\w')
# Only whole references: html.unescape would also find one in "R&D&copy".
_REFERENCE = re.compile(r"&#?\w+;")


def count_marks(text: str) -> int:
    """Roughly how many entities are marked in this text."""
    return _count_elements(text) or max(len(one.findall(text)) for one in _BRACKET_NOTATIONS)


def _count_elements(text: str) -> int:
    paired = _paired_names(text)
    return sum(
        bool(_LABEL_ATTRIBUTE.search(tag["attributes"])) if name == "span" else name in paired
        for tag in _ELEMENT.finditer(text)
        if (name := tag["name"].lower()) == "span" or not _STRUCTURE.fullmatch(name)
    )


def _paired_names(text: str) -> set[str]:
    """The elements that are closed somewhere. Another, such as <unk>, is a word."""
    tags = list(_ELEMENT.finditer(text))
    names = {tag["name"].lower() for tag in tags if tag["close"]}
    return names | {"start", "end"} if any(tag["name"] == "END" for tag in tags) else names


@dataclass
class _TextBuilder:
    where: str
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    # The name, the start and the label of each element that is still open.
    open: list[tuple[str, int, str]] = field(default_factory=list)
    spans: list[Mention] = field(default_factory=list)

    def write(self, text: str) -> None:
        # Tags that stand between spaces would leave two.
        if not self.pieces or self.pieces[-1].endswith(" "):
            text = text.lstrip(" ")
        if text:
            self.pieces.append(text)
            self.length += len(text)

    def close(self, start: int, label: str) -> None:
        padding = len(self.pieces[-1]) - len(self.pieces[-1].rstrip()) if self.pieces else 0
        self.spans.append(Mention(start, max(self.length - padding, start), label))


def read_inline(source: Source) -> Iterator[Record]:
    records = list(_records(source))
    # An element that always holds a whole text, and entities in it, is a wrapper like <sentence>.
    whole, partial = set(), set()
    for record in records:
        for span in record.entities:
            if (span.start, span.end) != (0, len(record.text)):
                partial.add(span.label)
            elif len(record.entities) > 1 and span is record.entities[0]:
                whole.add(span.label)
    for label in sorted(wrappers := whole - partial):
        what = "tag around whole texts, not read as an entity"
        source.notes.warn(what, f"{source.path}: {label}")
    for record in records:
        record.entities = [span for span in record.entities if span.label not in wrappers]
        yield record


def _records(source: Source) -> Iterator[Record]:
    paired = _paired_names(source.text)
    notation = max(_BRACKET_NOTATIONS, key=lambda notation: len(notation.findall(source.text)))
    has_brackets = notation.search(source.text) and not _count_elements(source.text)
    root = _root_tags(source.text)
    unclosed_bracket = _unclosed_bracket(source.text, notation) if has_brackets else None
    lines = []
    for number, line in _lines(source):
        if _METADATA.fullmatch(line) or line.strip() in root:
            source.notes.inform("line of metadata or structure, not read", source.where(number))
        else:
            lines.append((source.where(number), line))
    position = 0
    while position < len(lines):
        where, line = lines[position]
        # After an error, reading goes on with the next line.
        position += 1
        if not line.strip():
            continue
        with source.bad_records.skip_on_error():
            builder = _TextBuilder(where)
            if unclosed_bracket:
                _read_brackets(line, builder, notation, unclosed_bracket)
            else:
                _read_elements(line, builder, paired, where, source)
                position = _read_until_closed(lines, position, builder, paired, source)
            if text := "".join(builder.pieces).rstrip():
                # Outer spans first, so that they win over inner spans with the same words.
                yield Record(where, text, builder.spans[::-1])


def _read_until_closed(
    lines: list[tuple[str, str]],
    position: int,
    builder: _TextBuilder,
    paired: set[str],
    source: Source,
) -> int:
    """Read on from `position` while an element is open. Return the position after that."""
    while builder.open:
        if position == len(lines) or not lines[position][1].strip():
            raise _never_closed(builder.where, builder.open[0][2])
        where, line = lines[position]
        builder.write("\n" if builder.pieces else "")
        _read_elements(line, builder, paired, where, source)
        position += 1
    return position


def _never_closed(where: str, label: str) -> InputError:
    return InputError(f"{where}: the entity {excerpt(label)} is never closed.")


def _unclosed_bracket(text: str, notation: re.Pattern[str]) -> re.Pattern[str]:
    """A pattern for one of the file's labels beside a bracket, in text whose marks are removed."""
    labels = "|".join({re.escape(match["label"]) for match in notation.finditer(text)})
    return re.compile(rf"(?:\[|\{{\{{|\]\()(?:{labels})[ :)]|#(?:{labels})\*")


def _root_tags(text: str) -> tuple[str, ...]:
    """Those of an element that holds the whole file."""
    first = _ELEMENT.search(text)
    closing = f"</{first['name']}>" if first else ""
    is_root = first and text.rstrip().endswith(closing) and text.count(closing) == 1
    return (first[0], closing) if first and is_root else ()


def _lines(source: Source) -> list[tuple[int, str]]:
    """The file's lines or, if it is a table, the cells of the column that has the marks."""
    lines = list(source.lines())
    rows = [Row(number, line.split("\t")) for number, line in lines if line.strip()]
    if source.suffix == ".csv" or _DOUBLED_QUOTES.search(source.text):
        tables = []
        for delimiter in "\t;,":
            with suppress(InputError):
                tables.append([row for row in csv_rows(source, delimiter) if "".join(row.cells)])
        rows = next(filter(_has_table, tables), []) or _one_column(tables, source)
    elif not _has_table(rows):
        return lines
    for title in rows[: (titles := _count_titles(rows))]:
        source.notes.inform("title above a table, not read", source.where(title.line))
    rows = rows[titles:]
    columns = list(zip(*(row.cells for row in rows), strict=True))
    marked = max(columns, key=lambda cells: count_marks("\n".join(cells)))
    source.notes.inform("column with no entities, not read", str(source.path), len(columns) - 1)
    has_header = normalize_name(marked[0]) in NAMES["text"]
    return [(row.line, cell) for row, cell in zip(rows, marked, strict=True)][has_header:]


def _has_table(rows: list[Row]) -> bool:
    return _is_table(rows[_count_titles(rows) :])


def _count_titles(rows: list[Row]) -> int:
    """A spreadsheet pads a title with empty cells, and then only a header tells it from a text."""
    lone = list(takewhile(lambda r: not ("".join(r.cells[1:]) or count_marks(r.cells[0])), rows))
    rest = rows[len(lone) :]
    if not _is_table(rest):
        return 0
    has_header = any(normalize_name(cell) in NAMES["text"] for cell in rest[0].cells)
    return len(lone) if has_header or all(len(row.cells) == 1 for row in lone) else 0


def _is_table(rows: list[Row]) -> bool:
    """Whether every row has the same columns, and only one column has marks."""
    if len({len(row.cells) for row in rows}) != 1 or len(rows[0].cells) < 2:
        return False
    columns = zip(*(row.cells for row in rows), strict=True)
    return sum(bool(count_marks("\n".join(cells))) for cells in columns) == 1


def _one_column(tables: list[list[Row]], source: Source) -> list[Row]:
    for rows in tables:
        if {len(row.cells) for row in rows} == {1}:
            return rows
    raise InputError(
        f"{source.path}: the rows of this table must all have the same columns, "
        "and only one of those may have marked entities."
    )


def _read_elements(
    line: str, builder: _TextBuilder, paired: set[str], where: str, source: Source
) -> None:
    position = 0
    for tag in _ELEMENT.finditer(line):
        name = tag["name"].lower()
        attribute = _LABEL_ATTRIBUTE.search(tag["attributes"])
        if name not in paired and not _STRUCTURE.fullmatch(name) and not attribute:
            # A placeholder such as <unk> stands apart. An opening tag touches its first word.
            if line[tag.end() : tag.end() + 1].isalnum():
                raise _never_closed(where, tag["name"])
            source.notes.warn("tag that is never closed, kept as text", f"{where}: {tag[0]}")
            continue
        builder.write(_unescaped(line[position : tag.start()]))
        position = tag.end()
        if tag["close"] or name == "end":
            name = "start" if name == "end" else name
            if builder.open and builder.open[-1][0] == name:
                builder.close(*builder.open.pop()[1:])
            elif not _STRUCTURE.fullmatch(name):
                raise InputError(f"{where}: {tag[0]} does not close the last tag that was opened.")
        elif tag["attributes"].endswith("/") or (
            _STRUCTURE.fullmatch(name) and not (attribute and name == "span")
        ):
            source.notes.inform("tag that marks no entity, removed", f"{where}: {tag[0]}")
            if name == "br":
                builder.write(" ")
        else:
            label = "".join(attribute.groups("")).strip() if attribute else tag["kind"]
            if attribute and not label:
                raise InputError(f"{where}: {tag[0]} names no label.")
            if line.startswith(" ", position):
                builder.write(" ")
            builder.open.append((name, builder.length, label or tag["name"]))
            if len(builder.open) > MAX_NESTING:
                raise InputError(f"{where}: tags are nested more than {MAX_NESTING} levels deep.")
    builder.write(_unescaped(line[position:]))


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _read_brackets(
    line: str, builder: _TextBuilder, notation: re.Pattern[str], unclosed: re.Pattern[str]
) -> None:
    position = 0
    for start, end, label in _bracket_marks(line, notation, builder.where):
        builder.write(line[position:start])
        position = end
        if label:
            builder.open.append(("", builder.length, label))
        else:
            builder.close(*builder.open.pop()[1:])
    builder.write(line[position:])
    if mark := unclosed.search("".join(builder.pieces)):
        raise InputError(f"{builder.where}: the mark {excerpt(mark[0])} lacks its other bracket.")


def _bracket_marks(line: str, notation: re.Pattern[str], where: str) -> list[tuple[int, int, str]]:
    """The bounds of each opening mark, with its label, and of each closing one."""
    marks: list[tuple[int, int, str]] = []

    def masked(match: re.Match[str]) -> str:
        start = match.end("words") - len(match["words"].lstrip())
        end = start + len(match["words"].strip())
        marks.extend([(match.start(), start, match["label"]), (end, match.end(), "")])
        return "~" * len(match[0])

    # A pattern matches the innermost entities. Once they are masked, it matches those round them.
    for _ in range(MAX_NESTING + 1):
        line, found = notation.subn(masked, line)
        if not found:
            return sorted(marks)
    raise InputError(f"{where}: entities are nested more than {MAX_NESTING} levels deep.")
