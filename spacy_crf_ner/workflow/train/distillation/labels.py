"""Matching the teacher's labels to the gold's. Each side masks those that only the other has."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from spacy.tokens import Doc, Span

from ....evaluation.nesting import overlapping_pairs
from ....runtime.annotation.entities import entities_of
from ....runtime.errors import InputError
from ....teachers.pseudo_labels import LabelledText
from ....training.annotated_labels import (
    ANNOTATED_LABELS_KEY,
    partly_annotated_segments,
    set_annotated_labels,
)


class LabelMap:
    def __init__(self, renamed: Mapping[str, str], dropped: Collection[str]) -> None:
        if both := set(renamed).intersection(dropped):
            raise InputError(f"{min(both)} is given to both `map=...` and `drop=...`.")
        if outside := [old for old, new in renamed.items() if new == "O"]:
            raise InputError(f"O is not a label. To ignore {outside[0]}, pass it as `drop=...`.")
        self._renamed, self._dropped = renamed, dropped

    def __call__(self, labelled: LabelledText) -> LabelledText:
        entities = [
            (start, end, self._renamed.get(label, label))
            for start, end, label in labelled.entities
            if label not in self._dropped
        ]
        return labelled._replace(entities=entities)

    def check(self, teacher_labels: Collection[str]) -> set[str]:
        """Check that the teacher has every label that is named, and return its labels, renamed."""
        known = ", ".join(sorted(teacher_labels))
        if unknown := {*self._renamed, *self._dropped}.difference(teacher_labels):
            raise InputError(
                f"`map=...` or `drop=...` names {min(unknown)}, "
                f"but the teacher's labels are {known}."
            )
        if not (labels := self.rename(teacher_labels)):
            raise InputError(f"`drop=...` leaves none of the teacher's labels ({known}).")
        return labels

    def rename(self, labels: Iterable[str]) -> set[str]:
        return {self._renamed.get(label, label) for label in labels if label not in self._dropped}


def gold_labels(docs: Iterable[Doc], spans_key: str | None) -> set[str]:
    """The labels that the Docs have, or say that they were annotated for."""
    labels: set[str] = set()
    for doc in docs:
        found = (span.label_ for span in entities_of(doc, spans_key))
        labels.update(found, *partly_annotated_segments(doc).values())
    return labels


def inner_labels(docs: Iterable[Doc], spans_key: str) -> dict[str, set[str]]:
    """For each label, the labels that occur somewhere inside a span of it."""
    inner = defaultdict(set)
    for doc in docs:
        for first, second in overlapping_pairs(entities_of(doc, spans_key)):
            if second.end <= first.end:
                inner[first.label_].add(second.label_)
            if (first.start, first.end) == (second.start, second.end):
                inner[second.label_].add(first.label_)
    return dict(inner)


def mask_ranges(
    doc: Doc, ranges: Iterable[tuple[int, int, Collection[str]]], labels: Collection[str]
) -> None:
    """Each (start, end) of tokens stays annotated for `labels`, except those given with it."""
    segments = partly_annotated_segments(doc)
    for start, end, masked in ranges:
        if masked:
            segments[start, end] = segments.get((start, end), set(labels)).difference(masked)
    doc.spans[ANNOTATED_LABELS_KEY] = [
        Span(doc, *bounds, label) for bounds, kept in segments.items() for label in ("", *kept)
    ]


def mask_other_labels(docs: Iterable[Doc], labels: Collection[str]) -> None:
    """Mark the Docs as annotated for `labels` only, except those that already say so themselves."""
    for doc in docs:
        if not partly_annotated_segments(doc):
            set_annotated_labels(doc, labels)


def label_mismatch(teacher: set[str], gold: set[str]) -> str | None:
    """A warning if each side has labels of its own, which may be two names for one thing."""
    if not (teacher - gold and gold - teacher):
        return None
    theirs, ours = sorted(teacher - gold), sorted(gold - teacher)
    return (
        f"Only the teacher has {', '.join(theirs)}, and only the annotated data has "
        f"{', '.join(ours)}. If two mean the same, `spacy crf-ner distil` can map one to the other."
    )
