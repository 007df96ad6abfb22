"""Running another encoder, such as a `tok2vec` or a transformer, on the text without its markup."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d

from ..runtime.text.gaps import Gap, read_gaps
from ..runtime.text.markup import Role
from ..runtime.text.tokens import Tokens

Tok2Vec = Model[list[Doc], list[Floats2d]]
# What an encoder may read of a token, apart from its text.
_ANNOTATIONS: list[int | str] = ["TAG", "POS", "MORPH", "LEMMA"]


def is_transformer(tok2vec: Tok2Vec) -> bool:
    return any("transformer" in layer.name for layer in tok2vec.walk())


def is_frozen(tok2vec: Tok2Vec) -> bool:
    """Whether it is our frozen encoder, which needs no gradient."""
    return bool(tok2vec.attrs.get("is_frozen"))


def encode(
    tok2vec: Tok2Vec | None, tokens: Tokens, *, is_train: bool, upstream: Any
) -> tuple[Any, Callable[[Any], Any]]:
    """The encoder's rows for the kept tokens. `upstream` is the component that feeds a listener."""
    if tok2vec is None:
        return None, lambda _: []
    docs, kept = list(tokens.docs), tokens.positions
    is_listener = any(hasattr(layer, "upstream_name") for layer in tok2vec.walk())
    # In training, a listener can only be given the very Docs that its component has just read.
    if tokens.has_markup and (not is_listener or (upstream is not None and not is_train)):
        docs, kept = _without_markup(tokens, upstream)
    if not any(map(len, docs)):  # A transformer's listener fails on a batch with no token.
        return None, lambda _: []
    outputs, backprop = tok2vec(docs, is_train)
    xp = tok2vec.ops.xp
    # A transformer gives an empty Doc no columns either.
    rows, positions = xp.concatenate([out for out in outputs if len(out)]), xp.asarray(kept)

    def backprop_rows(d_kept: Any) -> Any:
        if is_frozen(tok2vec):
            return []
        # Called even with no gradient: a shared encoder learns only once its last listener reports.
        d_rows = xp.zeros_like(rows)
        if d_kept is not None:
            d_rows[positions] = d_kept
        return backprop(xp.split(d_rows, np.cumsum(list(map(len, docs)))[:-1].tolist()))

    return rows if len(rows) == len(positions) else rows[positions], backprop_rows


def _without_markup(tokens: Tokens, upstream: Any) -> tuple[list[Doc], np.ndarray]:
    """A Doc for each sequence that has a token, and where the kept tokens lie in them all."""
    words, word_of = tokens.visible_words
    is_changed = (tokens.roles > Role.SPACE) | (word_of != tokens.words[1])
    has_space = read_gaps(tokens, np.zeros(len(tokens), bool))[:, 1] != Gap.NONE
    docs, rebuilt, kept, length = [], [], [np.empty(0, np.int64)], 0
    for start, end in pairwise(np.unique(tokens.offsets).tolist()):
        positions = tokens.positions[start:end]
        index = int(tokens.doc_of(positions[0]))
        doc, (first, stop) = tokens.docs[index], tokens.doc_starts[index : index + 2]
        rows = positions - first
        if is_changed[first:stop].any():
            texts = [words[word] for word in word_of[positions].tolist()]
            annotations = doc.to_array(_ANNOTATIONS)[rows]
            doc = Doc(doc.vocab, texts, [*has_space[start : end - 1].tolist(), False])
            rebuilt.append(doc.from_array(_ANNOTATIONS, annotations))  # type: ignore[arg-type]
            rows = np.arange(len(doc))
        docs.append(doc)
        kept.append(length + rows)
        length += len(doc)
    if upstream is not None:
        list(upstream.pipe(rebuilt))
    return docs, np.concatenate(kept)
