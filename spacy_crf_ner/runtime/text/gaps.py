"""What stands between two tokens, as a feature."""

from enum import IntEnum

import numpy as np

from .markup import Role
from .tokens import Tokens

# A kind of gap counts as seen from this many examples on, or from 1% of a tiny corpus's gaps.
_ENOUGH_EXAMPLES = 20


class Gap(IntEnum):
    NONE = 0
    SPACE = 1
    LINE_BREAK = 2
    JOINED = 3  # none, inside a compound: "London-based" is not "London - based"
    EDGE = 4  # of a Doc


# Reading an enum's member is slow enough to show on a short text.
_JOINED, _EDGE = Gap.JOINED.value, Gap.EDGE.value


def read_gaps(tokens: Tokens, joins: np.ndarray) -> np.ndarray:
    """`[kept tokens, 2]`: the gap before and after each.

    `joins` says of each kept token whether it forms a compound with the one before, if they touch.
    """
    gaps = np.zeros(len(joins) + 1, np.int8)
    gaps[1:] = tokens.spaces if tokens.keeps_all else tokens.spaces[tokens.positions]
    if not tokens.keeps_all:
        words, word_of = tokens.words
        hidden = tokens.roles.nonzero()[0]
        roles, following = tokens.roles[hidden], tokens.next_kept(hidden)
        kinds, kind_of = np.unique(word_of[hidden], return_inverse=True)
        breaks = np.array([words[kind].splitlines() != [words[kind]] for kind in kinds.tolist()])
        breaks = (breaks[kind_of] & (roles == Role.SPACE)) | (roles >= Role.LINE_BREAK)
        gaps[following[(roles == Role.SPACE) | tokens.spaces[hidden]]] = Gap.SPACE
        gaps[following[breaks]] = Gap.LINE_BREAK
    before = gaps[:-1]
    before[np.greater(joins, before)] = _JOINED  # Only `Gap.NONE` is less than true.
    gaps[tokens.offsets] = _EDGE
    return gaps.repeat(2)[1:-1].reshape(-1, 2)


def gap_rows(counts: np.ndarray) -> np.ndarray:
    """Each kind's row in the embedding, from how often training met it. `EDGE`'s row is zeros.

    The commonest kind gets that row too, and so does each kind that training lacked. So a model
    trained on "in Lyon ." reads "in Lyon." and a wrapped line in the same way.
    """
    telling = counts >= min(_ENOUGH_EXAMPLES, max(1, counts.sum() / 100))
    telling[counts.argmax()] = False
    return np.where([*telling, False], list(Gap), Gap.EDGE)
