"""The content of scores.json, and the words that say where its numbers come from."""

from typing import Any

from ...evaluation import analysis
from .splits import Splits


def split_name(splits: Splits) -> str:
    return "test" if splits.test else "cross-validation"


def describe(splits: Splits) -> str:
    if splits.test:
        return f"{len(splits.test):,} test documents, held out of all training and calibration"
    return f"{len(splits.folds)}-fold cross-validation over {len(splits.train):,} documents"


def method(splits: Splits) -> str:
    if splits.test:
        return f"The score is from {describe(splits)}."
    return (
        f"The score is from {describe(splits)}: each was read by a model that never saw it. The "
        "final model learned from them all and is likely better, which the upper end of "
        "each interval allows for."
    )


def total_row(name: str, sample: analysis.Sample) -> analysis.Row:
    return analysis.score_row(name, *analysis.mentions(sample), sample)


def performance(sample: analysis.Sample) -> dict[str, Any]:
    """Under the names of `ner`, and for `crf_spans` under those of `spancat` too."""
    predicted, gold = analysis.mentions(sample)
    scores = as_json(analysis.score_row("", predicted, gold, sample))
    by_label = analysis.rows_by_label(predicted, gold, sample)
    scores["per_type"] = {row.name: as_json(row) for row in by_label}
    nesting = analysis.recall_by_nesting(gold)
    if len(nesting["inner"]):
        scores |= {f"{name}_r": score.recall for name, score in nesting.items()}
    names = ["ents", f"spans_{sample.spans_key}"] if sample.spans_key else ["ents"]
    return {f"{name}_{key}": value for name in names for key, value in scores.items()}


def as_json(row: analysis.Row) -> dict[str, Any]:
    gold = row.score.tp + row.score.fn
    return {**row.score.to_dict(), "f_interval": list(row.interval), "gold": gold}
