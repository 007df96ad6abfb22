"""Prodigy's `db-out`, in which an answer means what the annotator was asked.

In a manual view the annotator marks the whole text, so an accepted record is complete and a
rejected one says only that something is wrong. In the binary view the question is one span, and
the answer says nothing of the other tokens. A review overrules the answers that it was shown.
"""

from typing import Any

from ...runtime.errors import InputError
from ..records import Mention, Record, Review, Task
from ..source import Source, json_excerpt
from .json_layouts import PYTHON_SLICES
from .json_spans import SpanParser, add_tokens, parse_id
from .predictions import annotation_status

ANSWERS = ("accept", "reject", "ignore")
_BINARY_VIEWS = ("ner", "spans")
_MANUAL_VIEWS = ("ner_manual", "spans_manual")
# These may show spans, but ask about something else.
_OTHER_VIEWS = ("classification", "choice", "text", "text_input", "pos", "pos_manual", "dep")


def read_prodigy(fields: Any, where: str, source: Source) -> Record | None:
    if not isinstance(fields, dict) or not isinstance(fields.get("text", 0), str | None):
        raise InputError(f'{where}: a Prodigy record needs a "text".')
    answer, view = fields.get("answer"), fields.get("_view_id")
    is_review = view == "review"
    if is_review:
        view = fields.get("view_id")
    if answer not in (*ANSWERS, None):
        raise InputError(
            f"{where}: the answer {json_excerpt(answer)} is not accept, reject or ignore."
        )
    if view in _OTHER_VIEWS:
        what = "record from a view that marks no entities, such as classification, skipped"
        source.notes.warn(what, where)
        return None
    spans = _spans(fields)
    input_hash = parse_id({"meta": {"id": fields.get("_input_hash")}}, source)
    rejects_one_span = view in (*_BINARY_VIEWS, None) and len(spans) == 1
    if answer == "ignore" or (answer == "reject" and not rejects_one_span):
        if is_review:
            task = Task("passes", input_hash, where)
            text = fields["text"] or ""
            return Record(where, text, task=task, status="pending", review=Review(labels=None))
        what = "rejected record that names no single wrong span"
        source.notes.warn(f"{what if answer == 'reject' else 'ignored record'}, skipped", where)
        return None
    identifier = parse_id(fields, source)
    record = Record(where, fields["text"] or "", convention=PYTHON_SLICES)
    record.id = input_hash if identifier is None else identifier
    _add_answers(record, spans, answer, add_tokens(record, fields.get("tokens"), source), source)
    record.complete = view not in _BINARY_VIEWS and not record.rejected
    asks_for_a_class = any(key in fields for key in ("label", "options", "accept"))
    record.may_be_classification = (
        not spans and view not in _MANUAL_VIEWS and (asks_for_a_class or bool(view))
    )
    if answer is None:
        record.status = annotation_status(fields, spans, record) if "spans" in fields else "pending"
        if record.status != "pending":
            source.notes.inform("record with no answer, taken as accepted", where)
    if is_review:
        record.review = _review(fields.get("versions"), record, source)
    if input_hash is not None or not record.complete:
        record.task = Task("passes", input_hash, where)
    return record


def _spans(fields: dict[str, Any]) -> list[Any]:
    spans = fields.get("spans") or []
    return spans if isinstance(spans, list) else [spans]


def _review(versions: Any, record: Record, source: Source) -> Review:
    """A manual review decides on the labels that it saw, so a pass for another label still adds."""
    if not record.complete:
        return Review(frozenset(), frozenset(span[:3] for span in record.mentions()))
    if not versions or not isinstance(versions, list):
        return Review(labels=None)
    parse = SpanParser(record.text, record.where, source)
    seen = [span for one in versions if isinstance(one, dict) for span in parse(_spans(one))]
    return Review(frozenset(span.label for span in [*seen, *record.mentions()]))


def _add_answers(
    record: Record, spans: list[Any], answer: str | None, words: list[str], source: Source
) -> None:
    parse = SpanParser(record.text, record.where, source)
    for span in spans:
        # Merged datasets give each span an answer of its own.
        span_answer = span.get("answer", answer) if isinstance(span, dict) else answer
        found = parse([_with_quote(span, words)])
        target = {"reject": record.rejected, "ignore": record.unknown}.get(str(span_answer))
        if target is None:
            record.add_spans(found, source.notes)
        elif all(isinstance(one, Mention) for one in found):
            target += [one for one in found if isinstance(one, Mention)]
        else:
            raise InputError(f"{record.where}: the span {json_excerpt(span)} has no start and end.")


def _with_quote(span: Any, words: list[str]) -> Any:
    match span:
        case {"token_start": int(first), "token_end": int(last)} if words and "text" not in span:
            return {**span, "text": "".join(words[first : last + 1])}
    return span
