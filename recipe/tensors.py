"""Two ways to make a training step quicker on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional

from spacy_crf_ner.pipeline.bfloat16 import has_bfloat16

_ROW_MULTIPLE = 128
_MASK_SIZE = 1 << 23


def with_few_shapes(matrix: Tensor) -> Tensor:
    """Padded with rows of zeros, since oneDNN builds a kernel for each shape that it meets."""
    return functional.pad(matrix, (0, 0, 0, -len(matrix) % _ROW_MULTIPLE))


class Dropout:
    """Takes each mask from a random place in one long mask, and so draws only one number."""

    def __init__(self, rate: float) -> None:
        mask = torch.rand(_MASK_SIZE).ge_(rate) / (1 - rate)
        self._mask = mask.bfloat16() if has_bfloat16() else mask

    def __call__(self, values: Tensor) -> Tensor:
        size = values.numel()
        mask = self._mask if size < _MASK_SIZE else self._mask.repeat(size // _MASK_SIZE + 1)
        start = int(torch.randint(len(mask) - size, ()))
        return values.to(mask) * mask[start : start + size].view_as(values)
