"""An endless stream of batches: fragments, sentences and longer passages of each kind of text."""

import random
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise

import numpy as np

from spacy_crf_ner.runtime.text.batch import Batch
from spacy_crf_ner.runtime.text.gaps import Gap

from .augmentation import Augmenter, joined
from .corpus import Document, Passage

# A file is read in proportion to this power of its size, so a small kind of text is read more.
_SIZE_EXPONENT = 0.75
# The most tokens in a passage, drawn for each document. At 0, each sentence stands alone.
_LIMITS, _LIMIT_WEIGHTS = (0, 60, 180, 560), (0.4, 0.2, 0.3, 0.1)
_FRAGMENTS_PER_SENTENCE = 0.3
# The share of the longer passages that get fragments between their sentences, as messages have.
_WITH_FRAGMENTS = 0.2
# Passages are sorted by length in pools of this many tokens, which leaves little padding.
_POOL_TOKENS = 600_000


def batches(
    sources: list[list[Document]], augment: Augmenter, batch_tokens: int, rng: random.Random
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Each batch with its tags. `sources` has the documents of each file."""
    documents = _documents(sources, rng)
    while True:
        pool, tokens = [], 0
        while tokens < _POOL_TOKENS:
            document = next(documents)
            pool += map(augment, _passages(document, augment, rng))
            tokens += len(document.passage.words)
        pool.sort(key=lambda passage: len(passage.words))
        groups = list(_groups(pool, batch_tokens))
        yield from map(packed, rng.sample(groups, len(groups)))


def _groups(passages: list[Passage], tokens: int) -> Iterator[list[Passage]]:
    """Each has exactly this many tokens, so that oneDNN can reuse its kernels."""
    group, room = [], tokens
    for passage in passages:
        if len(passage.words) < room:
            group.append(passage)
            room -= len(passage.words)
        else:
            yield [*group, passage.cut(0, room)]
            group, room = [], tokens


def packed(passages: list[Passage]) -> tuple[Batch, np.ndarray]:
    words, gaps_before, tags = ([*chain(*lists)] for lists in zip(*passages, strict=True))
    index = {word: place for place, word in enumerate(dict.fromkeys(words))}
    word_of = np.fromiter(map(index.__getitem__, words), np.int64, len(words))
    offsets = np.array([0, *accumulate(len(passage.words) for passage in passages)])
    gaps = np.array([*gaps_before, Gap.EDGE], np.int8)
    gaps[offsets] = Gap.EDGE
    around = np.stack([gaps[:-1], gaps[1:]], axis=1)
    return Batch(list(index), word_of, around, offsets, offsets), np.array(tags)


def _documents(sources: list[list[Document]], rng: random.Random) -> Iterator[Document]:
    """No document comes again before the rest of its file has."""
    sizes = [sum(len(document.passage.words) for document in source) for source in sources]
    weights = [
        size**_SIZE_EXPONENT * len(source) / size
        for size, source in zip(sizes, sources, strict=True)
    ]
    unread: list[list[Document]] = [[] for _ in sources]
    while True:
        (source,) = rng.choices(range(len(sources)), weights)
        unread[source] = unread[source] or rng.sample(sources[source], len(sources[source]))
        yield unread[source].pop()


def _passages(document: Document, augment: Augmenter, rng: random.Random) -> Iterator[Passage]:
    (limit,) = rng.choices(_LIMITS, _LIMIT_WEIGHTS)
    bounds, first = document.sentence_bounds, 0
    while first < len(bounds) - 1:
        stop = max(first + 1, bisect_right(bounds, bounds[first] + limit) - 1)
        passage = document.passage.cut(bounds[first], bounds[stop])
        if limit and rng.random() < _WITH_FRAGMENTS:
            lines = []
            for start, end in pairwise(bounds[first : stop + 1]):
                lines.append(sentence := document.passage.cut(start, end))
                if rng.random() < 0.5:
                    lines.insert(len(lines) - rng.randrange(2), augment.fragment(sentence))
            passage = joined(lines, rng.choice([Gap.SPACE, Gap.LINE_BREAK]).value)
        yield passage
        if not limit and rng.random() < _FRAGMENTS_PER_SENTENCE:
            yield augment.fragment(passage)
        first = stop
