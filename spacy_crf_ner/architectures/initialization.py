"""A new module, shaped by its settings and by the training data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ..network.module import BiLstmCrf
from ..runtime.batch import Batch, read_batch
from ..runtime.chains import Chains
from ..runtime.gaps import Gap
from ..runtime.recutting import in_pieces
from ..runtime.sizes import Sizes
from ..runtime.tags import TagSet
from ..runtime.tokens import Tokens
from ..runtime.vectors import static_vectors
from .subwords import make_subword_table

_BIGRAM_WIDTH, _MLP_WIDTH, _CASING_WIDTH = 32, 64, 8


class Settings(NamedTuple):
    """Kept out of reach of Thinc's saved attributes, which would override the config on load."""

    sizes: Sizes
    static_vectors: bool = False
    bigrams: bool | None = False
    subwords: str | None = None
    memory: bool = False


class TrainingData(NamedTuple):
    predicted: Tokens
    gold: Tokens
    tags: TagSet


@torch.inference_mode(False)
def new_module(settings: Settings, data: TrainingData, *, encoder_width: int) -> BiLstmCrf:
    sizes = replace(settings.sizes, tags=len(data.tags), encoder_width=encoder_width)
    if isinstance(data.tags, Chains):
        sizes = replace(sizes, chain_tags=len(data.tags.chain))
    if _is_characters(data.predicted) if settings.bigrams is None else settings.bigrams:
        sizes = replace(sizes, bigram_width=_BIGRAM_WIDTH, mlp_width=_MLP_WIDTH)
    elif sizes.normalise_words and sizes.word_width:
        # Only for words: one character says little of a passage's case, or of a name.
        label_tags = len(data.tags.prefixes) if settings.memory else 0
        sizes = replace(sizes, casing_width=_CASING_WIDTH, label_tags=label_tags)
    batch = in_pieces(read_batch(data.predicted, sizes), sizes)
    table = None if settings.subwords is None else make_subword_table(settings.subwords)
    if table is not None:
        sizes = replace(sizes, vector_width=table.vectors.shape[1], subwords=True)
    elif settings.static_vectors:
        sizes = replace(sizes, vector_width=static_vectors(batch.vocab, []).shape[1])
    module = BiLstmCrf(sizes)
    if module.embedder is not None:
        module.embedder.subwords = table
    learn_text(module, batch, data.gold)
    return module


def learn_text(module: BiLstmCrf, batch: Batch, gold: Tokens) -> None:
    module.learn_words(batch)
    module.gaps.count(batch.gaps, read_batch(gold, module.sizes).gaps)


def _is_characters(tokens: Tokens) -> bool:
    batch = read_batch(tokens, Sizes())
    single = np.array([len(word) == 1 for word in batch.words], bool)[batch.word_of[:10_000]]
    return bool(single.sum() > 0.9 * len(single) and (batch.gaps == Gap.NONE).any())
