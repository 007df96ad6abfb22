"""Word segmentation: B, M, E and S are BILUO's tags for one label, with O ruled out."""

from collections.abc import Iterable

import numpy as np
from spacy.attrs import SPACY
from spacy.tokens import Doc

from ..decoding.decoder import Decoder
from ..decoding.tags import OUTSIDE, TagSet
from ..scorer import EmissionScorer, score_tokens
from ..text.batch import read_batch
from ..text.tokens import Tokens
from .entities import marked_spans, over_all_tokens


def predict_word_starts(
    docs: Iterable[Doc], scorer: EmissionScorer, decoder: Decoder
) -> list[np.ndarray]:
    """For each Doc, which of its tokens start a word or are whitespace or markup."""
    tokens, tags = Tokens(list(docs), hide_markup=scorer.config.hide_markup), decoder.tags
    starts = np.ones(tokens.doc_starts[-1], bool)
    for part in filter(None, (tokens, tokens.embedded())):
        scores = score_tokens(scorer, read_batch(part, scorer.config), part, tags)
        lattice = decoder.lattice(scores, part.offsets, word_constraints_mask(part, tags))
        words = tags.decode(scorer.solver.best_path(lattice))
        starts[part.positions] = False
        starts[over_all_tokens(words, part).starts] = True
    return np.split(starts, tokens.doc_starts[1:-1])


def word_constraints_mask(tokens: Tokens, tags: TagSet) -> np.ndarray:
    """A word starts after whitespace or markup, at a sentence start, and at a span's edges."""
    bounds = np.zeros(tokens.doc_starts[-1] + 1, bool)
    bounds[1:] = (tokens.all(SPACY) != 0) | (tokens.roles != 0)
    bounds[tokens.sentence_starts()] = True
    entities = marked_spans(tokens)
    bounds[entities.starts] = bounds[entities.ends] = True
    for offset, doc in zip(tokens.doc_starts.tolist(), tokens.docs, strict=False):
        for group in doc.spans.values():
            bounds[[offset + edge for span in group for edge in (span.start, span.end)]] = True
    allowed = ~(bounds[tokens.positions, None] & tags.continues)
    allowed[:, OUTSIDE] = False
    return allowed
