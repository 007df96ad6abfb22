"""Two tokenizations of the same texts, matched by counting the characters that are not spaces."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, LENGTH
from spacy.tokens import Doc
from spacy.training import Example

from ..runtime.spans import SpanArrays
from ..runtime.text.tokens import Tokens


class Bounds(NamedTuple):
    """For each kept token, the characters before its start and before its end."""

    starts: np.ndarray
    ends: np.ndarray


class Alignment:
    """For a whole batch at once. `Example.get_aligned_ner` costs more than the network does."""

    def __init__(self, examples: Sequence[Example], *, hide_markup: bool = False) -> None:
        self.predicted = Tokens([eg.predicted for eg in examples], hide_markup=hide_markup)
        self.gold = Tokens([eg.reference for eg in examples])
        sides = self.predicted, self.gold
        for measure in (_lengths, _lengths_without_inner_spaces):
            edges = [np.append(0, measure(tokens).cumsum()) for tokens in sides]
            differ = edges[0][self.predicted.doc_starts] != edges[1][self.gold.doc_starts]
            if not differ.any():
                self._predicted_edges = edges[0]
                self.predicted_bounds, self.gold_bounds = map(_bounds, sides, edges)
                return
        example = examples[differ.argmax() - 1]
        raise ValueError(
            "An Example's two Docs must have the same text, apart from whitespace. Got "
            f"{example.predicted.text[:80]!r} and {example.reference.text[:80]!r}."
        )

    def keeping(self, predicted: Tokens) -> "Alignment":
        """The same alignment, with another choice of the predicted tokens kept."""
        other = copy(self)
        other.predicted = predicted
        other.predicted_bounds = _bounds(predicted, self._predicted_edges)
        return other

    def to_predicted(self, gold_spans: SpanArrays) -> tuple[SpanArrays, np.ndarray]:
        """The kept tokens that each span touches, and whether it holds each of them whole."""
        return _project(gold_spans, self.gold_bounds, self.predicted_bounds)

    def characters(self, spans: SpanArrays, *, gold: bool = False) -> np.ndarray:
        """How many, but for whitespace, each span of kept tokens holds. None may be empty."""
        bounds = self.gold_bounds if gold else self.predicted_bounds
        return bounds.ends[spans.ends - 1] - bounds.starts[spans.starts]

    def touches(self, gold_flags: np.ndarray, spans: SpanArrays | None = None) -> np.ndarray:
        """Whether each predicted span, or else each token, overlaps a flagged gold token."""
        if spans is None:
            every = np.arange(len(self.predicted))
            spans = SpanArrays(every, every + 1, every)
        covering, _ = _project(spans, self.predicted_bounds, self.gold_bounds)
        flags_before = np.append(0, gold_flags.cumsum())
        return flags_before[covering.ends] > flags_before[covering.starts]


def retokenized(example: Example, tokenizer: Callable[[str], Doc]) -> Example:
    """spaCy trains on gold's own tokens if its text is unknown. Raw text will be cut finer."""
    doc = example.predicted
    if not example.reference.has_unknown_spaces or doc.ents or len(doc) != len(example.reference):
        return example
    cut = tokenizer(doc.text)
    return example if len(cut) == len(doc) else Example(cut, example.reference)


def _bounds(tokens: Tokens, edges: np.ndarray) -> Bounds:
    return Bounds(edges[tokens.positions], edges[tokens.positions + 1])


def _project(spans: SpanArrays, source: Bounds, target: Bounds) -> tuple[SpanArrays, np.ndarray]:
    # The entries that are added serve the spans that have no token.
    left = np.append(source.starts, source.ends[-1:].sum())[spans.starts]
    right = np.append(0, source.ends)[spans.ends]
    starts, ends = target.ends.searchsorted(left, "right"), target.starts.searchsorted(right)
    ends = np.where(left < right, np.maximum(starts, ends), starts)
    whole = (np.append(target.starts, 0)[starts] >= left) & (
        np.append(0, target.ends)[ends] <= right
    )
    return SpanArrays(starts, ends, spans.labels), whole & (starts < ends)


def _lengths(tokens: Tokens) -> np.ndarray:
    return (tokens.all(LENGTH) * (tokens.all(IS_SPACE) == 0)).astype(np.int64)


def _lengths_without_inner_spaces(tokens: Tokens) -> np.ndarray:
    words, word_of = tokens.words
    return np.array([len("".join(word.split())) for word in words], np.int64)[word_of]
