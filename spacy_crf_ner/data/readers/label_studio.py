"""Label Studio's JSON, JSON-MIN and CSV exports. Only submitted annotations are gold."""

import re
from typing import Any

from ...runtime.errors import InputError
from ..merging import FURTHER_ANNOTATION, NOT_SUBMITTED
from ..quotes import normalize_quote
from ..records import Record, Task
from ..source import Source, excerpt
from .json_layouts import PYTHON_SLICES, Fields
from .json_spans import SpanParser, parse_id

# What JSON-MIN and CSV put beside a task's own data.
_METADATA_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_LABEL_KEYS = ("labels", "taxonomy", "hypertextlabels", "paragraphlabels")


def is_label_studio(fields: dict[str, Any]) -> bool:
    is_task = isinstance(fields.get("data"), dict)
    return is_task or "annotation_id" in fields or any(map(_is_region_list, fields.values()))


def read_label_studio(task: Any, where: str, source: Source) -> Record | None:
    if not isinstance(task, dict):
        raise InputError(f"{where}: a Label Studio task is a JSON object.")
    is_full = isinstance(task.get("data"), dict)
    data = task["data"] if is_full else {k: v for k, v in task.items() if k not in _METADATA_KEYS}
    values = _submitted_values(task, where, source) if is_full else _flat_values(task)
    identifier = parse_id(data if "id" in data else task, source)
    if values is None and task.get("predictions") and isinstance(data.get("text"), str):
        return Record(where, data["text"], complete=False, id=identifier, status="pending")
    if values is None:
        source.notes.warn(NOT_SUBMITTED, where)
        return None
    spans = _spans(values, where, source)
    record = Record(where, _text(data, spans, where, source), id=identifier)
    record.add_spans(SpanParser(record.text, where, source)(spans), source.notes)
    record.convention = PYTHON_SLICES
    # A flat export does not tell an empty annotation from a class among the task's own data.
    record.may_be_classification = not spans and (bool(values) if is_full else len(data) > 1)
    if not is_full and identifier is not None:
        author, time = (str(task.get(key) or "") for key in ("annotation_id", "updated_at"))
        record.task = Task("versions", identifier, author, time)
    return record


def _is_region_list(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and "start" in item and not item.keys().isdisjoint(_LABEL_KEYS)
        for item in value
    )


def _flat_values(row: dict[str, Any]) -> list[Any] | None:
    """A flat export has a row for each annotation, and one for each task that has none."""
    values = [item for value in row.values() if _is_region_list(value) for item in value]
    unannotated = row.get("annotation_id") in (None, "") and not values
    return None if unannotated or row.get("was_cancelled") in (True, "True") else values


def _submitted_values(task: dict[str, Any], where: str, source: Source) -> list[Any] | None:
    notes = source.notes
    for key, what in (("predictions", "prediction"), ("drafts", "draft")):
        if isinstance(task.get(key), list):
            notes.inform(f"{what}, not read", where, len(task[key]))
    annotations = _objects(task, "annotations" if "annotations" in task else "completions", where)
    submitted = [one for one in annotations if not _is_withdrawn(one, where)]
    what = "cancelled or rejected annotation, not read"
    notes.inform(what, where, len(annotations) - len(submitted))
    if not submitted:
        return None
    notes.warn(FURTHER_ANNOTATION, where, len(submitted) - 1)
    chosen = max(
        reversed(submitted),
        key=lambda one: (bool(one.get("ground_truth")), str(one.get("updated_at") or "")),
    )
    if chosen.get("result") is None:
        return None
    results = _objects(chosen, "result", where)
    labelled = [one for one in results if str(one.get("type")).lower() in _LABEL_KEYS]
    if len({str(one.get("to_name")) for one in labelled if _is_region(one.get("value"))}) > 1:
        raise InputError(f"{where}: this task has spans in several texts; only one can be read.")
    for result in labelled:
        if result["type"] != "taxonomy" and not _is_region(result.get("value")):
            raise InputError(f'{where}: a result of type "{result["type"]}" has no start and end.')
    return [result.get("value") for result in results]


def _is_withdrawn(annotation: dict[str, Any], where: str) -> bool:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return True
    if action := annotation.get("last_action"):
        return action == "rejected"
    reviews = _objects(annotation, "reviews", where)
    return bool(reviews) and all(review.get("accepted") is False for review in reviews)


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and ("start" in value or "end" in value)


def _spans(values: list[Any], where: str, source: Source) -> list[dict[str, Any]]:
    """One for each region. A comment or a choice on a labelled region repeats its offsets."""
    regions = list(filter(_is_region, values))
    if any("startOffset" in region for region in regions):
        raise InputError(f"{where}: only spans in a <Text> can be read, not in HTML or paragraphs.")

    def bounds(region: dict[str, Any]) -> str:
        return f"{region.get('start')}-{region.get('end')}"

    spans = [region for region in regions if region.get("labels")]
    taken = set(map(bounds, spans))
    for region in sorted(regions, key=lambda region: "taxonomy" not in region):
        if bounds(region) not in taken:
            taken.add(bounds(region))
            paths = region.get("taxonomy")
            paths = paths if isinstance(paths, list) else []
            leaves = [path[-1] if path and isinstance(path, list) else path for path in paths]
            spans.append({**region, "labels": leaves})
    source.notes.inform("result that marks no span, not read", where, len(values) - len(spans))
    return spans


def _objects(fields: dict[str, Any], key: str, where: str) -> list[dict[str, Any]]:
    values = fields.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise InputError(f'{where}: "{key}" must be a list of objects.')
    return values


def _text(data: dict[str, Any], spans: list[dict[str, Any]], where: str, source: Source) -> str:
    """The export does not say which field was shown, but the spans' quotes may."""
    if "text" in source.options.fields:
        data = {"text": Fields(data, source.options.fields).get("text")}
    texts = {key: value for key, value in data.items() if isinstance(value, str) and key != "id"}
    quotes = [normalize_quote(span["text"]) for span in spans if isinstance(span.get("text"), str)]
    quoted = {
        key: text
        for key, text in texts.items()
        if quotes and all(map(normalize_quote(text).__contains__, quotes))
    }
    candidates = quoted or texts
    if not candidates:
        raise InputError(f"{where}: this task has no text. Name its field with `fields=...`.")
    key = "text" if "text" in candidates else max(candidates, key=lambda key: len(texts[key]))
    if key != "text" and len(candidates) > 1:
        what = (
            'task with several fields and no "text" (see `fields=...`), '
            "of which the longest was read"
        )
        source.notes.warn(what, f"{where}: {excerpt(key)}")
    if re.fullmatch(r"(/data/|[a-z0-9]+://)\S+\.txt", texts[key]):
        raise InputError(
            f"{where}: the task holds only the address of its text. "
            "Put the text itself in that field."
        )
    return texts[key]
