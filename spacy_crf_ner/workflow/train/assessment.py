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
from .splits import Split, Splits


def assess(
    nlp: Language,
    held_out_model: Language,
    splits: Splits,
    folds: list[Trial],
    parts: list[list[Trial]],
    caveats: list[str],
    log: Callable[[str], None],
) -> tuple[dict[str, Any], str]:
    """Calibrates the pipeline and notes its score. Returns scores.json's content and the report.

    `held_out_model` learned from `splits.train`, and is `nlp` itself unless that was refitted.
    `parts` are the points of a learning curve below the whole data.
    """
    spans_key = find_recogniser(nlp).spans_key
    calibrated_on = "dev" if splits.dev else "out-of-fold"
    # A refitted model has seen the dev split, so it takes the temperature of one that has not.
    fit = held_out.calibrate_final(
        nlp if splits.dev_is_given else held_out_model, splits.dev, folds
    )
    if fit is None:
        caveats = [*caveats, "Not calibrated on gold: too few entities are found in held-out text."]
        log(f"  {caveats[-1]}")
    else:
        for model in (nlp, held_out_model):
            find_recogniser(model).decoder.temperature = fit.temperature
        how = "fitted on" if fit.improved else "kept, since the fit was no better on"
        log(f"  Temperature {fit.temperature}, {how} {fit.entities:,} {calibrated_on} entities")
    trials = [Trial(held_out_model, *splits.headline)] if splits.test else folds
    if scores.scores_final_model(splits):
        trials = [Trial(nlp, Split(splits.final, splits.test))]
    share = _mean_training(trials, count_tokens) / count_tokens(splits.final)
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
        seen=held_out.seen_in_training(sample, [trial.split for trial in trials]),
        warnings=caveats,
        suspects=suspects,
        curve=list(curve.values()),
    )
    nlp.meta["performance"] = performance(sample, also_as="ents")
    nlp.meta["performance_split"] = scores.split_name(splits)
    return {
        "split": scores.split_name(splits),
        "scored_on": scores.describe(splits),
        "scored_model": "final" if scores.scores_final_model(splits) else "trained on less",
        "caveats": caveats,
        **nlp.meta["performance"],
        "documents": {
            name: len(getattr(splits, name)) for name in ("train", "dev", "test", "final")
        },
        "folds": len(folds),
        "calibration": fit and {"split": calibrated_on, "temperature": fit.temperature},
        "likely_label_errors": len(suspects) if folds else None,
        "learning_curve": [{"documents": n, **as_json(row)} for n, row in curve.items()],
    }, page


def _mean_training(trials: list[Trial], measure: Callable[[list[Text]], int]) -> float:
    return sum(measure(trial.split.train) for trial in trials) / len(trials)
