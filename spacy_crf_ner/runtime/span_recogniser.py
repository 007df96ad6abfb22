"""Docs to spans that may overlap, with their probabilities."""

from collections.abc import Sequence

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.tokens import Span

from .annotations import write_entities
from .chains import Chains
from .confidence import store_span_scores
from .entities import IOB_BEGIN, IOB_INSIDE
from .recogniser import BaseRecogniser
from .rules import rules_mask
from .tags import SpanArrays
from .tokens import Tokens


class SpanRecogniser(BaseRecogniser):
    _tags: Chains
    _tag_set = Chains

    @property
    def spans_key(self) -> str:
        return self.cfg["spans_key"]

    @property
    def key(self) -> str:
        """spancat's name for it."""
        return self.spans_key

    def _rules(self, tokens: Tokens, presets: SpanArrays | None = None) -> np.ndarray | None:
        """The same for every chain. An entity that is already set rules out no span."""
        allowed = rules_mask(tokens, self._tags.chain, None, {})
        return None if allowed is None else allowed[:, None]

    def _write(self, tokens: Tokens, spans: SpanArrays, confidence: np.ndarray) -> None:
        labels = self._tags.labels
        if self.cfg["set_ents"]:
            chosen = _outermost(tokens, spans, confidence)
            write_entities(tokens, spans.select(chosen), confidence[chosen], labels, self.name)
        _write_groups(tokens, spans, confidence, labels, self.spans_key)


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
    order = np.lexsort((np.array(labels)[spans.labels], spans.ends, spans.starts))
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
