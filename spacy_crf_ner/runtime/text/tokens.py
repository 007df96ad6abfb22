"""Docs as one packed array, and the tokens of it that the model reads."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import accumulate, count
from operator import attrgetter
from typing import Self, TypeVar

import numpy as np
from spacy.attrs import (
    ENT_IOB,
    ENT_KB_ID,
    ENT_TYPE,
    IDX,
    IS_SPACE,
    LENGTH,
    ORTH,
    SENT_START,
    SPACY,
)
from spacy.tokens import Doc

from ..spans import SpanArrays
from .markup import Role
from .token_markup import find_token_markup

_ATTRIBUTES = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ORTH, SPACY, IS_SPACE, SENT_START, IDX, LENGTH]
_COLUMNS = {attribute: column for column, attribute in enumerate(_ATTRIBUTES)}
_NO_TOKENS: np.ndarray = np.empty((0, len(_ATTRIBUTES)), np.uint64)
_NO_POSITIONS: np.ndarray = np.empty(0, np.int64)
_vocab = attrgetter("vocab")
Item = TypeVar("Item", str, int)


def distinct(items: list[Item]) -> tuple[list[Item], np.ndarray]:
    """The distinct items in their order, and the index of each item among them."""
    index: dict[Item, int] = defaultdict(count().__next__)
    index_of = np.fromiter(map(index.__getitem__, items), np.int64, len(items))
    return list(index), index_of


def _distinct_keys(keys: np.ndarray) -> tuple[list[int], np.ndarray]:
    """As `distinct`. On more than a few keys, sorting them is quicker than a dict."""
    if len(keys) < 1000:
        return distinct(keys.tolist())
    order = keys.argsort()
    is_new = np.append(True, np.diff(keys[order]) != 0)
    firsts = np.empty(len(keys), np.int64)
    firsts[order] = np.minimum.reduceat(order, is_new.nonzero()[0])[is_new.cumsum() - 1]
    is_first = firsts == np.arange(len(keys))
    return keys[is_first].tolist(), (is_first.cumsum() - 1)[firsts]


class Tokens:
    """Token attributes for a batch.

    Whitespace is not kept, nor with `hide_markup` is markup, so no entity starts or ends on them.
    Prose inside markup, such as a comment, is not kept either: `embedded` gives that.
    """

    def __init__(self, docs: Sequence[Doc], *, hide_markup: bool = False) -> None:
        self.docs = docs
        self.vocab = docs[0].vocab if docs else None
        arrays = [doc.to_array(_ATTRIBUTES) for doc in docs]
        self.table = arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [_NO_TOKENS])
        # [docs + 1]: where each Doc starts among all tokens.
        self.doc_starts = np.array([0, *accumulate(map(len, arrays))])
        # The distinct texts, and for all tokens the index of each one's text.
        self.words = self._distinct_words()
        self._read(hide_markup)

    def _read(self, hide_markup: bool) -> None:
        self.hide_markup = hide_markup
        # [all tokens]: whether a space that is not markup follows each.
        self.spaces = self.all(SPACY).astype(bool)
        self._markup = (
            find_token_markup(*self.words, self.spaces, self.doc_starts) if hide_markup else None
        )
        if self._markup is None:
            self._keep(self.all(IS_SPACE).astype(np.int8))
        else:
            self._keep_passages(self._markup.passages == 0)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def has_markup(self) -> bool:
        return self._markup is not None

    @property
    def visible_words(self) -> tuple[list[str], np.ndarray]:
        """As `words`, but a token that is partly markup has only the rest of its text."""
        words, word_of = self.words
        if self._markup is None or not (texts := self._markup.visible_texts):
            return words, word_of
        index = {word: place for place, word in enumerate(dict.fromkeys([*words, *texts.values()]))}
        word_of = word_of.copy()
        word_of[list(texts)] = list(map(index.__getitem__, texts.values()))
        return list(index), word_of

    def embedded(self, excluded: SpanArrays | None = None) -> Self | None:
        """The same batch with only the prose inside markup kept, and a sequence for each passage.

        None if there is no such prose outside the `excluded` spans, which count all tokens.
        """
        if self._markup is None or not (passages := self._markup.passages).any():
            return None
        view = copy(self)
        view._keep_passages(passages != 0)
        if excluded is not None:
            view.roles[excluded.tokens()[0]] = Role.BLOCK
            view._keep(view.roles)
        view.offsets = np.diff(passages[view.positions], prepend=0, append=0).nonzero()[0]
        return view if len(view) else None

    def with_passages_at(self, positions: np.ndarray) -> Self:
        """The same batch, which also keeps the embedded passages that hold these tokens."""
        assert self._markup is not None
        view, passages = copy(self), self._markup.passages
        view._keep_passages(np.isin(passages, [0, *passages[positions]]))
        return view

    def all(self, attribute: int) -> np.ndarray:
        """An attribute of every token, kept or not."""
        return self.table[:, _COLUMNS[attribute]]

    def kept(self, attribute: int) -> np.ndarray:
        return self.all(attribute) if self.keeps_all else self.all(attribute)[self.positions]

    def sentence_starts(self) -> np.ndarray:
        """Positions among all tokens, block markup included, but for the first of each Doc."""
        flags = self.all(SENT_START)
        if self.keeps_all and len(self.doc_starts) == 2 and 1 not in flags.tolist()[1:]:
            return _NO_POSITIONS  # Quicker for one short Doc.
        starts = flags == 1
        if not self.keeps_all:
            starts |= self.roles == Role.BLOCK
        firsts = set(self.doc_starts.tolist())
        return np.array([p for p in starts.nonzero()[0].tolist() if p not in firsts], np.int64)

    def next_kept(self, positions: np.ndarray) -> np.ndarray:
        """For positions among all tokens, the first kept token at or after each."""
        return self.positions.searchsorted(positions)

    def doc_of(self, positions: np.ndarray) -> np.ndarray:
        return self.doc_starts.searchsorted(positions, "right") - 1

    def label_names(self, spans: SpanArrays) -> list[str]:
        """For spans over all tokens whose labels are hashes."""
        places = zip(self.doc_of(spans.starts).tolist(), spans.labels.tolist(), strict=True)
        return [self.docs[doc].vocab.strings[label] for doc, label in places]

    def _distinct_words(self) -> tuple[list[str], np.ndarray]:
        keys, word_of = _distinct_keys(self.all(ORTH))
        stores = [vocab.strings for vocab in dict.fromkeys(map(_vocab, self.docs))]
        if len(stores) == 1:
            return list(map(stores[0].__getitem__, keys)), word_of
        return [next(s[key] for s in stores if key in s) for key in keys], word_of  # type: ignore[operator]

    def _keep_passages(self, wanted: np.ndarray) -> None:
        """Keep the text among the `wanted` tokens, and read past all the other tokens."""
        assert self._markup is not None
        roles = np.maximum(self._markup.roles, self.all(IS_SPACE).astype(np.int8))
        self.spaces = (self.all(SPACY) != 0) & wanted & ~self._markup.space_is_markup
        self._keep(np.where(wanted, roles, np.int8(Role.INLINE)))

    def _keep(self, roles: np.ndarray) -> None:
        # [all tokens]: each one's `Role`.
        self.roles = roles
        self.keeps_all = roles.tobytes() == bytes(roles.nbytes)  # The quickest test for all zeros.
        # [kept tokens]: where each one lies among all tokens.
        self.positions = np.arange(len(roles)) if self.keeps_all else (roles == 0).nonzero()[0]
        # [sequences + 1]: where each starts among the kept tokens. Each Doc is one.
        self.offsets = self.doc_starts if self.keeps_all else self.next_kept(self.doc_starts)
