"""CoNLL-style files: a token a line, in columns separated by tabs or spaces."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...runtime.errors import InputError
from ..records import TokenizedDocument
from ..source import Source, excerpt
from ..spacing import UNSPACED_SCRIPT
from .blocks import Line, Row, parse_metadata
from .layout import guess_layout
from .table import first_rows, read_table, title_rows, without_title
from .tagging import COMMENT, TAG, UNKNOWN_TAGS

# Label Studio writes this once for the whole project, and then a task to a block.
_LABEL_STUDIO = re.compile(r"\s*-DOCSTART- -X- O[ \t]*[\r\n]+[^\r\n]* -X- _ ")
# A spreadsheet quotes only the cells that need it, and never leaves a quotation mark bare.
_QUOTED_CELL = re.compile(r'"((?=[^"]*(?:[,;]|""))(?:[^"]|"")+)"')
_BARE_QUOTE = re.compile(r'(?<![^\s])"(?![^\s])')
# Not a bare "I", nor the lower case of "e-mail".
_CLEAR_TAG = re.compile(r"[Oo](\|.*)?|[BIMELSU][-_].+")
# CoNLL-2012 has about 20. A line with more words is a sentence.
_MAX_COLUMNS = 30
_CLAUSE_END = re.compile("[\u3001\u3002\uff01\uff0c\uff1f]|[.,!?]$")


def read_columns(source: Source) -> Iterator[TokenizedDocument]:
    if not (sample := first_rows(_lines(source))):
        return
    title = title_rows(sample, source)
    sample = sample[len(title) :]
    is_label_studio = bool(_LABEL_STUDIO.match(source.text))
    width = 4 if is_label_studio else _width_up_to_tag(sample)
    # Label Studio's labels are as people typed them, so "Job" and "Job Title" may both be one.
    whole_tags = (
        set() if is_label_studio else {r.cells[-1][2:] for r in sample if len(r.cells) == width}
    )
    if width:
        sample = first_rows(_join_trailing_cells(sample, width, whole_tags))
    layout = guess_layout(sample, source)
    if not any("O" in row.cells[1:] for row in sample) and "\t" not in source.text:
        _note_trailing_cells(sample, max(layout.token, *layout.tags) + 1, source)
    if source.options.format == "auto":
        _refuse_prose(title + sample, layout.tags[0], source)
        _refuse_clauses(sample, layout.token, source, split_on_spaces=is_label_studio)
    lines = without_title(_lines(source), title, source)
    lines = _join_trailing_cells(lines, width, whole_tags) if width else lines
    yield from read_table(lines, layout, source, has_documents=False if is_label_studio else None)


def _note_trailing_cells(rows: list[Row], width: int, source: Source) -> None:
    """Without a row that ends in O, a label's second word cannot be told from an extra column."""
    what = "words after a tag, not read (if they belong to its label, put tabs between columns)"
    for row in rows:
        if tail := " ".join(row.cells[width:]):
            source.notes.warn(what, f"{source.where(row.line)}: {excerpt(tail)}")


def _refuse_prose(rows: list[Row], column: int, source: Source) -> None:
    """In a line of prose, a word such as "I" or "e-mail" would pass for the first word's tag."""
    cells = [(row, row.cells[column]) for row in rows if len(row.cells) > column]
    if source.options.scheme == "io" or not any(TAG.fullmatch(cell) for _, cell in cells):
        return  # Its tags may be bare labels or numbers, which are checked row by row.
    short = (cell for row, cell in cells if len(row.cells) <= _MAX_COLUMNS)
    tags = [cell for cell in short if TAG.fullmatch(cell) or cell in UNKNOWN_TAGS]
    if len(tags) < len(rows) / 4 or not any(map(_CLEAR_TAG.fullmatch, tags)):
        raise InputError(
            f"{source.where(rows[0].line)}: this looks like raw text, not annotated data: its "
            'lines do not end in tags such as B-PER and O. If they do, pass `format="columns"`.'
        )


def _refuse_clauses(rows: list[Row], column: int, source: Source, *, split_on_spaces: bool) -> None:
    """An export that splits on spaces gives a Chinese sentence one tag, and loses its entities."""
    tokens = [(row.line, "".join(row.cells[column : column + 1])) for row in rows]
    sized = [(line, token, len(UNSPACED_SCRIPT.findall(token))) for line, token in tokens]
    clauses = [
        (line, token) for line, token, size in sized if size > 3 and _CLAUSE_END.search(token)
    ]
    long = [(line, token) for line, token, size in sized if size > (3 if split_on_spaces else 6)]
    if (clauses and split_on_spaces) or 2 * len({*clauses, *long}) >= len(rows):
        line, token = (clauses or long)[0]
        raise InputError(
            f"{source.where(line)}: the token {excerpt(token)} is a whole clause, so the edges of "
            "its entities are lost. Export the spans with their offsets, as JSON. If these are "
            'the tokens that you mean, pass `format="columns"`.'
        )


def _lines(source: Source) -> Iterator[Line]:
    may_quote = '"' in source.text and not _BARE_QUOTE.search(source.text)
    for number, line in source.lines():
        if not line.strip():
            yield None
        elif may_quote and '"' in line:
            yield parse_metadata(line) or Row(number, list(map(_unquoted, _cells(line))))
        else:
            yield parse_metadata(line) or Row(number, _cells(line))


def _cells(line: str) -> list[str]:
    # Only ASCII blanks part columns: U+3000 and U+00A0 may be tokens, and so may one space.
    if "\t" in line.rstrip():
        return [cell.strip(" ") or cell for cell in line.rstrip().split("\t")]
    cells = [cell for cell in line.rstrip().split(" ") if cell]
    return [" ", *cells] if len(cells) == 1 and line.startswith(" ") else cells


def _unquoted(cell: str) -> str:
    match = _QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _width_up_to_tag(rows: list[Row]) -> int:
    """The width of the rows that end in O, since nothing follows that tag. 0 if there are none."""
    outside = (row.cells for row in rows if row.cells[-1] == "O" and len(row.cells) > 1)
    widths = Counter(len(cells) for cells in outside if not COMMENT.search(" ".join(cells)))
    return widths.most_common(1)[0][0] if widths else 0


def _join_trailing_cells(lines: Iterable[Line], width: int, labels: set[str]) -> Iterator[Line]:
    """A comment, more layers and the rest of a label with spaces in it belong to the tag's cell."""
    for line in lines:
        if isinstance(line, Row) and len(line.cells) > width:
            tag, *tail = line.cells[width - 1 :]
            cell = " ".join([tag, *tail])
            are_layers = all(len(part) > 2 and TAG.fullmatch(part) for part in tail)
            is_label = len(tag) > 2 and tag[2:] not in labels and "O" not in tail
            if TAG.fullmatch(tag) and (COMMENT.match(cell, len(tag)) or are_layers or is_label):
                line = Row(line.line, [*line.cells[: width - 1], cell])
        yield line
