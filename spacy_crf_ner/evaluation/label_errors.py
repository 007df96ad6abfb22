"""Likely label errors: the places where the model finds the gold tags least probable."""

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


class LabelError(NamedTuple):
    probability: float  # of the gold tags in this region alone, so a Doc's length plays no part
    doc: int
    span: Span  # of the predicted Doc
    gold: list[Span]
    predicted: list[Span]


class _Disagreements(NamedTuple):
    """Over a batch's kept tokens, each in order."""

    regions: SpanArrays
    probabilities: np.ndarray
    gold: SpanArrays
    predicted: SpanArrays


def rank_label_errors(nlp: Language, docs: Iterable[Doc]) -> list[LabelError]:
    errors: list[LabelError] = []
    docs_before = 0
    spans_key = find_recogniser(nlp).spans_key
    for examples, prediction in predict_examples(nlp, docs):
        alignment = Alignment(examples, hide_markup=prediction.tokens.hide_markup)
        if spans_key is None:
            disagreements = _in_one_chain(alignment, prediction)
        else:
            disagreements = _in_several_chains(alignment, prediction, spans_key)
        errors += _label_errors(disagreements, prediction, docs_before)
        docs_before += len(examples)
    return sorted(errors, key=lambda error: error.probability)


def _in_one_chain(alignment: Alignment, prediction: Prediction) -> _Disagreements:
    tags = prediction.tags
    gold = indexed_entities(gold_entities(alignment), label_indices(tags))
    allowed, _ = gold_mask(alignment, gold, tags, prediction.constraints)
    disagrees = ~(allowed & tags.one_hot(prediction.spans, len(allowed))).any(1)
    if prediction.constraints is not None:
        disagrees &= prediction.constraints.sum(1) > 1  # A preset is not the model's opinion.
    regions = _disagreement_regions([gold, prediction.spans], disagrees)
    log_probabilities = _log_probabilities(prediction, regions, allowed)
    return _Disagreements(regions, np.exp(log_probabilities), gold, prediction.spans)


def _in_several_chains(
    alignment: Alignment, prediction: Prediction, spans_key: str
) -> _Disagreements:
    """Spans on which the two agree are left out, so a region covers only the disagreement."""
    chains, length = prediction.tags, len(prediction.tokens)
    assert isinstance(chains, Chains)
    allowed, learnable, _ = chains_mask(
        alignment, gold_entities(alignment, spans_key), spans_key, chains, prediction.constraints
    )
    found = in_chains(prediction.spans, chains)
    found = found.select(found.labels >= 0)
    disagrees = ~(allowed & chains.one_hot(found, length)).any(2)
    both = [spans._replace(labels=chains.first[spans.labels]) for spans in (learnable, found)]
    gold, predicted = (
        spans.select(~among(spans, others)) for spans, others in (both, reversed(both))
    )
    regions = _disagreement_regions([gold, predicted], disagrees.any(1))
    before = np.concatenate([np.zeros((1, chains.count), int), disagrees.cumsum(0)])
    owners, chain = (before[regions.ends] > before[regions.starts]).nonzero()
    stacked = chains.stack_spans(regions.select(owners)._replace(labels=chain), length)
    each = _log_probabilities(prediction, stacked, chains.stack(allowed))
    return _Disagreements(regions, np.exp(np.bincount(owners, each)), gold, predicted)


def _log_probabilities(
    prediction: Prediction, regions: SpanArrays, allowed: np.ndarray
) -> np.ndarray:
    """For each region of the lattice's rows, that its tags are ones that gold allows."""
    if not len(regions.starts):
        return np.empty(0)
    lattice, continues = as_tensors(prediction.lattice), prediction.tags.chain.continues
    forced = with_next_token(regions, lattice.offsets)
    rows = allowed[forced.tokens()[0]]
    # Of the next token, ask only that it does not carry an entity on, unless gold's does.
    nexts = ((forced.ends - forced.starts).cumsum() - 1)[forced.ends > regions.ends]
    nexts = nexts[(rows[nexts] & ~continues).any(1)]
    rows[nexts] = ~continues
    return segment_log_probabilities(lattice, forced, rows).numpy()


def _label_errors(
    disagreements: _Disagreements, prediction: Prediction, docs_before: int
) -> Iterator[LabelError]:
    tokens, labels = prediction.tokens, prediction.tags.labels
    regions, probabilities, *both = disagreements

    def within(spans: SpanArrays, start: int, end: int) -> list[Span]:
        inside = spans.select(np.arange(*spans.starts.searchsorted([start, end])))
        return [
            Span(doc, first - offset, stop - offset, labels[label] if label >= 0 else "")
            for first, stop, label in over_all_tokens(inside, tokens).tuples()
        ]

    for (start, end, _), probability in zip(regions.tuples(), probabilities.tolist(), strict=True):
        index = int(tokens.doc_of(tokens.positions[start]))
        doc, offset = tokens.docs[index], int(tokens.doc_starts[index])
        (region,), *annotations = (within(spans, start, end) for spans in (regions, *both))
        yield LabelError(probability, docs_before + index, region, *annotations)


def _disagreement_regions(annotations: list[SpanArrays], disagrees: np.ndarray) -> SpanArrays:
    """Merge overlapping gold and predicted entities. Keep the regions where the two disagree."""
    covered, joined = np.zeros((2, len(disagrees) + 1), bool)
    for spans in annotations:
        covered[spans.tokens()[0]] = True
        joined[spans._replace(starts=spans.starts + 1).tokens()[0]] = True
    starts = (covered & ~joined).nonzero()[0]
    ends = (covered[:-1] & ~joined[1:]).nonzero()[0] + 1
    disagreements_before = np.append(0, disagrees.cumsum())
    regions = SpanArrays(starts, ends, np.full(len(starts), -1))
    return regions.select(disagreements_before[ends] > disagreements_before[starts])
