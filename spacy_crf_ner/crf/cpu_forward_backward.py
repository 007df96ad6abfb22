"""Forward-backward on the CPU, in float64.

The fast form works on scaled probabilities, so its inner loop is a product with no `exp`. It
would underflow silently: a state too unlikely to represent can still win later. So it stops at
the first reachable, allowed state that gets too small, and that sequence is redone in log space.

Both forms get the marginals from alpha alone, as `reference.py` shows.
"""

from typing import NamedTuple

import numpy as np

from ..simd import inlined, kernel, padded
from .cpu_moves import Moves, add_product, split_moves

# With both floors held, no product of a state and a move can reach float64's 1e-308.
_SMALLEST_STATE = 1e-200
_WIDEST_MOVE_SCORES = 200.0
# Small enough to trip the state floor, large enough not to be 0, which means excluded.
_LOWEST_SCORE = -600.0
# Moves are counted for this many steps at once, as one small matrix product.
_STEPS_A_BLOCK = 24


class Results(NamedTuple):
    log_partition: np.ndarray  # [sequences]
    marginals: np.ndarray  # [tokens, tags]
    alpha: np.ndarray  # [tokens, tags]
    moves: np.ndarray  # [sequences, from, to], or [0, from, to] to leave them uncounted


def forward_backward(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    *,
    count_moves: bool,
) -> Results:
    """With `count_moves`, alpha is left as scratch space; without, it is log alpha."""
    sequences, tags = len(offsets) - 1, len(start)
    out = Results(
        np.zeros(sequences),
        np.empty(emissions.shape),
        np.empty(emissions.shape),
        np.zeros((sequences if count_moves else 0, tags, tags), emissions.dtype),
    )
    _shift_rows(emissions, start, end, offsets, out)
    np.exp(out.alpha, out=out.alpha)  # NumPy's exp is vectorised, and Numba's is not.
    underflowed = _scaled(transitions, offsets, out)
    if not count_moves:
        with np.errstate(divide="ignore"):
            np.log(out.alpha, out=out.alpha)
    if underflowed.any():
        _in_log_space(emissions, start, transitions, end, offsets, underflowed, out)
    return out


@kernel
def _shift_rows(
    emissions: np.ndarray, start: np.ndarray, end: np.ndarray, offsets: np.ndarray, out: Results
) -> None:
    """Put each token's scores, less their maximum, in alpha; the maxima go into the partition."""
    alpha, tags = out.alpha, len(start)
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        for token in range(first, last + 1):
            _read_scores(emissions[token], start, end, token == first, token == last, alpha[token])
            top = -np.inf
            for tag in range(tags):
                top = max(top, alpha[token, tag])
            out.log_partition[sequence] += top
            for tag in range(tags):
                shifted = alpha[token, tag] - top
                alpha[token, tag] = _LOWEST_SCORE if -np.inf < shifted < _LOWEST_SCORE else shifted


@inlined
def _read_scores(
    emissions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    is_first: bool,
    is_last: bool,
    out: np.ndarray,
) -> None:
    for tag in range(len(out)):
        out[tag] = emissions[tag]
    if is_first:
        for tag in range(len(out)):
            out[tag] += start[tag]
    if is_last:
        for tag in range(len(out)):
            out[tag] += end[tag]


@kernel
def _scaled(transitions: np.ndarray, offsets: np.ndarray, out: Results) -> np.ndarray:
    """Solve what can be solved in scaled probabilities. Returns which sequences could not."""
    underflowed = np.ones(len(offsets) - 1, np.bool_)
    top, bottom = -np.inf, np.inf
    for score in transitions.flat:
        if score != -np.inf:
            top, bottom = max(top, score), min(bottom, score)
    if not 0 <= top - bottom <= _WIDEST_MOVE_SCORES:
        return underflowed
    weights = np.empty(transitions.shape)
    for source in range(len(weights)):
        for target in range(len(weights)):
            weights[source, target] = np.exp(np.float64(transitions[source, target]) - top)
    moves = split_moves(weights, 0.0)
    rows, columns = len(moves.sources), len(moves.targets)
    transposed = np.zeros((columns, padded(rows, 8)))
    for row in range(rows):
        for column in range(columns):
            transposed[column, row] = moves.block[row, column]
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        if first <= last:
            log_scale = _scaled_forward(moves, out.alpha, out.marginals, first, last)
            if not np.isfinite(log_scale):
                continue
            out.log_partition[sequence] += log_scale + top * (last - first)
            _scaled_backward(moves, transposed, out, sequence, first, last)
        underflowed[sequence] = False
    return underflowed


