"""A sample's scores as a pipeline's meta holds them, with intervals."""

from typing import Any

from . import analysis


def performance(sample: analysis.Sample, also_as: str | None = None) -> dict[str, Any]:
    """The keys begin as those of `ner` or of `spancat` do, and are repeated under `also_as`."""
    predicted, gold = analysis.mentions(sample)
    scores = as_json(analysis.score_row("", predicted, gold, sample))
    by_label = analysis.rows_by_label(predicted, gold, sample)
    scores["per_type"] = {row.name: as_json(row) for row in by_label}
    nesting = analysis.recall_by_nesting(gold)
    if len(nesting["inner"]):
        scores |= {f"{level}_r": score.recall for level, score in nesting.items()}
    names = also_as, f"spans_{sample.spans_key}" if sample.spans_key else "ents"
    return {f"{name}_{key}": value for name in names if name for key, value in scores.items()}


def as_json(row: analysis.Row) -> dict[str, Any]:
    gold = row.score.tp + row.score.fn
    return {**row.score.to_dict(), "f_interval": list(row.interval), "gold": gold}
