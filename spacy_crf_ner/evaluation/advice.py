"""The few sentences that open a report: what its numbers suggest doing next.

The page shows what stands between backticks as code.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from .analysis import Mistake, Row
from .comparison import Comparison

_MOST_SHOWN, _LABELS_NAMED = 5, 5
# F1 is from 0 to 1 here.
_WIDE_INTERVAL, _LARGE_GAP, _USEFUL_GAIN = 0.1, 0.1, 0.01
_FEW_ENTITIES = 20
# Where a weaker model disagrees with the data, it is nearly always the model that is wrong.
_TRUSTED_F1 = 0.75
_POOR_CALIBRATION = 0.05
WITHOUT_GOLD = (
    "Here the gold is the teacher's labels, so a mistake may be the teacher's own. To learn how "
    "accurate the student is, label a few dozen documents and run `spacy crf-ner report` on them."
)
_REMEDIES = {
    "missed": "are entities that the model missed. More labelled text with such names helps most.",
    "spurious": "are predictions where your data has no entity. Read some below: if they are "
    "right, add them to your data.",
    "wrong edge": "overlap an entity but start or end elsewhere. Check that your data always "
    "treats titles, articles and modifiers in the same way.",
    "wrong label": "have the right words but the wrong label, most often {predicted} where the "
    "gold is {gold}. Check that your data tells those two apart by one rule.",
}


def advise(
    total: Row,
    by_label: Sequence[Row],
    mistakes: Sequence[Mistake],
    *,
    by_novelty: Sequence[Row] = (),
    curve: Sequence[Row] = (),
    label_errors: int = 0,
    calibration_error: float = 0.0,
    comparison: Comparison | None = None,
) -> list[str]:
    """The most urgent first: what makes the score misleading, and then what would raise it."""
    advice = [
        *_on_comparison(comparison),
        *_on_label_names(by_label),
        *_on_sample_size(total),
        *_on_label_errors(label_errors, total),
        *_on_curve(curve, total),
        *_on_mistakes(mistakes),
        *_on_weakest_label(total, by_label),
        *_on_new_names(by_novelty),
    ]
    if calibration_error > _POOR_CALIBRATION and _gold(total) >= 5 * _FEW_ENTITIES:
        advice.append(
            f"The confidence is off by {100 * calibration_error:.0f} points on average. Before you "
            "rely on a threshold, run `spacy crf-ner calibrate` on text like this."
        )
    return advice[:_MOST_SHOWN]


def _on_comparison(comparison: Comparison | None) -> Iterator[str]:
    if comparison is None:
        return
    total, other = comparison.total, comparison.other_name
    if total.interval == (0, 0) and not comparison.fixed and not comparison.broken:
        yield f"This model and {other} get the same entities right and wrong."
        return
    if total.verdict == "unclear":
        text = f"This data cannot show which is better, this model or {other}: {total}."
    else:
        text = f"This model is {total.verdict} than {other}: {total}."
    text += f" It fixes {len(comparison.fixed):,} entities and breaks {len(comparison.broken):,}."
    for verdict in sorted({"better", "worse"} - {total.verdict}):
        if labels := [row.name for row in comparison.by_label if row.verdict == verdict]:
            text += f" It is {verdict} on {_listed(labels)}."
    yield text


def _on_label_names(by_label: Sequence[Row]) -> Iterator[str]:
    not_found = [row.name for row in by_label if not row.score.tp + row.score.fp and _gold(row)]
    not_gold = [row.name for row in by_label if not _gold(row)]
    if not_found and not_gold:
        yield (
            f"The model never predicts {_listed(not_found)}, and this data never has "
            f"{_listed(not_gold)}. If these are two names for one label, the score is too low. "
            "Rename the model's label with `spacy crf-ner report --map FROM=TO`."
        )
    elif not_gold:
        yield (
            f"This data never has {_listed(not_gold)}, so each such prediction counts as a "
            "mistake. If you did not annotate such a label, leave it out with "
            "`spacy crf-ner report --drop LABEL`."
        )
    elif not_found:
        yield f"The model never predicts {_listed(not_found)}. Train it on more such examples."


def _on_sample_size(total: Row) -> Iterator[str]:
    low, high = total.interval
    if high - low > _WIDE_INTERVAL:
        yield (
            f"On more text like this, F1 could be anywhere from {100 * low:.0f} to "
            f"{100 * high:.0f}. Label more documents before you rely on the score."
        )


def _on_label_errors(count: int, total: Row) -> Iterator[str]:
    if count and total.score.fscore >= _TRUSTED_F1:
        yield (
            "Read the likely label errors below, and correct your data where the model is right. "
            "`spacy crf-ner label` lets you do that in your browser."
        )


def _on_curve(curve: Sequence[Row], total: Row) -> Iterator[str]:
    if len(curve) < 2:
        return
    gain, (low, high) = curve[-1].score.fscore - curve[-2].score.fscore, total.interval
    change = f"the last doubling of the data changed F1 by {100 * gain:+.1f}"
    if gain >= _USEFUL_GAIN:
        yield f"More labelling should pay: {change}."
    elif high - low <= _WIDE_INTERVAL:
        yield f"More labels of the same kind will add little: {change}."


def _on_mistakes(mistakes: Sequence[Mistake]) -> Iterator[str]:
    if not mistakes:
        yield "The model makes no mistake here. Try it on harder text, or on another source."
        return
    kind, count = Counter(mistake.kind for mistake in mistakes).most_common(1)[0]
    confused = Counter(
        (mistake.spans[0].label_, mistake.spans[-1].label_)
        for mistake in mistakes
        if mistake.kind == kind
    )
    (gold, predicted), _ = confused.most_common(1)[0]
    remedy = _REMEDIES[kind].format(gold=gold, predicted=predicted)
    yield f"{count / len(mistakes):.0%} of the mistakes {remedy}"


def _on_weakest_label(total: Row, by_label: Sequence[Row]) -> Iterator[str]:
    rows = [row for row in by_label if _gold(row) >= _FEW_ENTITIES and row.score.tp + row.score.fp]
    weakest = min(rows, key=lambda row: row.score.fscore, default=total)
    if weakest.interval[1] < total.score.fscore:
        yield (
            f"{weakest.name} is the weakest label, at F1 {100 * weakest.score.fscore:.0f}. "
            "Filter the mistakes by it, and label more examples like those."
        )


def _on_new_names(by_novelty: Sequence[Row]) -> Iterator[str]:
    if not by_novelty or min(map(_gold, by_novelty)) < _FEW_ENTITIES:
        return
    seen, unseen = (row.score.fscore for row in by_novelty)
    if seen - unseen > _LARGE_GAP:
        yield (
            f"F1 is {100 * seen:.0f} on names that training has seen, but {100 * unseen:.0f} on "
            "new ones. The model learns more names from raw text that a teacher labels, with "
            "`spacy crf-ner distil`."
        )


def _gold(row: Row) -> int:
    return row.score.tp + row.score.fn


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _LABELS_NAMED} more" if len(labels) > _LABELS_NAMED else ""
    return ", ".join(labels[:_LABELS_NAMED]) + more
