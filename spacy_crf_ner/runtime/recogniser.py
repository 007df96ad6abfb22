"""Docs to entities, with their probabilities."""

from collections.abc import Iterable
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
        presets = preset_spans(tokens) if self.spans_key is None else None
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
        spans, confidence, tokens = scores[:3]
        if (docs := list(docs)) != tokens.docs:
            tokens = self._read(docs)
        if threshold := self.cfg["threshold"]:
            sure = confidence >= threshold
            spans, confidence = spans.select(sure), confidence[sure]
        self._write(tokens, over_all_tokens(spans, tokens), confidence)

    def candidates(self, doc: Doc, min_probability: float) -> list[tuple[Span, float]]:
        """Every span that is at least this likely to be an entity, in the order of the text.

        Spans may overlap. A preset has probability 1. The Doc is not changed.
        """
        if not 0 < min_probability <= 1:
            raise ValueError(
                f"min_probability must be above 0 and at most 1, got {min_probability}."
            )
        lattice, tokens, presets = self._reconsider(doc)
        spans, probabilities = likely_spans(lattice, self._tags, min_probability, self._solver())
        taken = {index for span in presets for index in range(span.start, span.end)}
        found = zip(self._to_spans(spans, tokens), probabilities.tolist(), strict=True)
        candidates = [pair for pair in found if pair[0].start not in taken]
        candidates += [(span, 1.0) for span in presets]
        return sorted(candidates, key=lambda pair: (pair[0].start, pair[0].end, -pair[1]))

    def _reconsider(self, doc: Doc) -> tuple[HostLattice, Tokens, list[Span]]:
        """The Doc's lattice, and the presets that it is under."""
        tokens = self._read([doc])
        lattice = self._lattice(tokens, self._rules(tokens, None))
        return lattice.at_temperature(self._temperature), tokens, []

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

        Each reading holds the Doc's presets too. The Doc is not changed.
        """
        if n < 1:
            raise ValueError(f"n must be at least 1, got {n}.")
        lattice, tokens, presets = self._reconsider(doc)
        if not len(tokens):
            return [(list(presets), 1.0)]
        return [
            (self._beside_presets(self._tags.decode(path), tokens, presets), probability)
            for path, probability in best_readings(lattice, n, choose_kernels())
        ]

    def _reconsider(self, doc: Doc) -> tuple[HostLattice, Tokens, list[Span]]:
        """The Doc's lattice and presets, as if this pipe had not run on it yet."""
        tokens = self._read([doc])
        own = {span.start for span, _ in scored_entities(doc, self.name)}
        marked = marked_spans(tokens)
        rules = self._rules(tokens, marked.select(~np.isin(marked.starts, list(own))))
        lattice = self._lattice(tokens, rules).at_temperature(self._temperature)
        return lattice, tokens, [entity for entity in doc.ents if entity.start not in own]

    def _beside_presets(self, spans: SpanArrays, tokens: Tokens, presets: list[Span]) -> list[Span]:
        taken = {index for span in presets for index in range(span.start, span.end)}
        found = [span for span in self._to_spans(spans, tokens) if span.start not in taken]
        return sorted(found + presets, key=lambda span: span.start)

    def _rules(self, tokens: Tokens, presets: SpanArrays | None) -> np.ndarray | None:
        return rules_mask(tokens, self._tags, presets, self._label_indices)

    def _write(self, tokens: Tokens, spans: SpanArrays, confidence: np.ndarray) -> None:
        write_entities(tokens, spans, confidence, self._tags.labels, self.name)
