"""Tokens that are coarser than the network's, such as "QRX1" or those of spaCy's tokenizer.

The network reads their pieces, and a token's emission for a tag is what its pieces' tags score.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..network_config import NetworkConfig
from .batch import Batch, is_compound_part
from .fine_tokenizer import cut_word
from .gaps import Gap


def split_tokens(batch: Batch, config: NetworkConfig) -> tuple[Batch, np.ndarray] | None:
    """The batch in pieces, and `[tokens + 1]` offsets into them. None if nothing is to be cut."""
    if not config.casing_width or config.coarse_tokens:
        return None
    pieces = {
        index: found
        for index, word in enumerate(batch.words)
        if not (word.isalpha() or len(word) == 1 or word.isdecimal())
        and len(found := _pieces(word)) > 1
    }
    if not pieces:
        return None
    word_counts = np.ones(len(batch.words), np.int64)
    for index, found in pieces.items():
        word_counts[index] = len(found)
    counts, starts = word_counts[batch.word_of], np.zeros(len(batch.word_of) + 1, np.int64)
    np.add.accumulate(counts, out=starts[1:])
    if starts[-1] == len(counts):
        return None
    coarse = counts > 1
    gaps = batch.gaps.repeat(counts, axis=0)
    texts: list[str] = []
    for word, place in zip(
        batch.word_of[coarse].tolist(), starts[:-1][coarse].tolist(), strict=True
    ):
        texts += pieces[word]
        for inner, gap in enumerate(_gaps_between(pieces[word]), place + 1):
            gaps[inner - 1, 1] = gaps[inner, 0] = gap
    offsets, doc_offsets = starts[batch.offsets], starts[batch.doc_offsets]
    fine = Batch(batch.words, batch.word_of.repeat(counts), gaps, offsets, doc_offsets, batch.vocab)
    return fine.with_words(coarse.repeat(counts), texts), starts


def in_pieces(batch: Batch, config: NetworkConfig) -> Batch:
    """The words that the network reads for this batch."""
    return pieces[0] if (pieces := split_tokens(batch, config)) else batch


@lru_cache(maxsize=8192)
def _pieces(word: str) -> tuple[str, ...]:
    return tuple(piece for piece in cut_word(word) if not piece.isspace())


@lru_cache(maxsize=8192)
def _gaps_between(pieces: tuple[str, ...]) -> list[int]:
    parts = pairwise(map(is_compound_part, pieces))
    return [int(Gap.JOINED if before and after else Gap.NONE) for before, after in parts]
