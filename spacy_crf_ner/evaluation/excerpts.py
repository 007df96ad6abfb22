"""An excerpt of a Doc with its entities, as HTML."""

from collections.abc import Sequence
from html import escape

import numpy as np
from markupsafe import Markup
from spacy import displacy
from spacy.tokens import Doc, Span

from ..runtime.annotation.entities import entities_of

_CONTEXT_CHARACTERS = 80
_PALETTE = ["#bfe3ef", "#ffd9b3", "#d5ecc2", "#e3d4f2", "#f9d0d6", "#fbefb0", "#cfe8e0", "#e0dcd3"]
_ENTITY = Markup('<mark{} style="--label: {}"><bdi>{}</bdi> <small>{}</small></mark>')


class Excerpts:
    """Cuts excerpts, and reads each Doc only once, however long it is."""

    def __init__(self, labels: Sequence[str], spans_key: str | None) -> None:
        self.colours = {name: _PALETTE[i % len(_PALETTE)] for i, name in enumerate(labels)}
        self._spans_key = spans_key
        self._docs: dict[Doc, tuple[str, list[Span], np.ndarray]] = {}

    def show(self, doc: Doc, focus: Sequence[Span], entities: list[Span] | None = None) -> Markup:
        """The text around `focus`, which are spans of this Doc or of one with the same text.

        By default it shows the Doc's own entities. Those that do not touch the focus are faint.
        """
        text, own, bounds = self._read(doc)
        first, last = min(s.start_char for s in focus), max(s.end_char for s in focus)
        left, right = (
            max(0, first - _CONTEXT_CHARACTERS),
            min(len(text), last + _CONTEXT_CHARACTERS),
        )
        if entities is None:
            # Nested spans are drawn in several rows, so only those that matter are shown.
            start, end = (left, right) if self._spans_key is None else (first, last)
            entities = [
                own[i] for i in ((bounds[:, 1] > start) & (bounds[:, 0] < end)).nonzero()[0]
            ]
        # Neither an entity nor a word is cut in two.
        words = doc.char_span(left, right, alignment_mode="expand")
        assert words is not None
        shown = doc[
            min(s.start for s in (words, *entities)) : max(s.end for s in (words, *entities))
        ]
        before, after = "… " * (shown.start > 0), " …" * (shown.end < len(doc))
        if self._spans_key is not None:
            return self._overlapping(shown, entities, before, after)
        pieces, position = [before], shown.start_char
        for entity in entities:
            in_focus = entity.start_char < last and first < entity.end_char
            style = Markup("" if in_focus else ' class="faint"')
            colour = self.colours.get(entity.label_, _PALETTE[-1])
            pieces += [
                text[position : entity.start_char],
                _ENTITY.format(style, colour, entity.text, entity.label_),
            ]
            position = entity.end_char
        return Markup().join([*pieces, text[position : shown.end_char], after])

    def _read(self, doc: Doc) -> tuple[str, list[Span], np.ndarray]:
        if doc not in self._docs:
            entities = entities_of(doc, self._spans_key)
            bounds = np.array([(e.start_char, e.end_char) for e in entities]).reshape(-1, 2)
            self._docs[doc] = doc.text, entities, bounds
        return self._docs[doc]

    def _overlapping(self, shown: Span, entities: list[Span], before: str, after: str) -> Markup:
        """In displaCy, which escapes text but not labels."""
        shift = 1 - shown.start
        parsed = {
            "text": before + shown.text + after,
            "tokens": [before, *(token.text for token in shown), after],
            "spans": [
                {
                    "start_token": e.start + shift,
                    "end_token": e.end + shift,
                    "label": escape(e.label_),
                }
                for e in entities
            ],
        }
        colours = {escape(e.label_): self.colours.get(e.label_, _PALETTE[-1]) for e in entities}
        options = {"colors": colours}
        return Markup(displacy.render(parsed, "span", manual=True, jupyter=False, options=options))
