"""What else a Doc's entities could be: every likely span, and the n best paths."""

from itertools import chain

import numpy as np
from spacy.tokens import Doc, Span

from ..decoding.decoder import Decoder
from ..decoding.nbest import nbest_paths
from ..decoding.probabilities import likely_spans
from ..kernels.choice import choose_kernels
from ..scorer import EmissionScorer
from ..spans import SpanArrays
from ..text.tokens import Tokens
from .confidence import scored_entities
from .constraints import preset_spans
from .entities import over_all_tokens
from .prediction import Prediction, predict_around


def candidates(
    doc: Doc, min_probability: float, scorer: EmissionScorer, decoder: Decoder, component: str
) -> list[tuple[Span, float]]:
    if not 0 < min_probability <= 1:
        raise ValueError(f"min_probability must be above 0 and at most 1, got {min_probability}.")
    prediction, presets = _predict_again(doc, scorer, decoder, component)
    taken = {index for span in presets for index in range(span.start, span.end)}
    found = [(span, 1.0) for span in presets]
    for part in filter(None, (prediction, prediction.embedded)):
        spans, probabilities = likely_spans(part.lattice, part.tags, min_probability, part.solver)
        pairs = zip(_to_spans(spans, part), probabilities.tolist(), strict=True)
        found += [(span, probability) for span, probability in pairs if span.start not in taken]
    return sorted(found, key=lambda pair: (pair[0].start, pair[0].end, -pair[1]))


def nbest(
    doc: Doc, n: int, scorer: EmissionScorer, decoder: Decoder, component: str
) -> list[tuple[list[Span], float]]:
    if n < 1:
        raise ValueError(f"n must be at least 1, got {n}.")
    prediction, presets = _predict_again(doc, scorer, decoder, component)
    embedded = prediction.embedded
    in_markup = _to_spans(embedded.spans, embedded) if embedded else []
    if not len(prediction.tokens):
        return [(_without_overlaps(presets, in_markup), 1.0)]
    results = []
    for path, probability in nbest_paths(prediction.lattice, n, choose_kernels()):
        spans = _to_spans(decoder.tags.decode(path), prediction)
        results.append((_without_overlaps(presets, spans, in_markup), probability))
    return results


def _predict_again(
    doc: Doc, scorer: EmissionScorer, decoder: Decoder, component: str
) -> tuple[Prediction, list[Span]]:
    """As if that component had not run on the Doc yet. Also returns the presets."""
    tokens = Tokens([doc], hide_markup=scorer.config.hide_markup)
    if (marked := preset_spans(tokens, decoder.tags)) is None:
        return predict_around(None, tokens, scorer, decoder), []
    own = {span.start for span, _ in scored_entities(doc, component)}
    presets = marked.select(~np.isin(marked.starts, list(own)))
    others = [entity for entity in doc.ents if entity.start not in own]
    return predict_around(presets, tokens, scorer, decoder), others


def _to_spans(spans: SpanArrays, prediction: Prediction) -> list[Span]:
    (doc,), labels = prediction.tokens.docs, prediction.tags.labels
    rows = over_all_tokens(spans, prediction.tokens).tuples()
    return [Span(doc, start, end, labels[label]) for start, end, label in rows]


def _without_overlaps(*groups: list[Span]) -> list[Span]:
    """In the order of the text. A span gives way to one of an earlier group."""
    taken: set[int] = set()
    spans = []
    for span in chain(*groups):
        if span.start not in taken:
            spans.append(span)
            taken.update(range(span.start, span.end))
    return sorted(spans, key=lambda span: span.start)
