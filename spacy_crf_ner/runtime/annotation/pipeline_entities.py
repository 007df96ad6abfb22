"""All that a pipeline finds, from whichever of its components: rulers and other models too."""

from spacy.language import Language
from spacy.tokens import Doc, Span

from .confidence import get_confidence
from .entities import entities_of


def entity_labels(nlp: Language) -> list[str]:
    """The labels of the components that set entities or spans, or do not say what they set."""
    labels: set[str] = set()
    for name, pipe in nlp.pipeline:
        assigns = set(nlp.get_pipe_meta(name).assigns)
        if not assigns or assigns & {"doc.ents", "doc.spans"}:
            labels.update(getattr(pipe, "labels", ()))
    return sorted(labels)


def all_entities(doc: Doc) -> list[tuple[Span, float]]:
    """The labelled spans of `doc.ents` and of every group. One with no confidence counts as 1."""
    spans = (span for key in (None, *doc.spans) for span in entities_of(doc, key))
    distinct = {(span.start, span.end, span.label): span for span in spans}.values()
    scored = ((span, get_confidence(span)) for span in distinct)
    return [(span, 1.0 if confidence is None else confidence) for span, confidence in scored]
