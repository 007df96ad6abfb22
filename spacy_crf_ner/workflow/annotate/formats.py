"""What a part's file holds: JSON lines, a DocBin, or one of the formats of other modules."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from spacy.language import Language
from spacy.tokens import DocBin

from ...data.docs import PREDICTED_KEY
from ...data.raw.records import Failure, Record, encode_json
from ...runtime.annotation.redaction import DEFAULT_THRESHOLD, check_min_probability
from ...runtime.errors import InputError
from .entities import ENTITY_FIELDS, find_entities
from .redacted import RedactedLines
from .tables import CsvRows, ParquetRows

Encoded = TypeVar("Encoded")


class Output(Protocol[Encoded]):
    """An output format. It pickles, so that it can be sent to a worker."""

    @property
    def suffix(self) -> str: ...

    def annotate(self, nlp: Language, records: list[Record]) -> list[Encoded | Failure]:
        """Annotate one batch, in order. No result may hold a Doc, whose strings may be freed."""

    def write(self, encoded: Iterable[Encoded], path: Path) -> None: ...


@dataclass(frozen=True)
class JsonLines:
    entities_key: str
    suffix = "jsonl"

    def annotate(self, nlp: Language, records: list[Record]) -> list[bytes | Failure]:
        key = self.entities_key
        cause = f'the record already has "{key}". Pass another `entities_key=...`.'
        lines: list[bytes | Failure] = [r.failure(cause) for r in records if key in r.fields]
        records = [record for record in records if key not in record.fields]
        found = find_entities(nlp, [record.text for record in records])
        for record, entities in zip(records, found, strict=True):
            added = json.dumps({key: entities}, ensure_ascii=False)
            # Spliced in, so that the record's own fields stay as they were to the last digit.
            lines.append(encode_json(f"{record.json[:-1]}, {added[1:]}\n"))
        return lines

    def write(self, encoded: Iterable[bytes], path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(encoded)


@dataclass(frozen=True)
class DocBins:
    text_key: str
    suffix = "spacy"

    def annotate(self, nlp: Language, records: list[Record]) -> list[DocBin | Failure]:
        docbin = DocBin(store_user_data=True)
        for record, doc in zip(records, nlp.pipe(record.text for record in records), strict=True):
            # This also leaves out what components put there, such as a transformer's tensors.
            doc.user_data = {k: value for k, value in record.fields.items() if k != self.text_key}
            # So that it is not taken for gold. A span group survives in any DocBin, unlike
            # `user_data`.
            doc.spans[PREDICTED_KEY] = []
            docbin.add(doc)
        return [docbin]

    def write(self, encoded: Iterable[DocBin], path: Path) -> None:
        whole = DocBin(store_user_data=True)
        for docbin in encoded:
            whole.merge(docbin)
        path.write_bytes(whole.to_bytes())


def choose_output(
    format: str,
    *,
    text_key: str,
    entities_key: str,
    keep: Sequence[str],
    labels: Sequence[str] | None,
    threshold: float | None,
) -> Output[Any]:
    """Refuses a setting that the format would ignore."""
    keeps_ids, keep = "id" in keep, tuple(key for key in dict.fromkeys(keep) if key != "id")
    if format != "redacted" and (labels is not None or threshold is not None):
        raise InputError('`labels=...` and `threshold=...` are for `format="redacted"`.')
    if format == "jsonl":
        return JsonLines(entities_key)
    if format == "spacy":
        return DocBins(text_key)
    if format == "redacted":
        if text_key in keep:
            raise InputError(f'`keep=...` cannot name "{text_key}", the text that is redacted.')
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        check_min_probability(threshold)
        chosen = None if labels is None else tuple(labels)
        return RedactedLines(text_key, keep, keeps_ids, chosen, threshold)
    if format not in ("csv", "parquet"):
        raise InputError(f"`format=...` is jsonl, spacy, csv, parquet or redacted, not {format}.")
    if taken := [key for key in keep if key in ENTITY_FIELDS]:
        raise InputError(f'`keep=...` cannot name "{taken[0]}", which is a column of the entities.')
    return CsvRows(keep) if format == "csv" else ParquetRows(keep)
