"""Forward-backward on the CPU in scaled probabilities, so that the inner loop has no `exp`.

This form would underflow silently: a state too unlikely to represent can still win later. So a
sequence in which a reachable, allowed state gets too small is reported as failed, to be redone
in a wider form. The marginals come from alpha alone, as `reference.py` shows.
"""

import numpy as np

from .simd import (
    VECTOR_BYTES,
    exp,
    filled,
    inlined,
    kernel,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    store,
    where_greater,
)
from .transitions import (
    Transitions,
    add_rows,
    copy_rows,
    row_max,
    rows_of_vectors,
    split_transitions,
    sum_product,
)

# Transitions are counted for this many steps at once, as one small matrix product.
_STEPS_A_BLOCK = 32
_LOWEST_32, _LOWEST_64 = (float(np.finfo(dtype).min) for dtype in (np.float32, np.float64))


@kernel
def in_scaled_probabilities(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    count_transitions: bool,
    precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log partitions (NaN where it failed), marginals, alpha and transition counts.

    The work is done in the dtype of `precision`. Rows are padded to whole vectors.
    """
    sequences, tags = len(offsets) - 1, len(start)
    log_partition = np.zeros(sequences)
    marginals = rows_of_vectors(len(emissions), tags, precision)
    alpha = rows_of_vectors(len(emissions), tags, precision)
    counts = np.zeros((sequences if count_transitions else 0, tags, tags), precision.dtype)
    top, bottom = -np.inf, np.inf
    for score in transitions.flat:
        if score != -np.inf:
            top, bottom = max(top, score), min(bottom, score)
    usable = 0 <= top - bottom <= _limits(precision)[1]
    weights = np.empty((tags, tags), precision.dtype)
    for source in range(tags):
        for target in range(tags):
            weights[source, target] = np.exp(np.float64(transitions[source, target]) - top)
    split = split_transitions(weights, 0.0)
    backward_block = rows_of_vectors(len(split.targets), len(split.sources), precision)
    backward_block[:] = 0
    for column in range(len(split.targets)):
        for row in range(len(split.sources)):
            backward_block[column, row] = split.block[row, column]
    back = Transitions(
        split.targets,
        split.sources,
        backward_block,
        split.listed_targets,
        split.listed_sources,
        split.listed,
        split.is_whole and len(split.sources) == tags,
    )
    buffers = rows_of_vectors(3, tags, precision)
    ratios = rows_of_vectors(_STEPS_A_BLOCK, len(split.targets), precision)
    ratios[:] = 0
    block_counts = rows_of_vectors(len(split.sources), len(split.targets), precision)
    steps_back = np.arange(_STEPS_A_BLOCK - 1, -1, -1).astype(np.uint32)

    for sequence in range(sequences):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        if first > last:
            continue
        log_partition[sequence] = np.nan
        if usable:
            log_scale = _emission_weights(emissions, start, end, first, last, alpha)
            log_scale += _forward(split, alpha, marginals, first, last, buffers[0])
            if np.isfinite(log_scale):
                log_partition[sequence] = log_scale + top * (last - first)
                own_counts = counts[sequence : sequence + 1]
                if count_transitions:
                    block_counts[:] = 0
                tally = ratios, steps_back, block_counts, own_counts
                _backward(back, alpha, marginals, first, last, buffers, tally)
                for row in range(len(split.sources) if count_transitions else 0):
                    for column in range(len(split.targets)):
                        count = block_counts[row, column] * split.block[row, column]
                        own_counts[0, split.sources[row], split.targets[column]] = count
    return log_partition, marginals, alpha, counts


@inlined
def _limits(precision: np.ndarray) -> tuple[float, float, float]:
    """The least state, the widest range of transition scores, and the dtype's lowest number.

    With the first two held, no product of a state and a weight can underflow.
    """
    return (1e-26, 20.0, _LOWEST_32) if precision.itemsize == 4 else (1e-200, 200.0, _LOWEST_64)


@inlined
def _emission_weights(
    emissions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    first: int,
    last: int,
    out: np.ndarray,
) -> float:
    """`exp` of each token's scores less their maximum. Returns the sum of the maxima."""
    copy_rows(emissions, first, last, out)
    taken_off = 0.0
    # The start and end scores are added in float64, as the sums may be too large for float32.
    for token in range(first, last + 1, max(1, last - first)):
        top = -np.inf
        for tag in range(len(start)):
            top = max(top, _edge_score(emissions, start, end, first, last, token, tag))
        for tag in range(len(start)):
            out[token, tag] = _edge_score(emissions, start, end, first, last, token, tag) - top
        taken_off += top
    least_state, _, lowest = _limits(out)
    # Small enough to be caught as too small, but not 0, which means excluded.
    least_score = np.log(least_state) - 5
    for token in range(first, last + 1):
        top = row_max(out, token)
        taken_off += top
        for column in range(0, out.shape[1], VECTOR_BYTES // out.itemsize):
            scores = load(out, (token, column))
            weights = exp(maximum(least_score, scores - top))
            store(out, (token, column), where_greater(lowest, scores, 0, weights))
    return taken_off


@inlined
def _edge_score(
    emissions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    first: int,
    last: int,
    token: int,
    tag: int,
) -> float:
    score = np.float64(emissions[token, tag]) + (start[tag] if token == first else 0.0)
    return score + (end[tag] if token == last else 0.0)


@inlined
def _forward(
    split: Transitions,
    alpha: np.ndarray,
    arriving: np.ndarray,
    first: int,
    last: int,
    scratch: np.ndarray,
) -> float:
    """Turn emission weights into alpha, in place. Returns the log of the scale, or NaN."""
    lanes, least_state = VECTOR_BYTES // alpha.itemsize, _limits(alpha)[0]
    log_scale, scale, least = 0.0, 1.0, filled(alpha, 1)
    for column in range(0, alpha.shape[1], lanes):
        store(arriving, (first, column), filled(alpha, 1))
    for token in range(first, last + 1):
        if token > first:
            sum_product(alpha[token - 1], split, scratch, arriving[token])
        totals = filled(alpha, 0)
        for column in range(0, alpha.shape[1], lanes):
            arrived, emitted = load(arriving, (token, column)), load(alpha, (token, column))
            states = arrived * emitted
            least = minimum(where_greater(minimum(arrived, emitted), 0, states, 1), least)
            totals = totals + states
            store(alpha, (token, column), states)
        total = lane_sum(totals)
        for column in range(0, alpha.shape[1], lanes):
            store(alpha, (token, column), load(alpha, (token, column)) / total)
        scale *= total
        if not 1e-100 < scale < 1e100:
            log_scale, scale = log_scale + np.log(scale), 1.0
    return log_scale + np.log(scale) if -lane_max(0 - least) >= least_state else np.nan


@inlined
def _backward(
    back: Transitions,
    alpha: np.ndarray,
    marginals: np.ndarray,
    first: int,
    last: int,
    buffers: np.ndarray,
    tally: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Turn the weights arriving at each token into marginals, and count transitions if asked to."""
    ratios, steps_back, block_counts, counts = tally
    lanes, least_state = VECTOR_BYTES // alpha.itemsize, _limits(alpha)[0]
    onward, ratio, scratch = buffers[0], buffers[1], buffers[2]
    for column in range(0, len(onward), lanes):
        store(onward, column, filled(alpha, 1))
    step = 0
    for token in range(last, first - 1, -1):
        totals = filled(alpha, 0)
        for column in range(0, len(onward), lanes):
            totals = totals + load(alpha, (token, column)) * load(onward, column)
        # It is 1 but for rounding, which would build up along the sequence.
        total = lane_sum(totals)
        for column in range(0, len(onward), lanes):
            shares = load(alpha, (token, column)) * load(onward, column)
            arrived = maximum(least_state, load(marginals, (token, column)))
            store(ratio, column, shares / (arrived * total))
            store(marginals, (token, column), shares / total)
        if token == first:
            break
        sum_product(ratio, back, scratch, onward)
        if len(counts):
            if len(back.sources) == counts.shape[1]:
                for column in range(0, len(ratio), lanes):
                    store(ratios, (step, column), load(ratio, column))
            else:
                for column in range(len(back.sources)):
                    ratios[np.uint64(step), column] = ratio[back.sources[column]]
            for entry in range(len(back.listed)):
                source, target = back.listed_targets[entry], back.listed_sources[entry]
                counts[0, source, target] += (
                    alpha[token - 1, source] * back.listed[entry] * ratio[target]
                )
            step += 1
            if step == _STEPS_A_BLOCK or token == first + 1:
                for row, source in enumerate(back.targets):
                    add_rows(
                        alpha[token - 1 :, source], steps_back[-step:], ratios, block_counts[row]
                    )
                step = 0
