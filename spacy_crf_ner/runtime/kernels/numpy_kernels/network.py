"""The layers between the words' vectors and the emissions."""

from typing import TYPE_CHECKING

import numpy as np

from ...text.memory_slots import first_mentions
from ..windows import END, LEFT, RIGHT, START

if TYPE_CHECKING:
    from ..interface import LstmWeights


class Affine:
    def __init__(self, weight: np.ndarray, bias: np.ndarray) -> None:
        self._weight, self._bias = weight.T.copy(), bias.copy()

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._weight + self._bias


class BiLstm:
    """Always in float32: NumPy has no fast product of integers."""

    def __init__(self, weights: "LstmWeights", *, quantise: bool) -> None:
        # sigmoid(x) is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
        halves = np.array([[0.5], [0.5], [1], [0.5]], np.float32)
        self._weights = type(weights)(*(array * halves for array in weights))
        from_state = self._weights.from_state
        self._from_state = from_state.reshape(len(from_state), 2, -1).swapaxes(0, 1).copy()

    def empty_gates(self, words: int) -> np.ndarray:
        return np.empty((words, *self._weights.bias.shape), np.float32)

    def fill_gates(self, words: np.ndarray, gates: np.ndarray, rows: np.ndarray) -> None:
        """Each word's share of the gates, with the bias, into its row of `gates`."""
        gates[rows] = np.tensordot(words, self._weights.from_word, 1) + self._weights.bias

    def __call__(
        self,
        word_gates: np.ndarray,
        word_of: np.ndarray,  # [tokens]: a row of `word_gates`
        context_of: np.ndarray,  # [tokens]: a row of the weights' `contexts`
        inputs: np.ndarray,  # [tokens, width]
        windows: np.ndarray,  # [windows, 4]
    ) -> np.ndarray:
        """`[tokens, 2 * hidden_width]`. All windows and both directions advance together."""
        given = word_gates[word_of]
        given += self._weights.contexts[context_of]
        if inputs.size:
            given += np.tensordot(inputs, self._weights.from_token, 1)
        left, start, end, right = (windows[:, column] for column in (LEFT, START, END, RIGHT))
        lengths = np.maximum(end - left, right - start)
        order, steps = (-lengths).argsort(), np.arange(lengths.max())[:, None]
        # [steps, 2, windows]: the token that is read, and where its state goes: -1 if nowhere.
        reads = np.stack([left + steps, right - 1 - steps], axis=1)
        writes = np.where((start <= reads) & (reads < end), reads, -1)[:, :, order]
        reads = reads.clip(left, right - 1)[:, :, order]
        directions, width = np.array([[0], [1]]), given.shape[-1]
        states = np.empty((len(word_of) + 1, 2, width), np.float32)
        state = cell = np.zeros((2, len(windows), width), np.float32)
        for step, rows in enumerate((lengths > steps).sum(1).tolist()):
            gates = given[reads[step, :, :rows], directions]
            gates += (state[:, :rows] @ self._from_state).reshape(gates.shape)
            squashed = np.tanh(gates, out=gates).transpose(2, 0, 1, 3)
            input_gate, forget_gate, _, output_gate = 0.5 * squashed + 0.5
            cell = forget_gate * cell[:, :rows] + input_gate * squashed[2]
            states[writes[step, :, :rows], directions] = state = output_gate * np.tanh(cell)
        return states[:-1].reshape(len(word_of), -1)


def apply_document_memory(
    outputs: np.ndarray, word_of: np.ndarray, word_count: int, offsets: np.ndarray, label_tags: int
) -> np.ndarray:
    """The emissions, with the votes added of the other tokens in a Doc that have the same word.

    `outputs` has three columns after the tags' scores: the weight of the token's own vote, and
    its gates on the others' votes for O and for the labels.
    """
    slots = first_mentions(word_of, word_count, offsets)
    emissions, (weight, outside_gate, label_gate) = outputs[:, :-3], outputs[:, -3:].T[..., None]
    odds = np.exp(emissions - emissions.max(1, keepdims=True))
    firsts = [0, *range(1, emissions.shape[1], label_tags)]
    paths = np.add.reduceat(odds, firsts, axis=1) / odds.sum(1, keepdims=True)
    votes = paths * (0.5 + 0.5 * np.tanh(weight / 2))
    others = np.stack([np.bincount(slots, column)[slots] for column in votes.T], axis=1) - votes
    context = (others / (others.sum(1, keepdims=True) + 0.5)).astype(np.float32)
    for_labels = label_gate * context[:, 1:].repeat(label_tags, axis=1)
    return emissions + np.concatenate([outside_gate * context[:, :1], for_labels], axis=1)
