"""Which labels a segment of gold text was annotated for.

Kept as labelled spans in a span group, the one store that survives both `DocBin` and
`Doc.from_docs`. A span with no label marks the segment, so that an empty list can be said too.
"""

from collections.abc import Iterable

from spacy.tokens import Doc, Span

ANNOTATED_LABELS_KEY = "crf_ner_annotated_labels"


def set_annotated_labels(doc: Doc, labels: Iterable[str]) -> None:
    """Say that this gold Doc is annotated for `labels` only. Other labels are unknown in it."""
    if isinstance(labels, str):
        raise TypeError(f'labels must be a list, such as ["{labels}"], not a string.')
    names = ["", *sorted(set(labels))] if len(doc) else []
    doc.spans[ANNOTATED_LABELS_KEY] = [Span(doc, 0, len(doc), label=name) for name in names]


def partly_annotated_segments(doc: Doc) -> dict[tuple[int, int], set[str]]:
    """The annotated labels for each (start, end) of tokens. Other tokens have them all."""
    segments: dict[tuple[int, int], set[str]] = {}
    for span in doc.spans.get(ANNOTATED_LABELS_KEY, ()):
        labels = segments.setdefault((span.start, span.end), set())
        if span.label:
            labels.add(span.label_)
    return segments


def unannotated_labels(doc: Doc, labels: set[str]) -> set[str]:
    """Those of `labels` that no token of the Doc was annotated for."""
    segments = partly_annotated_segments(doc)
    if sum(end - start for start, end in segments) < len(doc):
        return set()
    return labels.difference(*segments.values())
