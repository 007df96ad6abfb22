"""One step of a CPU kernel: a vector of tag scores times the transitions, legal transitions only.

A tag with many predecessors (O, B) is a column of one dense block. The ways into a tag with
one or two (I, L) are a list. That halves the work under BIO, and quarters it under BILUO.
"""

from typing import NamedTuple

import numpy as np

from .simd import (
    VECTOR_BYTES,
    aligned_empty,
    filled,
    inlined,
    kernel,
    lane_max,
    load,
    maximum,
    padded,
    store,
)

_FEW_PREDECESSORS = 2


class Transitions(NamedTuple):
    sources: np.ndarray  # the tag of each of the block's rows
    targets: np.ndarray  # the tag of each of its columns
    block: np.ndarray  # [sources, targets], padded to whole vectors
    listed_sources: np.ndarray
    listed_targets: np.ndarray
    listed: np.ndarray
    is_whole: bool  # whether the block's columns are simply all the tags


@kernel
def split_transitions(weights: np.ndarray, illegal: float) -> Transitions:
    """Split `[from, to]` weights, in which the value `illegal` marks what is ruled out."""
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
    block = rows_of_vectors(tags, columns, weights)
    block[:] = illegal
    for source in range(tags):
        in_block = False
        for column in range(columns):
            block[rows, column] = weights[source, targets[column]]
            in_block |= block[rows, column] != illegal
        sources[rows] = source
        rows += in_block
    return Transitions(
        sources[:rows],
        targets[:columns],
        block[:rows],
        listed_sources[:count],
        listed_targets[:count],
        listed[:count],
        columns == tags,
    )


@kernel
def rows_of_vectors(rows: int, columns: int, like: np.ndarray) -> np.ndarray:
    """An empty matrix of that array's dtype, its rows padded to whole vectors."""
    width = padded(columns, like.itemsize)
    return aligned_empty(rows * width, np.empty(0, like.dtype)).reshape(rows, width)


@inlined
def sum_product(
    scores: np.ndarray, split: Transitions, scratch: np.ndarray, out: np.ndarray
) -> None:
    """`out = scores @ weights`."""
    product = out if split.is_whole else scratch
    for column in range(0, len(out), VECTOR_BYTES // out.itemsize):
        store(out, column, filled(out, 0))
        store(product, column, filled(out, 0))
    add_rows(scores, split.sources, split.block, product)
    if not split.is_whole:
        for column in range(len(split.targets)):
            out[split.targets[column]] = product[column]
        for entry in range(len(split.listed)):
            out[split.listed_targets[entry]] += (
                scores[split.listed_sources[entry]] * split.listed[entry]
            )


@inlined
def add_rows(scores: np.ndarray, picks: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """`out += scores[picks] @ matrix[: len(picks)]`."""
    lanes, width = VECTOR_BYTES // matrix.itemsize, matrix.shape[1]
    column = 0
    # Several sums at a time hide the latency of each addition.
    while column + 3 * lanes <= width:
        a, b, c = column, column + lanes, column + 2 * lanes
        sum_a, sum_b, sum_c = load(out, a), load(out, b), load(out, c)
        for row in range(len(picks)):
            score = scores[picks[row]]
            sum_a = sum_a + score * load(matrix, (row, a))
            sum_b = sum_b + score * load(matrix, (row, b))
            sum_c = sum_c + score * load(matrix, (row, c))
        store(out, a, sum_a)
        store(out, b, sum_b)
        store(out, c, sum_c)
        column += 3 * lanes
    while column < width:
        total = load(out, column)
        for row in range(len(picks)):
            total = total + scores[picks[row]] * load(matrix, (row, column))
        store(out, column, total)
        column += lanes


@inlined
def max_plus(scores: np.ndarray, split: Transitions, scratch: np.ndarray, out: np.ndarray) -> None:
    """`out = (scores[:, None] + weights).max(0)`."""
    block, lanes = split.block, VECTOR_BYTES // out.itemsize
    product, column = out if split.is_whole else scratch, 0
    while column + 3 * lanes <= block.shape[1]:
        a, b, c = column, column + lanes, column + 2 * lanes
        top_a = top_b = top_c = filled(out, -np.inf)
        for row in range(len(block)):
            score = scores[split.sources[row]]
            top_a = maximum(score + load(block, (row, a)), top_a)
            top_b = maximum(score + load(block, (row, b)), top_b)
            top_c = maximum(score + load(block, (row, c)), top_c)
        store(product, a, top_a)
        store(product, b, top_b)
        store(product, c, top_c)
        column += 3 * lanes
    while column < block.shape[1]:
        top = filled(out, -np.inf)
        for row in range(len(block)):
            top = maximum(scores[split.sources[row]] + load(block, (row, column)), top)
        store(product, column, top)
        column += lanes
    if not split.is_whole:
        for column in range(0, len(out), lanes):
            store(out, column, filled(out, -np.inf))
        for column in range(len(split.targets)):
            out[split.targets[column]] = product[column]
        for entry in range(len(split.listed)):
            target = split.listed_targets[entry]
            out[target] = max(
                out[target], scores[split.listed_sources[entry]] + split.listed[entry]
            )


@inlined
def copy_rows(emissions: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    """Into padded rows, whose padding is excluded."""
    for token in range(first, last + 1):
        store(out, (token, out.shape[1] - VECTOR_BYTES // out.itemsize), filled(out, -np.inf))
        for tag in range(emissions.shape[1]):
            out[np.uint64(token), tag] = emissions[np.uint64(token), tag]


@inlined
def row_max(rows: np.ndarray, token: int) -> float:
    top = load(rows, (token, 0))
    for column in range(
        VECTOR_BYTES // rows.itemsize, rows.shape[1], VECTOR_BYTES // rows.itemsize
    ):
        top = maximum(top, load(rows, (token, column)))
    return lane_max(top)
