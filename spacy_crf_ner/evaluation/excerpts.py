"""An excerpt of a Doc with its entities, in displaCy, which escapes text but not labels."""

from html import escape
from typing import Any

from markupsafe import Markup
from spacy import displacy
from spacy.tokens import Doc, Span

_CONTEXT_CHARACTERS = 80


def excerpt(
    doc: Doc, entities: list[Span], focus: Any, *, colours: dict[str, str], overlapping: bool
) -> Markup:
    """The text around `focus`, which is a span of this Doc or of one with the same text."""
    text = doc.text
    left = max(0, focus.start_char - _CONTEXT_CHARACTERS)
    right = min(len(text), focus.end_char + _CONTEXT_CHARACTERS)
    near = [entity for entity in entities if entity.end_char > left and entity.start_char < right]
    # Neither an entity nor a word is cut in two.
    words = doc.char_span(left, right, alignment_mode="expand")
    assert words is not None
    shown = doc[min(span.start for span in (words, *near)) : max(s.end for s in (words, *near))]
    before, after = (
        "… " * bool(text[: shown.start_char].strip()),
        " …" * bool(text[shown.end_char :].strip()),
    )
    parsed: dict[str, Any] = {"text": before + shown.text + after}
    if overlapping:
        parsed["tokens"] = [before, *(token.text for token in shown), after]
        shift = 1 - shown.start
        parsed["spans"] = [
            {"start_token": e.start + shift, "end_token": e.end + shift, "label": escape(e.label_)}
            for e in near
        ]
    else:
        shift = len(before) - shown.start_char
        parsed["ents"] = [
            {"start": e.start_char + shift, "end": e.end_char + shift, "label": escape(e.label_)}
            for e in near
        ]
    style, options = "span" if overlapping else "ent", {"colors": colours}
    return Markup(displacy.render(parsed, style, manual=True, jupyter=False, options=options))
