"""Augmentation: now and then a mention is replaced by another with the same label.

On a small corpus, the model would otherwise memorise each name with its sentence.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_TYPE

from ..runtime.decoding.tags import TagSet
from ..runtime.spans import SpanArrays
from ..runtime.text.batch import Batch
from .alignment import Alignment
from .annotated_labels import partly_annotated_segments
from .targets import Targets

# A label with more mentions than this is swapped ever less: there, real context is worth more.
_PLENTY = 1500
_POOL_SIZE = 5000


class _Mention(NamedTuple):
    words: tuple[str, ...]
    inner_gaps: tuple[int, ...]


def swappable(entities: SpanArrays, alignment: Alignment, rejected_key: str | None) -> SpanArrays:
    """Not those in a Doc with presets, rejected spans or annotated labels, which are tied to it."""
    tokens = alignment.predicted
    tied = np.array(
        [
            bool(doc.spans.get(rejected_key) or partly_annotated_segments(doc))
            for doc in alignment.gold.docs
        ]
    )
    tied[tokens.doc_of(tokens.all(ENT_TYPE).nonzero()[0])] = True
    return entities.select(~tied[tokens.doc_of(tokens.positions[entities.starts])])


class MentionSwapper:
    """Draws on the mentions that earlier batches held."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        """`labels` has the label of each mention in the training data, if that is known."""
        self._shares = {label: min(1, _PLENTY / n) ** 2 for label, n in Counter(labels).items()}
        self._pools: dict[str, list[_Mention]] = defaultdict(list)
        self._seen: set[tuple[str, _Mention]] = set()

    def __call__(
        self, batch: Batch, targets: Targets, spans: SpanArrays, tags: TagSet, rate: float
    ) -> tuple[Batch, Targets]:
        """`spans` are the gold entities that may be replaced."""
        swaps = list(self._choose(batch, spans, tags, rate))
        if not swaps:
            return batch, targets
        old, mentions = spans.select(np.array([span for span, _ in swaps])), [m for _, m in swaps]
        lengths = np.array([len(mention.words) for mention in mentions])
        growth = np.append(0, (lengths - (old.ends - old.starts)).cumsum())

        def moved(places: np.ndarray) -> np.ndarray:
            return places + growth[old.ends.searchsorted(places, "right")]

        # Each new token starts as a copy of its mention's first.
        copies = np.ones(len(batch.word_of), np.int64)
        copies[old.tokens()[0]], copies[old.starts] = 0, lengths
        word_of, gaps, gold = (
            a.repeat(copies, axis=0) for a in (batch.word_of, batch.gaps, targets.gold)
        )
        new = SpanArrays(moved(old.starts), moved(old.starts) + lengths, old.labels)
        tokens, later = new.tokens()[0], new._replace(starts=new.starts + 1).tokens()[0]
        gaps[later - 1, 1] = gaps[later, 0] = [gap for m in mentions for gap in m.inner_gaps]
        gaps[new.ends - 1, 1] = batch.gaps[old.ends - 1, 1]
        gold[tokens] = tags.one_hot(new, len(gold))[tokens]
        constraints, rejected = targets.constraints, targets.rejected
        if constraints is not None:
            constraints = constraints.repeat(copies, axis=0)
            constraints[later] = True
        if rejected is not None:
            rejected = rejected._replace(starts=moved(rejected.starts), ends=moved(rejected.ends))
        misses = None if targets.misses is None else targets.misses.repeat(copies, axis=0)
        offsets = moved(batch.offsets)
        batch = batch._replace(word_of=word_of, gaps=gaps, offsets=offsets, doc_offsets=offsets)
        words = [word for mention in mentions for word in mention.words]
        return batch.with_words(tokens, words), Targets(constraints, gold, None, rejected, misses)

    def _choose(
        self, batch: Batch, spans: SpanArrays, tags: TagSet, rate: float
    ) -> Iterator[tuple[int, _Mention]]:
        """Indices into `spans`, each with what replaces it: within a Doc, the same for the same."""
        words, gaps = batch.word_of.tolist(), batch.gaps[:, 0].tolist()
        docs = batch.offsets.searchsorted(spans.starts, "right").tolist()
        chosen: dict[tuple[int, str, _Mention], _Mention | None] = {}
        for index, (start, end, label_index) in enumerate(spans.tuples()):
            label = tags.labels[label_index]
            mention = _Mention(
                tuple(batch.words[w] for w in words[start:end]), tuple(gaps[start + 1 : end])
            )
            pool, key = self._pools[label], (docs[index], label, mention)
            if (label, mention) not in self._seen and len(pool) < _POOL_SIZE:
                self._seen.add((label, mention))
                pool.append(mention)
            if key not in chosen:
                swaps = random.random() < rate * self._shares.get(label, 1)
                chosen[key] = random.choice(pool) if swaps else None
            if (other := chosen[key]) is not None:
                yield index, other
