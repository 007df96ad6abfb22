"""From the trained models to a calibrated pipeline, its scores and its report."""

from collections.abc import Callable, Sequence
from typing import Any

from spacy.training import Example

from ...evaluation import analysis
from ...evaluation.page import render_report
from ...evaluation.performance import as_json, performance
from ...pipeline.loading import find_recogniser
from ...teachers.failures import mask_unlabelled
from ..calibration import describe
from . import held_out
from .gold import Text, count_tokens
from .held_out import HeldOutModel
from .leakage import without_near_duplicates
from .models import Models
from .run_log import RunLog
from .splits import SMALL_TOKENS, Split, Splits

_CALIBRATION_SOURCES = {
    "dev": "in the dev data",
    "teacher-labelled": "in text that the teacher labelled",
    "out-of-fold": "from cross-validation",
}


def assess(models: Models, splits: Splits, log: RunLog) -> tuple[dict[str, Any], str | None]:
    """Calibrate the final model, and put its score in its meta.

    Returns the content of scores.json, and the report. There is no report if the scored text has
    no entity, annotated or predicted.
    """
    nlp, spans_key = models.final, find_recogniser(models.final).spans_key
    calibration = _calibrate(models, splits, log)
    if models.teachers:
        _calibrate(models.teachers, splits, RunLog(lambda line: None))
    scored = _scored_models(models, splits)
    share = _mean_training(scored, count_tokens) / count_tokens(splits.final) if splits.final else 1
    sample = held_out.pooled_sample(scored, spans_key, share)
    with_near_duplicates = None
    if any(text.is_near_duplicate for text in splits.held_out):
        whole_file = HeldOutModel(nlp, Split(splits.final, splits.held_out))
        with_near_duplicates = _total(held_out.pooled_sample([whole_file], spans_key, 1.0))
    curve = {}
    for group in [*models.curve, scored] if models.curve else ():
        size = round(_mean_training(group, len))
        curve[size] = _total(held_out.pooled_sample(group, spans_key, 1.0), f"{size:,} documents")
    label_errors = held_out.likely_label_errors(models.folds)

    page = None
    if any(analysis.mentions(sample)):
        page, _ = render_report(
            nlp,
            sample,
            title=splits.name,
            method=_method(splits, with_near_duplicates),
            seen=held_out.seen_in_training(sample, scored) if splits.final else None,
            warnings=log.caveats,
            label_errors=label_errors,
            curve=list(curve.values()),
            gold_is_predicted=splits.name == "agreement",
        )
    else:
        log.caveat("The held-out text has no entity, so there is no score and no report.")
    nlp.meta["performance"] = performance(sample, also_as="ents")
    nlp.meta["performance_split"] = splits.name
    return {
        "split": splits.name,
        "scored_on": splits.describe_score(),
        "scored_model": "final" if splits.scores_final_model else "trained on less",
        "caveats": log.caveats,
        **nlp.meta["performance"],
        "with_near_duplicates": with_near_duplicates and as_json(with_near_duplicates),
        "documents": {
            name: len(getattr(splits, name)) for name in ("train", "dev", "test", "final")
        },
        "has_few_labels": count_tokens(splits.final) <= SMALL_TOKENS,
        "folds": len(models.folds),
        "calibration": calibration,
        "likely_label_errors": len(label_errors) if models.folds else None,
        "learning_curve": [{"documents": n, **as_json(row)} for n, row in curve.items()],
        "teacher": _teacher_results(models, sample),
    }, page


def _calibrate(models: Models, splits: Splits, log: RunLog) -> dict[str, Any] | None:
    dev = without_near_duplicates(splits.dev) or models.pseudo_dev
    source = "dev" if splits.dev else "teacher-labelled" if dev else "out-of-fold"
    # A refitted model has seen the dev split, so it takes the temperature of one that has not.
    unseen_by = models.final if splits.dev_is_given else models.held_out
    if (fit := held_out.fit_on_held_out(unseen_by, dev, models.folds)) is None:
        log.caveat(
            "The confidence is not calibrated, since the model finds too few entities in fully "
            "labelled held-out text. For that, give annotated data as `dev=...`."
        )
        return None
    for nlp in (models.final, models.held_out):
        find_recogniser(nlp).decoder.temperature = fit.temperature
    log(describe(fit, _CALIBRATION_SOURCES[source]))
    return {"split": source, "temperature": fit.temperature}


def _scored_models(models: Models, splits: Splits) -> Sequence[HeldOutModel]:
    if splits.name == "cross-validation":
        return models.folds
    texts = splits.scored[0].scored
    if models.student and splits.name == "agreement":
        texts = models.student.held_out
    if splits.scores_final_model:
        return [HeldOutModel(models.final, Split(splits.final, texts))]
    return [HeldOutModel(models.held_out, Split(splits.train, texts))]


def _teacher_results(models: Models, sample: analysis.Sample) -> dict[str, Any] | None:
    """Its score is on the same gold as the student's, and is None if there is no gold."""
    if models.student is None:
        return None
    score = None
    if predictions := models.student.teacher_predictions:
        gold = (example.reference for example in sample.examples)
        examples = [
            Example(predicted, mask_unlabelled(reference, predicted, sample.spans_key))
            for predicted, reference in zip(predictions, gold, strict=True)
        ]
        score = as_json(_total(sample._replace(examples=examples)))
        if models.teachers:
            meta = models.teachers.final.meta
            meta["performance"] = performance(sample._replace(examples=examples), also_as="ents")
            meta["performance_split"] = models.final.meta["performance_split"]
    return {
        "score": score,
        "tokens_per_second": models.student.teacher_speed,
        "missed_texts": models.student.missed_texts,
    }


def _method(splits: Splits, with_near_duplicates: analysis.Row | None) -> str:
    method = f"The score is from {splits.describe_score()}."
    if with_near_duplicates:
        method += f" With the near-duplicates of training texts, it is {with_near_duplicates}."
    if not splits.scores_final_model:
        method += (
            " Each text was read by a model that never saw it. The final model learned from them "
            "all and is likely better, which the upper end of each interval allows for."
        )
    return method


def _total(sample: analysis.Sample, name: str = "") -> analysis.Row:
    return analysis.score_row(name, *analysis.mentions(sample), sample)


def _mean_training(models: Sequence[HeldOutModel], measure: Callable[[list[Text]], int]) -> float:
    return sum(measure(model.split.train) for model in models) / len(models)
