"""The BiLSTM-CRF as one torch module: features in, a lattice's scores out."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ..runtime.batch import Batch
from ..runtime.casing import Casing
from ..runtime.sizes import Sizes
from ..runtime.spelling import LEXICON_COLUMN, SHAPE_COLUMN, bigram_keys
from ..runtime.tags import OUTSIDE
from .auxiliary_losses import NextTagLoss, NextWordLoss
from .bilstm import BiLstm
from .embedder import WordEmbedder
from .features import Features
from .gaps import GapEmbedding
from .lexicon import LexiconEmbedding, grown
from .memory import DocumentMemory
from .noise import Noise, drop

# A new tag starts as a copy of O that scores this much less, so it changes no prediction.
_NEW_TAG_HANDICAP = 6.0
# A pair of characters is often a whole name, and the network would learn it by heart.
_RARE_BIGRAM_COUNT = 5
# Guessing tags from context teaches which label a name has. With only O, B and I it does harm.
_TAGS_OF_ONE_LABEL = 3
_NO_NOISE = Noise()


class BiLstmCrf(nn.Module):
    """Owns the transitions, and leaves the CRF's algorithms to whoever asks about its scores."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.gaps = GapEmbedding()
        self.embedder, self.casing, self.bigrams, self.bilstm = None, None, None, None
        self.next_word, self.next_tag = None, None
        width = self.gaps.width + sizes.casing_width + 2 * sizes.bigram_width + sizes.encoder_width
        if sizes.word_width:
            self.embedder = WordEmbedder(sizes)
            width += self.embedder.width
        if sizes.casing_width:
            self.casing = nn.Embedding(len(Casing), sizes.casing_width, padding_idx=Casing.MIXED)
        if sizes.bigram_width:
            self.bigrams = LexiconEmbedding(sizes.bigram_width, rare_count=_RARE_BIGRAM_COUNT)
        if sizes.hidden_width:
            self.bilstm = BiLstm(input_width=width, hidden_width=sizes.hidden_width)
            width = 2 * sizes.hidden_width
        if sizes.hidden_width and sizes.word_width:
            self.next_word = NextWordLoss(sizes.hidden_width)
            if not sizes.bigram_width:  # On characters it gains nothing.
                self.next_tag = NextTagLoss(sizes.hidden_width)
        # A linear output only adds up the two directions. These ReLUs can weigh one by the other.
        self.output_mlp = nn.Linear(width, sizes.mlp_width) if sizes.mlp_width else None
        width += sizes.mlp_width
        self.output = nn.Linear(width, sizes.tags)
        self.memory = DocumentMemory(width, sizes.label_tags) if sizes.label_tags else None
        tags = sizes.chain_tags or sizes.tags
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
        old = self.sizes.tags
        source = torch.arange(tags, device=self.transitions.device)
        source[old:] = OUTSIDE
        bias = self.output.bias[source]
        bias[old:] -= _NEW_TAG_HANDICAP
        self.output.weight = grown(self.output.weight, self.output.weight[source])
        self.output.bias = grown(self.output.bias, bias)
        self.output.out_features = tags
        self.sizes = replace(self.sizes, tags=tags)
        if not self.sizes.chain_tags:
            self.start_transitions = grown(self.start_transitions, self.start_transitions[source])
            self.transitions = grown(self.transitions, self.transitions[source][:, source])
            self.end_transitions = grown(self.end_transitions, self.end_transitions[source])

    def forward(
        self, features: Features, encoded: Tensor | None = None, noise: Noise = _NO_NOISE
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
            hidden = self.bilstm(drop(hidden, noise.dropout), features.reads, features.writes)
        hidden = evidence = drop(hidden, noise.dropout)
        if self.output_mlp is not None:
            evidence = torch.cat([hidden, self.output_mlp(hidden).relu()], dim=1)
        # Mixed precision stops here: the CRF sums these over whole sequences.
        emissions = self.output(evidence).float()
        if self.memory is not None and len(features.slots):
            emissions = self.memory(emissions, evidence, features.slots)
        losses = self._auxiliary_losses(features, hidden, emissions, noise)
        return emissions, *self.all_transitions, losses

    def _auxiliary_losses(
        self, features: Features, hidden: Tensor, emissions: Tensor, noise: Noise
    ) -> Tensor:
        word_loss = tag_loss = emissions.new_zeros((), requires_grad=True)
        if self.next_word is not None and noise.next_word_weight:
            rows = features.words[features.word_of]
            word_loss = self.next_word(hidden, rows[:, LEXICON_COLUMN], rows[:, SHAPE_COLUMN])
        if (
            self.next_tag is not None
            and noise.next_tag_weight
            and self.sizes.tags > _TAGS_OF_ONE_LABEL
        ):
            tag_loss = self.next_tag(hidden, emissions)
        return torch.stack([noise.next_word_weight * word_loss, noise.next_tag_weight * tag_loss])
