"""A lattice's best paths and posterior, by the fastest kernel that is exact for its scores."""

import numpy as np

from ..lattice import HostLattice, HostPosterior
from . import viterbi
from .log_space import in_log_space
from .scaled import in_scaled_probabilities

FLOAT32: np.ndarray = np.empty(0, np.float32)
FLOAT64: np.ndarray = np.empty(0, np.float64)


def best_path(lattice: HostLattice) -> np.ndarray:
    path = np.empty(len(lattice.emissions), np.int64)
    viterbi.fill_best_path(*lattice, path)
    return path


def best_scores(lattice: HostLattice) -> tuple[np.ndarray, np.ndarray]:
    path = np.empty(len(lattice.emissions), np.int64)
    return path, viterbi.best_scores(*lattice, path)[:, : len(lattice.start)]


def posterior(lattice: HostLattice) -> HostPosterior:
    return HostPosterior(*forward_backward(lattice, [FLOAT64])[:3])


def forward_backward(
    lattice: HostLattice, precisions: list[np.ndarray], *, count_transitions: bool = False
) -> list[np.ndarray]:
    """In the fastest form that holds each sequence: scaled in each precision, then in log space.

    Returns the log partitions, the marginals, and log alpha or else the transition counts.
    """
    if not precisions:
        return list(in_log_space(*lattice, count_transitions))
    log_partition, marginals, alpha, counts = in_scaled_probabilities(
        *lattice, count_transitions, precisions[0]
    )
    tags = len(lattice.start)
    marginals, alpha = np.ascontiguousarray(marginals[:, :tags]), alpha[:, :tags].copy()
    if not count_transitions:
        with np.errstate(all="ignore"):
            np.log(alpha, out=alpha)
    failed = np.isnan(log_partition)
    if failed.any():
        lengths = np.diff(lattice.offsets)
        tokens = failed.repeat(lengths)
        again = lattice._replace(
            emissions=lattice.emissions[tokens], offsets=np.append(0, lengths[failed].cumsum())
        )
        redone = forward_backward(again, precisions[1:], count_transitions=count_transitions)
        log_partition[failed], marginals[tokens] = redone[:2]
        if count_transitions:
            counts[failed] = redone[3]
        else:
            alpha[tokens] = redone[2]
    return [log_partition, marginals, alpha, counts]
