"""Annotated spans that a gold Doc cannot hold, because of its tokens or an overlap.

Training takes them as unknown. A headline score counts them, by their characters.
"""

from collections.abc import Iterable

from spacy.tokens import Doc

LOST_SPANS_KEY = "crf_ner_lost_spans"
Characters = tuple[int, int, str]  # start_char, end_char, label


def lost_spans(doc: Doc) -> list[Characters]:
    return [(start, end, label) for start, end, label in doc.user_data.get(LOST_SPANS_KEY, ())]


def add_lost_spans(doc: Doc, spans: Iterable[Characters]) -> None:
    if lost := {*lost_spans(doc), *spans}:
        doc.user_data[LOST_SPANS_KEY] = sorted(lost)