@kernel
def _scaled_forward(
    moves: Moves, alpha: np.ndarray, arriving: np.ndarray, first: int, last: int
) -> float:
    """Turn emission weights into alpha, in place. Returns the log of the scale, or NaN to give up."""
    tags = alpha.shape[1]
    previous, product = np.empty(len(moves.sources)), np.empty(moves.block.shape[1])
    log_scale, scale = 0.0, 1.0
    for token in range(first, last + 1):
        for tag in range(tags):
            arriving[token, tag] = token == first
        if token > first:
            for row in range(len(previous)):
                previous[row] = alpha[token - 1, moves.sources[row]]
            for column in range(len(product)):
                product[column] = 0.0
            add_product(previous, moves.block, len(previous), product)
            for column in range(len(moves.targets)):
                arriving[token, moves.targets[column]] = product[column]
            for move in range(len(moves.listed)):
                weight = alpha[token - 1, moves.listed_sources[move]] * moves.listed[move]
                arriving[token, moves.listed_targets[move]] += weight
        total, too_small = 0.0, False
        for tag in range(tags):
            state = arriving[token, tag] * alpha[token, tag]
            possible = (arriving[token, tag] > 0) & (alpha[token, tag] > 0)
            too_small |= possible & (state < _SMALLEST_STATE)
            alpha[token, tag] = state
            total += state
        if too_small:
            return np.nan
        inverse = 1.0 / total
        for tag in range(tags):
            alpha[token, tag] *= inverse
        scale *= total
        if not 1e-100 < scale < 1e100:
            log_scale, scale = log_scale + np.log(scale), 1.0
    return log_scale + np.log(scale)


@kernel
def _scaled_backward(
    moves: Moves, transposed: np.ndarray, out: Results, sequence: int, first: int, last: int
) -> None:
    """Turn the weights arriving at each token, which the forward pass left there, into marginals."""
    alpha, marginals, tags = out.alpha, out.marginals, out.alpha.shape[1]
    rows, columns = len(moves.sources), len(moves.targets)
    count_moves = len(out.moves) > 0
    onward, ratio, product = np.ones(tags), np.empty(tags), np.empty(transposed.shape[1])
    block_ratios = np.zeros((_STEPS_A_BLOCK, moves.block.shape[1]))
    block_alphas = np.empty((rows, _STEPS_A_BLOCK))
    block_counts = np.zeros((rows if count_moves else 0, moves.block.shape[1]))
    listed_counts = np.zeros(len(moves.listed))
    step = 0
    for token in range(last, first - 1, -1):
        for tag in range(tags):
            marginal = alpha[token, tag] * onward[tag]
            ratio[tag] = marginal / max(marginals[token, tag], _SMALLEST_STATE)
            marginals[token, tag] = marginal
            onward[tag] = 0.0
        if token == first:
            break
        for column in range(columns):
            block_ratios[step, column] = ratio[moves.targets[column]]
        for row in range(len(product)):
            product[row] = 0.0
        add_product(block_ratios[step], transposed, columns, product)
        for row in range(rows):
            onward[moves.sources[row]] = product[row]
            block_alphas[row, step] = alpha[token - 1, moves.sources[row]]
        for move in range(len(moves.listed)):
            weight = moves.listed[move] * ratio[moves.listed_targets[move]]
            onward[moves.listed_sources[move]] += weight
            listed_counts[move] += alpha[token - 1, moves.listed_sources[move]] * weight
        step += 1
        if step == _STEPS_A_BLOCK or token == first + 1:
            for row in range(len(block_counts)):
                add_product(block_alphas[row], block_ratios, step, block_counts[row])
            step = 0
    if count_moves:
        counts = out.moves[sequence]
        for row in range(rows):
            for column in range(columns):
                count = block_counts[row, column] * moves.block[row, column]
                counts[moves.sources[row], moves.targets[column]] = count
        for move in range(len(moves.listed)):
            counts[moves.listed_sources[move], moves.listed_targets[move]] = listed_counts[move]


@kernel
def _in_log_space(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    out: Results,
) -> None:
    alpha, marginals, tags = out.alpha, out.marginals, len(start)
    shares, nothing = np.empty(tags), np.zeros(tags, transitions.dtype)
    for sequence in range(len(chosen)):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        if not chosen[sequence] or last < first:
            continue
        out.log_partition[sequence] = 0.0
        for token in range(first, last + 1):
            _read_scores(emissions[token], start, end, token == first, token == last, alpha[token])
            for tag in range(tags if token > first else 0):
                alpha[token, tag] += _softmax(alpha[token - 1], transitions[:, tag], shares)
            log_scale = _softmax(alpha[token], nothing, marginals[token])
            out.log_partition[sequence] += log_scale
            for tag in range(tags if log_scale != -np.inf else 0):
                alpha[token, tag] -= log_scale
        counts = np.zeros((tags, tags))
        for token in range(last, first, -1):
            marginals[token - 1] = 0.0
            for target in range(tags):
                if marginals[token, target] != 0:
                    _softmax(alpha[token - 1], transitions[:, target], shares)
                    for source in range(tags):
                        pair = shares[source] * marginals[token, target]
                        marginals[token - 1, source] += pair
                        counts[source, target] += pair
        for source in range(tags if len(out.moves) else 0):
            for target in range(tags):
                out.moves[sequence, source, target] = counts[source, target]


@inlined
def _softmax(scores: np.ndarray, more_scores: np.ndarray, shares: np.ndarray) -> float:
    """Write the softmax of the summed scores to `shares`, and return their log-sum-exp."""
    top, total = -np.inf, 0.0
    for tag in range(len(shares)):
        shares[tag] = scores[tag] + more_scores[tag]
        top = max(top, shares[tag])
    for tag in range(len(shares)):
        shares[tag] = 0.0 if shares[tag] == -np.inf else np.exp(shares[tag] - top)
        total += shares[tag]
    for tag in range(len(shares) if total != 0 else 0):
        shares[tag] /= total
    return top + np.log(total)
