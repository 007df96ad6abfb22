"""A teacher's answer as an Example. What the teacher cannot know or is unsure of is unknown."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, LENGTH
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from ...runtime.annotation.entities import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE
from ...teachers.answers import Answer
from ...training.annotated_labels import set_annotated_labels
from .labels import silence_stretches

# A token is masked from this probability on that the teacher's tag is wrong.
UNSURE = 0.3


class _Placed(NamedTuple):
    start: int  # tokens
    end: int
    label: str
    whole_tokens: bool


def taught_example(
    nlp: Language, answer: Answer, *, complete: bool, speaks_of: Collection[str] | None
) -> Example:
    """`speaks_of` holds the teacher's labels, if the student has more."""
    reference = nlp.make_doc(answer.text)
    entities, unsure = _on_tokens(reference, answer)
    table = np.zeros((len(reference), 2), np.uint64)
    table[~unsure, 0] = IOB_OUTSIDE if complete else IOB_MISSING
    for first, stop, label, whole_tokens in entities:
        # Doubt about a neighbour is doubt about where the entity ends.
        if not whole_tokens or unsure[max(0, first - 1) : stop + 1].any():
            table[first:stop] = IOB_MISSING, 0
        else:
            table[first:stop] = IOB_INSIDE, nlp.vocab.strings.add(label)
            table[first, 0] = IOB_BEGIN
    reference.from_array([ENT_IOB, ENT_TYPE], table)  # type: ignore[arg-type]
    if speaks_of is not None:
        set_annotated_labels(reference, speaks_of)
    return Example(nlp.make_doc(answer.text), reference)


def taught_span_example(
    nlp: Language,
    answer: Answer,
    *,
    spans_key: str,
    speaks_of: Collection[str],
    hidden: Mapping[str, Collection[str]],
    silent_on_some: bool = True,
) -> Example:
    """`hidden` has, for a label, those that the teacher would not report within such a span."""
    reference = nlp.make_doc(answer.text)
    entities, unsure = _on_tokens(reference, answer)
    spans = []
    silences = [(index, index + 1, speaks_of) for index in unsure.nonzero()[0].tolist()]
    for first, stop, label, whole_tokens in entities:
        # Doubt in the middle is likely about an inner span, and no reason to lose this one.
        edges = [*unsure[max(0, first - 1) : first + 1], *unsure[stop - 1 : stop + 1]]
        if whole_tokens and not any(edges):
            spans.append(Span(reference, first, stop, label))
        else:
            silences.append((first, stop, [label]))
        silences.append((first, stop, hidden.get(label, ())))
    reference.spans[spans_key] = spans
    if silent_on_some:
        set_annotated_labels(reference, speaks_of)
    silence_stretches(reference, silences, speaks_of)
    return Example(nlp.make_doc(answer.text), reference)


def _on_tokens(doc: Doc, answer: Answer) -> tuple[list[_Placed], np.ndarray]:
    """The entities, and whether the teacher is unsure of each token."""
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    ends = starts + lengths

    def tokens(left: int, right: int) -> tuple[int, int]:
        return int(ends.searchsorted(left, "right")), int(starts.searchsorted(right))

    unsure = np.zeros(len(doc), bool)
    for left, right, doubt in answer.doubts:
        if doubt >= UNSURE:
            unsure[slice(*tokens(left, right))] = True
    entities = []
    for left, right, label in answer.entities:
        first, stop = tokens(left, right)
        if first < stop:
            rest = answer.text[starts[first] : left] + answer.text[right : ends[stop - 1]]
            entities.append(_Placed(first, stop, label, whole_tokens=not rest.strip()))
    return entities, unsure


def scored_doc(vocab: Vocab, answer: Answer, spans_key: str | None) -> Doc:
    """With a token for each character, so that an entity is judged on exactly its own."""
    doc = Doc(vocab, words=list(answer.text), spaces=[False] * len(answer.text))
    spans = [Span(doc, *entity) for entity in answer.entities]
    if spans_key is None:
        doc.set_ents(spans)
    else:
        doc.spans[spans_key] = spans
    return doc
