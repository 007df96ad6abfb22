"""The tags that a Doc allows, given its preset entities, blocked tokens and sentence starts."""

import numpy as np
from spacy.attrs import ENT_IOB

from ..decoding.chains import Chains
from ..decoding.tags import TagSet
from ..spans import SpanArrays
from ..text.tokens import Tokens
from .entities import IOB_BEGIN, label_indices, marked_spans, over_kept_tokens, with_label_indices


def preset_spans(tokens: Tokens, tags: TagSet) -> SpanArrays | None:
    """As `marked_spans` gives them. None if there is none, or if spans may overlap them."""
    if isinstance(tags, Chains) or IOB_BEGIN not in tokens.all(ENT_IOB).tolist():
        return None
    return marked_spans(tokens)


def constraints_mask(tokens: Tokens, tags: TagSet, presets: SpanArrays | None) -> np.ndarray | None:
    """`[tokens, tags]` of allowed tags, or None if all are. With chains, `[tokens, 1, tags]`.

    A preset O is no constraint, since an `entity_ruler` marks every token outside a match as O.
    """
    if isinstance(tags, Chains):
        in_each_chain = constraints_mask(tokens, tags.chain, None)
        return None if in_each_chain is None else in_each_chain[:, None]
    # A sequence cannot begin inside an entity anyway. Where training joins Docs, the model has to
    # find that edge by itself, as it must in a paragraph.
    sentence_starts = tokens.sentence_starts()
    if presets is None and not len(sentence_starts):
        return None
    # One spare row takes what falls after the last token.
    allowed = np.ones((len(tokens) + 1, len(tags)), bool)
    allowed[tokens.next_kept(sentence_starts)] = ~tags.continues
    if presets is not None:
        presets = with_label_indices(over_kept_tokens(presets, tokens), label_indices(tags))
        allowed[presets.ends] = ~tags.continues
        # A blocked token, or a preset with a label that the model lacks, is O in the lattice.
        known = presets.select((presets.labels >= 0) & (presets.starts < presets.ends))
        covered = presets.tokens()[0]
        allowed[covered] = tags.encode(known, len(tokens))[covered, None] == np.arange(len(tags))
    return allowed[:-1]
