"""Augmentation: some Docs are read in lower case, in capitals or title-cased."""

import random

import numpy as np

from ..runtime.text.batch import Batch


def recase(batch: Batch, rate: float) -> Batch:
    """The first Docs of the batch, so that those which training joins share their casing."""
    tokens = slice(batch.offsets[np.random.binomial(len(batch.offsets) - 1, rate)])
    change = random.choice([str.lower, str.upper, str.title])
    return batch.with_words(tokens, list(map(change, batch.texts(tokens))))
