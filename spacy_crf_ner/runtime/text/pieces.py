"""Tokens that are coarser than the network's, such as "QRX1" or those of spaCy's tokenizer.

The network reads their pieces, and a token's emission for a tag is what its pieces' tags score.
"""

from functools import lru_cache

import numpy as np

from ..network_config import NetworkConfig
from .batch import Batch, joins_a_compound
from .fine_tokenizer import cut_word
from .gaps import Gap


def split_tokens(batch: Batch, config: NetworkConfig) -> tuple[Batch, np.ndarray] | None:
    """The batch in pieces, and `[tokens + 1]` offsets into them. None if nothing is to be cut."""
    if not config.casing_width or config.coarse_tokens:
        return None
    pieces = {
        index: found
        for index, word in enumerate(batch.words)
        if len(word) > 1 and not word.isalpha() and len(found := _pieces(word)) > 1
    }
    if not pieces:
        return None
    word_counts = np.ones(len(batch.words), np.int64)
    word_counts[list(pieces)] = list(map(len, pieces.values()))
    if (counts := word_counts[batch.word_of]).max(initial=1) == 1:
        return None
    starts, coarse = np.append(0, counts.cumsum()), counts > 1
    texts = [piece for word in batch.word_of[coarse].tolist() for piece in pieces[word]]
    fine = batch._replace(
        word_of=batch.word_of.repeat(counts),
        gaps=batch.gaps.repeat(counts, axis=0),
        offsets=starts[batch.offsets],
        doc_offsets=starts[batch.doc_offsets],
    ).with_words(coarse.repeat(counts), texts)
    is_inner = np.ones(starts[-1], bool)
    is_inner[starts[:-1]] = False
    inner = is_inner.nonzero()[0]
    joined = joins_a_compound(fine.words, fine.word_of)[inner]
    fine.gaps[inner - 1, 1] = fine.gaps[inner, 0] = np.where(joined, Gap.JOINED, Gap.NONE)
    return fine, starts


def in_pieces(batch: Batch, config: NetworkConfig) -> Batch:
    """The words that the network reads for this batch."""
    return pieces[0] if (pieces := split_tokens(batch, config)) else batch


@lru_cache(maxsize=8192)
def _pieces(word: str) -> tuple[str, ...]:
    return tuple(piece for piece in cut_word(word) if not piece.isspace())
