"""A batch's targets, and the CRF's loss."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from spacy.training import Example
from torch import Tensor

from ..crf.algorithms import log_partition
from ..crf.lattice import Lattice
from ..crf.segments import rejection_loss
from ..runtime.decoding.chains import Chains
from ..runtime.decoding.tags import OUTSIDE, TagSet
from ..runtime.spans import SpanArrays
from ..runtime.text.batch import Batch

# A longer batch goes through the network in chunks, which bounds the memory that training takes.
_CHUNK_TOKENS = 8192


class Targets(NamedTuple):
    """With `Chains`, a mask has an axis of chains after that of tokens."""

    constraints: np.ndarray | None  # [tokens, tags]: the tags that the Docs allow, or None if all
    gold: np.ndarray  # [tokens, tags]: the tags that both the constraints and the gold allow
    margins: np.ndarray | None = None  # [tokens]: added to the score of O
    rejected: SpanArrays | None = None
    misses: np.ndarray | None = None  # [tokens, tags]: the log-probability that gold overlooks it


class PreparedExamples(list[Example]):
    """Examples with the targets that `update` has worked out, so that `get_loss` need not."""

    def __init__(
        self, examples: Iterable[Example], targets: Targets, piece_starts: np.ndarray | None
    ) -> None:
        """`piece_starts` has each token's first row in the scores, if some have several."""
        super().__init__(examples)
        self.targets, self.piece_starts = targets, piece_starts


def crf_loss(lattice: Lattice, targets: Targets, tags: TagSet) -> Tensor:
    """log Z(constraints) - log Z(constraints and gold), for full and partial annotation alike."""
    if isinstance(tags, Chains):
        return crf_loss(*_stacked(lattice, targets, tags), tags.chain)
    cost_augmented = lattice
    if targets.margins is not None:
        costs = torch.zeros_like(lattice.emissions)
        costs[:, OUTSIDE] = costs.new_tensor(targets.margins)
        cost_augmented = lattice._replace(emissions=lattice.emissions + costs)
    free, held = (
        cost_augmented.restricted(targets.constraints),
        cost_augmented.restricted(targets.gold),
    )
    if targets.misses is not None:
        held = held._replace(emissions=held.emissions + held.emissions.new_tensor(targets.misses))
    loss = (log_partition(free) - log_partition(held)).sum()
    if targets.rejected is not None and len(targets.rejected.starts):
        loss = loss + rejection_loss(lattice.restricted(targets.gold), tags, targets.rejected)
    return loss


def _stacked(lattice: Lattice, targets: Targets, chains: Chains) -> tuple[Lattice, Targets]:
    constraints, gold, margins, rejected, _ = targets
    columns = torch.as_tensor(chains.columns, device=lattice.emissions.device)
    emissions = chains.stack(lattice.emissions[:, columns])
    return (
        lattice._replace(emissions=emissions, offsets=chains.stack_offsets(lattice.offsets)),
        Targets(
            None if constraints is None else chains.stack(constraints.repeat(chains.count, axis=1)),
            chains.stack(gold),
            None if margins is None else chains.stack(margins),
            rejected and chains.stack_spans(rejected, len(gold)),
        ),
    )


def merge_pieces(lattice: Lattice, starts: np.ndarray, tags: TagSet) -> Lattice:
    """`scorer.merge_emissions` with a gradient, so training scores tokens as decoding does."""
    counts, device = np.diff(starts), lattice.emissions.device
    first, inner, last = tags.piece_tags
    # [pieces, tags]: the piece's tag, if its token has that tag.
    piece_tags = np.tile(inner, (starts[-1], 1))
    piece_tags[starts[1:] - 1], piece_tags[starts[:-1]] = last, first
    piece_tags[starts[:-1][counts == 1]] = np.arange(len(tags))
    token_of = np.arange(len(counts)).repeat(counts)
    later = (token_of[1:] == token_of[:-1]).nonzero()[0] + 1
    sources, targets = (tags.chain_tag[piece_tags[pieces]] for pieces in (later - 1, later))

    def on_device(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    emissions = (
        lattice.emissions.new_zeros(len(counts), len(tags))
        .index_add(0, on_device(token_of), lattice.emissions.gather(1, on_device(piece_tags)))
        .index_add(
            0,
            on_device(token_of[later]),
            lattice.transitions[on_device(sources), on_device(targets)],
        )
    )
    return lattice._replace(emissions=emissions, offsets=starts.searchsorted(lattice.offsets))


def cut_points(targets: Targets, tags: TagSet) -> np.ndarray:
    """`[tokens + 1]`: whether a new sequence may start here, since no entity runs on."""
    gold, rejected = targets.gold, targets.rejected
    may_cut = np.ones(len(gold) + 1, bool)
    legal = tags.chain.legal
    closes, opens = gold[:-1, ..., legal.end].any(-1), gold[1:, ..., legal.start].any(-1)
    may_cut[1:-1] = np.all(closes & opens, axis=tuple(range(1, gold.ndim - 1)))
    if rejected is not None:
        may_cut[rejected.shifted(1).tokens()[0]] = False
        may_cut[-1] = True
    return may_cut


def in_chunks(batch: Batch, targets: Targets, tags: TagSet) -> Iterator[tuple[Batch, Targets]]:
    """The batch, cut between entities into chunks of bounded length."""
    tokens, (constraints, gold, margins, rejected, misses) = len(batch.word_of), targets
    if tokens <= _CHUNK_TOKENS:
        yield batch, targets
        return
    places = cut_points(targets, tags).nonzero()[0]
    wanted = np.linspace(0, tokens, -(-tokens // _CHUNK_TOKENS) + 1)
    for start, end in pairwise(np.unique(places[places.searchsorted(wanted)]).tolist()):
        offsets = np.unique(batch.offsets.clip(start, end)) - start
        chunk = batch._replace(
            word_of=batch.word_of[start:end],
            gaps=batch.gaps[start:end],
            offsets=offsets,
            doc_offsets=offsets,
        )
        inside = rejected and rejected.select((start <= rejected.starts) & (rejected.starts < end))
        yield (
            chunk,
            Targets(
                None if constraints is None else constraints[start:end],
                gold[start:end],
                None if margins is None else margins[start:end],
                inside and inside.shifted(-start),
                None if misses is None else misses[start:end],
            ),
        )
