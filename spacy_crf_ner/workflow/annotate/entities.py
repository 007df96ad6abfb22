"""Any pipeline's entities as plain values, which outlive the Doc and its memory zone."""

from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...teachers.entity_reader import EntityReader

# In the order of `Entity`. Only a component with probabilities gives a confidence.
ENTITY_FIELDS = ("start", "end", "label", "text", "confidence")


def find_entities(nlp: Language, texts: list[str]) -> list[list[dict[str, Any]]]:
    """For each text, by start and with outer spans first."""
    # `extract` builds no Doc, so it would leave out any other component.
    if len(nlp.pipeline) == 1 and _can_extract(nlp, name := nlp.pipe_names[0]):
        found = nlp.get_pipe(name).extract(texts)  # type: ignore[attr-defined]
        ordered = (sorted(entities, key=lambda e: (e.start, -e.end, e.label)) for entities in found)
        return [[_as_json(*entity) for entity in entities] for entities in ordered]
    reader = EntityReader(nlp)
    return [entities_as_json(doc, reader) for doc in nlp.pipe(texts)]


def entities_as_json(doc: Doc, reader: EntityReader) -> list[dict[str, Any]]:
    return [
        _as_json(span.start_char, span.end_char, span.label_, span.text, confidence)
        for span, confidence in reader.scored_spans(doc)
    ]


def _can_extract(nlp: Language, name: str) -> bool:
    """An exported wheel puts its name before the factory's, and an older one has no `extract`."""
    is_crf = nlp.get_pipe_meta(name).factory.endswith(("crf_ner", "crf_spans"))
    return is_crf and hasattr(nlp.get_pipe(name), "extract")


def _as_json(
    start: int, end: int, label: str, text: str, confidence: float | None
) -> dict[str, Any]:
    rounded = None if confidence is None else round(confidence, 5)
    return {"start": start, "end": end, "label": label, "text": text, "confidence": rounded}
