"""Records, from JSON or from a table's rows: telling the format of each by its keys."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...runtime.errors import InputError
from ..offset_conventions import TOKENS
from ..records import Document
from ..source import Source, json_excerpt
from .json_layouts import FIELDS_ADVICE, Fields, layout_of
from .json_values import check_contents, json_values
from .label_answers import FORMAT, VERSION_KEY, read_label_answer
from .label_studio import is_label_studio, read_label_studio
from .prodigy import ANSWERS, read_prodigy
from .span_records import is_span, read_spacy_v2, read_spans, span_fields
from .token_records import read_tokens, tokens_and_tags

JSON_READERS: dict[str, Callable[[Any, str, Source], Document | None]] = {
    "tokens": read_tokens,
    "prodigy": read_prodigy,
    "doccano": read_spans,
    "spans": read_spans,
    "label-studio": read_label_studio,
    "spacy-v2": read_spacy_v2,
    FORMAT: read_label_answer,
}


def read_json(source: Source) -> Iterator[Document]:
    return read_records(_unwrapped(source), source)


def read_records(values: Iterable[tuple[str, Any]], source: Source) -> Iterator[Document]:
    for where, value in values:
        if value is None or value in ({}, []):
            source.notes.inform("null or empty record, skipped", where)
            continue
        with source.bad_records.skip_on_error():
            check_contents(value, where)
            chosen = source.options.format
            name = chosen if chosen in JSON_READERS else _format_of(value, source)
            if name is None:
                raise _unknown_format(value, where)
            if document := JSON_READERS[name](value, where, source):
                document.format = document.format or name
                yield document


def _unknown_format(value: Any, where: str) -> InputError:
    if isinstance(value, dict) and "paragraphs" in value:
        return InputError(
            f"{where}: this looks like spaCy v2's training JSON. "
            "Make a .spacy file of it with `python -m spacy convert`."
        )
    return InputError(
        f"{where}: {json_excerpt(value)} is in no known format. A record needs "
        f'"text" and its spans, or "tokens" and "tags". {FIELDS_ADVICE}'
    )


def _unwrapped(source: Source) -> Iterator[tuple[str, Any]]:
    """Look inside an object such as {"classes": [...], "annotations": [the records]}."""
    for where, value in json_values(source):
        is_wrapper = isinstance(value, dict) and _format_of(value, source) is None
        if is_wrapper and [type(inner) for inner in value.values()] == [dict]:
            (value,) = value.values()
            is_wrapper = _format_of(value, source) is None
        keys = [
            key
            for key, items in (value.items() if is_wrapper else ())
            if isinstance(items, list) and any(_is_record(item, source) for item in items)
        ]
        if len(keys) > 1:
            raise InputError(
                f"{where}: {json_excerpt(keys)} all hold records. Put each in its own file."
            )
        if keys:
            yield from ((f"{where} (record {n})", item) for n, item in enumerate(value[keys[0]], 1))
        else:
            yield where, value


def _is_record(item: Any, source: Source) -> bool:
    """A "text" is not enough, since a span may have one too."""
    name = _format_of(item, source)
    if name == "spans":
        return bool(span_fields(Fields(item, source.options.fields)))
    return name is not None


def _format_of(value: Any, source: Source) -> str | None:
    match value:
        case [str(), dict()]:
            return "spacy-v2"
    if not isinstance(value, dict):
        return None
    if VERSION_KEY in value:
        return FORMAT
    fields = Fields(value, source.options.fields)
    if "spans" not in fields.chosen and is_label_studio(value):
        return "label-studio"
    spans = span_fields(fields)
    if "spans" not in fields.chosen and "text" in value and _is_prodigy(value, spans):
        return "prodigy"
    layout = layout_of(value)
    if layout.convention.unit == TOKENS and spans.keys() & layout.spans:
        return "spans"
    if found := tokens_and_tags(fields):
        words, tags = found
        hides_spans = any(spans.values()) and all(tag in ("O", 0) for tag in tags)
        fits = len(words) == len(tags) and (not hides_spans or "tags" in fields.chosen)
        if fits or not (any(spans.values()) or is_span(fields) or (spans and not tags)):
            return "tokens"
    # A null text is still a record, to be skipped with a note.
    has_text = any(isinstance(fields.values[key], str | None) for key in fields.named("text"))
    return "spans" if has_text or (spans and _has_tokens(fields)) else None


def _has_tokens(fields: Fields) -> bool:
    tokens = fields.get("tokens", list)
    return tokens is not None and not any(isinstance(token, dict) for token in tokens)


def _is_prodigy(fields: dict[str, Any], spans: dict[str, Any]) -> bool:
    # Each tool writes its own keys after those that it imported.
    if list(fields)[-1] == "Comments":
        return False
    if "_view_id" in fields or ("_input_hash" in fields and spans.get("spans")):
        return True
    if any(value for key, value in spans.items() if key != "spans"):
        return False
    own = spans.get("spans")
    return (
        "_input_hash" in fields
        or (fields.get("answer") in ANSWERS and spans.keys() <= {"spans"})
        or ("answer" in fields and own is not None)
        or any(
            isinstance(span, dict) and {"answer", "token_end"} & span.keys() for span in own or ()
        )
    )
