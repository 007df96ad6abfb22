"""Docs to entities, with their probabilities."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Span

from .annotations import over_all_tokens, write_entities
from .chains import Chains
from .component import Component
from .confidence import scored_entities
from .entities import marked_spans, over_kept_tokens
from .kernels import Solver, choose_kernels
from .lattice import HostLattice
from .nbest import best_readings
from .rules import preset_spans, rules_mask
from .span_probabilities import likely_spans, span_probabilities
from .tags import SpanArrays, TagSet
from .tokens import Tokens


class Prediction(NamedTuple):
    spans: SpanArrays  # over the batch's kept tokens
    confidence: np.ndarray
    tokens: Tokens
    tags: TagSet
    rules: np.ndarray | None
    lattice: HostLattice  # under the rules, and at the pipe's temperature
    solver: Solver
    embedded: "Prediction | None" = None  # for the prose in comments and attributes

    def token_doubts(self) -> np.ndarray:
        """For each kept token, the probability that its likeliest tag is wrong, for any label."""
        marginals = self.solver.posterior(self.lattice).marginals
        if isinstance(self.tags, Chains):
            return 1 - self.tags.sureness(marginals, len(self.tokens))
        return 1 - marginals.max(1)


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability from 0 to 1, got {threshold}.")


class BaseRecogniser(Component):
    """A subclass says what the rules are, and where the spans go."""

    cfg: dict[str, Any]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(set(self._tags.labels)))

    @property
    def spans_key(self) -> str | None:
        """The span group that it writes and learns from, or None for `doc.ents`."""
        return None

    def predict(self, docs: Iterable[Doc]) -> Prediction:
        tokens = self._read(list(docs))
        return self._predict(tokens, preset_spans(tokens) if self.spans_key is None else None)

    def _predict(self, tokens: Tokens, presets: SpanArrays | None) -> Prediction:
        prediction = self._decode(tokens, presets)
        if (embedded := tokens.embedded(presets)) is None:
            return prediction
        return prediction._replace(embedded=self._decode(embedded, None))

    def _decode(self, tokens: Tokens, presets: SpanArrays | None) -> Prediction:
        rules = self._rules(tokens, presets)
        lattice, solver = self._lattice(tokens, rules), self._solver()
        spans = self._tags.decode(solver.best_path(lattice))
        if presets is not None:
            kept = over_kept_tokens(presets, tokens)
            spans = spans.select(~np.isin(spans.starts, kept.starts[kept.starts < kept.ends]))
        # Only after decoding, so that not even rounding lets a temperature change an entity.
        lattice = lattice.at_temperature(self._temperature)
        confidence = span_probabilities(lattice, self._tags, spans, solver)
        return Prediction(spans, confidence, tokens, self._tags, rules, lattice, solver)

    def _annotate(self, docs: list[Doc]) -> list[Doc]:
        self.set_annotations(docs, self.predict(docs))
        return docs

    def set_annotations(self, docs: Iterable[Doc], scores: Prediction) -> None:
        tokens = scores.tokens
        if (docs := list(docs)) != tokens.docs:
            tokens = self._read(docs)
        spans, confidence = self._above_threshold(scores)
        if scores.embedded is not None:
            inner, inner_confidence = self._above_threshold(scores.embedded)
            # An entity around a tag takes the place of any inside it.
            free = ~np.isin(inner.starts, spans.tokens()[0] if self.spans_key is None else ())
            spans = SpanArrays(*np.concatenate([spans, inner.select(free)], axis=1))
            order = spans.starts.argsort(kind="stable")
            spans, confidence = (
                spans.select(order),
                np.append(confidence, inner_confidence[free])[order],
            )
        self._write(tokens, spans, confidence)

    def _above_threshold(self, prediction: Prediction) -> tuple[SpanArrays, np.ndarray]:
        """The spans, counted over all tokens, and their confidence."""
        spans, confidence, tokens = prediction[:3]
        if threshold := self.cfg["threshold"]:
            sure = confidence >= threshold
            spans, confidence = spans.select(sure), confidence[sure]
        return over_all_tokens(spans, tokens), confidence

    def candidates(self, doc: Doc, min_probability: float) -> list[tuple[Span, float]]:
        """Every span that is at least this likely to be an entity, in the order of the text.

        Spans may overlap. A preset has probability 1. The Doc is not changed.
        """
        if not 0 < min_probability <= 1:
            raise ValueError(
                f"min_probability must be above 0 and at most 1, got {min_probability}."
            )
        prediction, presets = self._predict_again(doc)
        taken = {index for span in presets for index in range(span.start, span.end)}
        candidates = [(span, 1.0) for span in presets]
        for part in filter(None, (prediction, prediction.embedded)):
            spans, probabilities = likely_spans(
                part.lattice, part.tags, min_probability, part.solver
            )
            found = zip(self._to_spans(spans, part.tokens), probabilities.tolist(), strict=True)
            candidates += [pair for pair in found if pair[0].start not in taken]
        return sorted(candidates, key=lambda pair: (pair[0].start, pair[0].end, -pair[1]))

    def _predict_again(self, doc: Doc) -> tuple[Prediction, list[Span]]:
        """As if this pipe had not run on the Doc yet. Also returns the entities that others set."""
        tokens = self._read([doc])
        if self.spans_key is not None:
            return self._predict(tokens, None), []
        own, marked = (
            {span.start for span, _ in scored_entities(doc, self.name)},
            marked_spans(tokens),
        )
        prediction = self._predict(tokens, marked.select(~np.isin(marked.starts, list(own))))
        return prediction, [entity for entity in doc.ents if entity.start not in own]

    def _to_spans(self, spans: SpanArrays, tokens: Tokens) -> list[Span]:
        return [
            Span(tokens.docs[0], start, end, self._tags.labels[label])
            for start, end, label in over_all_tokens(spans, tokens).tuples()
        ]

    def _rules(self, tokens: Tokens, presets: SpanArrays | None) -> np.ndarray | None:
        raise NotImplementedError

    def _write(self, tokens: Tokens, spans: SpanArrays, confidence: np.ndarray) -> None:
        raise NotImplementedError


class Recogniser(BaseRecogniser):
    def nbest(self, doc: Doc, n: int) -> list[tuple[list[Span], float]]:
        """The `n` likeliest readings of the Doc, best first, each with its probability.

        Each holds the presets too, and the likeliest entities of comments and attributes.
        The Doc is not changed.
        """
        if n < 1:
            raise ValueError(f"n must be at least 1, got {n}.")
        prediction, presets = self._predict_again(doc)
        tokens, embedded = prediction.tokens, prediction.embedded
        inner = self._to_spans(embedded.spans, embedded.tokens) if embedded else []
        if not len(tokens):
            return [(_without_overlaps(presets, inner), 1.0)]
        return [
            (_without_overlaps(presets, self._to_spans(self._tags.decode(path), tokens), inner), p)
            for path, p in best_readings(prediction.lattice, n, choose_kernels())
        ]

    def _rules(self, tokens: Tokens, presets: SpanArrays | None) -> np.ndarray | None:
        return rules_mask(tokens, self._tags, presets, self._label_indices)

    def _write(self, tokens: Tokens, spans: SpanArrays, confidence: np.ndarray) -> None:
        write_entities(tokens, spans, confidence, self._tags.labels, self.name)


def _without_overlaps(*groups: list[Span]) -> list[Span]:
    """In the order of the text. A span gives way to one of an earlier group."""
    taken: set[int] = set()
    spans = []
    for span in chain(*groups):
        if span.start not in taken:
            spans.append(span)
            taken.update(range(span.start, span.end))
    return sorted(spans, key=lambda span: span.start)
