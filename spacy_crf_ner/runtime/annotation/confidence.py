"""Where a Doc keeps the confidence of its entities.

No one store survives everything, so there are two. A span group's attributes survive the default
`DocBin`. Extension values in `user_data` survive `Doc.from_docs` and `Span.as_doc`. Both go by
characters and label, so merging tokens keeps a score, and a changed entity has none.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span, SpanGroup

from .span_group import stable_group

# In a group's attributes: [start_char, end_char, label] for each of its "scores", in order.
_ENTITIES = "crf_ner_entities"
# Its values are (label, score, component). Under the public name, `to_json` would write out the
# values of entities that have since been removed.
_STORED = "crf_label_and_confidence"


def store_scores(doc: Doc, component: str, keys: list[list[Any]], scores: list[float]) -> None:
    """`keys` has `[start_char, end_char, label]` for each entity, in order.

    The group holds no span, so nothing that a later component does can make it stale.
    """
    user_data, name = _user_data(doc), f"{component}_confidence"
    for start, end, _ in doc.spans[name].attrs.get(_ENTITIES, ()) if name in doc.spans.data else ():
        user_data.pop(("._.", _STORED, start, end), None)
    for (start, end, label), score in zip(keys, scores):  # noqa: B905 (strict costs time here)
        user_data["._.", _STORED, start, end] = label, score, component
    attrs = {"scores": scores, _ENTITIES: keys, "component": component}
    doc.spans.data[name] = SpanGroup(doc, name=name, attrs=attrs)


def store_span_scores(doc: Doc, key: str, spans: list[Span], scores: np.ndarray) -> None:
    """For spans that may overlap, in order of start, end and label. Only the group holds these."""
    keys = [[span.start_char, span.end_char, span.label_] for span in spans]
    doc.spans.data[key] = stable_group(doc, key, {"scores": scores, _ENTITIES: keys}, spans)


def get_confidence(span: Span) -> float | None:
    return next((score for score, _ in _stored_scores(span)), None)


def scored_entities(doc: Doc, component: str) -> Iterator[tuple[Span, float]]:
    """Those of the Doc's entities that the component of this name predicted."""
    for entity in doc.ents:
        scores = [score for score, source in _stored_scores(entity) if source == component]
        if scores:
            yield entity, scores[0]


def _stored_scores(span: Span) -> Iterator[tuple[float, str | None]]:
    """Each score that the Doc holds for the span, with the component that gave it, if known."""
    stored = _user_data(span.doc).get(("._.", _STORED, span.start_char, span.end_char))
    if stored is not None and stored[0] == span.label_:
        yield stored[1], stored[2] if len(stored) > 2 else None
    key = span.start_char, span.end_char, span.label_
    for name, group in span.doc.spans.items():
        keys = group.attrs.get(_ENTITIES, ())
        index = bisect_left(keys, key, key=tuple)
        if index < len(keys) and tuple(keys[index]) == key:
            yield float(group.attrs["scores"][index]), group.attrs.get("component", name)


def _get_rows(doc: Doc) -> list[list[Any]]:
    """For `Doc.to_json`: the start, end, label and confidence of each entity that has one."""
    rows = ([e.start_char, e.end_char, e.label_, get_confidence(e)] for e in doc.ents)
    return [row for row in rows if row[-1] is not None]


def _set_rows(doc: Doc, rows: list[list[Any]]) -> None:
    for start, end, label, score in rows:
        _user_data(doc)["._.", _STORED, start, end] = label, score


def _user_data(doc: Doc) -> dict[Any, Any]:
    """spaCy's stub admits only strings for keys, though its own extensions use tuples."""
    return doc.user_data


# On import, since unpickling a pipeline or a Doc runs none of our other code.
Span.set_extension("crf_confidence", getter=get_confidence, force=True)
Doc.set_extension("crf_confidence", getter=_get_rows, setter=_set_rows, force=True)
