"""Writing predicted spans and their confidence to Docs."""

from bisect import bisect
from itertools import pairwise

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH

from .confidence import scored_entities, store_scores
from .entities import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE
from .tags import SpanArrays
from .tokens import Tokens

_WRITTEN = [ENT_IOB, ENT_TYPE, ENT_KB_ID]  # the first columns of `Tokens.table`


def over_all_tokens(spans: SpanArrays, tokens: Tokens) -> SpanArrays:
    if tokens.keeps_all:
        return spans
    positions = tokens.positions
    return SpanArrays(positions[spans.starts], positions[spans.ends - 1] + 1, spans.labels)


def write_entities(
    tokens: Tokens, spans: SpanArrays, scores: np.ndarray, labels: tuple[str, ...], name: str
) -> None:
    """Add `spans`, counted over all tokens and in order, to the Docs. Earlier entities stay."""
    values = tokens.table[:, :3].copy()
    has_presets = bool((values[:, 0] == IOB_BEGIN).any())
    values[values[:, 0] == IOB_MISSING, :2] = IOB_OUTSIDE, 0
    lefts, lasts = tokens.all(IDX), spans.ends - 1
    rights = lefts[lasts] + tokens.all(LENGTH)[lasts]
    keys = [
        [left, right, labels[label]]
        for left, right, label in SpanArrays(lefts[spans.starts], rights, spans.labels).tuples()
    ]
    # A loop over the entities is as quick as array operations on a batch, and quicker on one Doc.
    rows, all_scores, index = spans.tuples(), scores.tolist(), 0
    for doc, (offset, stop) in zip(tokens.docs, pairwise(tokens.doc_starts.tolist()), strict=True):
        first = index
        while index < len(rows) and rows[index][0] < stop:
            start, end, label = rows[index]
            label_id = doc.vocab.strings.add(labels[label])
            values[start] = IOB_BEGIN, label_id, 0
            for token in range(start + 1, end):
                values[token] = IOB_INSIDE, label_id, 0
            index += 1
        doc_keys, doc_scores = keys[first:index], all_scores[first:index]
        # Run again, the pipe takes its earlier entities for presets. They keep their scores.
        for entity, score in scored_entities(doc, name) if has_presets else ():
            place = bisect(doc_keys, key := [entity.start_char, entity.end_char, entity.label_])
            doc_keys.insert(place, key)
            doc_scores.insert(place, score)
        doc.from_array(_WRITTEN, values[offset:stop])  # type: ignore[arg-type]
        store_scores(doc, name, doc_keys, doc_scores)
