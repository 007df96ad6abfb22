"""Labels and tags: a scheme's legal transitions, and spans to tag ids and back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..spans import SpanArrays

OUTSIDE = 0
# On a path this short, a loop is quicker than array operations.
_FEW_TAGS = 64
_PREFIXES = {"BIO": "BI", "BILUO": "BILU"}
_SYNONYMS = {"M": "I", "E": "L", "S": "U"}
_TAG_NAME = re.compile(r"([BILUMES])(?:[-_](.+))?", re.DOTALL)


class LegalTransitions(NamedTuple):
    start: np.ndarray  # [tags]
    transitions: np.ndarray  # [from, to]
    end: np.ndarray  # [tags]


def legal_transitions(tag_names: Sequence[str]) -> LegalTransitions:
    """What IO, BIO, BILUO, BIOES or BMES allows. A name with no prefix acts as O."""
    matches = [_TAG_NAME.fullmatch(name) for name in tag_names]
    prefixes = np.array([_SYNONYMS.get(m[1], m[1]) if m else "O" for m in matches])
    labels = np.array([m[2] or "" if m else "" for m in matches])
    unfinished = np.isin(prefixes, ["B", "I"])
    continues = np.isin(prefixes, ["I", "L"])
    may_open = ~continues | ~np.isin(labels, labels[prefixes == "B"])
    may_close = ~unfinished | ~np.isin(labels, labels[prefixes == "L"])
    within_entity = np.outer(unfinished, continues) & (labels[:, None] == labels)
    return LegalTransitions(may_open, np.outer(may_close, may_open) | within_entity, may_close)


class TagSet:
    """O, then a block of tags for each label, so that a new label leaves the old ids alone."""

    def __init__(self, labels: Sequence[str], scheme: str) -> None:
        if scheme not in _PREFIXES:
            raise ValueError(f'scheme must be "BIO" or "BILUO", got {scheme!r}.')
        self.prefixes = prefixes = _PREFIXES[scheme]
        self.labels = tuple(labels)
        self.scheme = scheme
        self.names = ["O", *(f"{prefix}-{label}" for label in labels for prefix in prefixes)]
        self.legal = legal_transitions(self.names)
        # Added to the scores, these rule out the rest.
        self.exclusions = [np.where(legal, 0, -np.inf).astype(np.float32) for legal in self.legal]
        # [labels, 4]: an entity's first, inner and last tag, and the tag of a one-token entity.
        roles = [0, 1, 1, 0] if scheme == "BIO" else [0, 1, 2, 3]
        self.roles = 1 + len(prefixes) * np.arange(len(labels))[:, None] + np.array(roles)
        # [3, tags]: if a token with this tag is cut, the tags of its first, inner and last piece.
        self.piece_tags = np.full((3, len(self.names)), OUTSIDE)
        begin, inside, end, only = self.roles.T
        self.piece_tags[:, begin] = begin, inside, inside
        self.piece_tags[:, inside] = inside, inside, inside
        self.piece_tags[:, end] = inside, inside, end
        self.piece_tags[:, only] = begin, inside, end
        # [tags]: the label's index, or -1 for O.
        self.label_of = (np.arange(len(self.names)) - 1) // len(prefixes)
        # [tags]: whether the tag carries on the entity before it.
        self.continues = ~self.legal.start
        # [tags]: each one's place among the tags of its chain.
        self.chain_tag = np.arange(len(self.names))

    @property
    def chain(self) -> "TagSet":
        """The tags of a lattice. Entities that cannot overlap need one chain, with every label."""
        return self

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, spans: SpanArrays, length: int) -> np.ndarray:
        """Tag ids for `length` tokens. The spans must not overlap."""
        tags = np.full(length, OUTSIDE)
        first, inner, last, only = self.roles[spans.labels].T
        tokens, owners = spans.tokens()
        tags[tokens] = inner[owners]
        tags[spans.ends - 1] = last
        tags[spans.starts] = np.where(spans.ends - spans.starts == 1, only, first)
        return tags

    def one_hot(self, spans: SpanArrays, length: int) -> np.ndarray:
        """The mask that allows these spans and nothing else."""
        return self.encode(spans, length)[:, None] == np.arange(len(self))

    def decode(self, tags: np.ndarray) -> SpanArrays:
        """The spans of a legal path, or of several packed one after another."""
        if len(tags) <= _FEW_TAGS:
            return self._decode_in_a_loop(tags.tolist())
        inside = tags != OUTSIDE
        continues = self.continues[tags]
        starts = (inside & ~continues).nonzero()[0]
        inside[:-1] &= ~continues[1:]
        return SpanArrays(starts, inside.nonzero()[0] + 1, self.label_of[tags[starts]])

    def _decode_in_a_loop(self, tags: list[int]) -> SpanArrays:
        starts, labels = [], []
        ends: list[int] = []
        for position, tag in enumerate(tags):
            if tag == OUTSIDE:
                continue
            if self.continues.item(tag):
                ends[-1] = position + 1
            else:
                starts.append(position)
                ends.append(position + 1)
                labels.append(self.label_of.item(tag))
        return SpanArrays(
            np.array(starts, np.int64), np.array(ends, np.int64), np.array(labels, np.int64)
        )
