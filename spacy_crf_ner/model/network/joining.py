"""Short sequences run together for training.

A model that has only seen single sentences does badly on paragraphs. Filling rows of about one
length also leaves little padding.
"""

import numpy as np

from ...runtime.kernels.windows import WindowShape

# Shorter than for inference, so that a batch of a few hundred tokens has enough rows to be quick.
_TRAINING = WindowShape(size=64, context=8)
_JOINED_MIN, _JOINED_MAX = 48, 128


def join(offsets: np.ndarray, count: int) -> tuple[np.ndarray, WindowShape]:
    """The offsets with about `count` neighbours in each sequence, and how to cut the result."""
    mean_length = offsets[-1] // max(1, len(offsets) - 1)
    if mean_length > _JOINED_MAX:
        return offsets, _TRAINING
    limit = int(np.clip(count * mean_length, _JOINED_MIN, _JOINED_MAX))
    bounds = [0]
    for start, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        if end - bounds[-1] > limit and start > bounds[-1]:
            bounds.append(start)
    return np.array([*bounds, offsets[-1]]), WindowShape(limit, _TRAINING.context)
