"""The BiLSTM, with the matrix product and the gates fused.

The four gates of one vector of units lie side by side, so their sums stay in registers from the
first weight to the squashed gate.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..windows import END, LEFT, RIGHT, START
from .affine import project_to_gates
from .products import (
    OPERAND_STEPS,
    add_scaled,
    aligned_copy,
    empty_sums,
    four_vectors,
    multiply_rows,
    prefetch_four,
    rescaled,
    to_blocks,
)
from .simd import (
    LANES,
    aligned,
    aligned_empty,
    inlined,
    kernel,
    load,
    maximum,
    minimum,
    padded,
    store,
    store_operands,
)

if TYPE_CHECKING:
    from ..interface import LstmWeights

# Windows that advance together. Each block of weights is read into the L1 cache once for them all.
_GROUP = 24


class BiLstm:
    def __init__(self, weights: "LstmWeights", *, quantise: bool) -> None:
        self._hidden_width = hidden_width = len(weights.from_state)
        # Units added to fill a vector have no weights, so their state stays 0.
        self._units = units = padded(hidden_width, 4)

        def by_block(matrix: np.ndarray, rows: int = 0) -> np.ndarray:
            """`[rows, 2, 4, hidden_width]` as `[rows, 2 * blocks * 4 * LANES]`."""
            added = (0, max(0, rows - len(matrix))), (0, 0), (0, 0), (0, units - hidden_width)
            whole = np.pad(matrix, added)
            blocks = whole.reshape(len(whole), 2, 4, units // LANES, LANES).swapaxes(2, 3)
            return blocks.reshape(len(whole), 8 * units)

        def as_gates(matrix: np.ndarray) -> np.ndarray:
            return aligned_copy(by_block(matrix).reshape(len(matrix), 2 * units // LANES, 4, LANES))

        self._word_width = padded(len(weights.from_word) or 1, 4)
        self._from_word = to_blocks(
            by_block(weights.from_word, self._word_width), quantise=quantise
        )
        self._from_state = to_blocks(by_block(weights.from_state, units), quantise=quantise)
        self._from_token = aligned_copy(as_gates(weights.from_token).swapaxes(0, 1))
        self._bias, self._contexts = as_gates(weights.bias[None]), as_gates(weights.contexts)

    def empty_gates(self, words: int) -> np.ndarray:
        return aligned((words, *self._bias.shape[1:]))

    def fill_gates(self, words: np.ndarray, gates: np.ndarray, rows: np.ndarray) -> None:
        if words.shape[1] < self._word_width:
            words = np.pad(words, ((0, 0), (0, self._word_width - words.shape[1])))
        project_to_gates(words, *self._from_word, self._bias, gates, rows)

    def __call__(
        self,
        word_gates: np.ndarray,
        word_of: np.ndarray,
        context_of: np.ndarray,
        inputs: np.ndarray,
        windows: np.ndarray,
    ) -> np.ndarray:
        states = np.empty((len(word_of), 2, self._units), np.float32)
        # Longest first, so that the windows still running gather at the front of their group.
        if len(windows) > 1:
            windows = windows[(windows[:, LEFT] - windows[:, RIGHT]).argsort()]
        given = word_gates, self._contexts, inputs, self._from_token
        _run(given, word_of, context_of, *self._from_state, windows, states)
        if self._hidden_width < self._units:
            states = states[:, :, : self._hidden_width]
        return states.reshape(len(states), -1)


@kernel
def _run(
    given: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    word_of: np.ndarray,
    context_of: np.ndarray,
    weights: np.ndarray,  # these two as in `Blocks`, with the forward direction's blocks first
    scales: np.ndarray,
    windows: np.ndarray,
    states: np.ndarray,  # [tokens, 2, units]: the result
) -> None:
    blocks, units = len(weights) // 2, states.shape[2]
    operands = np.zeros((2, _GROUP, weights.shape[1]), weights.dtype)
    cells = aligned_empty(_GROUP * units, np.empty(0, np.float32)).reshape(_GROUP, units)
    sums, gates = empty_sums(_GROUP, weights), empty_sums(_GROUP, scales)
    # For each row: its token, that token's word and context, whether its state is wanted, and
    # the word that it reads next.
    cursors = np.zeros((_GROUP, 5), np.int64)
    for backward in range(2):
        for group in range(0, len(windows), _GROUP):
            members = min(_GROUP, len(windows) - group)
            cells[:members] = 0
            step = 0
            while True:
                rows = _advance(windows, group, members, step, backward, cursors)
                if not rows:
                    break
                for row in range(rows):
                    token = cursors[row, 0]
                    cursors[row, 1], cursors[row, 2] = word_of[token], context_of[token]
                    following = max(token - 1, 0) if backward else min(token + 1, len(word_of) - 1)
                    cursors[row, 4] = word_of[following]
                now, then = operands[step % 2], operands[1 - step % 2]
                # The first state is 0, so none of its columns counts.
                columns = weights.shape[1] if step else 0
                for turn in range(blocks):
                    # Back and forth, so that a step begins with the weights still in the L1 cache.
                    part = blocks - 1 - turn if step % 2 else turn
                    block, unit = backward * blocks + part, part * LANES
                    done = 0
                    while done < rows:
                        stop = multiply_rows(now, done, rows, columns, weights, block, sums)
                        # The table is far larger than the cache. The products hide the wait.
                        for row in range(done, stop):
                            prefetch_four(given[0], cursors[row, 4], block)
                        done = stop
                    for row in range(rows):
                        products = four_vectors(sums, 0, row)
                        _store_gates(products, scales, given, cursors, row, block, gates)
                    # A short loop over independent rows, which the processor can overlap.
                    for row in range(rows):
                        state = _new_state(four_vectors(gates, 0, row), cells, row, unit)
                        store_operands(then, row, unit, state * OPERAND_STEPS)
                        if cursors[row, 3]:
                            store(states, (cursors[row, 0], backward, unit), state)
                step += 1


@inlined
def _advance(
    windows: np.ndarray, group: int, members: int, step: int, backward: int, cursors: np.ndarray
) -> int:
    """Set each row's token. Returns the number of rows up to the last that is still running."""
    rows = 0
    for row in range(members):
        start, end = windows[group + row, START], windows[group + row, END]
        token = (
            windows[group + row, RIGHT] - 1 - step
            if backward
            else windows[group + row, LEFT] + step
        )
        if start <= token if backward else token < end:
            rows, cursors[row, 0] = row + 1, token
        cursors[row, 3] = start <= token < end
    return rows


