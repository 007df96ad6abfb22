"""One step of a CPU kernel: a vector of tag scores times the transitions, legal moves only.

A tag with many predecessors (O, B) is a column of one dense block. The moves into a tag with
one or two (I, L) are a list. That halves the work under BIO, and quarters it under BILUO.
"""

from typing import NamedTuple

import numpy as np

from ..simd import VECTOR_BYTES, inlined, kernel, load, maximum, padded, store

_FEW_PREDECESSORS = 2


class Moves(NamedTuple):
    sources: np.ndarray  # the tag of each of the block's rows
    targets: np.ndarray  # the tag of each of its columns
    block: np.ndarray  # [sources, targets], padded to whole vectors
    listed_sources: np.ndarray
    listed_targets: np.ndarray
    listed: np.ndarray


@kernel
def split_moves(weights: np.ndarray, illegal: float) -> Moves:
    """Split `[from, to]` weights, in which the value `illegal` marks what is not a move."""
    tags = len(weights)
    # Unsigned, so that Numba does not check each index for a negative value.
    sources, targets = np.empty(tags, np.uint32), np.empty(tags, np.uint32)
    listed_sources = np.empty(tags * _FEW_PREDECESSORS, np.uint32)
    listed_targets = np.empty(tags * _FEW_PREDECESSORS, np.uint32)
    listed = np.empty(tags * _FEW_PREDECESSORS, weights.dtype)
    rows = columns = count = 0
    for target in range(tags):
        predecessors = 0
        for source in range(tags):
            predecessors += weights[source, target] != illegal
        if predecessors > _FEW_PREDECESSORS:
            targets[columns] = target
            columns += 1
            continue
        for source in range(tags):
            if weights[source, target] != illegal:
                listed_sources[count], listed_targets[count] = source, target
                listed[count] = weights[source, target]
                count += 1
    block = np.full((tags, padded(columns, weights.itemsize)), illegal, weights.dtype)
    for source in range(tags):
        in_block = False
        for column in range(columns):
            block[rows, column] = weights[source, targets[column]]
            in_block |= block[rows, column] != illegal
        sources[rows] = source
        rows += in_block
    return Moves(
        sources[:rows],
        targets[:columns],
        block[:rows],
        listed_sources[:count],
        listed_targets[:count],
        listed[:count],
    )


@inlined
def add_product(vector: np.ndarray, matrix: np.ndarray, rows: int, out: np.ndarray) -> None:
    """`out += vector[:rows] @ matrix[:rows]`."""
    lanes, width = VECTOR_BYTES // matrix.itemsize, matrix.shape[1]
    column = 0
    # Four sums at a time hide the latency of each addition.
    while column + 4 * lanes <= width:
        a, b, c, d = column, column + lanes, column + 2 * lanes, column + 3 * lanes
        sum_a, sum_b, sum_c, sum_d = load(out, a), load(out, b), load(out, c), load(out, d)
        for row in range(rows):
            sum_a = sum_a + vector[row] * load(matrix, (row, a))
            sum_b = sum_b + vector[row] * load(matrix, (row, b))
            sum_c = sum_c + vector[row] * load(matrix, (row, c))
            sum_d = sum_d + vector[row] * load(matrix, (row, d))
        store(out, a, sum_a)
        store(out, b, sum_b)
        store(out, c, sum_c)
        store(out, d, sum_d)
        column += 4 * lanes
    while column < width:
        total = load(out, column)
        for row in range(rows):
            total = total + vector[row] * load(matrix, (row, column))
        store(out, column, total)
        column += lanes


@inlined
def max_plus(vector: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """`out = (vector[:, None] + matrix).max(0)`, for a matrix with at least one row."""
    lanes = VECTOR_BYTES // matrix.itemsize
    for column in range(0, matrix.shape[1], lanes):
        last = len(matrix) - 1
        even = odd = vector[last] + load(matrix, (last, column))
        for row in range(0, last, 2):
            even = maximum(vector[row] + load(matrix, (row, column)), even)
            odd = maximum(vector[row + 1] + load(matrix, (row + 1, column)), odd)
        store(out, column, maximum(even, odd))
