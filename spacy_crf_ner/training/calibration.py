"""One temperature that makes an entity's confidence match how often such entities are right."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from spacy.training import Example

from ..runtime.annotation.prediction import Prediction
from ..runtime.decoding.probabilities import span_probabilities
from ..runtime.errors import InputError
from .alignment import Alignment
from .scoring import judge

_BINS = 10
_MIN_TEMPERATURE, _MAX_TEMPERATURE = 0.2, 10.0


class Calibration(NamedTuple):
    entities: int
    temperature: float
    error_before: float
    error_after: float
    improved: bool = True  # False if the fit was worse, and `temperature` is the previous one


class Reliability(NamedTuple):
    """For each of ten equal bins of confidence that holds an entity."""

    confidence: np.ndarray
    precision: np.ndarray
    entities: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.confidence - self.precision), weights=self.entities))


def reliability(confidence: np.ndarray, right: np.ndarray) -> Reliability:
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    filled = counts > 0
    means = (np.bincount(bins, values)[filled] / counts[filled] for values in (confidence, right))
    return Reliability(next(means), next(means), counts[filled])


def fit_temperature(
    predictions: Iterable[tuple[list[Example], Prediction]],
    previous: float,
    spans_key: str | None = None,
) -> Calibration:
    """The temperature with the least log loss on the entities, predicted at the `previous` one.

    The previous one is kept if the fit would raise the expected calibration error.
    """
    batches: list[Prediction] = []
    verdicts = [np.empty(0, bool)]
    for examples, prediction in predictions:
        spans, labels = prediction.spans, prediction.tags.labels
        alignment = Alignment(examples, hide_markup=prediction.tokens.hide_markup)
        matched, judged = judge(alignment, spans, [labels[i] for i in spans.labels], spans_key)
        batches.append(prediction._replace(spans=spans.select(judged)))
        verdicts.append(matched[judged])
    right = np.concatenate(verdicts)
    if not len(right):
        raise InputError(
            "the model finds no entity that this data can judge, so nothing can be fitted."
        )

    def confidence(temperature: float) -> np.ndarray:
        ratio = temperature / previous
        return np.concatenate(
            [
                span_probabilities(b.lattice.at_temperature(ratio), b.tags, b.spans, b.solver)
                for b in batches
            ]
        )

    # Platt's soft targets: a small dev set with no mistake does not drive the temperature to 0.
    hits, misses = right.sum(), (~right).sum()
    targets = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))

    def log_loss(temperature: float) -> float:
        predicted = confidence(temperature).astype(np.float64).clip(1e-9, 1 - 1e-9)
        return -float(targets @ np.log(predicted) + (1 - targets) @ np.log1p(-predicted))

    # The search is on a log scale, so that halving and doubling are steps of one size.
    bounds = np.log([_MIN_TEMPERATURE, _MAX_TEMPERATURE])
    best = minimize_scalar(lambda x: log_loss(np.exp(x)), bounds=bounds, options={"xatol": 1e-3})
    fitted = round(float(np.exp(best.x)), 3)
    before, after = (reliability(confidence(value), right).error for value in (previous, fitted))
    if after > before:
        return Calibration(len(right), previous, before, before, improved=False)
    return Calibration(len(right), fitted, before, after)
