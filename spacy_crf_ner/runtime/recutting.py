"""Docs that come with tokens of their own, coarser than those that the model was trained on.

The network reads their pieces, and a token's emission for a tag is what its pieces' tags score.
"""

from functools import lru_cache

import numpy as np

from .batch import Batch, joins_a_compound
from .fine_tokenizer import cut_word
from .gaps import Gap
from .markup import is_markup
from .tags import OUTSIDE, TagSet


def recut(batch: Batch) -> tuple[Batch, np.ndarray] | None:
    """The batch in pieces, and `[tokens + 1]` offsets into them. None if no word has several."""
    pieces = {
        index: found
        for index, word in enumerate(batch.words)
        if not word.isalpha() and len(found := _pieces(word)) > 1
    }
    if not pieces:
        return None
    sizes = np.ones(len(batch.words), np.int64)
    sizes[list(pieces)] = list(map(len, pieces.values()))
    if (counts := sizes[batch.word_of]).max(initial=1) == 1:
        return None
    starts, coarse = np.append(0, counts.cumsum()), counts > 1
    texts = [piece for word in batch.word_of[coarse].tolist() for piece in pieces[word]]
    fine = batch._replace(
        word_of=batch.word_of.repeat(counts),
        gaps=batch.gaps.repeat(counts, axis=0),
        offsets=starts[batch.offsets],
        doc_offsets=starts[batch.doc_offsets],
    ).with_words(coarse.repeat(counts), texts)
    inner = np.setdiff1d(np.arange(starts[-1]), starts)
    joined = joins_a_compound(fine.words, fine.word_of)[inner]
    fine.gaps[inner - 1, 1] = fine.gaps[inner, 0] = np.where(joined, Gap.JOINED, Gap.NONE)
    return fine, starts


def merge_emissions(
    emissions: np.ndarray, transitions: np.ndarray, starts: np.ndarray, tags: TagSet
) -> np.ndarray:
    """From the pieces' emissions to the tokens', with the transitions inside each token."""
    # For each tag of a token, those of its first, inner and last piece.
    first, inner, last = np.full((3, len(tags)), OUTSIDE)
    begin, inside, end, only = tags.roles.T
    for tag, opens, closes in (
        (begin, begin, inside),
        (inside, inside, inside),
        (end, inside, end),
        (only, begin, end),
    ):
        first[tag], inner[tag], last[tag] = opens, inside, closes
    merged, coarse = emissions[starts[:-1]], np.diff(starts) > 1
    firsts, lasts = starts[:-1][coarse], starts[1:][coarse] - 1
    totals, between = emissions[:, inner].cumsum(0, dtype=float), (lasts - firsts - 1)[:, None]
    opening, middle, closing = tags.chain_tag[[first, inner, last]]
    by_inner = transitions[opening, middle] + transitions[middle, closing]
    by_inner = by_inner + (between - 1) * transitions[middle, middle]
    merged[coarse] = (
        emissions[firsts][:, first]
        + (totals[lasts - 1] - totals[firsts])
        + emissions[lasts][:, last]
        + np.where(between > 0, by_inner, transitions[opening, closing])
    )
    return merged


@lru_cache(maxsize=8192)
def _pieces(word: str) -> tuple[str, ...]:
    return tuple(piece for piece in cut_word(word) if not (piece.isspace() or is_markup(piece)))
