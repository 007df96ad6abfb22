"""Parts in which each text has its names masked. Nothing in the folder quotes the original."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...data.raw import Part
from ...data.raw.records import Failure, Record, encode_json
from ...runtime.annotation.redaction import Redaction, redact_texts
from ...teachers.failures import TeacherUnavailableError, UnlabelledTextError

# Record 12 may well say "12 May", or record 2020 name that year.
_LONGEST_COINCIDENCE = 4


@dataclass(frozen=True)
class RedactedLines:
    """A record keeps only its id and the fields of `keep`. Any other may repeat the text."""

    text_key: str
    keep: tuple[str, ...]
    keeps_ids: bool  # whether ids and the names of files stay as they are
    labels: tuple[str, ...] | None
    threshold: float
    suffix = "jsonl"

    def annotate(self, nlp: Language, records: list[Record]) -> list[bytes | Failure]:
        texts = [record.text for record in records]
        try:
            redactions = list(redact_texts(nlp, texts, self.labels, self.threshold))
        except TeacherUnavailableError:
            raise  # It stops the run, and is not written down.
        except Exception as error:
            raise UnlabelledTextError(
                f"{type(error).__name__}. Its message may quote the text, and is left out. "
                "Run the command with another `format=...` to see it."
            ) from None
        lines = map(self._fields, records, redactions)
        return [encode_json(json.dumps(line, ensure_ascii=False) + "\n") for line in lines]

    def write(self, encoded: Iterable[bytes], path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(encoded)

    def _fields(self, record: Record, redaction: Redaction) -> dict[str, Any]:
        kept = {key: record.fields[key] for key in self.keep if key in record.fields}
        record_id = record.id if self.keeps_ids else _safe_id(record, redaction)
        return {"id": record_id, **kept, self.text_key: redaction.text}


def hide_file_names(parts: list[Part]) -> dict[str, Path]:
    """Number the files in order, since a file is often named after the person that it is about.

    Ids and failures then have the new names. Returns the path for each of them.
    """
    names: dict[Path, str] = {}
    for segment in (segment for part in parts for segment in part.segments):
        segment.name = names.setdefault(segment.path, f"file-{len(names) + 1}")
        if segment.fault is not None:
            segment.fault = segment.fault._replace(file=segment.name)
    return {name: path for path, name in names.items()}


def _safe_id(record: Record, redaction: Redaction) -> Any:
    """Its file and line stand in for an id that repeats what is masked in the text."""
    place = f"{record.file}:{record.line}"
    if record.id in (record.file, place):
        return record.id
    written = record.id if isinstance(record.id, str) else json.dumps(record.id, ensure_ascii=False)
    repeats = [written[start:end] for start, end, _ in redaction.names.find(written)]
    masked = (record.text[mask.start : mask.end] for mask in redaction.masks)
    repeats += [span for span in masked if len(span) > _LONGEST_COINCIDENCE and span in written]
    is_safe = all(len(span) <= _LONGEST_COINCIDENCE and span.isdecimal() for span in repeats)
    return record.id if is_safe else place
