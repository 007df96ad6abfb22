"""The one splitter, for held-out sets and for folds.

Groups are taken in the order of their hashes. So a corrected label moves no text, and new texts
move only groups at the edge of a part.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .grouping import BOILERPLATE, stable_hash
from .near_duplicates import near_duplicate_pairs
from .text_index import TextIndex, quote_pairs, text_key


class Leakage(NamedTuple):
    """Leaving out both sets of indices keeps every scored text out of training."""

    training: set[int]  # copies, parts and quoters of a held-out text
    held_out: set[int]  # boilerplate, which most training texts quote


def count_groups(groups: Sequence[int]) -> int:
    """How many groups can be held out."""
    return len(set(groups) - {BOILERPLATE})


def holdout_split(
    groups: Sequence[int], fractions: Sequence[float], seed: int = 0
) -> list[list[int]]:
    """The indices of a held-out part for each fraction of the texts, and last those of the rest.

    `groups` is from `group_texts`. No part is empty if there are as many groups as parts.
    """
    sizes = Counter(group for group in groups if group != BOILERPLATE)
    waiting = sorted(sizes, key=lambda group: stable_hash(f"{seed} {group}"))
    part_of: dict[int, int] = {}
    for part, fraction in enumerate(fractions):
        spare_groups = len(waiting) - (len(fractions) - part)
        room = fraction * sizes.total()
        taken: list[int] = []
        for group in waiting:
            # A group is taken if that brings the part closer to its size.
            if sizes[group] < 2 * room and len(taken) < spare_groups:
                taken.append(group)
                room -= sizes[group]
        if not taken and len(waiting) > 1:
            taken = [min(waiting, key=sizes.__getitem__)]
        part_of |= dict.fromkeys(taken, part)
        waiting = [group for group in waiting if group not in part_of]
    parts: list[list[int]] = [[] for _ in range(len(fractions) + 1)]
    for index, group in enumerate(groups):
        parts[part_of.get(group, -1)].append(index)
    return parts


def folds(groups: Sequence[int], count: int, seed: int = 0) -> list[list[int]]:
    """The indices of `count` parts of about equal size. Boilerplate is in none."""
    parts = holdout_split(groups, [1 / count] * (count - 1), seed)
    return [[index for index in part if groups[index] != BOILERPLATE] for part in parts]


def find_leakage(training: Sequence[str], held_out: Sequence[str]) -> Leakage:
    """For a split that the user has made. One side may have documents and the other sentences."""
    quotes = list(quote_pairs(training, held_out))
    quoters = Counter(quote for _, quote in quotes)
    boilerplate = {index for index, count in quoters.items() if count > max(len(training) / 2, 3)}
    if len(boilerplate) == len(held_out):
        boilerplate = set()
    scored = TextIndex(text for index, text in enumerate(held_out) if index not in boilerplate)
    leaking = {index for index, quote in quotes if quote not in boilerplate}
    leaking |= {index for index, text in enumerate(training) if text_key(text) in scored}
    return Leakage(leaking, boilerplate)


def count_near_duplicates(training: Sequence[str], held_out: Sequence[str]) -> int:
    """How many held-out texts are near-duplicates of training texts."""
    first_held_out, found = len(training), set()
    pairs = near_duplicate_pairs([*training, *held_out])
    for earlier, later in sorted(pair for pair in pairs if pair[1] >= first_held_out):
        if earlier < first_held_out or earlier in found:
            found.add(later)
    return len(found)
