"""Inference on the CPU: the torch module's emissions, with each word's work done once.

A word's embedding and its share of the LSTM's gates depend on its text alone, so they are kept
in a table. For each token there remains one small matrix product in `lstm_kernel.py`.
"""

import threading

import numpy as np
import torch
from torch import Tensor

from ..simd import aligned_floats, padded
from . import windows
from .inputs import Batch
from .lstm_kernel import LANES, run_bilstm
from .module import BiLstmCrf

_CHUNK_TOKENS = 2048
_TABLE_WORDS = 8192


class _WordTable(threading.local):
    """Each thread has its own, so that none waits for another. When full, it starts again."""

    def __init__(self, row_shape: tuple[int, ...]) -> None:
        self.rows: dict[int, int] = {}
        self.gates = aligned_floats((_TABLE_WORDS, *row_shape))


class FastPath:
    """A snapshot of a module that has a BiLSTM. Make a new one when the weights change."""

    @torch.no_grad()
    def __init__(self, module: BiLstmCrf) -> None:
        assert module.bilstm is not None
        self._module = module
        self._parameters = list(module.parameters())
        self._versions = self._current_versions()
        hidden_width = module.sizes.hidden_width
        self._units = padded(hidden_width, 4)
        word_width = 0 if module.embedder is None else module.embedder.width

        def by_gate(name: str) -> Tensor:
            """Both directions' `[4 * hidden, columns]` as `[2, blocks, columns, 4, LANES]`."""
            both = torch.stack([lstm.get_parameter(name) for lstm in module.bilstm.directions])  # type: ignore[union-attr]
            gates = _pad(both.view(2, 4, hidden_width, -1), 2, self._units)
            return gates.unflatten(2, (-1, LANES)).permute(0, 2, 4, 1, 3)

        from_input = by_gate("weight_ih_l0")
        from_state = _pad(by_gate("weight_hh_l0"), 2, self._units)
        weights = torch.cat([from_state, from_input[:, :, word_width:]], dim=2)
        self._weights = aligned_floats(weights.shape)
        self._weights[:] = weights.numpy()
        self._word_weights = from_input[:, :, :word_width].movedim(2, 0).flatten(1)
        bias = (by_gate("bias_ih_l0") + by_gate("bias_hh_l0")).movedim(2, 0).contiguous()
        self._bias = bias
        self._table = _WordTable(bias.shape[1:])
        output = module.output.weight.unflatten(1, (2, hidden_width))
        self._output_weights = _pad(output, 2, self._units).flatten(1).T.contiguous()

    def is_current(self) -> bool:
        """False once torch has changed a weight in place."""
        return self._versions == self._current_versions()

    @torch.no_grad()
    def __call__(self, batch: Batch, encoded: Tensor | None) -> Tensor:
        """Emissions, `[tokens, tags]`. Beyond them, memory does not grow with the batch."""
        module = self._module
        gaps = torch.from_numpy(module.gaps.rows(batch.gaps))
        bigrams = torch.from_numpy(module.bigram_rows(batch))
        emissions = torch.empty(len(gaps), module.sizes.tags, dtype=torch.float32, device="cpu")
        every_window = windows.cut(batch.offsets, *windows.INFERENCE)
        starts = np.ascontiguousarray(every_window[:, windows.START])
        first = 0
        while first < len(starts):
            stop = starts.searchsorted(starts[first] + _CHUNK_TOKENS)
            chunk = every_window[first:stop]
            (left, start, _, _), (_, _, end, right) = chunk[0].tolist(), chunk[-1].tolist()
            read = slice(left, right)
            inputs = module.token_inputs(
                gaps[read], bigrams[read], None if encoded is None else encoded[read]
            )
            gates, word_of = self._word_gates(batch, batch.word_keys[read].tolist())
            states = np.empty((right - left, 2, self._units), np.float32)
            run_bilstm(gates, word_of, inputs.numpy(), self._weights, chunk - left, states)
            hidden = torch.from_numpy(states[start - left : end - left].reshape(end - start, -1))
            torch.addmm(module.output.bias, hidden, self._output_weights, out=emissions[start:end])
            first = stop
        return emissions

    def _word_gates(self, batch: Batch, keys: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """A table of gates, bias included, and each token's row in it."""
        embedder = self._module.embedder
        if embedder is None:
            return self._bias.numpy(), np.zeros(len(keys), np.int64)
        rows, gates = self._table.rows, self._table.gates
        distinct = dict.fromkeys(keys)
        missing = [key for key in distinct if key not in rows]
        if len(rows) + len(missing) > _TABLE_WORDS:
            rows.clear()
            missing = list(distinct)
        if missing:
            texts, vectors = batch.look_up(missing)
            words = embedder(torch.from_numpy(embedder.features(texts)), vectors)
            places = range(len(rows), len(rows) + len(missing))
            out = torch.from_numpy(gates[places.start : places.stop].reshape(len(missing), -1))
            torch.addmm(self._bias.view(-1), words, self._word_weights, out=out)
            rows.update(zip(missing, places, strict=True))
        return gates, np.fromiter(map(rows.__getitem__, keys), np.int64, len(keys))

    def _current_versions(self) -> list[int]:
        return [parameter._version for parameter in self._parameters]


def _pad(tensor: Tensor, axis: int, size: int) -> Tensor:
    """Units added to fill a vector have no weights, so their state stays 0."""
    shape = list(tensor.shape)
    shape[axis] = size - shape[axis]
    return torch.cat([tensor, tensor.new_zeros(shape)], dim=axis)
