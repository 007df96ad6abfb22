"""From Docs to spans: pack the Docs, score the batch, and decode. No Doc is changed here."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..decoding.chains import Chains
from ..decoding.decoder import Decoder
from ..decoding.tags import TagSet
from ..kernels.interface import Solver
from ..kernels.lattice import HostLattice
from ..scorer import EmissionScorer, score_tokens
from ..spans import SpanArrays
from ..text.batch import read_batch
from ..text.tokens import Tokens
from .constraints import constraints_mask, preset_spans
from .entities import over_kept_tokens


class Prediction(NamedTuple):
    spans: SpanArrays  # over the batch's kept tokens
    confidence: np.ndarray
    tokens: Tokens
    tags: TagSet
    constraints: np.ndarray | None
    lattice: HostLattice  # under the constraints, and at the decoder's temperature
    solver: Solver
    embedded: "Prediction | None" = None  # for the prose in comments and attributes

    def token_uncertainty(self) -> np.ndarray:
        """For each kept token, the probability that its likeliest tag is wrong, for any label."""
        marginals = self.solver.posterior(self.lattice).marginals
        if isinstance(self.tags, Chains):
            return 1 - self.tags.token_confidence(marginals, len(self.tokens))
        return 1 - marginals.max(1)


def predict(docs: Iterable[Doc], scorer: EmissionScorer, decoder: Decoder) -> Prediction:
    tokens = Tokens(list(docs), hide_markup=scorer.config.hide_markup)
    return predict_around(preset_spans(tokens, decoder.tags), tokens, scorer, decoder)


def predict_around(
    presets: SpanArrays | None, tokens: Tokens, scorer: EmissionScorer, decoder: Decoder
) -> Prediction:
    """`presets` are the entities that other components have set, counted over all tokens."""
    prediction = _decode(presets, tokens, scorer, decoder)
    if (embedded := tokens.embedded(presets)) is None:
        return prediction
    return prediction._replace(embedded=_decode(None, embedded, scorer, decoder))


def _decode(
    presets: SpanArrays | None, tokens: Tokens, scorer: EmissionScorer, decoder: Decoder
) -> Prediction:
    tags, allowed = decoder.tags, constraints_mask(tokens, decoder.tags, presets)
    scores = score_tokens(scorer, read_batch(tokens, scorer.config), tokens, tags)
    solver = scorer.solver
    spans, confidence, lattice = decoder.decode(scores, tokens.offsets, allowed, solver)
    if presets is not None:  # The path runs through them, but they are not predictions.
        kept = over_kept_tokens(presets, tokens)
        is_new = ~np.isin(spans.starts, kept.starts[kept.starts < kept.ends])
        spans, confidence = spans.select(is_new), confidence[is_new]
    return Prediction(spans, confidence, tokens, tags, allowed, lattice, solver)
