"""Which texts must stay on one side of a split: copies, quotes, near-duplicates and neighbours."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from .near_duplicates import near_duplicate_pairs
from .text_index import quote_pairs, text_key

# The group of a text that most others quote, such as a disclaimer. It is never held out.
BOILERPLATE = -1
# A cluster with more than this share of the texts leaves too little on the other side.
_MAX_CLUSTER_SHARE = 0.6
# Clusters join the runs of their neighbours unless that chains more texts than these.
_MAX_CHAIN_SHARE, _MAX_CHAIN_TEXTS = 0.15, 200
# The mean length of a run of sentences: about one news story, or less in a small corpus.
_RUN_SENTENCES, _MIN_RUNS = 20, 30
_SENTENCE_BREAK = re.compile(r"""[^\W\d]{3}["'”’) ]*[.!?]["'”’) ]*\s+[^\Wa-z\d]|[。！？]\s*\w""")
_MAX_SENTENCE_CHARACTERS, _MIN_SENTENCE_SHARE = 600, 0.7

Pair = tuple[int, int]


class Grouping(NamedTuple):
    groups: list[int]  # for each text: a hash of its group's text, or BOILERPLATE
    notes: list[str]  # what was kept together
    caveats: list[str]  # what could not be, and so qualifies a score


def group_texts(texts: Sequence[str]) -> Grouping:
    """Group the texts of a corpus, given in its order. Labels and the file format play no part."""
    keys = [text_key(text) for text in texts]
    first_copy: dict[str, str] = {}
    for key, text in zip(keys, texts, strict=True):
        first_copy.setdefault(key, text)
    distinct, notes = list(first_copy.values()), []
    clusters, boilerplate, caveats = _clusters(distinct)
    if related := sum(len(cluster) for cluster in clusters if len(cluster) > 1):
        notes.append(
            f"{related:,} texts resemble or quote others, so they stay on the same side "
            "of the split."
        )

    hashes = [stable_hash(key) for key in first_copy]
    run_length = min(_RUN_SENTENCES, len(distinct) / _MIN_RUNS)
    if run_length > 1 and _are_sentences(distinct):
        notes.append(
            "Neighbouring sentences often share names, so they are split in groups of about "
            f"{run_length:.0f}."
        )
        clusters = _with_neighbours(clusters, hashes, run_length)
    group_of = {}
    for cluster in clusters:
        group = min(hashes[index] for index in cluster)
        for index in cluster:
            group_of[text_key(distinct[index])] = BOILERPLATE if index in boilerplate else group
    return Grouping([group_of[key] for key in keys], notes, caveats)


def stable_hash(text: str) -> int:
    """A number below 2**56 that is the same in every process."""
    return int.from_bytes(sha256(text.encode(errors="replace")).digest()[:7])


def _clusters(texts: list[str]) -> tuple[list[list[int]], set[int], list[str]]:
    """The clusters of related texts, the texts that are boilerplate, and any caveats."""
    limit, caveats = max(1, _MAX_CLUSTER_SHARE * len(texts)), []
    quotes = list(quote_pairs(texts, texts))
    quoted = Counter(quote for _, quote in quotes)
    boilerplate = {index for index, count in quoted.items() if count > max(limit, 2)}
    if boilerplate:
        caveats.append(f"{len(boilerplate):,} texts are not scored, since most others quote them.")
    quotes = [pair for pair in quotes if boilerplate.isdisjoint(pair)]
    clusters = _components(range(len(texts)), [*quotes, *near_duplicate_pairs(texts)])
    giant = max(clusters, key=len, default=[])
    if len(giant) <= limit:
        return clusters, boilerplate, caveats

    caveats.append(
        f"{len(giant):,} of {len(texts):,} different texts share a template or boilerplate, too "
        "many to keep on one side of the split. The score holds for more text of that form, and "
        "other text will score lower."
    )
    members = set(giant)
    quotes = [pair for pair in quotes if pair[0] in members]
    similar = near_duplicate_pairs([texts[index] for index in giant], ignore_boilerplate=True)
    for pairs in ([*quotes, *((giant[a], giant[b]) for a, b in similar)], quotes, []):
        parts = _components(giant, pairs)
        if max(map(len, parts)) <= limit:
            break
    return [cluster for cluster in clusters if cluster is not giant] + parts, boilerplate, caveats


def _are_sentences(texts: list[str]) -> bool:
    """Judged over the corpus, since an abbreviation can look like the end of a sentence."""
    short = (text for text in texts if len(text) <= _MAX_SENTENCE_CHARACTERS)
    sentences = sum(not _SENTENCE_BREAK.search(text) for text in short)
    return sentences >= _MIN_SENTENCE_SHARE * len(texts)


def _with_neighbours(
    clusters: list[list[int]], hashes: list[int], run_length: float
) -> list[list[int]]:
    """Join runs of sentences. The text decides where one starts, so an insertion shifts none."""
    starts = [index for index, value in enumerate(hashes) if value % 2**16 < 2**16 / run_length]
    bounds = zip([0, *starts], [*starts, len(hashes)], strict=True)
    runs = [range(start, end) for start, end in bounds]
    joined = _components(range(len(hashes)), _links([*clusters, *runs]))
    limit = min(_MAX_CHAIN_SHARE * len(hashes), _MAX_CHAIN_TEXTS)
    chained = {index for group in joined if len(group) > limit for index in group}
    # Where clusters chain many runs together, their members leave the runs instead.
    leaving = {index for cluster in clusters if len(cluster) > 1 for index in cluster} & chained
    shortened = [[index for index in run if index not in leaving] for run in runs]
    return _components(range(len(hashes)), _links([*clusters, *shortened]))


def _links(groups: Iterable[Sequence[int]]) -> Iterator[Pair]:
    return ((group[0], index) for group in groups for index in group[1:])


def _components(indices: Iterable[int], pairs: Iterable[Pair]) -> list[list[int]]:
    """The connected components, by union-find."""
    parent = {index: index for index in indices}

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for first, second in pairs:
        parent[root(second)] = root(first)
    components = defaultdict(list)
    for index in parent:
        components[root(index)].append(index)
    return list(components.values())