@inlined
def _store_gates(
    sums: Any,
    scales: np.ndarray,
    given: Any,
    cursors: np.ndarray,
    row: int,
    block: int,
    out: np.ndarray,
) -> None:
    word_gates, contexts, inputs, from_token = given
    word, context = cursors[np.uint64(row), 1], cursors[np.uint64(row), 2]
    gates = add_scaled(
        four_vectors(word_gates, word, block), np.float32(1), four_vectors(contexts, context, block)
    )
    gates = rescaled(sums, four_vectors(scales, 0, block), np.float32(1), gates)
    token = np.uint64(cursors[np.uint64(row), 0])
    for column in range(inputs.shape[1]):
        gates = add_scaled(gates, inputs[token, column], four_vectors(from_token, block, column))
    input_gate, forget_gate, candidate, output_gate = gates
    store(out, (0, row, 0, 0), _sigmoid(input_gate))
    store(out, (0, row, 1, 0), _sigmoid(forget_gate))
    store(out, (0, row, 2, 0), _tanh(candidate))
    store(out, (0, row, 3, 0), _sigmoid(output_gate))


@inlined
def _new_state(gates: Any, cells: np.ndarray, row: int, unit: int) -> Any:
    input_gate, forget_gate, candidate, output_gate = gates
    cell = forget_gate * load(cells, (row, unit)) + input_gate * candidate
    store(cells, (row, unit), cell)
    return output_gate * _tanh(cell)


@inlined
def _sigmoid(x: Any) -> Any:
    return 0.5 + 0.5 * _tanh(0.5 * x)


@inlined
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction to eleven terms, as one fraction: within 1e-6 everywhere."""
    x = maximum(-7.6, minimum(7.6, x))
    s = x * x
    above = ((((s + 2145.0) * s + 675675.0) * s + 64324260.0) * s + 1964187225.0) * s
    below = ((((66.0 * s + 45045.0) * s + 7567560.0) * s + 413513100.0) * s + 6547290750.0) * s
    return x * (above + 13749310575.0) / (below + 13749310575.0)
