"""The BiLSTM-CRF as one torch module: features in, a lattice's scores out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...runtime.decoding.tags import OUTSIDE
from ...runtime.network_config import NetworkConfig
from ...runtime.text.batch import Batch
from ...runtime.text.casing import Casing
from ...runtime.text.word_features import LEXICON_COLUMN, SHAPE_COLUMN, bigram_keys
from .auxiliary_losses import NextTagLoss, NextWordLoss
from .bilstm import BiLstm
from .embedder import WordEmbedder
from .forward_options import ForwardOptions, drop
from .gaps import GapEmbedding
from .lexicon import LexiconEmbedding, grown
from .memory import DocumentMemory

# A new tag starts as a copy of O that scores this much less, so it changes no prediction.
_NEW_TAG_PENALTY = 6.0
# Or a tag that starts as O alone would tie with it on every word.
_SHARED_TAG_PENALTY = 1.0
# A pair of characters is often a whole name, and the network would memorise it.
_RARE_BIGRAM_COUNT = 5
# Guessing tags from context teaches which label a name has. With only O, B and I it does harm.
_TAGS_OF_ONE_LABEL = 3
_INFERENCE = ForwardOptions()


class Features(NamedTuple):
    """A batch on the module's device. A part that the module lacks is empty."""

    words: Tensor  # [distinct words, features]
    word_of: Tensor  # [tokens]
    gaps: Tensor  # [tokens, 2]
    casing: Tensor  # [tokens]
    bigrams: Tensor  # [tokens, 2]
    slots: Tensor  # [tokens]
    reads: Tensor  # these two as in `padded_layout`
    writes: Tensor
    vectors: Tensor | None  # [distinct words, vector_width]
    offsets: np.ndarray  # [sequences + 1], after any joining


