"""95% intervals for F1 and for a difference in F1, from what each document adds to the counts."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri, stdtrit

_RESAMPLES = 1000
_Z = float(ndtri(0.975))
# If fewer documents differ, one model wins them all by chance more than 5% of the time.
_FEWEST_DIFFERING = 6

Statistic = Callable[[np.ndarray], np.ndarray]  # of counts that are summed over documents


def f1_interval(counts: np.ndarray, trained_share: float = 1.0) -> tuple[float, float]:
    """`counts` is `[documents, 3]`: true positives, false positives and false negatives.

    The models that made the predictions learned from `trained_share` of the data that the model
    in question learned from, as the folds of a cross-validation do.
    """
    if counts.any(1).sum() < 2:
        return 0.0, 1.0
    # Each of the three is too narrow in some case, so the interval spans them all.
    ends = [*_bootstrap(counts, _f1), *_jackknife(counts, _f1), *_wilson(counts)]
    bounds = np.clip(ends, 0, 1).tolist()
    # On a small corpus, a tagger's errors fall about as the square root of its data grows.
    return min(bounds), 1 - (1 - max(bounds)) * math.sqrt(trained_share)


def difference_interval(counts: np.ndarray, other_counts: np.ndarray) -> tuple[float, float]:
    """For the F1 of `counts` minus that of `other_counts`, which are for the same documents.

    It is paired: a document is resampled with its counts from both models.
    """
    both = np.hstack([counts, other_counts])
    differing = (counts != other_counts).any(1).sum()
    if not differing or not both[:, [0, 2]].any():  # With no gold entity, F1 is 0 for any model.
        return 0.0, 0.0
    if both.any(1).sum() < 2:
        return -1.0, 1.0
    ends = [*_bootstrap(both, _f1_difference), *_jackknife(both, _f1_difference)]
    if differing < _FEWEST_DIFFERING:
        ends.append(0.0)
    return max(-1.0, min(ends)), min(1.0, max(ends))


def _f1(totals: np.ndarray) -> np.ndarray:
    return 2 * totals[..., 0] / np.maximum(1, totals.sum(-1) + totals[..., 0])


def _f1_difference(totals: np.ndarray) -> np.ndarray:
    return _f1(totals[..., :3]) - _f1(totals[..., 3:])


def _bootstrap(counts: np.ndarray, statistic: Statistic) -> list[float]:
    # Documents with equal counts are alike, so one multinomial draw over the kinds resamples them.
    # On 3,000 documents that is 25 times as fast as `scipy.stats.bootstrap`, for each label.
    kinds, frequency = np.unique(counts, axis=0, return_counts=True)
    generator = np.random.default_rng(0)
    drawn = generator.multinomial(len(counts), frequency / len(counts), _RESAMPLES) @ kinds
    return np.percentile(statistic(drawn[drawn.any(1)]), [2.5, 97.5]).tolist()


def _jackknife(counts: np.ndarray, statistic: Statistic) -> list[float]:
    """With Student's t. A bootstrap of a few documents never reaches past the best or the worst."""
    totals, filled = counts.sum(0), counts[counts.any(1)]
    degrees_of_freedom = len(filled) - 1
    standard_error = math.sqrt(degrees_of_freedom * statistic(totals - filled).var())
    margin = stdtrit(degrees_of_freedom, 0.975) * standard_error
    return [float(statistic(totals) + side) for side in (-margin, margin)]


def _wilson(counts: np.ndarray) -> list[float]:
    """As if entities were independent. Resampling gives no width for ten right of ten.

    F1 is 2J / (1 + J), where J is the true positives' share of all three counts.
    """
    right, total = int(counts[:, 0].sum()), int(counts.sum())
    spread = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4)
    shares = ((right + _Z**2 / 2 + side) / (total + _Z**2) for side in (-spread, spread))
    return [2 * share / (1 + share) for share in shares]
