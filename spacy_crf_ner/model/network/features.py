"""Everything that is worked out on the host, before the module runs."""

import random

import numpy as np
import torch
from torch import Tensor

from ...runtime.kernels import windows
from ...runtime.text.batch import Batch
from ...runtime.text.casing import fold_casing
from ...runtime.text.memory_slots import memory_slots
from ...runtime.text.vectors import static_vectors
from ...runtime.text.word_features import bigram_keys
from .bilstm import padded_layout
from .forward_options import ForwardOptions
from .joining import join
from .module import BiLstmCrf, Features

# Shorter Docs are single sentences. A memory that is trained on those does badly on documents.
_DOCUMENT_TOKENS = 60


def read_features(module: BiLstmCrf, batch: Batch, options: ForwardOptions) -> Features:
    """The batch must have a token."""
    words = word_of = casing = bigrams = slots = reads = writes = np.empty(0, np.int64)
    device, vectors, cut = module.transitions.device, None, windows.INFERENCE
    if options.join_docs and module.bilstm is not None:
        offsets, cut = join(batch.offsets, options.join_docs)
        batch = batch._replace(offsets=offsets)
    if module.casing is not None:
        # A sentence's case is judged by itself when it comes alone, and not within a paragraph.
        alone = not options.join_docs or random.random() < 0.5
        batch, casing = fold_casing(batch, batch.doc_offsets if alone else batch.offsets)
    if (embedder := module.embedder) is not None:
        used, word_of = np.unique(batch.word_of, return_inverse=True)
        texts = [batch.words[word] for word in used.tolist()]
        words = embedder.features(texts, word_dropout=options.word_dropout)
        if embedder.vectors is not None:
            table = embedder.subwords
            found = static_vectors(batch.vocab, texts) if table is None else table(texts)
            vectors = torch.as_tensor(found, dtype=torch.float32, device=device)
    if module.bigrams is not None:
        rows = module.bigrams.known.rows(bigram_keys(batch))
        bigrams = module.bigrams.word_dropout(rows, options.word_dropout)
    is_short = len(batch.word_of) < _DOCUMENT_TOKENS * (len(batch.doc_offsets) - 1)
    if module.memory is not None and not (options.join_docs and is_short):
        slots = memory_slots(batch)
    if module.bilstm is not None:
        reads, writes = padded_layout(windows.cut(batch.offsets, *cut))
    gaps = module.gaps.rows(batch.gaps)
    arrays = words, word_of, gaps, casing, bigrams, slots, reads, writes
    return Features(*_to_device(device, arrays), vectors=vectors, offsets=batch.offsets)  # type: ignore[misc,arg-type]


def _to_device(device: torch.device, arrays: tuple[np.ndarray, ...]) -> list[Tensor]:
    """Int64 arrays as tensors, in one copy."""
    if device.type == "cpu":
        return [torch.from_numpy(array) for array in arrays]
    joined = torch.from_numpy(np.concatenate([array.ravel() for array in arrays])).to(device)
    parts = joined.split([array.size for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
