"""WebAnno TSV 3, as WebAnno and INCEpTION export it. A file is one document."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from ...runtime.errors import InputError
from ..notes import KEEP_EVERY_SPAN
from ..records import Mention, Record, Sentence, Task
from ..source import Source, excerpt
from ..spacing import join_sentences, to_character_offsets, without_padding

WEBANNO_START = re.compile(r'\s*"?#FORMAT=WebAnno TSV 3')
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,9})-(\d{1,9})\t")
# One of the annotations that | parts, and the number that joins its tokens.
_ANNOTATION = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_NAMED_ENTITY = "NamedEntity"
_LABEL_FEATURES = ("value", "label", "type", "entity", "category", "tag", "class")
_FIRST_FEATURE = 3


class _Row(NamedTuple):
    line: int
    sentence: str
    is_part: bool
    # In UTF-16 units.
    start: int
    end: int
    cells: list[str]


class _Feature(NamedTuple):
    layer: str
    name: str


def read_webanno(source: Source) -> Iterator[Record]:
    features, rows = _parse(source)
    columns = _label_columns(features, rows, source) if rows else {}
    if not columns:
        source.notes.warn("file with no layer of entities, skipped", str(source.path))
        return
    words = list(_words(rows, source))
    first_at = {word.start: index for index, word in enumerate(words)}
    last_at = {word.end: index for index, word in enumerate(words)}
    spans: dict[object, Mention] = {}
    for (column, feature), row in product(columns.items(), rows):
        for place, (value, number) in enumerate(_annotations(row, column, source)):
            if row.start == row.end:
                source.notes.warn("span with no text, skipped", source.where(row.line))
                continue
            # An asterisk is an annotation with no value. A layer with no feature has only those.
            unnamed = "" if feature.name else feature.layer.rpartition(".")[2]
            label = unnamed if value == "*" else _unescaped(value)
            span = Mention(first_at[row.start], last_at[row.end] + 1, label)
            first = spans.get(key := (column, number or (row.line, place)), span)
            spans[key] = first._replace(end=max(first.end, span.end))
    yield _record(words, list(spans.values()), source)


def _parse(source: Source) -> tuple[list[_Feature], list[_Row]]:
    features, rows = [], []
    for number, line in source.lines():
        if line.startswith("#T_SP="):
            layer, *names = line.strip().removeprefix("#T_SP=").split("|")
            features += [_Feature(layer, name) for name in list(filter(None, names)) or [""]]
        elif line.strip() and not line.lstrip('"').startswith("#"):
            with source.bad_records.skip_on_error():
                rows.append(_row(number, line, source))
    return features, rows


def _row(number: int, line: str, source: Source) -> _Row:
    if not (match := _ROW.match(line)):
        raise InputError(
            f"{source.where(number)}: {excerpt(line)} is not a WebAnno line, "
            "such as 1-1<tab>0-3<tab>Ada<tab>PER."
        )
    cells = line.rstrip("\t ").split("\t")
    return _Row(number, match[1], bool(match[2]), int(match[3]), int(match[4]), cells)


def _label_columns(
    features: list[_Feature], rows: list[_Row], source: Source
) -> dict[int, _Feature]:
    """One column, or for a span group one of each layer."""
    columns = dict(enumerate(features, _FIRST_FEATURE))
    if source.options.tag_column:
        if source.options.tag_column - 1 not in columns:
            raise InputError(f"{source.path}: `tag_column=...` must be one of {_listed(columns)}.")
        return {source.options.tag_column - 1: columns[source.options.tag_column - 1]}
    # The other built-in layers hold POS tags, lemmas and the like.
    columns = {
        column: feature
        for column, feature in columns.items()
        if (feature.layer.endswith(_NAMED_ENTITY) and feature.name == "value")
        or not re.search("dkpro|inception", feature.layer)
    }

    def values(column: int) -> set[str]:
        return {value for row in rows for value, _ in _annotations(row, column, source)}

    used = {column: feature for column, feature in columns.items() if values(column)}
    layers = list(dict.fromkeys(feature.layer for feature in used.values()))
    if len(layers) > 1 and source.options.spans_key is not None:
        what = "file with several layers, all read (choose one with `tag_column=...`)"
        source.notes.inform(what, str(source.path))
    elif len(layers) > 1:
        layers = [layer for layer in layers if layer.endswith(_NAMED_ENTITY)]
        if len(layers) != 1:
            raise InputError(f"{_ambiguous(used, source)} {KEEP_EVERY_SPAN}")
        what = "file with other layers, not read (see `tag_column=...`)"
        source.notes.warn(what, str(source.path), advice=KEEP_EVERY_SPAN)
    chosen: dict[int, _Feature] = {}
    for layer in layers:
        own = {column: feature for column, feature in used.items() if feature.layer == layer}
        labelled = {column: feature for column, feature in own.items() if values(column) != {"*"}}
        named = {c: f for c, f in labelled.items() if f.name.lower() in _LABEL_FEATURES}
        own = named or labelled or dict([min(own.items())])
        if len(own) > 1:
            raise InputError(_ambiguous(own, source))
        chosen |= own
    return chosen or dict(list(columns.items())[:1])


def _ambiguous(columns: dict[int, _Feature], source: Source) -> str:
    return (
        f"{source.path}: the labels may be in column {_listed(columns)}. "
        "Choose one with `tag_column=...`."
    )


def _listed(columns: dict[int, _Feature]) -> str:
    return " or ".join(
        f"{column + 1} ({layer.rpartition('.')[2]} {name})"
        for column, (layer, name) in columns.items()
    )


def _annotations(row: _Row, column: int, source: Source) -> list[tuple[str, str]]:
    if column >= len(row.cells):
        raise InputError(
            f"{source.where(row.line)}: expected {column + 1} columns or more, as the #T_SP lines "
            f"declare, but found {len(row.cells)}."
        )
    cell = row.cells[column].strip()
    return [] if cell == "_" else _ANNOTATION.findall(cell)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _words(rows: list[_Row], source: Source) -> Iterator[_Row]:
    """The tokens, cut wherever an annotation starts or ends inside one."""
    tokens: list[tuple[_Row, set[int]]] = []
    for row in rows:
        if not row.is_part:
            tokens.append((row, {row.start, row.end}))
        elif tokens and tokens[-1][0].start <= row.start <= row.end <= tokens[-1][0].end:
            tokens[-1][1].update((row.start, row.end))
        elif row.start < row.end:
            raise InputError(f"{source.where(row.line)}: this sub-token lies outside its token.")
    for token, cuts in tokens:
        word = without_padding(_unescaped(token.cells[2])) if len(token.cells) > 2 else ""
        if not word or token.start >= token.end:
            raise InputError(f"{source.where(token.line)}: the token is empty.")
        units = word.encode("utf-16-le")
        for start, end in pairwise(sorted(cuts)):
            piece = units[2 * (start - token.start) : 2 * (end - token.start)]
            text = word if len(cuts) == 2 else piece.decode("utf-16-le", "replace")
            if not text:
                raise InputError(
                    f"{source.where(token.line)}: the token is shorter than its offsets say."
                )
            yield token._replace(start=start, end=end, cells=[text])


def _record(words: list[_Row], spans: list[Mention], source: Source) -> Record:
    inside = {index for span in spans for index in range(span.start + 1, span.end)}
    sentences: list[Sentence] = []
    for index, (word, following) in enumerate(pairwise([*words, words[-1]])):
        if not index or (word.sentence != words[index - 1].sentence and index not in inside):
            sentences.append(Sentence(source.where(word.line), []))
        sentences[-1].words += word.cells
        sentences[-1].spaces.append(following.start > word.end)
    record = join_sentences(sentences, source.lang, source.path.stem)
    for span in to_character_offsets(spans, record.tokens or [], 0):
        place = f"{source.path}: {excerpt(record.text[span.start : span.end])}"
        record.add_spans([span], source.notes, place)
    # A project's export has a file for each member who opened the document.
    record.task = Task("copies", source.path.parent, str(source.path))
    record.status = "unconfirmed"
    return record
