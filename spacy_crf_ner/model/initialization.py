"""A new module, shaped by its settings and by the training data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ..runtime.decoding.chains import Chains
from ..runtime.decoding.tags import TagSet
from ..runtime.network_config import NetworkConfig
from ..runtime.text.batch import Batch, read_batch
from ..runtime.text.gaps import Gap
from ..runtime.text.pieces import in_pieces
from ..runtime.text.tokens import Tokens
from ..runtime.text.vectors import static_vectors
from .network.module import BiLstmCrf
from .subwords import make_subword_table

_BIGRAM_WIDTH, _MLP_WIDTH, _CASING_WIDTH = 32, 64, 8


class Settings(NamedTuple):
    """Kept out of reach of Thinc's saved attributes, which would override the config on load."""

    config: NetworkConfig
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
    config = replace(settings.config, tags=len(data.tags), encoder_width=encoder_width)
    if isinstance(data.tags, Chains):
        config = replace(config, chain_tags=len(data.tags.chain))
    if _is_characters(data.predicted) if settings.bigrams is None else settings.bigrams:
        config = replace(config, bigram_width=_BIGRAM_WIDTH, mlp_width=_MLP_WIDTH)
    elif config.normalise_words and config.word_width:
        # Only for words: one character says little of a passage's case, or of a name.
        label_tags = len(data.tags.prefixes) if settings.memory else 0
        config = replace(config, casing_width=_CASING_WIDTH, label_tags=label_tags)
    batch = in_pieces(read_batch(data.predicted, config), config)
    table = None if settings.subwords is None else make_subword_table(settings.subwords)
    if table is not None:
        config = replace(config, vector_width=table.vectors.shape[1], subwords=True)
    elif settings.static_vectors:
        config = replace(config, vector_width=static_vectors(batch.vocab, []).shape[1])
    module = BiLstmCrf(config)
    if module.embedder is not None:
        module.embedder.subwords = table
    learn_text(module, batch, data.gold)
    return module


def learn_text(module: BiLstmCrf, batch: Batch, gold: Tokens) -> None:
    module.learn_words(batch)
    module.gaps.count(batch.gaps, read_batch(gold, module.config).gaps)


def _is_characters(tokens: Tokens) -> bool:
    batch = read_batch(tokens, NetworkConfig())
    single = np.array([len(word) == 1 for word in batch.words], bool)[batch.word_of[:10_000]]
    return bool(single.sum() > 0.9 * len(single) and (batch.gaps == Gap.NONE).any())
