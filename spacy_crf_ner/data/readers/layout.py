"""Which columns of a table hold the token, the tags and the ids."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from ...runtime.errors import InputError
from ..source import Source, excerpt
from ..spacing import UNSPACED_SCRIPT
from .blocks import Row
from .json_layouts import normalize_name
from .tagging import TAG

# Rows enough to tell the columns apart. Every later row is checked against the result.
SAMPLE_ROWS = 5000
# A header's names for each role. The first that is there wins.
_NAMES = {
    "token": "token tokens word words form char character text wort mot palabra 字 词 単語",
    "tag": "nertag nertags ner ne bio iob label labels tag tags",
    "newdoc": "docid documentid doc document docno docnumber articleid fileid filename",
    "sent_id": "sentenceid sentid sentenceidx sentenceno sentence sent id",
}
_NOT_ENTITIES = re.compile("pred|chunk|^[ux]?pos(tags?)?$")
_INDEX = re.compile(r"\d[\d.E+-]*")
_CHUNK_TAG = re.compile(r"[BIES]-(NP|VP|PP|NC|VC|PC)")
_POS_TAG = re.compile(r"[A-Z$]{1,5}|-X-|\W+|_")
CHARACTER_AND_POSITION = re.compile(r"(\D+|\d)(\d{1,3})")

Columns = Sequence[Sequence[str]]


@dataclass(frozen=True)
class ColumnLayout:
    """Columns count from 0."""

    width: int
    token: int
    # One for each layer.
    tags: Sequence[int]
    # For "sent_id" and "newdoc", a column in which a new value starts one.
    ids: dict[str, int] = field(default_factory=dict)
    # Whether each character is followed by its position in its word, as in 青0 岛1.
    has_positions: bool = False


def named_columns(cells: Sequence[str]) -> dict[str, int]:
    names = [normalize_name(cell) for cell in cells]
    return {
        role: names.index(name)
        for role, known in _NAMES.items()
        for name in reversed(known.split())
        if name in names
    }


def guess_layout(rows: Sequence[Row], source: Source, header: Row | None = None) -> ColumnLayout:
    """The layout of a table, from its first rows and its header if it has one."""
    options = source.options
    names = header.cells if header else []
    named = named_columns(names)
    width = len(names) if {"token", "tag"} <= named.keys() else _width(rows, source)
    chosen = (options.token_column, options.tag_column, options.sentence_column)
    if max(column or 0 for column in chosen) > width:
        raise InputError(f"{source.where(rows[0].line)}: the file has only {width} columns.")
    # A spreadsheet's last cells may be empty.
    whole = [row.cells + [""] * (width - len(row.cells)) for row in rows if header] or [
        row.cells for row in rows if len(row.cells) == width
    ]
    columns = list(zip(*(cells[:width] for cells in whole), strict=True))
    names = [*map(normalize_name, names), *[""] * width]
    tags = find_tag_columns(columns, names, named, source)
    token = named["token"] if "token" in named else _token_column(columns, tags)
    token = options.token_column - 1 if options.token_column else token
    if max(token, *tags) >= width:
        raise InputError(
            f"{source.where(rows[0].line)}: the rows have fewer columns than the header."
        )
    if token in tags:
        raise InputError(
            f"{source.path}: pass a `token_column=...` that differs from `tag_column=...`."
        )
    if header and not options.token_column and token in (named.get("sent_id"), named.get("newdoc")):
        raise InputError(
            f'{source.where(header.line)}: found no column of tokens. Name it "token".'
        )
    ids = _named_ids(columns, names, named) if header else {}
    if options.sentence_column:
        ids["sent_id"] = options.sentence_column - 1
    elif "sent_id" not in ids:
        # With no header, a column after the token is more likely its annotation.
        others = [i for i in range(width if header else token) if i not in (token, *tags)]
        others = [index for index in others if index not in ids.values()]
        if header:
            # Where empty rows end the sentences, an id that outlasts them is a document's.
            gaps = sum(this.line > last.line + 1 for last, this in pairwise(rows))
            ids |= _unnamed_ids(columns, others, ids, at_least=gaps + 1)
        elif lasting := [index for index in others if holds_ids(columns[index])]:
            ids["sent_id"] = lasting[-1]
    return ColumnLayout(width, token, tags, ids, _has_positions(columns[token]))


def _width(rows: Sequence[Row], source: Source) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        raise InputError(
            f"{source.where(rows[0].line)}: expected a token and its tag, "
            f"but found only {excerpt(rows[0].cells[0])}."
        )
    # A title or a line of prose may be as common as the real rows, but it has no tag.
    tagged = Counter(len(row.cells) for row in rows if any(map(TAG.fullmatch, row.cells[1:])))
    if not tagged and max(widths.values()) <= len(rows) / 2:
        raise InputError(
            f"{source.where(rows[0].line)}: this looks like raw text, not annotated data: it has "
            "no tags and no regular columns. If it is text split into words, for training a "
            'segmenter, pass `format="segmented"`.'
        )
    return (tagged or widths).most_common(1)[0][0]


def find_tag_columns(
    columns: Columns, names: list[str], named: dict[str, int], source: Source
) -> list[int]:
    """One for each layer. `names` is the header, and `named` has the columns of known role."""
    if source.options.tag_column:
        return [source.options.tag_column - 1]
    if "tag" in named and (source.options.tag_names or source.options.scheme == "io"):
        return [named["tag"]]
    found = [
        index
        for index, cells in enumerate(columns)
        if 2 * sum(bool(TAG.fullmatch(cell)) for cell in cells) >= len(cells)
        and index != named.get("token")
    ]
    found = [index for index in found if not _NOT_ENTITIES.search(names[index])] or found
    # A few tokens may look like tags. The first column holds tags only if tokens can follow.
    if not names[0] and found[-1:] == [len(columns) - 1]:
        found = [index for index in found if index] or found
    # CoNLL-2003 has phrase chunks, in the same notation, before its entities.
    found = [i for i in found if not any(map(_CHUNK_TAG.fullmatch, columns[i]))] or found[-1:]
    found.sort(key=lambda index: index != named.get("tag"))
    if len(found) < 2:
        return found or [named.get("tag", len(columns) - 1)]
    # Bare Bs and Is beside labelled tags are another annotation, such as word boundaries.
    labelled = [index for index in found if any(len(tag) > 1 for tag in columns[index])]
    layers = [
        index
        for index in found
        if not labelled or index in labelled or set(columns[index]) <= {"O", "o"}
    ]
    for index in labelled[1:]:
        if _is_prediction_of(columns[labelled[0]], columns[index]):
            layers.remove(index)
            what = "column that tags the same entities again, not read (see `tag_column=...`)"
            source.notes.warn(what, f"{source.path}: column {index + 1}")
    if len(set(layers) & set(labelled)) > 1:
        what = "file with several layers of tags, all read (choose one with `tag_column=...`)"
        source.notes.inform(what, str(source.path))
    return layers


def _is_prediction_of(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the second column is a prediction of the first, rather than a layer inside it."""

    def runs(tags: Sequence[str]) -> set[tuple[tuple[int, str], ...]]:
        groups = groupby(enumerate(tags), key=lambda item: item[1] != "O")
        return {tuple(run) for inside, run in groups if inside}

    return 2 * len(runs(first) & runs(second)) >= len(runs(second))


