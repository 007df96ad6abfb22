"""Parts in which each text has its names masked. Nothing in the folder quotes the original."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...data.raw.records import Failure, Record, encode_json
from ...runtime.annotation.redaction import Redaction, mask_names, redact_texts
from ...teachers.failures import TeacherUnavailableError, UnlabelledTextError


@dataclass(frozen=True)
class RedactedLines:
    """A record keeps only its id and the fields of `keep`. Any other may repeat the text."""

    text_key: str
    keep: tuple[str, ...]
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
        return {"id": _safe_id(record, redaction), **kept, self.text_key: redaction.text}


def _safe_id(record: Record, redaction: Redaction) -> Any:
    """A file is often named after the person that it is about."""
    if record.id != record.file:
        return record.id
    if (masked := mask_names(record.file, redaction.names)) == record.file:
        return record.file
    # This tells the files apart again. A digest of the original could confirm a guess at a name.
    return f"{masked}#{sha256(encode_json(redaction.text)).hexdigest()[:8]}"
