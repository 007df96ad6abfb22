"""A small table of word vectors, learned from large pretrained ones.

Training passes each word's pretrained vectors through an MLP, which learns to keep what tells
names apart. Its output for every word then becomes the model's table. So the model knows words
that the text lacks, and neither the MLP nor the large vectors are needed again.
"""

from functools import cache
from itertools import accumulate, chain

import numpy as np
import torch
from spacy.vocab import Vocab
from torch import Tensor, nn
from torch.nn import functional

from spacy_crf_ner.runtime.text.vectors import WORD_START, SubwordTable, static_vectors

from .tensors import Dropout, with_few_shapes

WIDTH = 64
_HIDDEN_WIDTH, _DROPOUT = 384, 0.1
# A row has unit variance, and is rounded to steps of this size: about 3.5 bits a number.
_STEP = 0.4
_CHUNK_ROWS = 20_000


class LearnedTable(nn.Module):
    """Stands in for a `SubwordTable` in training."""

    def __init__(self, subwords: SubwordTable, vocab: Vocab | None) -> None:
        """It has a row for each subword, and for each further word that has a vector in `vocab`."""
        super().__init__()
        pieces = subwords.pieces.tobytes().decode().split("\n")
        words = [] if vocab is None else _further_words(vocab, set(pieces))
        self._texts = np.frombuffer("\n".join([*pieces, *words]).encode(), np.uint8)
        spellings = [piece.removeprefix(WORD_START) for piece in [*pieces, *words]]
        parts = [np.concatenate([subwords.vectors[1:], subwords(spellings[len(pieces) :])])]
        if vocab is not None:
            parts.append(static_vectors(vocab, spellings))
            parts[-1][: len(pieces)][[not p.startswith(WORD_START) for p in pieces]] = 0
        inputs = torch.cat([_standardised(torch.from_numpy(part)) for part in parts], dim=1)
        self._inputs = functional.pad(inputs, (0, 0, 1, 0)).half()  # The first row is for none.
        self._rows_of = cache(SubwordTable(self._texts, np.empty(0))._pieces)
        self._drop = Dropout(_DROPOUT)
        self.hidden = nn.Linear(inputs.size(1), _HIDDEN_WIDTH)
        self.output = nn.Linear(inputs.size(1) + _HIDDEN_WIDTH, WIDTH)

    def forward(self, words: list[str]) -> Tensor:
        """`[words, WIDTH]`: the sum of each word's rows."""
        rows = list(map(self._rows_of, words))
        starts = torch.tensor([0, *accumulate(map(len, rows[:-1]))])
        inputs = self._inputs.index_select(0, torch.from_numpy(np.array([*chain(*rows)])))
        vectors = self._vectors(self._drop(with_few_shapes(inputs)))[: len(inputs)]
        # Noise of the size that rounding will add.
        vectors = vectors + _STEP * (torch.rand_like(vectors) - 0.5)
        return functional.embedding_bag(torch.arange(len(vectors)), vectors, starts, mode="sum")

    @torch.no_grad()
    def table(self) -> SubwordTable:
        rows = torch.cat([self._vectors(part.float()) for part in self._inputs.split(_CHUNK_ROWS)])
        return SubwordTable(self._texts, (rows / _STEP).round().to(torch.int8).numpy())

    def _vectors(self, inputs: Tensor) -> Tensor:
        outputs = self.output(torch.cat([inputs, self.hidden(inputs).relu()], dim=1)).float()
        return functional.normalize(outputs) * WIDTH**0.5


def _further_words(vocab: Vocab, pieces: set[str]) -> list[str]:
    """In title case, in which a `SubwordTable` finds a word whatever its case in the text."""
    words = (vocab.strings[key] for key in vocab.vectors)
    known = pieces | {piece.title() for piece in pieces if piece.islower()}
    return sorted({WORD_START + word.title() for word in words if word.isalpha()} - known)


def _standardised(vectors: Tensor) -> Tensor:
    """Unit variance in each row. A row of zeros, for a word with no vector, stays so."""
    return functional.normalize(vectors.float()) * vectors.size(1) ** 0.5
