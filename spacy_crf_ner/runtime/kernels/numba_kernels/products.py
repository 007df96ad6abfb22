"""The inner loop of the matrix products: a few rows times four vectors of columns.

Weights are float32, or int16 packed in pairs, which does twice the work in each instruction.
"""

from typing import Any, NamedTuple

import numpy as np

from .simd import (
    LANES,
    PAIRED_PRODUCT,
    add_product,
    aligned,
    aligned_empty,
    as_floats,
    filled,
    inlined,
    kernel,
    load,
    prefetch,
    store,
)

# Quantised operands lie within this many steps of 0.
OPERAND_STEPS = 4096.0
# AVX-512 has 32 registers, which hold the running sums of four rows. Sixteen hold those of two.
_HAS_32_REGISTERS = LANES == 16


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


@kernel
def empty_sums(rows: int, like: np.ndarray) -> np.ndarray:
    """`[1, rows, 4, LANES]` of that array's dtype."""
    return aligned_empty(rows * 4 * LANES, np.empty(0, like.dtype)).reshape(1, rows, 4, LANES)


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
def store_four(array: np.ndarray, a: int, b: int, vectors: Any) -> None:
    store(array, (a, b, 0, 0), vectors[0])
    store(array, (a, b, 1, 0), vectors[1])
    store(array, (a, b, 2, 0), vectors[2])
    store(array, (a, b, 3, 0), vectors[3])


@inlined
def prefetch_four(array: np.ndarray, a: int, b: int) -> None:
    for vector in range(0, 4, 16 // LANES):
        prefetch(array, (a, b, vector, 0))


@inlined
def multiply_rows(
    operands: np.ndarray,
    row: int,
    stop: int,
    columns: int,
    weights: np.ndarray,
    block: int,
    sums: np.ndarray,
) -> int:
    """As many rows from `row` on as fit in the registers, times a block. Returns the next row.

    Each row's sums of products, over its first `columns` operands, go to that row of `sums`.
    """
    zero, first = filled(weights, 0), np.uint64(row)
    a = b = c = d = zero, zero, zero, zero
    if _HAS_32_REGISTERS and row + 4 <= stop:
        second, third, fourth = np.uint64(row + 1), np.uint64(row + 2), np.uint64(row + 3)
        for column in range(columns):
            vectors = four_vectors(weights, block, column)
            a = add_scaled(a, operands[first, column], vectors)
            b = add_scaled(b, operands[second, column], vectors)
            c = add_scaled(c, operands[third, column], vectors)
            d = add_scaled(d, operands[fourth, column], vectors)
        store_four(sums, 0, row, a)
        store_four(sums, 0, row + 1, b)
        store_four(sums, 0, row + 2, c)
        store_four(sums, 0, row + 3, d)
        return row + 4
    if row + 2 <= stop:
        for column in range(columns):
            vectors = four_vectors(weights, block, column)
            a = add_scaled(a, operands[first, column], vectors)
            b = add_scaled(b, operands[np.uint64(row + 1), column], vectors)
        store_four(sums, 0, row, a)
        store_four(sums, 0, row + 1, b)
        return row + 2
    for column in range(columns):
        a = add_scaled(a, operands[first, column], four_vectors(weights, block, column))
    store_four(sums, 0, row, a)
    return row + 1


@inlined
def rescaled(sums: Any, scales: Any, factor: float, start: Any) -> Any:
    """`start + sums * scales * factor`."""
    return (
        start[0] + as_floats(sums[0]) * scales[0] * factor,
        start[1] + as_floats(sums[1]) * scales[1] * factor,
        start[2] + as_floats(sums[2]) * scales[2] * factor,
        start[3] + as_floats(sums[3]) * scales[3] * factor,
    )
