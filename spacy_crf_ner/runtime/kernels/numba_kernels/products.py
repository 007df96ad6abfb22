"""The inner loop of the matrix products: two rows times four vectors of columns.

Weights are float32, or int16 packed in pairs, which does twice the work in each instruction.
"""

from typing import Any, NamedTuple

import numpy as np

from .simd import LANES, PAIRED_PRODUCT, add_product, aligned, as_floats, filled, inlined, load

# Quantised operands lie within this many steps of 0.
OPERAND_STEPS = 4096.0


class Blocks(NamedTuple):
    weights: np.ndarray  # [blocks, rows or pairs of rows, 4, LANES]
    scales: np.ndarray  # [1, blocks, 4, LANES]: from a sum of products to the true value


def to_blocks(matrix: np.ndarray, *, quantise: bool) -> Blocks:
    """From `[rows, columns]`, with an even number of rows and whole blocks of columns.

    The operands are to be scaled by `OPERAND_STEPS` from at most 1.
    """
    scales = np.ones(matrix.shape[1])
    if quantise and PAIRED_PRODUCT:
        # The finest steps at which no weight overflows 16 bits, and no sum 32.
        size = np.abs(matrix)
        scales = np.maximum(size.max(0) / 32000, size.sum(0) * OPERAND_STEPS / 2e9) + 1e-30
        steps = (matrix / scales).round().astype(np.int16)
        matrix = np.stack([steps[0::2], steps[1::2]], axis=2).view(np.int32)[:, :, 0]
    by_block = matrix.reshape(len(matrix), len(scales) // (4 * LANES), 4, LANES).swapaxes(0, 1)
    return Blocks(
        aligned_copy(by_block, np.int32 if matrix.dtype == np.int32 else np.float32),
        aligned_copy((scales / OPERAND_STEPS).reshape(1, -1, 4, LANES)),
    )


def aligned_copy(array: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    copy = aligned(array.shape, dtype)
    copy[:] = array
    return copy


@inlined
def four_vectors(array: np.ndarray, a: int, b: int) -> Any:
    return (
        load(array, (a, b, 0, 0)),
        load(array, (a, b, 1, 0)),
        load(array, (a, b, 2, 0)),
        load(array, (a, b, 3, 0)),
    )


@inlined
def add_scaled(sums: Any, scale: Any, weights: Any) -> Any:
    return (
        add_product(sums[0], scale, weights[0]),
        add_product(sums[1], scale, weights[1]),
        add_product(sums[2], scale, weights[2]),
        add_product(sums[3], scale, weights[3]),
    )


@inlined
def two_rows(operands: np.ndarray, row: int, weights: np.ndarray, block: int) -> Any:
    """The sums of products for this row and the next. Eight running sums stay in registers."""
    zero = filled(weights, 0)
    first = second = zero, zero, zero, zero
    for column in range(weights.shape[1]):
        column_weights = four_vectors(weights, block, column)
        first = add_scaled(first, operands[np.uint64(row), column], column_weights)
        second = add_scaled(second, operands[np.uint64(row + 1), column], column_weights)
    return first, second


@inlined
def one_row(operands: np.ndarray, row: int, weights: np.ndarray, block: int) -> Any:
    zero = filled(weights, 0)
    sums = zero, zero, zero, zero
    for column in range(weights.shape[1]):
        sums = add_scaled(
            sums, operands[np.uint64(row), column], four_vectors(weights, block, column)
        )
    return sums


@inlined
def rescaled(sums: Any, scales: Any, factor: float, start: Any) -> Any:
    """`start + sums * scales * factor`."""
    return (
        start[0] + as_floats(sums[0]) * scales[0] * factor,
        start[1] + as_floats(sums[1]) * scales[1] * factor,
        start[2] + as_floats(sums[2]) * scales[2] * factor,
        start[3] + as_floats(sums[3]) * scales[3] * factor,
    )