def _token_column(columns: Columns, tags: Sequence[int]) -> int:
    token = next(index for index in range(len(columns) + 1) if index not in tags)
    last = min((index for index in tags if index > token), default=0) - 1
    while token < last and (holds_ids(columns[token]) or _is_index(columns[token : last + 1])):
        token += 1
    return token


def _is_index(columns: Columns) -> bool:
    """Whether the first column numbers the rows. Before mere POS tags, it may be the tokens."""
    cells, following = columns[:2]
    if not all(map(_INDEX.fullmatch, cells)):
        return False
    if not all(map(_POS_TAG.fullmatch, following)) and 2 * len(set(following)) > len(following):
        return True
    numbers = [int(re.findall(r"\d{1,9}", cell.removesuffix(".0"))[-1]) for cell in cells]
    steps = [this in (0, 1, last + 1) for last, this in pairwise([0, *numbers])]
    return 2 * sum(steps) > len(steps)


def holds_ids(cells: Sequence[str]) -> bool:
    """Whether most values repeat over several rows, or are followed by empty cells."""
    repeats = sum(cell in (previous, "") for previous, cell in pairwise(cells))
    return repeats > 1 and 2 * repeats >= len(cells)


def _named_ids(columns: Columns, names: list[str], named: dict[str, int]) -> dict[str, int]:
    ids = {
        key: named[key]
        for key in ("newdoc", "sent_id")
        if named.get(key, len(columns)) < len(columns)
    }
    # A plain "id" numbers the sentences only if it does not number the rows.
    if (
        "sent_id" in ids
        and names[ids["sent_id"]] == "id"
        and not holds_ids(columns[ids["sent_id"]])
    ):
        del ids["sent_id"]
    prefixed = [index for index in range(len(columns)) if re.match("sent(?!iment)", names[index])]
    return {"sent_id": prefixed[0], **ids} if prefixed else ids


def _unnamed_ids(
    columns: Columns, others: list[int], known: dict[str, int], *, at_least: int
) -> dict[str, int]:
    """Find the sentence ids: the column with the most runs of values, none of which recurs."""
    documents = _forward_filled(columns[known["newdoc"]]) if known else [""] * len(columns[0])
    sizes = {}
    for index in others:
        cells = columns[index]
        runs = [key for key, _ in groupby(zip(documents, _forward_filled(cells), strict=True))]
        # In a few rows, a POS tag may not come back either.
        numbered = all(re.search(r"\d", value) for _, value in runs)
        lasts = 3 * len(runs) <= 2 * len(cells)
        if lasts and len(set(runs)) == len(runs) >= at_least and (numbered or not index):
            sizes[index] = len(runs)
    return {"sent_id": max(sizes, key=sizes.__getitem__)} if sizes else {}


def _forward_filled(cells: Sequence[str]) -> list[str]:
    filled = [""]
    for cell in cells:
        filled.append(cell or filled[-1])
    return filled[1:]


def _has_positions(tokens: Sequence[str]) -> bool:
    matches = [match for token in tokens if (match := CHARACTER_AND_POSITION.fullmatch(token))]
    positions = [int(match[2]) for match in matches]
    in_order = sum(this in (0, last + 1) for last, this in pairwise([0, *positions]))
    has_characters = any(UNSPACED_SCRIPT.fullmatch(match[1]) for match in matches)
    return has_characters and in_order >= 0.9 * len(tokens)
