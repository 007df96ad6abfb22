"""Learning from positives only: gold that marks some entities, and no token as outside.

Summing over the unmarked tokens rewards a model that calls them all entities. But if the gold
marks a share c of the entities, each unmarked one is a miss, with probability 1 - c. So a path
that the gold allows pays log(1 - c) for each entity that it adds, and the loss stays the exact
likelihood of what was marked.
"""

import math

import numpy as np

from ..runtime.decoding.tags import OUTSIDE, TagSet
from ..runtime.errors import InputError
from ..runtime.spans import SpanArrays
from .alignment import Alignment
from .annotated_labels import unannotated_labels
from .gold import known_outside
from .targets import Targets

# The odds that an entity goes on past the end of a term.
_RUNS_ON = 0.2


def check_coverage(coverage: float | None) -> None:
    if coverage is not None and not 0 < coverage < 1:
        raise InputError(f"coverage is a share above 0 and below 1, got {coverage}.")


def miss_scores(
    alignment: Alignment, allowed: np.ndarray, tags: TagSet, coverage: float | None
) -> np.ndarray | None:
    """`[tokens, tags]`: log(1 - c) where a tag opens an unmarked entity, in a Doc with no O.

    A charge for each token, and not for each entity, would favour short entities.
    """
    if coverage is None:
        return None
    offsets, positives_only = alignment.predicted.offsets, _positives_only(alignment)
    # [docs, the labels and O]. A label that nobody looked for cannot have been missed.
    sought = np.zeros((len(positives_only), len(tags.labels) + 1), bool)
    for index in positives_only.nonzero()[0].tolist():
        unannotated = unannotated_labels(alignment.gold.docs[index], set(tags.labels))
        sought[index, :-1] = [label not in unannotated for label in tags.labels]
    opens = (sought[:, tags.label_of] & ~tags.continues).repeat(np.diff(offsets), axis=0)
    return (opens & allowed[:, OUTSIDE, None]) * np.float32(math.log1p(-coverage))


def with_open_edges(
    targets: Targets, terms: SpanArrays, alignment: Alignment, tags: TagSet
) -> Targets:
    """A term may be only part of an entity, as "cancer" is of "male breast cancer".

    An entity that starts before its term pays as a miss. One that ends after it pays `_RUNS_ON`.
    """
    assert targets.misses is not None
    offsets = alignment.predicted.offsets
    allowed, misses = targets.gold.copy(), targets.misses.copy()
    docs = offsets.searchsorted(terms.starts, "right") - 1
    terms = terms.select(_positives_only(alignment)[docs])
    own_tags = terms.labels[:, None] == tags.label_of
    tokens, owners = terms.tokens()
    allowed[tokens] = own_tags[owners] & tags.continues
    allowed[terms.starts] = own_tags
    followed = ~np.isin(terms.ends, offsets)
    after, runs_on = terms.ends[followed], own_tags[followed] & tags.continues
    runs_on &= allowed[after, OUTSIDE, None] | allowed[after]
    allowed[after] |= runs_on
    misses[after] += runs_on * np.float32(math.log(_RUNS_ON))
    if targets.constraints is not None:
        allowed &= targets.constraints
    return targets._replace(gold=allowed, misses=misses)


def _positives_only(alignment: Alignment) -> np.ndarray:
    """For each Doc."""
    outside_before = np.append(0, known_outside(alignment).cumsum())
    return np.diff(outside_before[alignment.predicted.offsets]) == 0
