"""A vector for each word, from its text alone."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...runtime.kernels.choice import choose_kernels
from ...runtime.network_config import HASHED_ROWS, NetworkConfig
from ...runtime.text.lexicon import UNKNOWN
from ...runtime.text.vectors import SubwordTable
from ...runtime.text.word_features import LEXICON_COLUMN, SPELLING_BYTES, hash_words, word_features
from .lexicon import LexiconEmbedding

_HASHED_WIDTH = 16
_BYTE_WIDTH, _BYTE_WINDOW, _FILTERS = 24, 3, 64
_PROJECTED_VECTOR_WIDTH = 128
# Of random filters after max pooling. Left in, it would dominate the layer norm at the start.
_POOLED_MEAN = 0.8


class WordEmbedder(nn.Module):
    """Joins a word's own embedding, its shape and suffix, a CNN over its bytes and its vector."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self._config = config
        self.lexicon = LexiconEmbedding(config.word_width)
        # Zeros, so that a shape or suffix which training never met says nothing.
        self.hashed = nn.Parameter(torch.zeros(2 * HASHED_ROWS, _HASHED_WIDTH))
        self.bytes = nn.Embedding(256, _BYTE_WIDTH, padding_idx=0)
        self.filters = nn.Linear(_BYTE_WINDOW * _BYTE_WIDTH, _FILTERS)
        self.filters.bias.data -= _POOLED_MEAN
        self.width = config.word_width + 2 * _HASHED_WIDTH + _FILTERS
        self.norm = nn.LayerNorm(self.width)
        self.subwords: SubwordTable | None = None
        self.vectors = None
        if config.vector_width:
            self.vectors = nn.Linear(config.vector_width, _PROJECTED_VECTOR_WIDTH)
            nn.init.normal_(self.vectors.weight)
            self.width += _PROJECTED_VECTOR_WIDTH

    def keys(self, words: list[str]) -> np.ndarray:
        """What the lexicon knows each word by."""
        return hash_words(words, self._config, choose_kernels(len(words)).hash_words)[0][:, 0]

    def knows(self, words: list[str]) -> bool:
        return UNKNOWN not in self.lexicon.known.rows(self.keys(words))

    def features(self, words: list[str], *, word_dropout: float = 0.0) -> np.ndarray:
        """`[words, features]` of int64, for `forward`."""
        features = word_features(
            *hash_words(words, self._config, choose_kernels(len(words)).hash_words),
            self.lexicon.known,
        )
        own_rows = features[:, LEXICON_COLUMN]
        own_rows[:] = self.lexicon.word_dropout(own_rows, word_dropout)
        return features

    def forward(self, features: Tensor, vectors: Tensor | None) -> Tensor:
        """Returns `[words, width]`."""
        own_rows, hashed_rows, edge_bytes = features.split([1, 2, SPELLING_BYTES], dim=1)
        windows = self.bytes(edge_bytes.unfold(1, _BYTE_WINDOW, 1)).flatten(2)
        parts = [
            self.lexicon(own_rows[:, 0]),
            functional.embedding(hashed_rows, self.hashed).flatten(1),
            _pool(self.filters(windows)),
        ]
        words = self.norm(torch.cat(parts, dim=1))
        if self.vectors is None or vectors is None:
            return words
        # Unit length: with larger inputs, Adam's steps swell the output until the LSTM saturates.
        return torch.cat([words, self.vectors(functional.normalize(vectors))], dim=1)


def _pool(responses: Tensor) -> Tensor:
    # `max` has the cheaper gradient, and `amax` the cheaper forward pass.
    return responses.max(1).values if responses.requires_grad else responses.amax(1)
