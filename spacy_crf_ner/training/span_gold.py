"""What Examples say about spans that may overlap, as a mask of allowed tags in each chain."""

from collections import defaultdict

import numpy as np
from spacy.tokens import Doc, Span

from ..runtime.annotation.entities import entities_of, label_indices, with_label_indices
from ..runtime.decoding.chains import Chains
from ..runtime.decoding.tags import OUTSIDE
from ..runtime.spans import SpanArrays
from .alignment import Alignment
from .gold import GoldEntities, annotated_segments, unknown_tokens

MAX_DEPTH = 4


def levels(spans: SpanArrays) -> np.ndarray:
    """Which of its label's chains each span takes: the first with room, the longest span first."""
    taken: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    found, rows = np.zeros(len(spans.starts), np.int64), spans.tuples()
    for index in np.lexsort((spans.starts, spans.starts - spans.ends)).tolist():
        start, end, label = rows[index]
        # For each token, a bit for each level that is taken.
        bits, used = taken[label], 0
        for token in range(start, end):
            used |= bits[token]
        free = ~used & (used + 1)
        for token in range(start, end):
            bits[token] |= free
        found[index] = free.bit_length() - 1
    return found


def too_deep(doc: Doc, spans_key: str, max_depth: int = MAX_DEPTH) -> list[Span]:
    """The spans that `crf_spans` cannot express: too many of their label lie over them."""
    spans = entities_of(doc, spans_key)
    labels = {label: index for index, label in enumerate({span.label for span in spans})}
    rows = np.array([(span.start, span.end, labels[span.label]) for span in spans], np.int64)
    found = levels(SpanArrays(*rows.reshape(-1, 3).T))
    return [span for span, level in zip(spans, found, strict=True) if level >= max_depth]


def in_chains(spans: SpanArrays, chains: Chains) -> SpanArrays:
    """From the index of each span's label to that of its chain, or -1 if there are too few."""
    of_label = defaultdict(list)
    for chain, first in enumerate(chains.first.tolist()):
        of_label[first].append(chain)
    found = [
        of_label[label][level] if level < len(of_label[label]) else -1
        for label, level in zip(spans.labels.tolist(), levels(spans).tolist(), strict=True)
    ]
    return spans._replace(labels=np.array(found, np.int64))


def chains_mask(
    alignment: Alignment,
    gold: GoldEntities,
    spans_key: str,
    chains: Chains,
    constraints: np.ndarray | None,
) -> tuple[np.ndarray, SpanArrays, SpanArrays]:
    """The tags that gold and the constraints allow, the spans so learned, and those forbidden.

    A learned span's label is its chain. Under any other span, its label's chains are unknown.
    """
    length, chain = len(alignment.predicted), chains.chain
    spans = with_label_indices(gold.projected, label_indices(chains))
    overruled = np.zeros(len(spans.starts), bool)
    if constraints is not None:
        breaks_before = np.append(0, (~constraints[:, 0].all(1)).cumsum())
        seconds = np.minimum(spans.starts + 1, spans.ends)
        overruled = gold.aligned & (breaks_before[spans.ends] > breaks_before[seconds])
    usable = gold.aligned & ~overruled & (spans.labels >= 0)
    learned = in_chains(_distinct(spans.select(usable)), chains)
    learned = learned.select(learned.labels >= 0)

    known = np.ones((length + 1, chains.count), bool)
    known[:-1][alignment.touches(unknown_tokens(alignment.gold, spans_key))] = False
    for segment, labels in annotated_segments(alignment):
        known[segment] &= np.array([label in labels for label in chains.labels], bool)
    _mark(known, chains.in_every_chain(spans.select(~usable))[0], False)
    _mark(known, learned, True)
    allowed = chains.one_hot(learned, length + 1) | ~known[:, :, None]
    allowed[learned.ends, learned.labels] &= ~chain.continues
    allowed = allowed[:-1] if constraints is None else allowed[:-1] & constraints
    return allowed, learned, spans.select(overruled)


def isolated(spans: SpanArrays, allowed: np.ndarray) -> SpanArrays:
    """In order, the learned spans on whose tokens every other chain is known to be outside."""
    busy = allowed[:, :, OUTSIDE + 1 :].any(2).sum(1) > 1
    busy_before = np.append(0, busy.cumsum())
    alone = spans.select(busy_before[spans.ends] == busy_before[spans.starts])
    return alone.select(alone.starts.argsort())


def _distinct(spans: SpanArrays) -> SpanArrays:
    """Trimming whitespace can make two spans the same."""
    return SpanArrays(*np.array(sorted(set(spans.tuples())), np.int64).reshape(-1, 3).T)


def _mark(flags: np.ndarray, spans: SpanArrays, value: bool) -> None:
    tokens, owners = spans.tokens()
    flags[tokens, spans.labels[owners]] = value
