"""Importing this runs a transformer's matrix products in bfloat16 on the CPU.

Thinc's mixed precision is for CUDA only. On a processor with AVX-512 BF16 this makes the
transformer benchmark affordable without a GPU.
"""

from typing import Any

import torch
from transformers import RobertaModel

_forward = RobertaModel.forward


def forward_in_bfloat16(*args: Any, **kwargs: Any) -> Any:
    with torch.autocast("cpu", dtype=torch.bfloat16):
        outputs = _forward(*args, **kwargs)
    return type(outputs)(**{name: tensor.float() for name, tensor in outputs.items()})


RobertaModel.forward = forward_in_bfloat16
