"""Sharing what a linear head learns between tags, since a few labels teach each tag little.

A tag's weights are trained as the sum of three parts: one for its label, one for its prefix, such
as B, and a smaller one of its own. Only the sum is stored, so the network is a plain linear layer.
"""

import numpy as np
import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from torch import Tensor

from ..runtime.decoding.tags import TagSet

# The learning rate of a tag's own part, as a share of the others'.
OWN_SHARE = 0.3


def tag_groups(tags: TagSet) -> np.ndarray:
    """`[tags, groups]`: 1 where a tag has that label or that prefix. O is a prefix."""
    labels = [None, *(label for label in tags.labels for _ in tags.prefixes)]
    prefixes = ["O", *(tags.prefixes * len(tags.labels))]
    columns = [[label == group for label in labels] for group in dict.fromkeys(tags.labels)]
    columns += [[prefix == group for prefix in prefixes] for group in ["O", *tags.prefixes]]
    return np.array(columns, np.float32).T


def shared_step(
    optimizer: Optimizer, key: tuple[int, str], gradient: Tensor, groups: np.ndarray, scale: float
) -> Tensor:
    """What one step of the shared parts adds to the weights. `gradient` is `[tags, width]`."""
    membership = torch.as_tensor(groups).to(gradient.device)
    shared = (membership.T @ gradient).contiguous()
    step, _ = optimizer(key, torch2xp(torch.zeros_like(shared)), torch2xp(shared), lr_scale=scale)  # type: ignore[arg-type]
    return membership @ xp2torch(step, device=gradient.device)
