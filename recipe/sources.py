"""The raw text, file by file, with the entities that its teacher found."""

import gzip
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from spacy.language import Language
from tqdm import tqdm

from spacy_crf_ner.data.raw import Failure, plan_input, read_records
from spacy_crf_ner.outputs import write_files
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers import find_teacher

from .corpus import Record

_PARAGRAPH = re.compile(r"\S.*?(?=\n\s*\n|\Z)", re.DOTALL)


def read_sources(text: Path, entities: Path, teacher: str | None, lang: str) -> list[list[Record]]:
    """The records of each file. The teacher labels those files that have no entities saved yet."""
    sources = []
    for name, texts in _texts_by_file(text, entities):
        saved = entities / (name if name.endswith(".jsonl.gz") else f"{name}.jsonl.gz")
        if not saved.exists():
            if teacher is None:
                raise InputError(f"{saved}: no such file. Name a teacher to label {name}.")
            nlp = _load_teacher(teacher, lang)
            lines = [json.dumps(_label(nlp, each)) for each in tqdm(texts, name, disable=None)]
            write_files({saved: gzip.compress("\n".join([*lines, ""]).encode())}, force=False)
        sources.append(_with_entities(texts, saved))
    return sources


def _texts_by_file(text: Path, entities: Path) -> Iterator[tuple[str, list[str]]]:
    parts, _ = plan_input(text, outside=entities, document_per="line")
    for name, records in groupby(read_records(parts), lambda record: record.file):
        if name.endswith(".md"):  # It describes the other files.
            continue
        texts = []
        for record in records:
            if isinstance(record, Failure):
                raise InputError(str(record))
            texts.append(record.text)
        yield name, texts


@cache
def _load_teacher(name: str, lang: str) -> Language:
    return find_teacher(name, lang).load()


def _label(nlp: Language, text: str) -> list[tuple[int, int, str]]:
    """The teacher reads each paragraph alone."""
    paragraphs = ((match[0], match.start()) for match in _PARAGRAPH.finditer(text))
    return [
        (offset + entity.start_char, offset + entity.end_char, entity.label_)
        for doc, offset in nlp.pipe(paragraphs, as_tuples=True)
        for entity in doc.ents
    ]


def _with_entities(texts: list[str], saved: Path) -> list[Record]:
    try:
        lines = gzip.decompress(saved.read_bytes()).splitlines()
    except (OSError, EOFError) as error:
        raise InputError(f"{saved}: cannot be read: {error}") from None
    if len(lines) != len(texts):
        raise InputError(f"{saved}: it has {len(lines)} lines, for {len(texts)} texts.")
    records = []
    for number, (text, line) in enumerate(zip(texts, lines, strict=True), 1):
        try:
            records.append(Record(text, _checked(json.loads(line), text)))
        except (ValueError, TypeError):
            raise InputError(
                f"{saved}:{number}: expected a list of [start, end, label] that lie in order "
                "within the text, and do not overlap."
            ) from None
    return records


def _checked(entities: Any, text: str) -> list[tuple[int, int, str]]:
    position = 0
    for start, end, label in entities:
        if not (position <= start < end <= len(text) and isinstance(label, str)):
            raise ValueError
        position = end
    return list(map(tuple, entities))
