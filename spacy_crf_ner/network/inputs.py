"""What the network reads: a packed batch of words on the host."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Words(NamedTuple):
    texts: list[str]
    vectors: Tensor | None  # [words, width], static vectors if the network uses them


class Batch(NamedTuple):
    """Whitespace is not a token here: it is the gap between two."""

    word_keys: np.ndarray  # [tokens], uint64, equal for equal texts
    gaps: np.ndarray  # [tokens, 2], the `Gap` before and after each token
    offsets: np.ndarray  # [sequences + 1]
    look_up: Callable[[list[int]], Words]  # asked only for words that have to be computed


def to_device(device: torch.device, *arrays: np.ndarray) -> list[Tensor]:
    """Int64 arrays as tensors, in one copy."""
    if device.type == "cpu":
        return [torch.from_numpy(array) for array in arrays]
    joined = torch.from_numpy(np.concatenate([array.ravel() for array in arrays])).to(device)
    parts = joined.split([array.size for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
