"""Spans whose labels are tags, such as B-PER and O, joined into whole entities.

A span for each word or word piece is what `transformers.pipeline` returns unless it aggregates,
and what people annotate when they create a label for each tag.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from .notes import Notes
from .records import Mention, Record

_PREFIXED = re.compile(r"[BIMELSU][-_]\S.*", re.IGNORECASE)


def join_tagged_spans(records: Sequence[Record], notes: Notes) -> None:
    """Replace such spans in place. Offsets must count characters."""
    labels: defaultdict[str, set[str]] = defaultdict(set)
    for record in records:
        labels[record.origin].update(span.label for span in record.entities)
    tags = {origin: _tags_among(found) for origin, found in labels.items()}
    for record in records:
        if any(span.label in tags[record.origin] for span in record.entities):
            notes.inform(
                "record with tags such as B-PER or O as labels, read as tags", record.where
            )
            record.entities = _joined(record, tags[record.origin])


def _tags_among(labels: set[str]) -> set[str]:
    """A file's labels decide together, since "E-mail" and "B-cell" may be plain labels."""
    prefixed = set(filter(_PREFIXED.fullmatch, labels))
    opening = {label for label in prefixed if label[0] in "BSUbsu"}
    inside = {label for label in prefixed if label[0] in "Ii"}
    is_paired = {label[2:] for label in opening} & {label[2:] for label in inside}
    if is_paired or (labels <= {*prefixed, "O"} and (opening or inside)):
        return {*prefixed, "O"}
    return {"O"}


def _joined(record: Record, tags: set[str]) -> list[Mention]:
    entities = [span for span in record.entities if span.label not in tags]
    pieces = [span for span in record.entities if span.label in tags and span.label != "O"]
    # For each label, the index of the entity that the next piece may continue.
    unfinished: dict[str, int] = {}
    for piece in sorted(pieces, key=lambda span: span.start):
        prefix, label = piece.label[0].upper(), piece.label[2:]
        index = unfinished.pop(label, None)
        continues = prefix in "IMEL" or (piece.quote or "").startswith("##")
        if continues and index is not None and _are_adjacent(entities[index], piece, record.text):
            entities[index] = entities[index]._replace(end=max(entities[index].end, piece.end))
        else:
            index = len(entities)
            entities.append(Mention(piece.start, piece.end, label))
        if prefix in "BIM":
            unfinished[label] = index
    return entities


def _are_adjacent(left: Mention, right: Mention, text: str) -> bool:
    return not text[left.end : right.start].strip()
