"""A 95% interval for F1, from what each document adds to its counts."""

import math

import numpy as np

_RESAMPLES = 4000
_Z = 1.959964
# Student's t at 97.5%, where the series below is too far out.
_T_OF_FEW = {1: 12.706, 2: 4.303, 3: 3.182}


def f1_interval(counts: np.ndarray, trained_share: float = 1.0) -> tuple[float, float]:
    """`counts` is `[documents, 3]`: true positives, false positives and false negatives.

    The models that made the predictions learned from `trained_share` of the data that the model
    in question learned from, as the folds of a cross-validation do.
    """
    if not counts.any():
        return 0.0, 1.0
    bounds = [*_bootstrap(counts), *_wilson(counts)]
    # The errors of a tagger fall with its data, but hardly ever faster than its square root.
    return min(bounds), 1 - (1 - max(bounds)) * math.sqrt(trained_share)


def _bootstrap(counts: np.ndarray) -> list[float]:
    """The expanded percentile interval: the plain one is too narrow for few documents."""
    if (documents := int(counts.any(1).sum())) < 2:
        return [0.0, 1.0]
    # Documents with equal counts are alike, so drawing how many of each kind is drawing documents.
    kinds, frequency = np.unique(counts, axis=0, return_counts=True)
    generator = np.random.default_rng(0)
    drawn = generator.multinomial(len(counts), frequency / len(counts), _RESAMPLES) @ kinds
    drawn = drawn[drawn.any(1)]
    f_scores = 2 * drawn[:, 0] / (drawn.sum(1) + drawn[:, 0])
    reach = math.sqrt(documents / (documents - 1)) * _student_t(documents - 1)
    tail = math.erfc(reach / math.sqrt(2)) / 2
    return np.quantile(f_scores, [tail, 1 - tail]).tolist()


def _wilson(counts: np.ndarray) -> list[float]:
    """As if entities were independent. No resampling finds doubt in ten right out of ten.

    F1 is 2J / (1 + J), where J is the true positives' share of all three counts.
    """
    right, total = int(counts[:, 0].sum()), int(counts.sum())
    spread = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4)
    shares = ((right + _Z**2 / 2 + side) / (total + _Z**2) for side in (-spread, spread))
    return [min(max(2 * share / (1 + share), 0.0), 1.0) for share in shares]


def _student_t(freedom: int) -> float:
    """The 97.5% point, to within 0.5%."""
    return _T_OF_FEW.get(freedom, _Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3)
