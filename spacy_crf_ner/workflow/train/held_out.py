"""What models make of the text that each was kept from: calibration, a sample and suspects."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Span

from ...evaluation.analysis import Sample, was_entity_in
from ...evaluation.label_errors import Suspect, rank_label_errors
from ...pipeline.inference import annotate_examples, predict_examples
from ...pipeline.loading import find_recogniser
from ...runtime.errors import InputError
from ...training.calibration import Calibration, fit_temperature
from .gold import Text
from .splits import Split

# A temperature that is fitted on fewer is noise.
_LEAST_ENTITIES = 20


class Trial(NamedTuple):
    nlp: Language
    split: Split


def calibrate_final(nlp: Language, dev: list[Text], folds: list[Trial]) -> Calibration | None:
    """On the dev data, or else on the folds' predictions. None if they hold too few entities.

    Each fold's own model is calibrated on the other folds, so the report's reliability is fair.
    """
    recogniser = find_recogniser(nlp)
    predictions = [
        list(predict_examples(model, (text.doc for text in split.scored))) for model, split in folds
    ]
    for index, (model, _) in enumerate(folds):
        others = chain(*predictions[:index], *predictions[index + 1 :])
        with suppress(InputError):
            fit = fit_temperature(others, 1.0, recogniser.spans_key)
            find_recogniser(model).decoder.temperature = fit.temperature
    try:
        if dev:
            on_dev = predict_examples(nlp, (text.doc for text in dev))
            fit = fit_temperature(on_dev, recogniser.decoder.temperature, recogniser.spans_key)
        else:
            fit = fit_temperature(chain(*predictions), 1.0, recogniser.spans_key)
    except InputError:
        return None
    if fit.entities < _LEAST_ENTITIES:
        return None
    recogniser.decoder.temperature = fit.temperature
    return fit


def pooled_sample(trials: Iterable[Trial], spans_key: str | None, trained_share: float) -> Sample:
    examples, texts = [], []
    for nlp, split in trials:
        examples += annotate_examples(nlp, (text.doc for text in split.scored))
        texts += split.scored
    groups, places = [text.group for text in texts], [text.place for text in texts]
    return Sample(examples, spans_key, groups, places, trained_share)


def seen_in_training(sample: Sample, splits: list[Split]) -> Callable[[Span], bool]:
    """For a span of the sample: whether the model that read its Doc had met such an entity."""
    known, examples = {}, iter(sample.examples)
    for split in splits:
        seen = was_entity_in((text.doc for text in split.train), sample.spans_key)
        for _, example in zip(split.scored, examples, strict=False):
            known[id(example.predicted)] = known[id(example.reference)] = seen
    return lambda span: known[id(span.doc)](span)


def likely_label_errors(folds: list[Trial]) -> list[tuple[str, Suspect]]:
    suspects = [
        (split.scored[suspect.doc].place, suspect)
        for nlp, split in folds
        for suspect in rank_label_errors(nlp, (text.doc for text in split.scored))
    ]
    return sorted(suspects, key=lambda pair: pair[1].probability)
