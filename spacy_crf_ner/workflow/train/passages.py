"""Cutting a long gold Doc into passages, between sentences and never inside a span."""

from collections.abc import Iterator
from itertools import pairwise

from spacy.tokens import Doc, Span

from ...training.annotated_labels import ANNOTATED_LABELS_KEY
from ...training.lost_spans import add_lost_spans, lost_spans

_SENTENCE_ENDS = frozenset(".!?。！？")
# Once a passage is this many tokens too long, it may end inside a sentence.
_MAX_OVERRUN = 300


def passages(doc: Doc, tokens: int) -> list[Doc]:
    """Every passage but the last has at least `tokens` tokens."""
    bounds = [0]
    for index, ends_sentence in _cuts(doc):
        if index - bounds[-1] >= tokens + (0 if ends_sentence else _MAX_OVERRUN):
            bounds.append(index)
    if len(bounds) == 1:
        return [doc]
    columns: list[int | str] = ["ENT_IOB", "ENT_TYPE", "SENT_START"]
    table, parts = doc.to_array(columns), []
    for start, end in pairwise([*bounds, len(doc)]):
        words = doc[start:end]
        part = Doc(doc.vocab, [t.text for t in words], [bool(t.whitespace_) for t in words])
        parts.append(part.from_array(columns, table[start:end]))  # type: ignore[arg-type]
        _copy_spans(words, part)
    return parts


def _cuts(doc: Doc) -> Iterator[tuple[int, bool]]:
    """The tokens that may begin a passage, and whether a sentence ends before each."""
    groups = [group for key, group in doc.spans.items() if key != ANNOTATED_LABELS_KEY]
    inside = {token.i for spans in (doc.ents, *groups) for span in spans for token in span[1:]}
    offsets = {offset for start, end, _ in lost_spans(doc) for offset in range(start + 1, end)}
    marks_sentences = sum(bool(token.is_sent_start) for token in doc) > 1
    for before, token in pairwise(doc):
        if token.i not in inside and token.idx not in offsets and not token.is_space:
            is_stop = before.text in _SENTENCE_ENDS and (before.whitespace_ or not before.is_ascii)
            seems_to_end = is_stop or "\n" in before.text
            yield token.i, bool(token.is_sent_start if marks_sentences else seems_to_end)


def _copy_spans(words: Span, part: Doc) -> None:
    first, left = words.start, words.start_char
    for key, group in words.doc.spans.items():
        part.spans[key] = [
            Span(part, max(span.start - first, 0), min(span.end - first, len(part)), span.label)
            for span in group
            if span.start < words.end and span.end > first
        ]
    lost = (span for span in lost_spans(words.doc) if left <= span[0] < words.end_char)
    add_lost_spans(part, ((start - left, end - left, label) for start, end, label in lost))
