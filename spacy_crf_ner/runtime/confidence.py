"""Where a Doc keeps the confidence of its entities.

No one store survives everything, so there are two. A span group's attributes survive the default
`DocBin`. Extension values in `user_data` survive `Doc.from_docs` and `Span.as_doc`. Both go
by characters, which merging tokens keeps, and by the label, so a relabelled span has no score.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span

from .span_group import keep_stable, stable_group

# [start_char, end_char, label] for each score, in order. It also marks a group as one of ours.
_ENTITIES = "crf_ner_entities"
# Its values are (label, score). Under the public name, `to_json` would write stale ones out.
_STORED = "crf_label_and_confidence"
# Those of the pipes, for the groups that come back from JSON or `Doc.from_docs` with no attributes.
_group_names = {"crf_ner"}


@cache
def register_confidence() -> None:
    Span.set_extension("crf_confidence", getter=get_confidence, force=True)
    Doc.set_extension("crf_confidence", getter=_get_rows, setter=_set_rows, force=True)
    keep_stable(lambda key, group: key in _group_names or _ENTITIES in group.attrs)


def store_scores(
    doc: Doc, name: str, spans: list[Span], keys: list[list[Any]], scores: list[float]
) -> None:
    """The spans must be in order. `keys` has `[start_char, end_char, label]` for each."""
    groups, user_data = doc.spans.data, _user_data(doc)
    for old in groups.get(name, ()):
        user_data.pop(("._.", _STORED, old.start_char, old.end_char), None)
    for (start, end, label), score in zip(keys, scores):  # noqa: B905 (strict costs time here)
        user_data["._.", _STORED, start, end] = label, score
    groups[name] = stable_group(doc, name, {"scores": scores, _ENTITIES: keys}, spans)
    _group_names.add(name)


def store_span_scores(doc: Doc, key: str, spans: list[Span], scores: np.ndarray) -> None:
    """For spans that may overlap, in order of start, end and label. Only the group holds these."""
    keys = [[span.start_char, span.end_char, span.label_] for span in spans]
    doc.spans.data[key] = stable_group(doc, key, {"scores": scores, _ENTITIES: keys}, spans)


def scored_entities(doc: Doc, name: str) -> Iterator[tuple[Span, float]]:
    """Those of the Doc's entities that the pipe of this name predicted."""
    own = {(span.start_char, span.end_char) for span in doc.spans.get(name, ())}
    for entity in doc.ents:
        if (entity.start_char, entity.end_char) in own and (
            score := get_confidence(entity)
        ) is not None:
            yield entity, score


def get_confidence(span: Span) -> float | None:
    stored = _user_data(span.doc).get(("._.", _STORED, span.start_char, span.end_char))
    if stored is not None and stored[0] == span.label_:
        return stored[1]
    scores = (_score(group.attrs, span) for group in span.doc.spans.values())
    return next((score for score in scores if score is not None), None)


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


def _score(attrs: dict[str, Any], span: Span) -> float | None:
    keys, key = attrs.get(_ENTITIES, ()), (span.start_char, span.end_char, span.label_)
    index = bisect_left(keys, key, key=tuple)
    found = index < len(keys) and tuple(keys[index]) == key
    return float(attrs["scores"][index]) if found else None
