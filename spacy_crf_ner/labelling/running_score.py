"""The learner's F1 on random passages, each predicted before it was answered."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from ..evaluation.intervals import f1_interval
from .answers import Entity

# True positives, false positives and false negatives.
Counts = tuple[int, int, int]

# With fewer entities than this, an F1 says next to nothing.
MIN_ENTITIES = 10
# A score reaches back past the later half of the passages if that has fewer entities than this.
_WINDOW_ENTITIES = 20
# A trend is judged only between two sets of at least this many entities.
_TREND_ENTITIES = 30
_MIN_GAIN = 0.02
_CHART_POINTS = 40


def count_matches(
    gold: Iterable[Entity], predicted: Iterable[Entity], labels: Collection[str]
) -> Counts:
    right, found = ({one for one in spans if one[2] in labels} for spans in (gold, predicted))
    return len(right & found), len(found - right), len(right - found)


def f1(counts: Sequence[Counts] | np.ndarray) -> float:
    matched, extra, missed = np.reshape(counts, (-1, 3)).sum(0).tolist()
    return 2 * matched / max(1, 2 * matched + extra + missed)


def count_entities(counts: Sequence[Counts] | np.ndarray) -> int:
    return int(np.reshape(counts, (-1, 3))[:, [0, 2]].sum())


def running_score(passages: Sequence[Counts]) -> dict[str, Any] | None:
    """For the page, from the passages in the order of their answers.

    Early predictions came from a weaker model, so a score covers only the later half of the
    passages. The trend compares it with the score that stood when there were half as many.
    """
    counts = np.array(passages, int).reshape(-1, 3)
    recent = _later_half(counts)
    if count_entities(recent) < MIN_ENTITIES:
        return None
    earlier = _later_half(counts[: len(counts) - len(recent)])
    trend, gain = "unknown", f1(recent) - f1(earlier)
    if min(count_entities(earlier), count_entities(recent)) >= _TREND_ENTITIES:
        trend = "rising" if gain >= _MIN_GAIN else "level"
    sizes = np.unique(np.linspace(1, len(counts), _CHART_POINTS).round().astype(int))
    windows = (_later_half(counts[:size]) for size in sizes)
    return {
        "f1": f1(recent),
        "interval": f1_interval(recent),
        "passages": len(recent),
        "entities": count_entities(recent),
        "trend": trend,
        "gain": None if trend == "unknown" else gain,
        "history": [f1(window) for window in windows if count_entities(window) >= MIN_ENTITIES],
    }


def _later_half(counts: np.ndarray) -> np.ndarray:
    entities = counts[::-1, [0, 2]].sum(1).cumsum()
    return counts[-max(len(counts) // 2, entities.searchsorted(_WINDOW_ENTITIES) + 1) :]
