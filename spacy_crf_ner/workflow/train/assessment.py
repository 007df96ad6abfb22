"""From the trained models to a calibrated pipeline, its scores and its report."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language

from ...evaluation.analysis import Row
from ...evaluation.page import render_report
from ...evaluation.performance import as_json, performance
from ...pipeline.loading import find_recogniser
from . import held_out, scores
from .gold import Text, count_tokens
from .held_out import Trial
from .splits import Splits


def assess(
    nlp: Language,
    splits: Splits,
    folds: list[Trial],
    parts: list[list[Trial]],
    log: Callable[[str], None],
) -> tuple[dict[str, Any], str]:
    """Calibrates the pipeline and notes its score. Returns scores.json's content and the report.

    `parts` are the points of a learning curve below the whole data.
    """
    spans_key = find_recogniser(nlp).spans_key
    calibrated_on = "dev" if splits.dev else "out-of-fold"
    fit = held_out.calibrate_final(nlp, splits.dev, folds)
    if fit is None:
        log("  Not calibrated on gold: the model finds too few entities in held-out text.")
    else:
        log(f"  Temperature {fit.temperature}, fitted on {fit.entities:,} {calibrated_on} entities")
    trials = [Trial(nlp, *splits.headline)] if splits.test else folds
    share = _mean_training(trials, count_tokens) / count_tokens(splits.train)
    sample = held_out.pooled_sample(trials, spans_key, share)
    curve: dict[int, Row] = {}
    for group in [*parts, trials] if parts else ():
        size = round(_mean_training(group, len))
        curve[size] = scores.total_row(
            f"{size:,} documents", held_out.pooled_sample(group, spans_key, 1.0)
        )
    suspects = held_out.likely_label_errors(folds)
    page, _ = render_report(
        nlp,
        sample,
        title=scores.split_name(splits),
        method=scores.method(splits),
        seen=held_out.seen_in_training(sample, splits.headline),
        suspects=suspects,
        curve=list(curve.values()),
    )
    nlp.meta["performance"] = performance(sample, also_as="ents")
    nlp.meta["performance_split"] = scores.split_name(splits)
    return {
        "split": scores.split_name(splits),
        "scored_on": scores.describe(splits),
        **nlp.meta["performance"],
        "documents": {name: len(getattr(splits, name)) for name in ("train", "dev", "test")},
        "folds": len(folds),
        "calibration": fit and {"split": calibrated_on, "temperature": fit.temperature},
        "likely_label_errors": len(suspects) if folds else None,
        "learning_curve": [{"documents": n, **as_json(row)} for n, row in curve.items()],
    }, page


def _mean_training(trials: list[Trial], measure: Callable[[list[Text]], int]) -> float:
    return sum(measure(trial.split.train) for trial in trials) / len(trials)
