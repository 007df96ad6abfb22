"""What a forward pass does only in training. The default is none of it."""

from typing import NamedTuple

import torch
from torch import Tensor


class ForwardOptions(NamedTuple):
    """An argument and not a mode, so that threads cannot switch it on for each other."""

    dropout: float = 0.0
    word_dropout: float = 0.0
    join_docs: int = 0
    next_word_weight: float = 0.0
    next_tag_weight: float = 0.0


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout. Torch's own draws its mask several times more slowly on a CPU."""
    if not rate:
        return values
    return values * torch.rand_like(values).ge_(rate).div_(max(1 - rate, 1e-6))
