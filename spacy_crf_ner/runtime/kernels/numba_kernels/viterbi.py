"""Viterbi on the CPU. It stores scores only, and finds each arg-max again along the one path."""

import numpy as np

from .simd import (
    VECTOR_BYTES,
    filled,
    inlined,
    kernel,
    lane_max,
    lane_numbers,
    load,
    maximum,
    store,
    where_greater,
)
from .transitions import (
    Transitions,
    copy_rows,
    max_plus,
    row_max,
    rows_of_vectors,
    split_transitions,
)


@kernel
def fill_best_path(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    path: np.ndarray,
) -> None:
    """As `best_scores`, without the cost of handing its table to Python."""
    best_scores(emissions, start, transitions, end, offsets, path)


@kernel
def best_scores(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    path: np.ndarray,  # [tokens]: filled with the best tags
) -> np.ndarray:
    """The padded table of the top score of a path up to each token and tag."""
    tags, lanes = len(start), VECTOR_BYTES // emissions.itemsize
    split = split_transitions(transitions, -np.inf)
    best, into = (
        rows_of_vectors(len(emissions), tags, start),
        rows_of_vectors(tags + 1, tags, start),
    )
    # Each transition by target and source, with the end scores as one more target.
    into[:] = -np.inf
    for source in range(tags):
        into[tags, source] = end[source]
        for target in range(tags):
            into[target, source] = transitions[source, target]
    buffers = rows_of_vectors(2, tags, start)
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        if first <= last:
            copy_rows(emissions, first, last, best)
            for tag in range(tags):
                best[first, tag] += start[tag]
            _forward(split, best, first, last, lanes, buffers)
            path[last] = _best_tag(best, last, into, tags)
            _trace_back(best, into, path, first, last)
    return best


@inlined
def _forward(
    split: Transitions, best: np.ndarray, first: int, last: int, lanes: int, buffers: np.ndarray
) -> None:
    for token in range(first, last):
        max_plus(best[token], split, buffers[0], buffers[1])
        # Without this, scores grow with the length until float32 cannot tell them apart.
        top = row_max(best, token)
        for column in range(0, best.shape[1], lanes):
            place = token + 1, column
            store(best, place, load(best, place) + (load(buffers, (1, column)) - top))


@inlined
def _trace_back(
    best: np.ndarray, into: np.ndarray, path: np.ndarray, first: int, last: int
) -> None:
    """Fill `path[first:last]` with the best way of reaching `path[last]`."""
    for token in range(last, first, -1):
        path[token - 1] = _best_tag(best, token - 1, into, path[token])


@inlined
def _best_tag(best: np.ndarray, token: int, into: np.ndarray, target: int) -> int:
    """The first of the best, found without a branch that depends on the scores."""
    lanes = VECTOR_BYTES // best.itemsize
    tops, columns = filled(best, -np.inf), filled(best, 0)
    for column in range(0, best.shape[1], lanes):
        scores = load(best, (token, column)) + load(into, (target, column))
        columns = where_greater(scores, tops, column, columns)
        tops = maximum(scores, tops)
    winners = where_greater(lane_max(tops), tops, np.inf, columns + lane_numbers(best))
    return int(-lane_max(0 - winners))
