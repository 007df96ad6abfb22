"""Training asks each gold entity to beat O by a margin, which grows as entities get rarer.

Where nearly every token is O, the likeliest reading misses far more entities than it invents.
"""

import os

import numpy as np
import torch

from ..crf.lattice import Lattice
from ..tags import OUTSIDE

_SCALE, _FREE, _MOST = map(float, os.environ.get("MARGIN", "1,1,3").split(","))


def with_margin(lattice: Lattice, gold: np.ndarray) -> Lattice:
    """Raises the score of O wherever the gold mask forbids it."""
    inside = ~gold[:, OUTSIDE]
    entity_tokens = int(inside.sum())
    log_odds = np.log((len(inside) - entity_tokens + 1) / (entity_tokens + 1))
    costs = np.zeros(gold.shape, np.float32)
    costs[inside, OUTSIDE] = np.clip(_SCALE * (log_odds - _FREE), 0, _MOST)
    emissions = lattice.emissions
    return lattice._replace(emissions=emissions + torch.as_tensor(costs, device=emissions.device))
