"""A span group that survives retokenization.

spaCy leaves a group's token indices stale when a component such as `merge_entities` changes the
tokens, and then `doc.to_json()` and `DocBin` raise an IndexError.
"""

import struct
from typing import Any

import srsly
from spacy.tokens import Doc, Span, SpanGroup

# A span as `SpanGroup.to_bytes` stores it: id, kb_id, label, start, end, start_char, end_char.
_STORED_SPAN = struct.Struct(">QQQllll")


class StableGroup(SpanGroup):
    """Finds its tokens again by their characters."""

    __slots__ = ("doc_length",)
    doc_length: int

    def __getitem__(self, index: int) -> Span:
        self._refresh()
        return super().__getitem__(index)

    def to_bytes(self) -> bytes:
        self._refresh()
        return super().to_bytes()

    def _refresh(self) -> None:
        doc = self.doc
        if len(doc) != self.doc_length:
            self.doc_length = len(doc)
            stored = map(_STORED_SPAN.unpack, srsly.msgpack_loads(super().to_bytes())["spans"])
            spans: list[Any] = [
                doc.char_span(start, end, label, kb_id, alignment_mode="expand", span_id=span_id)
                for span_id, kb_id, label, _, _, start, end in stored
            ]
            self.from_bytes(
                SpanGroup(doc, name=self.name, attrs=self.attrs, spans=spans).to_bytes()
            )


def stable_group(doc: Doc, name: str, attrs: dict[str, Any], spans: Any) -> StableGroup:
    group = StableGroup(doc, name=name, attrs=attrs, spans=spans)
    group.doc_length = len(doc)
    return group
