"""Calibrating a pipeline on dev data."""

from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc

from ..pipeline.inference import predict_examples
from ..pipeline.loading import find_recogniser
from ..training.calibration import Calibration, fit_temperature
from ..wording import counted


def calibrate(nlp: Language, gold: Iterable[Doc]) -> Calibration:
    """Set the recogniser's temperature to the one with the least log loss on its own entities."""
    recogniser = find_recogniser(nlp)
    predictions = predict_examples(nlp, gold)
    result = fit_temperature(predictions, recogniser.decoder.temperature, recogniser.spans_key)
    recogniser.decoder.temperature = result.temperature
    return result


def describe(fit: Calibration, source: str) -> str:
    """`source` says where the entities are from, as in "in dev.spacy"."""
    entities = f"{counted(fit.entities, 'prediction')} {source}"
    if fit.improved:
        return f"Calibrated the confidence on {entities} (temperature {fit.temperature})."
    return f"The confidence needs no change, judged on {entities} (temperature {fit.temperature})."
