"""A text, or its tokens, with spans: doccano, spaCy, GLiNER, an LLM's answer and the like."""

from dataclasses import replace
from typing import Any

from ...runtime.errors import InputError
from ..offset_conventions import TOKENS
from ..records import KnownConvention, Record, Sentence, Task
from ..source import Source, excerpt, json_excerpt
from ..space_tokens import find_space_token
from ..spacing import join_sentences, without_padding
from .json_layouts import (
    DOCCANO,
    FIELDS_ADVICE,
    PYTHON_SLICES,
    Fields,
    JsonLayout,
    layout_of,
    normalize_name,
)
from .json_spans import SpanParser, add_tokens, parse_id
from .json_values import embedded_value
from .predictions import annotation_status

_NO_SPANS = "record with no field for spans, skipped"
# These may look like spans too, but are not entities.
_OTHER_SPANS = ("token", "word", "sent", "relation", "pred", "comment", "section", "paragraph")


def read_spans(value: Any, where: str, source: Source) -> Record | None:
    values = value if isinstance(value, dict) else {}
    layout = layout_of(values)
    if source.options.format == "doccano" and layout.name != "doccano":
        layout = DOCCANO
    record = _read(Fields(values, source.options.fields), layout, where, source)
    if record and layout.name == "doccano" and record.id is not None:
        # doccano's own export holds a text once, so a second copy is another member's.
        record.task = Task("copies", record.id, where if "Comments" in values else str(source.path))
    return record


def read_spacy_v2(value: Any, where: str, source: Source) -> Record | None:
    match value:
        case [str(text), dict(annotation)]:
            layout = JsonLayout("spacy-v2", (), ("entities",), PYTHON_SLICES)
            fields = Fields({**annotation, "text": text}, source.options.fields)
            return _read(fields, layout, where, source)
    raise InputError(f'{where}: expected [text, {{"entities": [...]}}], not {json_excerpt(value)}.')


def span_fields(fields: Fields) -> dict[str, Any]:
    """The fields that hold spans or an empty collection, but not a null or a class label."""
    found = {key: fields.values[key] for key in fields.named("spans")}
    if "spans" not in fields.chosen:
        for key, value in fields.values.items():
            if _is_span_list(value, fields) and not normalize_name(key).startswith(_OTHER_SPANS):
                found[key] = value
    found = {key: embedded_value(v) if isinstance(v, str) else v for key, v in found.items()}
    # Doc.to_json() writes an empty "spans" for any Doc.
    return {k: v for k, v in found.items() if _is_collection(v) and (k, v) != ("spans", {})}


def _is_collection(value: Any) -> bool:
    if isinstance(value, list):
        return not value or any(isinstance(item, list | dict) for item in value)
    return isinstance(value, dict)


def _is_span_list(value: Any, fields: Fields) -> bool:
    match value:
        case [[int(), int(), str()], *_]:
            return True
        case [dict(item), *_]:
            return is_span(Fields(item, fields.chosen))
    return False


def is_span(fields: Fields) -> bool:
    return all(fields.named(role) for role in ("start", "end", "label"))


def _read(fields: Fields, layout: JsonLayout, where: str, source: Source) -> Record | None:
    record = _record_without_spans(fields, layout, where, source)
    for key in ("relations", "cats"):
        if isinstance(listed := fields.values.get(key), list):
            source.notes.inform("relation or category, not read", where, len(listed))
    parse = SpanParser(record.text, where, source)
    candidates = span_fields(fields)
    groups = fields.values.get("spans")
    if isinstance(groups, dict) and source.options.spans_key in groups and not fields.chosen:
        # Doc.to_json() writes the group beside the entities.
        record.add_spans(parse(fields.values.get("ents") or []), source.notes)
        spans = groups[source.options.spans_key]
    elif candidates:
        record.spans_field = _annotated_field(candidates, layout, where, source)
        spans = candidates[record.spans_field]
    elif is_span(fields):
        # A span a row, with its text written out each time.
        spans = [{k: v for k, v in fields.values.items() if k != fields.named("text")[0]}]
        record.task = Task("passes", record.id, where)
    elif (spans := fields.get("spans")) is None or spans == {}:
        source.notes.warn(_NO_SPANS, where)
        if any(value and isinstance(value, list | dict) for value in fields.values.values()):
            source.notes.inform("record with fields that were not read (see `fields=...`)", where)
        return None
    record.add_spans(parse(spans), source.notes)
    # A user who names the field says that it holds the annotation.
    if "spans" not in fields.chosen:
        record.status = annotation_status(fields.values, spans, record)
    return record


def _record_without_spans(fields: Fields, layout: JsonLayout, where: str, source: Source) -> Record:
    text, tokens = fields.get("text", str), fields.get("tokens", list)
    identifier = parse_id(fields.values, source)
    if text is not None or not tokens:
        if not fields.named("text") and tokens is None:
            raise InputError(f'{where}: a {layout.name} record needs a "text". {FIELDS_ADVICE}')
        record = Record(where, text or "", id=identifier, convention=layout.convention)
        if layout.name != "doccano":
            add_tokens(record, tokens, source)
        if layout.convention.unit == TOKENS:
            # With a text beside the tokens, the offsets may as well count its characters.
            record.convention = layout.convention if record.tokens else KnownConvention()
        return replace(record, format=layout.name)
    nested = all(isinstance(item, list) for item in tokens)
    sentences = [Sentence(where, words) for words in (tokens if nested else [tokens]) if words]
    for word in (word for sentence in sentences for word in sentence.words):
        if not isinstance(word, str) or not word:
            raise InputError(f"{where}: the token {json_excerpt(word)} is empty, or not a string.")
    for sentence in sentences:
        sentence.words = list(map(without_padding, sentence.words))
    if space_token := find_space_token(sentences):
        # The spans count these tokens, so they stay, as whitespace.
        for sentence in sentences:
            sentence.words = [" " if word == space_token else word for word in sentence.words]
            sentence.spaces = [False] * (len(sentence.words) - 1)
    record = join_sentences(sentences, source.lang, identifier) if sentences else Record(where, "")
    known = layout.convention.unit == TOKENS
    return replace(
        record,
        convention=layout.convention if known else KnownConvention(TOKENS),
        format=layout.name,
    )


def _annotated_field(
    candidates: dict[str, Any], layout: JsonLayout, where: str, source: Source
) -> str:
    """Tools pass on the fields that they imported, so a stale one may lie beside the real one."""
    filled = [key for key, spans in candidates.items() if spans]
    by_people = [key for key in filled if not _has_scores(candidates[key])]
    own = [key for key in layout.spans if key in candidates]
    # A person who deleted every prediction leaves the tool's own field empty.
    ranked = [key for key in own if key in by_people] or by_people or own or filled
    chosen = ranked[0] if ranked else next(iter(candidates))
    rivals = [key for key in filled if candidates[key] != candidates[chosen]]
    if chosen not in own and set(rivals) & set(ranked):
        raise InputError(
            f"{where}: {json_excerpt(ranked)} all hold spans. "
            'Choose one with `fields={"spans": "NAME"}`.'
        )
    for key in rivals:
        what = f"record whose {excerpt(chosen)} was read, and not its {excerpt(key)}"
        source.notes.warn(f"{what} (see `fields=...`)", where)
    return chosen


def _has_scores(spans: Any) -> bool:
    return all(isinstance(span, dict) and {"score", "confidence"} & span.keys() for span in spans)
