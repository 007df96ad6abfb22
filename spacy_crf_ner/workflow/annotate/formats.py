"""What a part's file holds: JSON lines, or a DocBin."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...data.docs import PREDICTED_KEY
from ...data.raw.records import Failure, Record, encode_json
from ...teachers.entity_reader import EntityReader

Encoded = TypeVar("Encoded")


class Output(Protocol[Encoded]):
    """An output format. It pickles, so that it can be sent to a worker."""

    @property
    def suffix(self) -> str: ...

    def annotate(self, nlp: Language, records: list[Record]) -> list[Encoded | Failure]:
        """Annotate one batch, in order. No result may hold a Doc, whose strings may be freed."""

    def write(self, encoded: Iterable[Encoded], path: Path) -> None: ...

    def read_texts(self, path: Path) -> list[str]:
        """It may raise anything on a damaged file."""


@dataclass(frozen=True)
class JsonLines:
    text_key: str
    entities_key: str
    suffix = "jsonl"

    def annotate(self, nlp: Language, records: list[Record]) -> list[bytes | Failure]:
        key = self.entities_key
        cause = f'the record already has "{key}". Pass another `entities_key=...`.'
        lines: list[bytes | Failure] = [r.failure(cause) for r in records if key in r.fields]
        records = [record for record in records if key not in record.fields]
        reader = EntityReader(nlp)
        for record, doc in zip(records, nlp.pipe(record.text for record in records), strict=True):
            added = json.dumps({key: entities_as_json(doc, reader)}, ensure_ascii=False)
            # Spliced in, so that the record's own fields stay as they were to the last digit.
            lines.append(encode_json(f"{record.json[:-1]}, {added[1:]}\n"))
        return lines

    def write(self, encoded: Iterable[bytes], path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(encoded)

    def read_texts(self, path: Path) -> list[str]:
        *ended_lines, _ = path.read_bytes().split(b"\n")
        records = map(json.loads, ended_lines)
        return [record[self.text_key] for record in records if self.entities_key in record]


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

    def read_texts(self, path: Path) -> list[str]:
        return [doc.text for doc in DocBin().from_disk(path).get_docs(Vocab())]


def entities_as_json(doc: Doc, reader: EntityReader) -> list[dict[str, Any]]:
    return [
        {
            "start": entity.start_char,
            "end": entity.end_char,
            "label": entity.label_,
            "text": entity.text,
            "confidence": None if confidence is None else round(confidence, 5),
        }
        for entity, confidence in reader.scored_spans(doc)
    ]
