"""Writing predicted spans and their confidence to Docs."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH
from spacy.tokens import Doc, Span

from ..decoding.chains import Chains
from ..spans import SpanArrays
from ..text.tokens import Tokens
from .confidence import scored_entities, store_scores, store_span_scores
from .entities import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE, over_all_tokens
from .prediction import Prediction

_WRITTEN = [ENT_IOB, ENT_TYPE, ENT_KB_ID]  # the first columns of `Tokens.table`


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability from 0 to 1, got {threshold}.")


def write_prediction(
    docs: list[Doc], prediction: Prediction, name: str, settings: Mapping[str, Any]
) -> None:
    """To `doc.ents` for a `crf_ner`, and to a span group for a `crf_spans`.

    `name` and `settings` are the component's: its threshold, and any `spans_key` and `set_ents`.
    """
    tokens = prediction.tokens if docs == prediction.tokens.docs else Tokens(docs)
    spans, confidence = final_spans(prediction, settings["threshold"])
    labels = prediction.tags.labels
    if not isinstance(prediction.tags, Chains):
        write_entities(tokens, spans, confidence, labels, name)
        return
    if settings["set_ents"]:
        chosen = _outermost(tokens, spans, confidence)
        write_entities(tokens, spans.select(chosen), confidence[chosen], labels, name)
    _write_groups(tokens, spans, confidence, labels, settings["spans_key"])


def write_entities(
    tokens: Tokens, spans: SpanArrays, scores: np.ndarray, labels: tuple[str, ...], name: str
) -> None:
    """Add `spans`, counted over all tokens and in order, to the Docs. Earlier entities stay."""
    values = tokens.table[:, :3].copy()
    if has_presets := any(values[:, 0].tolist()):
        values[values[:, 0] == IOB_MISSING, :2] = IOB_OUTSIDE, 0
        has_presets = IOB_BEGIN in values[:, 0]
    else:
        values[:, 0], values[:, 1] = IOB_OUTSIDE, 0
    # A loop over the entities is as quick as array operations on a batch, and quicker on one Doc.
    cells, lefts, lengths = values.data, tokens.all(IDX).data, tokens.all(LENGTH).data
    rows, all_scores, index = spans.tuples(), scores.tolist(), 0
    for doc, (offset, stop) in zip(tokens.docs, pairwise(tokens.doc_starts.tolist()), strict=True):
        first, doc_keys = index, []
        while index < len(rows) and rows[index][0] < stop:
            start, end, label = rows[index]
            label_id = doc.vocab.strings.add(labels[label])
            for token in range(start, end):
                cells[token, 0], cells[token, 1], cells[token, 2] = IOB_INSIDE, label_id, 0
            cells[start, 0] = IOB_BEGIN
            doc_keys.append([lefts[start], lefts[end - 1] + lengths[end - 1], labels[label]])
            index += 1
        doc_scores = all_scores[first:index]
        # Run again, the pipe takes its earlier entities for presets. They keep their scores.
        for entity, score in scored_entities(doc, name) if has_presets else ():
            place = bisect(doc_keys, key := [entity.start_char, entity.end_char, entity.label_])
            doc_keys.insert(place, key)
            doc_scores.insert(place, score)
        # This sets `doc.ents`, which spaCy derives from these attributes.
        doc.from_array(_WRITTEN, values[offset:stop])  # type: ignore[arg-type]
        store_scores(doc, name, doc_keys, doc_scores)


def final_spans(prediction: Prediction, threshold: float) -> tuple[SpanArrays, np.ndarray]:
    """The spans above the threshold, counted over all tokens and by start, and their confidence."""
    spans, confidence = over_all_tokens(prediction.spans, prediction.tokens), prediction.confidence
    if threshold:
        spans, confidence = (
            spans.select(confidence >= threshold),
            confidence[confidence >= threshold],
        )
    if prediction.embedded is None:
        return spans, confidence
    inner, inner_confidence = final_spans(prediction.embedded, threshold)
    if not isinstance(prediction.tags, Chains):
        # An entity around a tag takes the place of any inside it.
        is_free = ~np.isin(inner.starts, spans.tokens()[0])
        inner, inner_confidence = inner.select(is_free), inner_confidence[is_free]
    both = SpanArrays(*np.concatenate([spans, inner], axis=1))
    order = both.starts.argsort(kind="stable")
    return both.select(order), np.append(confidence, inner_confidence)[order]


def group_order(spans: SpanArrays, labels: Sequence[str]) -> np.ndarray:
    """Indices that sort overlapping spans by start, end and the label's name."""
    return np.lexsort((np.array(labels)[spans.labels], spans.ends, spans.starts))


def _outermost(tokens: Tokens, spans: SpanArrays, confidence: np.ndarray) -> np.ndarray:
    """Indices of spans that do not overlap: the longer first, then the likelier, after presets."""
    taken, chosen = np.isin(tokens.all(ENT_IOB), (IOB_BEGIN, IOB_INSIDE)), []
    for index in np.lexsort((-confidence, spans.starts - spans.ends)).tolist():
        covered = taken[spans.starts[index] : spans.ends[index]]
        if not covered.any():
            covered[:] = True
            chosen.append(index)
    return np.array(sorted(chosen), np.int64)


def _write_groups(
    tokens: Tokens, spans: SpanArrays, confidence: np.ndarray, labels: Sequence[str], key: str
) -> None:
    order = group_order(spans, labels)
    rows, scores = spans.select(order).tuples(), confidence[order].astype(np.float32)
    bounds = spans.starts.searchsorted(tokens.doc_starts).tolist()
    for doc, offset, first, stop in zip(
        tokens.docs, tokens.doc_starts.tolist(), bounds, bounds[1:], strict=False
    ):
        found = [
            Span(doc, start - offset, end - offset, labels[label])
            for start, end, label in rows[first:stop]
        ]
        store_span_scores(doc, key, found, scores[first:stop].copy())
