"""Pseudo-labels as an Example. What the teacher is unsure of, or cannot know, is masked."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, LENGTH
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from ....runtime.annotation.entities import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE
from ....teachers.failures import UNLABELLED_KEY
from ....teachers.pseudo_labels import LabelledText
from ....training.annotated_labels import set_annotated_labels
from .labels import mask_ranges

# A token is masked if the teacher's tag for it is at least this likely to be wrong.
_MASK_FROM = 0.3


class _TokenSpan(NamedTuple):
    start: int
    end: int
    label: str
    whole_tokens: bool


def example_maker(
    spans_key: str | None,
    teacher_labels: set[str],
    student_labels: set[str],
    nested: Mapping[str, Collection[str]],
    *,
    complete: bool,
) -> Callable[[Language, LabelledText], Example]:
    """`complete` says whether a token that the teacher leaves unmarked is O, or unknown."""
    has_more_labels = bool(student_labels - teacher_labels)
    if spans_key is None:
        only_labels = teacher_labels if has_more_labels else None
        return partial(entity_example, complete=complete, only_labels=only_labels)
    return partial(
        span_example,
        spans_key=spans_key,
        teacher_labels=teacher_labels,
        nested=nested,
        student_has_more_labels=has_more_labels,
    )


def entity_example(
    nlp: Language, labelled: LabelledText, *, complete: bool, only_labels: Collection[str] | None
) -> Example:
    """`only_labels` holds the teacher's labels, if the student has more."""
    reference = nlp.make_doc(labelled.text)
    entities, unsure = _on_tokens(reference, labelled)
    table = np.zeros((len(reference), 2), np.uint64)
    table[~unsure, 0] = IOB_OUTSIDE if complete else IOB_MISSING
    for first, stop, label, whole_tokens in entities:
        # If the teacher is unsure of a neighbouring token, it is unsure of the boundary.
        if not whole_tokens or unsure[max(0, first - 1) : stop + 1].any():
            table[first:stop] = IOB_MISSING, 0
        else:
            table[first:stop] = IOB_INSIDE, nlp.vocab.strings.add(label)
            table[first, 0] = IOB_BEGIN
    reference.from_array([ENT_IOB, ENT_TYPE], table)  # type: ignore[arg-type]
    if only_labels is not None:
        set_annotated_labels(reference, only_labels)
    return Example(nlp.make_doc(labelled.text), reference)


def span_example(
    nlp: Language,
    labelled: LabelledText,
    *,
    spans_key: str,
    teacher_labels: Collection[str],
    nested: Mapping[str, Collection[str]],
    student_has_more_labels: bool,
) -> Example:
    """`nested` maps each label to those that the teacher would not report inside its spans."""
    reference = nlp.make_doc(labelled.text)
    entities, unsure = _on_tokens(reference, labelled)
    spans = []
    masked = [(index, index + 1, teacher_labels) for index in unsure.nonzero()[0].tolist()]
    for first, stop, label, whole_tokens in entities:
        # Only the boundaries count: an unsure token inside is likely about an inner span.
        edges = [*unsure[max(0, first - 1) : first + 1], *unsure[stop - 1 : stop + 1]]
        if whole_tokens and not any(edges):
            spans.append(Span(reference, first, stop, label))
        else:
            masked.append((first, stop, [label]))
        masked.append((first, stop, nested.get(label, ())))
    reference.spans[spans_key] = spans
    if student_has_more_labels:
        set_annotated_labels(reference, teacher_labels)
    mask_ranges(reference, masked, teacher_labels)
    return Example(nlp.make_doc(labelled.text), reference)


def _on_tokens(doc: Doc, labelled: LabelledText) -> tuple[list[_TokenSpan], np.ndarray]:
    """The entities, and whether the teacher is unsure of each token."""
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    ends = starts + lengths

    def tokens(left: int, right: int) -> tuple[int, int]:
        return int(ends.searchsorted(left, "right")), int(starts.searchsorted(right))

    unsure = np.zeros(len(doc), bool)
    for left, right, error_probability in labelled.doubts:
        if error_probability >= _MASK_FROM:
            unsure[slice(*tokens(left, right))] = True
    entities = []
    for left, right, label in labelled.entities:
        first, stop = tokens(left, right)
        if first < stop:
            rest = labelled.text[starts[first] : left] + labelled.text[right : ends[stop - 1]]
            entities.append(_TokenSpan(first, stop, label, whole_tokens=not rest.strip()))
    return entities, unsure


def character_doc(vocab: Vocab, labelled: LabelledText, spans_key: str | None) -> Doc:
    """The text as a Doc with a token for each character, so that any offsets can be scored."""
    doc = Doc(vocab, words=list(labelled.text), spaces=[False] * len(labelled.text))
    spans = [Span(doc, *entity) for entity in labelled.entities]
    if spans_key is None:
        doc.set_ents(spans)
    else:
        doc.spans[spans_key] = spans
    if labelled.unlabelled:
        doc.user_data[UNLABELLED_KEY] = [(start, end, "") for start, end in labelled.unlabelled]
    return doc
