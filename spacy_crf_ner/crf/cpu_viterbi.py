"""Viterbi on the CPU. It stores scores only, and finds each arg-max again along the one path."""

import numpy as np

from ..simd import inlined, kernel
from .cpu_moves import max_plus, split_moves


@kernel
def best_paths(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The best tags, and the best score of a path up to each token and tag, less a constant a row."""
    tags = len(start)
    moves = split_moves(transitions, -np.inf)
    best = np.empty_like(emissions)
    path = np.empty(len(emissions), np.int64)
    previous = np.empty(len(moves.sources), emissions.dtype)
    product = np.empty(moves.block.shape[1], emissions.dtype)
    arriving = np.empty(tags, emissions.dtype)
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        if last < first:
            continue
        for tag in range(tags):
            arriving[tag] = start[tag]
        for token in range(first, last + 1):
            top = arriving[0] + emissions[token, 0]
            for tag in range(tags):
                best[token, tag] = arriving[tag] + emissions[token, tag]
                top = max(top, best[token, tag])
            # Without this, scores grow with the length until float32 cannot tell them apart.
            for tag in range(tags):
                best[token, tag] -= top
                arriving[tag] = -np.inf
            for row in range(len(previous)):
                previous[row] = best[token, moves.sources[row]]
            max_plus(previous, moves.block, product)
            for column in range(len(moves.targets)):
                arriving[moves.targets[column]] = product[column]
            for move in range(len(moves.listed)):
                target = moves.listed_targets[move]
                score = best[token, moves.listed_sources[move]] + moves.listed[move]
                arriving[target] = max(arriving[target], score)
        path[last] = _best_tag(best[last], end)
        trace_back(best, transitions, path, first, last)
    return path, best


@kernel
def trace_back(
    best: np.ndarray, transitions: np.ndarray, path: np.ndarray, first: int, last: int
) -> None:
    """Fill `path[first:last]` with the best way of reaching `path[last]`."""
    for token in range(last, first, -1):
        path[token - 1] = _best_tag(best[token - 1], transitions[:, path[token]])


@inlined
def _best_tag(scores: np.ndarray, onward: np.ndarray) -> int:
    winner, top = 0, scores[0] + onward[0]
    for tag in range(len(scores)):
        if scores[tag] + onward[tag] > top:
            winner, top = tag, scores[tag] + onward[tag]
    return winner
