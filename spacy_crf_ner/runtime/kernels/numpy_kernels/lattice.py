"""Viterbi and forward-backward. All sequences advance together, a token at a time."""

from collections.abc import Callable

import numpy as np

from ..lattice import HostLattice, HostPosterior

_Step = Callable[[np.ndarray, np.ndarray], np.ndarray]
# While no two finite scores lie further apart than this, products of weights cannot underflow.
_SAFE_RANGE = 300


def best_path(lattice: HostLattice) -> np.ndarray:
    return best_scores(lattice)[0]


def best_scores(lattice: HostLattice) -> tuple[np.ndarray, np.ndarray]:
    """The best tags, and the top score of a path up to each token and tag."""
    steps = _steps(lattice.offsets)
    emissions = lattice.emissions.astype(np.float64)
    firsts, lasts = _ends(lattice.offsets)
    emissions[firsts] += lattice.start
    best = _sweep(emissions, lattice.transitions, steps, _max_plus)
    path = np.empty(len(best), np.int64)
    path[lasts] = (best[lasts] + lattice.end).argmax(1)
    into = lattice.transitions.T.copy()
    for tokens in reversed(steps[1:]):
        path[tokens - 1] = (best[tokens - 1] + into[path[tokens]]).argmax(1)
    return path, best


@np.errstate(all="ignore")
def posterior(lattice: HostLattice) -> HostPosterior:
    offsets, transitions = lattice.offsets, lattice.transitions.astype(np.float64)
    emissions = lattice.emissions.astype(np.float64)
    firsts, lasts = _ends(offsets)
    emissions[firsts] += lattice.start
    emissions[lasts] += lattice.end
    forward, backward = _steps(offsets), _steps(len(emissions) - offsets[::-1])
    for step in (_product_of_weights, _log_sum):
        alpha = _sweep(emissions, transitions, forward, step)
        beta = _sweep(emissions[::-1], transitions.T, backward, step)[::-1]
        if all(map(_is_narrow, (alpha, beta, np.append(transitions, 0)[None]))):
            break
    # Each sweep has counted the token's own emission.
    through = np.where(emissions == -np.inf, -np.inf, alpha + beta - emissions)
    totals = np.logaddexp.reduce(through, axis=1, keepdims=True)
    log_partition = np.zeros(len(offsets) - 1)
    log_partition[offsets[:-1] < offsets[1:]] = totals[lasts, 0]
    return HostPosterior(
        log_partition, np.where(totals == -np.inf, 0, np.exp(through - totals)), alpha
    )


def _ends(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    filled = offsets[:-1] < offsets[1:]
    return offsets[:-1][filled], offsets[1:][filled] - 1


def _steps(offsets: np.ndarray) -> list[np.ndarray]:
    """Every sequence's first token, then every second token, and so on."""
    lengths = np.diff(offsets)
    starts = offsets[(-lengths).argsort()]
    running = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    return [starts[:count] + step for step, count in enumerate(running.tolist())]


def _sweep(
    emissions: np.ndarray, transitions: np.ndarray, steps: list[np.ndarray], step: _Step
) -> np.ndarray:
    table = emissions.copy()
    scores = table[steps[0]] if steps else table
    for tokens in steps[1:]:
        table[tokens] = scores = table[tokens] + step(scores[: len(tokens)], transitions)
    return table


def _max_plus(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    return (scores.T[:, :, None] + transitions[:, None]).max(0)


def _log_sum(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(scores.T[:, :, None] + transitions[:, None], axis=0)


def _product_of_weights(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """`_log_sum` with an `exp` for each tag, not for each pair of them."""
    top = scores.max(1, keepdims=True, initial=-1e300)
    return np.log(np.exp(scores - top) @ np.exp(transitions)) + top


def _is_narrow(scores: np.ndarray) -> bool:
    """Whether each row's finite scores lie within the safe range, and none has overflowed."""
    top = scores.max(1, keepdims=True)
    return bool(((scores == -np.inf) | (top - scores < _SAFE_RANGE)).all())
