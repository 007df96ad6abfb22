"""Giving a model's predictions the label names of the data that it is scored on."""

from collections.abc import Collection, Mapping

from spacy.tokens import Doc, Span

from ..runtime.annotation.entities import entities_of


def rename_entities(
    doc: Doc, spans_key: str | None, renamed: Mapping[str, str], dropped: Collection[str]
) -> None:
    """In place. Each entity keeps its confidence."""
    kept = [span for span in entities_of(doc, spans_key) if span.label_ not in dropped]
    spans = [Span(doc, one.start, one.end, renamed.get(one.label_, one.label_)) for one in kept]
    doc._.crf_confidence = [
        [new.start_char, new.end_char, new.label_, old._.crf_confidence]
        for old, new in zip(kept, spans, strict=True)
        if old._.crf_confidence is not None
    ]
    if spans_key is None:
        doc.set_ents(spans)
    else:
        doc.spans[spans_key] = spans
