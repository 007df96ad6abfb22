"""The BiLSTM in torch: packed tokens in and out, padded rows inside."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...runtime.kernels.windows import END, LEFT, RIGHT, START

_MAX_PADDED_TOKENS = 1 << 18
# Larger than torch's, the input weights start as richer features of the words.
_INPUT_WEIGHT_GAIN = 2.0


class BiLstm(nn.Module):
    """Two one-way LSTMs, the second fed in reverse.

    With padding always last, they run on the fused kernels of oneDNN and cuDNN. A bidirectional
    `nn.LSTM` needs a `PackedSequence`, which on a CPU falls back to one step at a time.
    """

    def __init__(self, *, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.LSTM(input_width, hidden_width) for _ in range(2))
        for lstm in self.directions:
            lstm.get_parameter("weight_ih_l0").data *= _INPUT_WEIGHT_GAIN

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights are no longer one block, which cuDNN needs.

        Only here and in `to`, since flattening reallocates weights that another thread may read.
        """
        super().__setstate__(state)
        for lstm in self.directions:
            lstm.flatten_parameters()  # type: ignore[operator]

    def forward(self, inputs: Tensor, reads: Tensor, writes: Tensor) -> Tensor:
        """`[tokens, input_width]` to `[tokens, 2 * hidden_width]`, by way of `padded_layout`."""
        outputs = []
        for lstm, tokens, places in zip(self.directions, reads, writes, strict=True):
            groups = tokens.split(max(1, _MAX_PADDED_TOKENS // len(tokens)), dim=1)
            states = [lstm(nn.functional.embedding(group, inputs))[0] for group in groups]
            padded = states[0] if len(states) == 1 else torch.cat(states, dim=1)
            outputs.append(padded.flatten(0, 1).index_select(0, places))
        return torch.cat(outputs, dim=1)


def padded_layout(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each direction: the token read at `[step, window]`, and each token's place there."""
    left, start, end, right = (windows[:, column] for column in (LEFT, START, END, RIGHT))
    longest = max((end - left).max(), (right - start).max())
    # oneDNN builds and keeps a kernel for each shape, so there should be few shapes.
    steps = np.arange(longest + -longest % 4)[:, None]
    reads = np.stack([np.minimum(left + steps, end - 1), np.maximum(right - 1 - steps, start)])
    window_of = np.arange(len(windows)).repeat(end - start)
    tokens = np.arange(len(window_of))
    step_of = np.stack([tokens - left[window_of], right[window_of] - 1 - tokens])
    return reads, step_of * len(windows) + window_of
