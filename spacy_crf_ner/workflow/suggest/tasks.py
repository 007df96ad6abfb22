"""Suggestions as the pre-annotated tasks that annotation tools import."""

import json
import zlib
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ...data.raw.records import encode_json
from .selection import Suggestion

# Pre-annotation looks just like a person's labels. This tells a task that nobody has touched.
_CHECKSUM = "_suggest_checksum"
# A tool's export has new fields and ids, so `convert` compares the spans alone with this.
_SPANS_CHECKSUM = "_suggest_spans_checksum"
# With its usual settings, such a tool would refuse or drop the spans that overlap.
_FOR_OVERLAPS = {
    "prodigy": "open it with spans.manual, not ner.manual",
    "doccano": "import it into a project that allows overlapping spans",
}


def tasks_file(suggestions: list[Suggestion], tool: str) -> bytes:
    tasks = [{**task, _CHECKSUM: _checksum(task)} for task in map(_TASKS[tool], suggestions)]
    if tool == "label-studio":
        return encode_json(json.dumps(tasks, ensure_ascii=False, indent=1) + "\n")
    return encode_json("".join(json.dumps(task, ensure_ascii=False) + "\n" for task in tasks))


def overlap_advice(suggestions: list[Suggestion], tool: str) -> str | None:
    pairs = (pair for suggestion in suggestions for pair in pairwise(suggestion.entities))
    if tool in _FOR_OVERLAPS and any(second["start"] < first["end"] for first, second in pairs):
        return f"Some spans overlap: {_FOR_OVERLAPS[tool]}."
    return None


def holds_only_suggestions(path: Path) -> bool:
    """Whether each task in the file is still as `tasks_file` made it."""
    with path.open("rb") as file:
        try:
            tasks = json.load(file) if file.peek(1)[:1] == b"[" else map(json.loads, file)
            return all(task.pop(_CHECKSUM) == _checksum(task) for task in tasks)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return False


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value).encode()):08x}"


def _spans_checksum(spans: list[list[Any]]) -> dict[str, str]:
    ordered = sorted(spans, key=lambda span: (span[0], -span[1], span[2]))
    return {_SPANS_CHECKSUM: _checksum(ordered)}


def _prodigy(suggestion: Suggestion) -> dict[str, Any]:
    """Prodigy counts code points, as Python does."""
    spans = [{key: e[key] for key in ("start", "end", "label")} for e in suggestion.entities]
    checksum = _spans_checksum([list(span.values()) for span in spans])
    meta = {"doubt": round(suggestion.uncertainty, 4)}
    return {**_identity(suggestion), "spans": spans, "meta": meta, **checksum}


def _doccano(suggestion: Suggestion) -> dict[str, Any]:
    """doccano counts UTF-16 units, as JavaScript does."""
    widths = (2 if character > "\uffff" else 1 for character in suggestion.record.text)
    units = list(accumulate(widths, initial=0))
    spans = [[units[e["start"]], units[e["end"]], e["label"]] for e in suggestion.entities]
    return {**_identity(suggestion), "label": spans, **_spans_checksum(spans)}


def _label_studio(suggestion: Suggestion) -> dict[str, Any]:
    """As predictions, for the tags of its usual template: `<Labels name="label" toName="text">`.

    Its editor counts code points, and both halves of a CRLF.
    """
    results = [
        {
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {**{key: e[key] for key in ("start", "end", "text")}, "labels": [e["label"]]},
        }
        for e in suggestion.entities
    ]
    prediction = {
        "model_version": "crf_ner",
        "score": 1 - suggestion.uncertainty,
        "result": results,
    }
    return {"data": _identity(suggestion), "predictions": [prediction]}


def _identity(suggestion: Suggestion) -> dict[str, Any]:
    record = suggestion.record
    return {"id": record.fields.get("id", f"{record.file}:{record.line}"), "text": record.text}


_TASKS = {"prodigy": _prodigy, "doccano": _doccano, "label-studio": _label_studio}
