"""Affine layers: one for a few outputs, and one for the many gates of a word."""

import numpy as np

from .products import (
    OPERAND_STEPS,
    aligned_copy,
    empty_sums,
    four_vectors,
    multiply_rows,
    prefetch_four,
    rescaled,
    store_four,
)
from .simd import LANES, kernel, lane_max, load, maximum, store, store_operands

# Words whose operands stay in the L1 cache for all the blocks.
_GROUP = 32


class Affine:
    def __init__(self, weight: np.ndarray, bias: np.ndarray) -> None:
        self._outputs = len(bias)
        rows = np.vstack([weight.T, bias])
        self._weights = aligned_copy(np.pad(rows, ((0, 0), (0, -len(bias) % (2 * LANES)))))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self._outputs), np.float32)
        _project(inputs, self._weights, outputs)
        return outputs


@kernel
def _project(
    inputs: np.ndarray,  # [rows, width]
    weights: np.ndarray,  # [width + 1, outputs padded to pairs of vectors]; the last is the bias
    outputs: np.ndarray,  # [rows, outputs]: the result
) -> None:
    last, width = len(inputs) - 1, inputs.shape[1]
    sums = np.empty((4, weights.shape[1]), np.float32)
    for first in range(0, len(inputs), 4):
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for low in range(0, weights.shape[1], 2 * LANES):
            high = low + LANES
            a = b = c = d = load(weights, (width, low))
            e = f = g = h = load(weights, (width, high))
            for column in range(width):
                lows, highs = load(weights, (column, low)), load(weights, (column, high))
                w, x = inputs[np.uint64(rows[0]), column], inputs[np.uint64(rows[1]), column]
                y, z = inputs[np.uint64(rows[2]), column], inputs[np.uint64(rows[3]), column]
                a, b, c, d = a + w * lows, b + x * lows, c + y * lows, d + z * lows
                e, f, g, h = e + w * highs, f + x * highs, g + y * highs, h + z * highs
            for row, (lows, highs) in enumerate(((a, e), (b, f), (c, g), (d, h))):
                store(sums, (row, low), lows)
                store(sums, (row, high), highs)
        for row in range(4):
            for output in range(outputs.shape[1]):
                outputs[rows[row], output] = sums[row, output]


@kernel
def project_to_gates(
    words: np.ndarray,  # [words, width in whole vectors]
    weights: np.ndarray,  # these two as in `Blocks`
    scales: np.ndarray,
    bias: np.ndarray,  # [1, blocks, 4, LANES]
    gates: np.ndarray,  # [table rows, blocks, 4, LANES]
    rows: np.ndarray,  # [words]: where in `gates` the results go
) -> None:
    columns = weights.shape[1]
    operands = np.zeros((_GROUP, columns), weights.dtype)
    sums = empty_sums(_GROUP, weights)
    largest = np.empty(_GROUP, np.float32)
    for first in range(0, len(words), _GROUP):
        members = min(_GROUP, len(words) - first)
        for word in range(members):
            top = load(words, (first + word, 0))
            for column in range(0, words.shape[1], LANES):
                values = load(words, (first + word, column))
                top = maximum(top, maximum(values, 0 - values))
            largest[word] = lane_max(top) + 1e-20
            for column in range(0, words.shape[1], LANES):
                scaled = load(words, (first + word, column)) * (OPERAND_STEPS / largest[word])
                store_operands(operands, word, column, scaled)
        for block in range(len(weights)):
            done = 0
            while done < members:
                stop = multiply_rows(operands, done, members, columns, weights, block, sums)
                start, scale = four_vectors(bias, 0, block), four_vectors(scales, 0, block)
                for word in range(done, stop):
                    found = rescaled(four_vectors(sums, 0, word), scale, largest[word], start)
                    store_four(gates, rows[first + word], block, found)
                    prefetch_four(gates, rows[first + word], min(block + 1, len(weights) - 1))
                done = stop
