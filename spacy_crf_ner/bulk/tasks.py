"""Suggestions as the pre-annotated tasks that annotation tools import."""

import json
from typing import Any

from .suggestion import Suggestion


def tasks_file(suggestions: list[Suggestion], tool: str) -> str:
    tasks = map(_TASKS[tool], suggestions)
    if tool == "label-studio":
        return json.dumps(list(tasks), ensure_ascii=False, indent=1) + "\n"
    return "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in tasks)


def _prodigy(suggestion: Suggestion) -> dict[str, Any]:
    spans = [{key: e[key] for key in ("start", "end", "label")} for e in suggestion.entities]
    return {**_identity(suggestion), "spans": spans, "meta": {"doubt": round(suggestion.doubt, 4)}}


def _doccano(suggestion: Suggestion) -> dict[str, Any]:
    spans = [[entity["start"], entity["end"], entity["label"]] for entity in suggestion.entities]
    return {**_identity(suggestion), "label": spans}


def _label_studio(suggestion: Suggestion) -> dict[str, Any]:
    """As predictions, for the tags of its usual template: `<Labels name="label" toName="text">`."""
    results = [
        {
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {**{key: e[key] for key in ("start", "end", "text")}, "labels": [e["label"]]},
        }
        for e in suggestion.entities
    ]
    prediction = {"model_version": "crf_ner", "score": 1 - suggestion.doubt, "result": results}
    return {"data": _identity(suggestion), "predictions": [prediction]}


def _identity(suggestion: Suggestion) -> dict[str, Any]:
    record = suggestion.record
    return {"id": record.fields.get("id", f"{record.file}:{record.line}"), "text": record.text}


_TASKS = {"prodigy": _prodigy, "doccano": _doccano, "label-studio": _label_studio}
