"""A Doc of characters to a new Doc of words."""

from collections.abc import Iterable

import numpy as np
from spacy.attrs import SPACY
from spacy.tokens import Doc

from .annotations import over_all_tokens
from .component import Component
from .entities import marked_spans
from .merging import merged_doc
from .tags import OUTSIDE
from .tokens import Tokens


class Segmenter(Component):
    """B, M, E and S are BILUO's tags for one label, with O ruled out."""

    def predict(self, docs: Iterable[Doc]) -> list[np.ndarray]:
        """For each Doc, which of its tokens start a word or are whitespace or markup."""
        tokens = self._read(list(docs))
        starts = np.ones(tokens.doc_starts[-1], bool)
        for part in filter(None, (tokens, tokens.embedded())):
            path = self._solver().best_path(self._lattice(part, self._rules(part)))
            starts[part.positions] = False
            starts[over_all_tokens(self._tags.decode(path), part).starts] = True
        return np.split(starts, tokens.doc_starts[1:-1])

    def _annotate(self, docs: list[Doc]) -> list[Doc]:
        return list(map(merged_doc, docs, self.predict(docs)))

    def _rules(self, tokens: Tokens) -> np.ndarray:
        """A word starts after whitespace or markup, at a sentence start, and at a span's edges."""
        bounds = np.zeros(tokens.doc_starts[-1] + 1, bool)
        bounds[1:] = (tokens.all(SPACY) != 0) | (tokens.roles != 0)
        bounds[tokens.sentence_starts()] = True
        entities = marked_spans(tokens)
        bounds[entities.starts] = bounds[entities.ends] = True
        for offset, doc in zip(tokens.doc_starts.tolist(), tokens.docs, strict=False):
            for group in doc.spans.values():
                bounds[[offset + edge for span in group for edge in (span.start, span.end)]] = True
        allowed = ~(bounds[tokens.positions, None] & self._tags.continues)
        allowed[:, OUTSIDE] = False
        return allowed
