"""Augmentation: now and then documents are read as single sentences.

A model that has only seen whole documents leans on its memory, and does badly on one sentence.
"""

import numpy as np
from spacy.attrs import SENT_START

from ..runtime.decoding.tags import TagSet
from ..runtime.text.batch import Batch
from ..runtime.text.gaps import Gap
from .alignment import Alignment
from .targets import Targets, cut_points


def split_docs(batch: Batch, targets: Targets, alignment: Alignment, tags: TagSet) -> Batch:
    """At the gold's sentence starts, or if it has none, after full stops and line breaks."""
    gold_starts = alignment.gold_bounds.starts[alignment.gold.kept(SENT_START) == 1]
    starts = np.isin(alignment.predicted_bounds.starts, gold_starts)
    if len(gold_starts) <= len(alignment.gold.docs):
        starts = batch.gaps[:, 0] == Gap.LINE_BREAK
        starts[1:] |= np.array([word in (".", "。") for word in batch.words])[batch.word_of[:-1]]
    offsets = np.union1d(batch.offsets, (starts & cut_points(targets, tags)[:-1]).nonzero()[0])
    return batch._replace(offsets=offsets, doc_offsets=offsets)
