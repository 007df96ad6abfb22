"""Predictions on held-out text: for calibration, for the score, and to find label errors."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from ...evaluation.analysis import Sample, was_entity_in
from ...evaluation.label_errors import LabelError, rank_label_errors
from ...pipeline.inference import annotate_examples, predict_examples
from ...pipeline.loading import find_recogniser
from ...progress import track
from ...runtime.errors import InputError
from ...training.calibration import Calibration, fit_temperature
from .gold import Text
from .leakage import MIN_ENTITIES
from .splits import Split


class HeldOutModel(NamedTuple):
    """A model that learned from `split.train`, and has not seen `split.scored`."""

    nlp: Language
    split: Split


def fit_on_held_out(
    nlp: Language, dev: Sequence[Text], folds: Sequence[HeldOutModel]
) -> Calibration | None:
    """Fit a temperature on `dev`, or else on out-of-fold predictions. None for too few entities.

    Each fold's own model is calibrated on the other folds, so the report's reliability is fair.
    """
    recogniser = find_recogniser(nlp)
    predictions = [
        list(predict_examples(model, _docs(split.scored, "Calibrating"))) for model, split in folds
    ]
    for index, (model, _) in enumerate(folds):
        others = chain(*predictions[:index], *predictions[index + 1 :])
        with suppress(InputError):
            fit = fit_temperature(others, 1.0, recogniser.spans_key)
            find_recogniser(model).decoder.temperature = fit.temperature
    try:
        if dev:
            on_dev = predict_examples(nlp, _docs(dev, "Calibrating"))
            fit = fit_temperature(on_dev, recogniser.decoder.temperature, recogniser.spans_key)
        else:
            fit = fit_temperature(chain(*predictions), 1.0, recogniser.spans_key)
    except InputError:
        return None
    return fit if fit.entities >= MIN_ENTITIES else None


def pooled_sample(
    models: Iterable[HeldOutModel], spans_key: str | None, trained_share: float
) -> Sample:
    examples, texts = [], []
    for nlp, split in models:
        examples += annotate_examples(nlp, _docs(split.scored, "Scoring"))
        texts += split.scored
    groups, places = [text.group for text in texts], [text.place for text in texts]
    return Sample(examples, spans_key, groups, places, trained_share)


def seen_in_training(sample: Sample, models: Iterable[HeldOutModel]) -> Callable[[Span], bool]:
    """Tells, for a span of the sample, whether the model that read it was trained on that name."""
    known, examples = {}, iter(sample.examples)
    for _, split in models:
        seen = was_entity_in((text.doc for text in split.train), sample.spans_key)
        for _, example in zip(split.scored, examples, strict=False):
            known[id(example.predicted)] = known[id(example.reference)] = seen
    return lambda span: known[id(span.doc)](span)


def likely_label_errors(folds: Sequence[HeldOutModel]) -> list[tuple[str, LabelError]]:
    label_errors = [
        (split.scored[error.doc].place, error)
        for nlp, split in folds
        for error in rank_label_errors(nlp, _docs(split.scored, "Looking for label errors"))
    ]
    return sorted(label_errors, key=lambda pair: pair[1].probability)


def _docs(texts: Sequence[Text], title: str) -> Iterable[Doc]:
    return (text.doc for text in track(texts, title, "documents"))
