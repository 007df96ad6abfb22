"""The words that say where a score comes from."""

from ...evaluation import analysis
from .splits import Splits


def split_name(splits: Splits) -> str:
    return "test" if splits.test else "cross-validation"


def describe(splits: Splits) -> str:
    if not splits.test:
        return f"{len(splits.folds)}-fold cross-validation over {len(splits.train):,} documents"
    if scores_final_model(splits):
        return f"{len(splits.test):,} test documents, held out of all training and calibration"
    return (
        f"{len(splits.test):,} test documents, held out of a model that learned from "
        f"{len(splits.train):,} of the {len(splits.final):,} documents"
    )


def scores_final_model(splits: Splits) -> bool:
    """Whether the score is that of the saved model, and not of models trained on less."""
    return bool(splits.test) and (splits.test_is_given or not splits.refits)


def method(splits: Splits) -> str:
    if scores_final_model(splits):
        return f"The score is from {describe(splits)}."
    return (
        f"The score is from {describe(splits)}: each text was read by a model that never saw it. "
        "The final model learned from them all and is likely better, which the upper end of "
        "each interval allows for."
    )


def total_row(name: str, sample: analysis.Sample) -> analysis.Row:
    return analysis.score_row(name, *analysis.mentions(sample), sample)
