"""The file that `label` writes. docs/label.md describes its lines.

The file is only appended to while the command runs, so of the lines with one key the last counts.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, TypeVar

from ...runtime.errors import InputError
from ..records import Mention, Record, Task
from ..source import Source, excerpt, json_excerpt

FORMAT = "label"
VERSION_KEY, VERSION = "crf_ner_label", 1
ACCEPT, SKIP, UNDO = "accept", "ignore", "undo"

Line = dict[str, Any]
Value = TypeVar("Value")


def read_label_answer(line: Any, where: str, source: Source) -> Record | None:
    record = parse_line(line, where)
    if record is not None:
        record.task = Task("revisions", (source.path, line["key"]), where)
    return record


def parse_line(line: Any, where: str) -> Record | None:
    """None for a line that only lists the labels."""
    if not isinstance(line, dict) or VERSION_KEY not in line:
        raise InputError(f"{where}: `spacy crf-ner label` did not write this line.")
    version, line = line[VERSION_KEY], without_nulls(line)
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{where}: this line has format version {version}, and only version {VERSION} can be "
            "read. Upgrade spacy-crf-ner."
        )
    try:
        if version != VERSION:
            raise ValueError(f'"{VERSION_KEY}" is {json_excerpt(version)}, not {VERSION}')
        _labels(line["labels"])
        return _record(line, where) if "key" in line or "text" in line else None
    except KeyError as error:
        raise InputError(f"{where}: the field {json_excerpt(error.args[0])} is missing.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: this line is damaged: {error}.") from None


def without_nulls(line: Line) -> Line:
    """A table library, such as pandas, saves a null for each field that a line lacked."""
    return {name: value for name, value in line.items() if value is not None}


def _record(line: Line, where: str) -> Record:
    text = line["text"]
    if not isinstance(text, str) or not isinstance(line["key"], str):
        raise TypeError('"key" and "text" must be strings')
    if line["answer"] not in (ACCEPT, SKIP, UNDO):
        raise ValueError(f"the answer {json_excerpt(line['answer'])} is not known")
    record = Record(where, text, id=line.get("id"), format=FORMAT)
    record.status = "confirmed" if line["answer"] == ACCEPT else "pending"
    record.entities = [_mention(span, text) for span in line["spans"]]
    record.rejected = [_mention(span, text) for span in line.get("rejected", ())]

    # An accepted review overrules what the imported corpus said of its passage.
    reviews = [review for review in line.get("reviews", ()) if review["answer"] == ACCEPT]
    layers = [
        (*_bounds(part, text), _labels(part["labels"]))
        for part in ({**line, "start": 0, "end": len(text)}, *line.get("segments", ()), *reviews)
    ]
    listed = frozenset().union(*(labels for *_, labels in layers))
    if unlisted := {span.label for span in record.entities} - listed:
        raise ValueError(f'a span has the label {excerpt(min(unlisted))}, which "labels" lacks')
    record.annotated_labels = [
        Mention(start, end, label)
        for start, end, labels in _overlay(layers)
        for label in ("", *sorted(labels))
    ]
    reviewed = [(*_bounds(review, text), False) for review in reviews]
    unknown = [(*_bounds(part, text), True) for part in line.get("unknown", ())]
    record.unknown = [Mention(*part[:2], "") for part in _overlay(unknown + reviewed) if part[2]]
    corrected = [span for span in record.entities if _lies_in(span, reviewed)]
    record.rejected = [span for span in record.rejected if span not in corrected]
    if line.get("tokens"):
        record.tokens = list(_cut_tokens(line["tokens"], corrected, text))
        starts = set(line.get("sentences", ()))
        record.sentence_starts = [i for i, token in enumerate(record.tokens) if token[0] in starts]
    return record


def _labels(labels: Any) -> frozenset[str]:
    if not isinstance(labels, list) or not all(isinstance(one, str) and one for one in labels):
        raise TypeError(f"{json_excerpt(labels)} is not a list of labels")
    return frozenset(labels)


def _bounds(part: Any, text: str) -> tuple[int, int]:
    start, end = part["start"], part["end"]
    if not (type(start) is type(end) is int and 0 <= start < end <= len(text)):
        raise ValueError(f"{start!r} to {end!r} is not a range of its {len(text):,} characters")
    return start, end


def _mention(span: Any, text: str) -> Mention:
    (label,) = _labels([span["label"]])
    start, end = _bounds(span, text)
    if span.get("text") not in (None, text[start:end]):
        raise ValueError(
            f"{start} to {end} is {excerpt(text[start:end])}, but the span was saved as "
            f"{excerpt(span['text'])}. Make its offsets and its text agree"
        )
    return Mention(start, end, label)


def _lies_in(span: Mention, ranges: Iterable[tuple[int, int, object]]) -> bool:
    return any(start <= span.start and span.end <= end for start, end, _ in ranges)


def _overlay(layers: Sequence[tuple[int, int, Value]]) -> Iterator[tuple[int, int, Value]]:
    """Ranges that do not overlap, each with the value of the last layer that covers it."""
    edges = sorted({edge for start, end, _ in layers for edge in (start, end)})
    index = {edge: number for number, edge in enumerate(edges)}
    values: list[Value | None] = [None] * len(edges)
    for start, end, value in layers:
        values[index[start] : index[end]] = [value] * (index[end] - index[start])
    for found, run in groupby(zip(pairwise(edges), values, strict=False), lambda pair: pair[1]):
        pieces = [piece for piece, _ in run]
        if found is not None:
            yield pieces[0][0], pieces[-1][1], found


def _cut_tokens(tokens: Any, spans: list[Mention], text: str) -> Iterator[tuple[int, int]]:
    """The corpus's own tokens, cut where a corrected span has an edge inside one."""
    edges, previous_end = {edge for span in spans for edge in span[:2]}, 0
    for start, end in tokens:
        if not previous_end <= start < end <= len(text):
            raise ValueError(f"the token from {start} to {end} is out of order")
        inside = [edge for edge in range(start + 1, end) if edge in edges] if edges else ()
        yield from pairwise([start, *inside, end])
        previous_end = end
