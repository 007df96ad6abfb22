"""A text's markup, laid over tokens that any tokenizer may have cut."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from .markup import MARKUP_CHARACTER, Role, find_markup


class TokenMarkup(NamedTuple):
    """Each array has an entry for each token."""

    roles: np.ndarray  # `Role.TEXT` unless the whole token is markup
    passages: np.ndarray  # 0, or the number of the embedded passage that the token lies in
    space_is_markup: np.ndarray  # whether the space after it lies inside a tag
    # For the tokens that are partly markup, such as spaCy's "Byron</b": the rest of their text.
    visible_texts: dict[int, str]


def find_token_markup(
    words: list[str], word_of: np.ndarray, spaces: np.ndarray, doc_starts: np.ndarray
) -> TokenMarkup | None:
    """None if the batch has no markup. `word_of` has each token's index in `words`."""
    if not MARKUP_CHARACTER.search("".join(words)):
        return None
    suspects = [not word.isalpha() and bool(MARKUP_CHARACTER.search(word)) for word in words]
    lengths = np.fromiter(map(len, words), np.int64, len(words))[word_of]
    starts = np.append(0, (lengths + spaces).cumsum())
    # For each character of the batch, and one spare.
    roles, passages = np.zeros(starts[-1] + 1, np.int8), np.zeros(starts[-1] + 1, np.int32)
    suspect_docs = doc_starts.searchsorted(np.array(suspects)[word_of].nonzero()[0], "right") - 1
    for doc in dict.fromkeys(suspect_docs.tolist()):
        tokens = slice(doc_starts[doc], doc_starts[doc + 1])
        pairs = zip(word_of[tokens].tolist(), spaces[tokens].tolist(), strict=True)
        text = "".join([words[word] + " " * space for word, space in pairs])
        _mark_characters(text, int(starts[tokens.start]), roles, passages)
    if not roles.any():
        return None

    starts, ends = starts[:-1], starts[:-1] + lengths
    bounds = np.stack([starts, ends], axis=1).ravel()
    is_text = roles == Role.TEXT
    # A token that has text both outside and inside a tag belongs to the text outside.
    has_main_text = np.maximum.reduceat(is_text & (passages == 0), bounds)[::2]
    token_passages = np.where(has_main_text, 0, np.maximum.reduceat(passages, bounds)[::2])
    has_text = np.maximum.reduceat(is_text, bounds)[::2]
    strongest_roles = np.maximum.reduceat(roles, bounds)[::2]
    visible_texts = {}
    for token in (has_text & (strongest_roles != Role.TEXT)).nonzero()[0].tolist():
        characters = slice(starts[token], ends[token])
        visible = is_text[characters] & (passages[characters] == token_passages[token])
        visible_texts[token] = "".join(compress(words[word_of[token]], visible.tolist()))
    return TokenMarkup(
        np.where(has_text, 0, strongest_roles).astype(np.int8),
        token_passages,
        ~is_text[ends] | (passages[ends] != token_passages),
        visible_texts,
    )


def _mark_characters(text: str, offset: int, roles: np.ndarray, passages: np.ndarray) -> None:
    """A passage's number is its first character's place in the batch, which is never 0."""
    for markup in find_markup(text):
        roles[offset + markup.start : offset + markup.end] = markup.role
        for start, end in markup.embedded:
            roles[offset + start : offset + end] = Role.TEXT
            passages[offset + start : offset + end] = offset + start
            for inner in find_markup(text[start:end]):
                roles[offset + start + inner.start : offset + start + inner.end] = inner.role
