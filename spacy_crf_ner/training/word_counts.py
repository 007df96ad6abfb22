"""Choosing a lexicon for more text than it has room for.

A lexicon that took in words as they came would fill up with the first ones, and would outgrow the
rest of the model. This one keeps the commonest. The others stay unknown, in training too, so the
network goes on meeting new words however much it reads.
"""

from collections import defaultdict

import numpy as np
from spacy.tokens import Doc

from ..model.network.lexicon import LexiconEmbedding
from ..model.network.module import BiLstmCrf
from ..runtime.text.batch import read_batch
from ..runtime.text.pieces import in_pieces
from ..runtime.text.tokens import Tokens
from ..runtime.text.word_features import bigram_keys

# At the default width that is 13 MB.
LEXICON_KEYS = 50_000
# Counting holds this many times as many, and forgets the rarest beyond them.
_CANDIDATES = 10


class WordCounts:
    """For each of a module's lexicons, in bounded memory."""

    def __init__(self, module: BiLstmCrf) -> None:
        self._module = module
        self._counts: dict[LexiconEmbedding, _KeyCounts] = defaultdict(_KeyCounts)

    def add(self, docs: list[Doc], *, gold: bool) -> None:
        """A word of the gold gets its row before any other."""
        config = self._module.config
        batch = in_pieces(read_batch(Tokens(docs, hide_markup=config.hide_markup), config), config)
        if (embedder := self._module.embedder) is not None:
            self._counts[embedder.lexicon].add(embedder.keys(batch.words)[batch.word_of], gold)
        if (bigrams := self._module.bigrams) is not None:
            self._counts[bigrams].add(bigram_keys(batch)[:, 1], gold)

    def fix_lexicons(self, *, keep_weights: bool = False) -> None:
        for lexicon, counts in self._counts.items():
            counts.fix(lexicon, keep_weights)


class _KeyCounts:
    def __init__(self) -> None:
        self._keys = np.empty(0, np.uint64)
        self._counts = np.empty(0, np.int64)
        self._gold = np.empty(0, bool)

    def add(self, mentions: np.ndarray, gold: bool) -> None:
        self._keys, index = np.unique(np.append(self._keys, mentions), return_inverse=True)
        old, new = np.split(index, [len(self._counts)])
        counts, in_gold = (
            np.bincount(new, minlength=len(self._keys)),
            np.zeros(len(self._keys), bool),
        )
        counts[old] += self._counts
        in_gold[old] = self._gold
        in_gold[new] |= gold
        self._counts, self._gold = counts, in_gold
        self._keep(_CANDIDATES * LEXICON_KEYS)

    def fix(self, lexicon: LexiconEmbedding, keep_weights: bool) -> None:
        self._keep(LEXICON_KEYS)
        order = (-self._counts).argsort(kind="stable")
        lexicon.fix(self._keys[order], self._counts[order], keep_weights=keep_weights)

    def _keep(self, count: int) -> None:
        if len(self._keys) > count:
            kept = np.lexsort((self._counts, self._gold))[-count:]
            self._keys, self._counts = self._keys[kept], self._counts[kept]
            self._gold = self._gold[kept]
