"""Recognising the output of `suggest` and `annotate`, which has the same shape as annotation."""

import json
import zlib
from typing import Any

from ..records import Record, Status

# `suggest` writes both. Annotation tools export them again, at the top level or under "meta".
_TASK_CHECKSUM = "_suggest_checksum"
_SPANS_CHECKSUM = "_suggest_spans_checksum"
_ANNOTATE_SPAN_KEYS = {"start", "end", "label", "text", "confidence"}


def annotation_status(fields: dict[str, Any], spans: Any, record: Record) -> Status:
    """The status of a record in which no tool has stored a person's answer.

    `spans` is the field that `record.entities` was read from.
    """
    meta = fields["meta"] if isinstance(fields.get("meta"), dict) else {}
    fields = {**fields, **meta}
    if fields.get("annotation_approver"):
        return "confirmed"
    if _TASK_CHECKSUM in fields:
        return "pending" if _is_as_suggested(fields, record) else "edited"
    # The first release of `suggest` wrote no checksum.
    if meta.keys() == {"doubt"}:
        return "pending"
    if spans and all(isinstance(one, dict) and one.keys() == _ANNOTATE_SPAN_KEYS for one in spans):
        return "pending"
    return "unconfirmed"


def _is_as_suggested(fields: dict[str, Any], record: Record) -> bool:
    ordered = sorted(record.entities, key=lambda span: (span.start, -span.end, span.label))
    triples = [span[:3] for span in ordered]
    if _SPANS_CHECKSUM in fields:
        return fields[_SPANS_CHECKSUM] == _checksum(triples)
    # Version 0.1.0 wrote only the checksum of the whole task, so rebuild that task.
    task = {"id": fields.get("id"), "text": record.text}
    if "doubt" in fields:
        spans = [{"start": start, "end": end, "label": label} for start, end, label in triples]
        task |= {"spans": spans, "meta": {"doubt": fields["doubt"]}}
    else:
        task |= {"label": triples}
    return fields[_TASK_CHECKSUM] == _checksum(task)


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value).encode()):08x}"
