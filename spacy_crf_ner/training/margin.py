"""Training asks each gold entity to beat O by a margin, which grows as entities get rarer.

Where nearly every token is O, the likeliest path misses far more entities than it invents.
"""

import numpy as np

from ..runtime.decoding.tags import OUTSIDE

# There is none until O outnumbers the tokens of entities about seven to one.
_FREE_LOG_ODDS, _SLOPE = 2.0, 2.5


def margins(gold: np.ndarray, most: float) -> np.ndarray:
    """For each token, what O gains if the gold mask forbids it. Unknown tokens count as neither."""
    inside, outside = ~gold[..., OUTSIDE], gold[..., OUTSIDE] & (gold.sum(-1) == 1)
    chains = tuple(range(1, inside.ndim))
    log_odds = np.log((outside.all(chains).sum() + 1) / (inside.any(chains).sum() + 1))
    return inside * np.clip(_SLOPE * (log_odds - _FREE_LOG_ODDS), 0, most)