class BiLstmCrf(nn.Module):
    """Owns the transitions, and leaves the CRF's algorithms to whoever asks about its scores."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.gaps = GapEmbedding()
        self.embedder, self.casing, self.bigrams, self.bilstm = None, None, None, None
        self.next_word, self.next_tag = None, None
        width = (
            self.gaps.width + config.casing_width + 2 * config.bigram_width + config.encoder_width
        )
        if config.word_width:
            self.embedder = WordEmbedder(config)
            width += self.embedder.width
        if config.casing_width:
            self.casing = nn.Embedding(len(Casing), config.casing_width, padding_idx=Casing.MIXED)
        if config.bigram_width:
            self.bigrams = LexiconEmbedding(config.bigram_width, rare_count=_RARE_BIGRAM_COUNT)
        if config.hidden_width:
            self.bilstm = BiLstm(input_width=width, hidden_width=config.hidden_width)
            width = 2 * config.hidden_width
        if config.hidden_width and config.word_width:
            self.next_word = NextWordLoss(config.hidden_width)
            if not config.bigram_width:  # On characters it gains nothing.
                self.next_tag = NextTagLoss(config.hidden_width)
        # A linear output only adds up the two directions. These ReLUs can weigh one by the other.
        self.output_mlp = nn.Linear(width, config.mlp_width) if config.mlp_width else None
        width += config.mlp_width
        self.output = nn.Linear(width, config.tags)
        self.memory = DocumentMemory(width, config.label_tags) if config.label_tags else None
        tags = config.chain_tags or config.tags
        self.start_transitions = nn.Parameter(torch.zeros(tags))
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        self.end_transitions = nn.Parameter(torch.zeros(tags))

    @property
    def all_transitions(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.start_transitions, self.transitions, self.end_transitions

    def knows(self, batch: Batch) -> bool:
        """Whether training has met every word of the batch."""
        assert self.embedder is not None
        return self.embedder.knows([batch.words[word] for word in set(batch.word_of.tolist())])

    def learn_words(self, batch: Batch) -> None:
        if self.embedder is not None:
            self.embedder.lexicon.learn(self.embedder.keys(batch.words)[batch.word_of])
        if self.bigrams is not None:
            self.bigrams.learn(bigram_keys(batch)[:, 1])

    @torch.no_grad()
    def grow_tags(self, tags: int) -> None:
        old = self.config.tags
        source = torch.arange(tags, device=self.transitions.device)
        source[old:] = OUTSIDE
        bias = self.output.bias[source]
        bias[old:] -= _NEW_TAG_PENALTY
        self.output.weight = grown(self.output.weight, self.output.weight[source])
        self.output.bias = grown(self.output.bias, bias)
        self.output.out_features = tags
        self.config = replace(self.config, tags=tags)
        if not self.config.chain_tags:
            self.start_transitions = grown(self.start_transitions, self.start_transitions[source])
            self.transitions = grown(self.transitions, self.transitions[source][:, source])
            self.end_transitions = grown(self.end_transitions, self.end_transitions[source])

    @torch.no_grad()
    def replace_tags(self, mixtures: np.ndarray) -> None:
        """`mixtures` is `[new tags, old tags]`. A new tag starts as that mean of the old."""
        shares = torch.as_tensor(mixtures, device=self.transitions.device)
        bias = shares @ self.output.bias
        bias[1:] -= _SHARED_TAG_PENALTY
        self.output.weight = nn.Parameter(shares @ self.output.weight)
        self.output.bias = nn.Parameter(bias)
        self.output.out_features = len(shares)
        self.config = replace(self.config, tags=len(shares))
        self.start_transitions = nn.Parameter(shares @ self.start_transitions)
        self.transitions = nn.Parameter(shares @ self.transitions @ shares.T)
        self.end_transitions = nn.Parameter(shares @ self.end_transitions)

    def forward(
        self,
        features: Features,
        encoded: Tensor | None = None,
        options: ForwardOptions = _INFERENCE,
    ) -> tuple[Tensor, ...]:
        """Emissions, `[tokens, tags]`, the start, tag-to-tag and end transitions, and two losses.

        `encoded` is another encoder's output, `[tokens, encoder_width]`. The losses are the
        weighted auxiliary ones, of the next word and the next tag.
        """
        parts = [self.gaps(features.gaps)]
        if self.embedder is not None:
            words = self.embedder(features.words, features.vectors)
            parts.insert(0, words.index_select(0, features.word_of))
        if self.casing is not None:
            parts.append(self.casing(features.casing))
        if self.bigrams is not None:
            parts.append(self.bigrams(features.bigrams).flatten(1))
        hidden = torch.cat(parts if encoded is None else [*parts, encoded], dim=1)
        if self.bilstm is not None:
            hidden = self.bilstm(drop(hidden, options.dropout), features.reads, features.writes)
        hidden = output_inputs = drop(hidden, options.dropout)
        if self.output_mlp is not None:
            output_inputs = torch.cat([hidden, self.output_mlp(hidden).relu()], dim=1)
        # Mixed precision stops here: the CRF sums these over whole sequences.
        emissions = self.output(output_inputs).float()
        if self.memory is not None and len(features.slots):
            emissions = self.memory(emissions, output_inputs, features.slots)
        losses = self._auxiliary_losses(features, hidden, emissions, options)
        return emissions, *self.all_transitions, losses

    def _auxiliary_losses(
        self, features: Features, hidden: Tensor, emissions: Tensor, options: ForwardOptions
    ) -> Tensor:
        word_loss = tag_loss = emissions.new_zeros((), requires_grad=True)
        if self.next_word is not None and options.next_word_weight:
            rows = features.words[features.word_of]
            word_loss = self.next_word(hidden, rows[:, LEXICON_COLUMN], rows[:, SHAPE_COLUMN])
        if (
            self.next_tag is not None
            and options.next_tag_weight
            and self.config.tags > _TAGS_OF_ONE_LABEL
        ):
            tag_loss = self.next_tag(hidden, emissions)
        return torch.stack(
            [options.next_word_weight * word_loss, options.next_tag_weight * tag_loss]
        )
