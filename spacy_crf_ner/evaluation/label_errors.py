"""Likely label errors: the places where the model finds the gold reading least probable."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..crf.lattice import as_tensors
from ..crf.segments import segment_log_probabilities, with_next_token
from ..pipeline.inference import predict_examples
from ..pipeline.loading import find_recogniser
from ..runtime.annotation.entities import label_indices, over_all_tokens
from ..runtime.annotation.prediction import Prediction
from ..runtime.decoding.chains import Chains
from ..runtime.spans import SpanArrays
from ..training.alignment import Alignment
from ..training.gold import gold_entities, gold_mask, indexed_entities
from ..training.scoring import among
from ..training.span_gold import chains_mask, in_chains


class Suspect(NamedTuple):
    probability: float  # of the gold reading of this stretch, so a long Doc is not the more suspect
    doc: int
    stretch: Span  # of the predicted Doc
    gold: list[Span]
    predicted: list[Span]


class _Disputes(NamedTuple):
    """Over a batch's kept tokens, each in order."""

    stretches: SpanArrays
    probabilities: np.ndarray
    gold: SpanArrays
    predicted: SpanArrays


def rank_label_errors(nlp: Language, docs: Iterable[Doc]) -> list[Suspect]:
    suspects: list[Suspect] = []
    docs_before = 0
    spans_key = find_recogniser(nlp).spans_key
    for examples, prediction in predict_examples(nlp, docs):
        alignment = Alignment(examples, hide_markup=prediction.tokens.hide_markup)
        if spans_key is None:
            disputes = _in_one_chain(alignment, prediction)
        else:
            disputes = _in_several_chains(alignment, prediction, spans_key)
        suspects += _suspects(disputes, prediction, docs_before)
        docs_before += len(examples)
    return sorted(suspects, key=lambda suspect: suspect.probability)


def _in_one_chain(alignment: Alignment, prediction: Prediction) -> _Disputes:
    tags = prediction.tags
    gold = indexed_entities(gold_entities(alignment), label_indices(tags))
    allowed, _ = gold_mask(alignment, gold, tags, prediction.constraints)
    disputed = ~(allowed & tags.one_hot(prediction.spans, len(allowed))).any(1)
    if prediction.constraints is not None:
        disputed &= prediction.constraints.sum(1) > 1  # A preset is not the model's opinion.
    stretches = _disputed_stretches([gold, prediction.spans], disputed)
    log_chances = _log_chances(prediction, stretches, allowed)
    return _Disputes(stretches, np.exp(log_chances), gold, prediction.spans)


def _in_several_chains(alignment: Alignment, prediction: Prediction, spans_key: str) -> _Disputes:
    """Spans on which the two agree are left out, so a stretch is no longer than the dispute."""
    chains, length = prediction.tags, len(prediction.tokens)
    assert isinstance(chains, Chains)
    allowed, taught, _ = chains_mask(
        alignment, gold_entities(alignment, spans_key), spans_key, chains, prediction.constraints
    )
    found = in_chains(prediction.spans, chains)
    found = found.select(found.labels >= 0)
    disputed = ~(allowed & chains.one_hot(found, length)).any(2)
    both = [spans._replace(labels=chains.first[spans.labels]) for spans in (taught, found)]
    gold, predicted = (
        spans.select(~among(spans, others)) for spans, others in (both, reversed(both))
    )
    stretches = _disputed_stretches([gold, predicted], disputed.any(1))
    before = np.concatenate([np.zeros((1, chains.count), int), disputed.cumsum(0)])
    owners, chain = (before[stretches.ends] > before[stretches.starts]).nonzero()
    stacked = chains.stack_spans(stretches.select(owners)._replace(labels=chain), length)
    each = _log_chances(prediction, stacked, chains.stack(allowed))
    return _Disputes(stretches, np.exp(np.bincount(owners, each)), gold, predicted)


def _log_chances(prediction: Prediction, stretches: SpanArrays, allowed: np.ndarray) -> np.ndarray:
    """That each stretch of the lattice's rows reads as gold allows."""
    if not len(stretches.starts):
        return np.empty(0)
    lattice, continues = as_tensors(prediction.lattice), prediction.tags.chain.continues
    forced = with_next_token(stretches, lattice.offsets)
    rows = allowed[forced.tokens()[0]]
    # Of the next token, ask only that it does not carry an entity on, unless gold's does.
    nexts = ((forced.ends - forced.starts).cumsum() - 1)[forced.ends > stretches.ends]
    nexts = nexts[(rows[nexts] & ~continues).any(1)]
    rows[nexts] = ~continues
    return segment_log_probabilities(lattice, forced, rows).numpy()


def _suspects(disputes: _Disputes, prediction: Prediction, docs_before: int) -> Iterator[Suspect]:
    tokens, labels = prediction.tokens, prediction.tags.labels
    stretches, probabilities, *both = disputes

    def within(spans: SpanArrays, start: int, end: int) -> list[Span]:
        inside = spans.select(np.arange(*spans.starts.searchsorted([start, end])))
        return [
            Span(doc, first - offset, stop - offset, labels[label] if label >= 0 else "")
            for first, stop, label in over_all_tokens(inside, tokens).tuples()
        ]

    for (start, end, _), chance in zip(stretches.tuples(), probabilities.tolist(), strict=True):
        index = int(tokens.doc_of(tokens.positions[start]))
        doc, offset = tokens.docs[index], int(tokens.doc_starts[index])
        (stretch,), *readings = (within(spans, start, end) for spans in (stretches, *both))
        yield Suspect(chance, docs_before + index, stretch, *readings)


def _disputed_stretches(readings: list[SpanArrays], disputed: np.ndarray) -> SpanArrays:
    """Overlapping entities of either reading, run together, where they hold a disputed token."""
    covered, joined = np.zeros((2, len(disputed) + 1), bool)
    for spans in readings:
        covered[spans.tokens()[0]] = True
        joined[spans._replace(starts=spans.starts + 1).tokens()[0]] = True
    starts = (covered & ~joined).nonzero()[0]
    ends = (covered[:-1] & ~joined[1:]).nonzero()[0] + 1
    disputes_before = np.append(0, disputed.cumsum())
    stretches = SpanArrays(starts, ends, np.full(len(starts), -1))
    return stretches.select(disputes_before[ends] > disputes_before[starts])
