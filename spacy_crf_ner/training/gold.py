"""What Examples say about their predicted tokens, as a mask of allowed tags."""

from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB

from ..runtime.annotation.entities import (
    IOB_MISSING,
    IOB_OUTSIDE,
    labelled_spans,
    over_kept_tokens,
    with_label_indices,
)
from ..runtime.decoding.tags import OUTSIDE, TagSet
from ..runtime.spans import SpanArrays
from ..runtime.text.tokens import Tokens
from .alignment import Alignment
from .annotated_labels import partly_annotated_segments


class GoldEntities(NamedTuple):
    """Labels are hashes."""

    original: SpanArrays  # over all gold tokens
    projected: SpanArrays  # over the kept predicted tokens
    aligned: np.ndarray  # whether the projection is exact
    trimmed: np.ndarray  # whether the span had whitespace or markup at an edge

    @property
    def misaligned(self) -> np.ndarray:
        """Those with an edge inside a token. A span of whitespace alone is only trimmed."""
        return ~self.aligned & (self.projected.starts < self.projected.ends)


def gold_entities(alignment: Alignment, spans_key: str | None = None) -> GoldEntities:
    original = labelled_spans(alignment.gold, spans_key)
    kept = over_kept_tokens(original, alignment.gold)
    projected, aligned = alignment.to_predicted(kept)
    is_space = np.ones(alignment.gold.doc_starts[-1], bool)
    is_space[alignment.gold.positions] = False
    trimmed = is_space[original.starts] | is_space[original.ends - 1]
    trimmed[aligned] |= alignment.characters(projected.select(aligned)) < alignment.characters(
        kept.select(aligned), gold=True
    )
    return GoldEntities(original, projected, aligned, trimmed)


def with_annotated_passages(alignment: Alignment, spans_key: str | None) -> Alignment:
    """Training also reads each comment or attribute that holds a gold entity.

    It reads no other, since an annotator who saw the rendered page never saw those.
    """
    if (embedded := alignment.predicted.embedded()) is None:
        return alignment
    gold = gold_entities(alignment.keeping(embedded), spans_key)
    firsts = embedded.positions[gold.projected.starts[gold.aligned & ~gold.trimmed]]
    return alignment.keeping(alignment.predicted.with_passages_at(firsts))


def unknown_tokens(gold: Tokens, spans_key: str | None) -> np.ndarray:
    """The kept tokens whose annotation is missing.

    A span group annotates its whole Doc, unless the Doc marks some tokens O and others missing.
    """
    missing = gold.kept(ENT_IOB) == IOB_MISSING
    if spans_key is None:
        return missing
    marks_outside = np.zeros(len(gold.docs), bool)
    marks_outside[gold.doc_of((gold.all(ENT_IOB) == IOB_OUTSIDE).nonzero()[0])] = True
    has_group = np.array([spans_key in doc.spans for doc in gold.docs], bool)
    docs = gold.doc_of(gold.positions)
    return ~has_group[docs] | (missing & marks_outside[docs])


def known_outside(alignment: Alignment) -> np.ndarray:
    """The predicted tokens that gold marks as O. Missing, blocked and misaligned ones are not."""
    return ~alignment.touches(alignment.gold.kept(ENT_IOB) != IOB_OUTSIDE)


def gold_mask(
    alignment: Alignment, entities: SpanArrays, tags: TagSet, constraints: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The tags that both gold and the constraints allow, and which entities break a constraint."""
    outside = known_outside(alignment)
    allowed = np.ones((len(outside) + 1, len(tags)), bool)
    allowed[:-1][outside] = np.arange(len(tags)) == OUTSIDE
    for segment, labels in annotated_segments(alignment):
        unannotated = np.array([*(label not in labels for label in tags.labels), True])
        allowed[segment][outside[segment]] = unannotated[tags.label_of]

    covered, owners = entities.tokens()
    path = tags.encode(entities, len(outside))[covered]
    overruled = np.zeros(len(entities.starts), bool)
    if constraints is not None:
        overruled[owners[~constraints[covered, path]]] = True
    allowed[entities.ends[~overruled]] &= ~tags.continues
    stands = ~overruled[owners]
    allowed[covered[stands]] = path[stands, None] == np.arange(len(tags))
    allowed = allowed[:-1]
    if constraints is not None:
        # A token with one possible tag is preset, and a preset beats gold.
        preset = constraints.sum(1) == 1
        allowed = np.where(preset[:, None], constraints, allowed & constraints)
    return allowed, overruled


def rejected_spans(alignment: Alignment, key: str, label_indices: dict[int, int]) -> SpanArrays:
    """Like `indexed_entities`, for the spans in the gold Docs' group of this name."""
    gold = alignment.gold
    found = {
        (offset + span.start, offset + span.end, label_indices.get(span.label, -1))
        for offset, doc in zip(gold.doc_starts.tolist(), gold.docs, strict=False)
        for span in doc.spans.get(key, ())
    }
    spans = SpanArrays(*np.array(sorted(found), np.int64).reshape(-1, 3).T)
    projected, aligned = alignment.to_predicted(over_kept_tokens(spans, gold))
    return projected.select(aligned & (projected.labels >= 0))


def unannotated_at(alignment: Alignment, spans: SpanArrays, labels: list[str]) -> np.ndarray:
    """Whether each predicted span, in order, lies where its label was not annotated."""
    unannotated, reach = np.zeros(len(labels), bool), np.maximum.accumulate(spans.ends)
    for segment, annotated in annotated_segments(alignment):
        first = reach.searchsorted(segment.start, "right")
        stop = spans.starts.searchsorted(segment.stop)
        unannotated[first:stop] |= (spans.ends[first:stop] > segment.start) & np.array(
            [label not in annotated for label in labels[first:stop]], bool
        )
    return unannotated


def indexed_entities(entities: GoldEntities, label_indices: dict[int, int]) -> SpanArrays:
    """Those that the model could predict: it has their label, and tokens at their edges."""
    indexed = with_label_indices(entities.projected, label_indices)
    return indexed.select(entities.aligned & (indexed.labels >= 0))


def annotated_segments(alignment: Alignment) -> list[tuple[slice, set[str]]]:
    """The predicted tokens that gold annotates for some labels only, with those labels."""
    gold, bounds, labels = alignment.gold, [], []
    for offset, doc in zip(gold.doc_starts.tolist(), gold.docs, strict=False):
        for (start, end), annotated in partly_annotated_segments(doc).items():
            bounds.append((offset + start, offset + end, 0))
            labels.append(annotated)
    if not bounds:
        return []
    (starts, ends, _), _ = alignment.to_predicted(
        over_kept_tokens(SpanArrays(*np.array(bounds).T), gold)
    )
    return list(zip(map(slice, starts.tolist(), ends.tolist()), labels, strict=True))
