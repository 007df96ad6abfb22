"""An annotated corpus as lines of OUT: a line for each document, with its passages' bounds."""

import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from unicodedata import normalize

from ..data.conversion import to_records
from ..data.merging import drop_needless_label_marks
from ..data.notes import Notes
from ..data.readers import read_documents
from ..data.readers.label_answers import ACCEPT, VERSION, VERSION_KEY, Line, parse_line
from ..data.records import Document, Mention, Record
from ..data.source import ReadOptions, visible_files
from ..languages import blank_pipeline
from ..outputs import checksum
from ..runtime.errors import InputError
from .answers import to_spans
from .passages import find_cuts

# With a span group, the readers keep nested and overlapping spans too.
_EVERY_SPAN = ReadOptions(spans_key="sc")


def corpus_digest(path: Path) -> str:
    """It opens the key of each line, and so ties OUT to the corpus that it corrects."""
    files = visible_files(path) if path.is_dir() else [path]
    return sha256(json.dumps(list(map(checksum, files))).encode()).hexdigest()[:10]


@dataclass
class ImportProgress:
    """In documents. Formats with offsets are read to the end before any document is copied."""

    read: int = 0
    copied: int = 0


def import_corpus(
    path: Path, lang: str, log: Callable[[str], None], progress: ImportProgress
) -> Iterator[Line]:
    """Each line lists the labels of the whole corpus, so the lines wait on disk until its end."""
    notes, digest = Notes(), corpus_digest(path)
    labels: set[str] = set()

    def documents() -> Iterator[Document]:
        for document in read_documents(path, _EVERY_SPAN, lang, notes):
            progress.read += 1
            yield document

    records = chain.from_iterable(to_records(documents(), blank_pipeline(lang), _EVERY_SPAN, notes))
    with TemporaryFile() as waiting:
        for number, record in enumerate(records, 1):
            line = _line(record, f"{digest}-{number}")
            labels.update(span["label"] for span in line["spans"])
            labels.update(label for part in line.get("segments", ()) for label in part["labels"])
            pickle.dump(line, waiting)
        for note in notes.lines():
            log(note)
        if not labels:
            raise InputError(
                f'{path}: it holds no entity to correct. Pass `mode="label"` for raw text.'
            )
        waiting.seek(0)
        while waiting.peek(1):
            progress.copied += 1
            yield {**pickle.load(waiting), "labels": sorted(labels)}


def first_passages(path: Path, lang: str, characters: int) -> list[Record]:
    """About that much gold from the start of a corpus. Empty if the corpus has no more."""
    notes, documents, size = Notes(), [], 0
    for document in read_documents(path, _EVERY_SPAN, lang, notes):
        if size > characters:
            break
        documents.append(document)
        size += _length(document)
    else:
        return []
    records = chain.from_iterable(to_records(documents, blank_pipeline(lang), _EVERY_SPAN, notes))
    lines = [_line(record, "") for record in records]
    labels = sorted({span["label"] for line in lines for span in line["spans"]})
    lines = [{VERSION_KEY: VERSION, **line, "labels": labels} for line in lines]
    return training_sample(chain.from_iterable(map(passage_records, lines)), characters)


def training_sample(passages: Iterable[Record], characters: int) -> list[Record]:
    """The first passages, up to about that many characters."""
    sample, size = [], 0
    for passage in passages:
        if passage.text.strip():
            sample.append(passage)
        if (size := size + len(passage.text)) > characters:
            break
    drop_needless_label_marks(sample)
    return sample


def _length(document: Document) -> int:
    if isinstance(document, Record):
        return len(document.text)
    return sum(len(word) + 1 for sentence in document.sentences for word in sentence.words)


def _line(record: Record, key: str) -> Line:
    text, tokens = record.text, record.tokens or []
    segments: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for start, end, label in _ranges(record.annotated_labels):
        segments[start, end] += [label] if label else []
    unknown = _ranges(record.unknown) if record.complete else [(0, len(text), "")]
    optional = {
        "id": record.id,
        "rejected": to_spans(_ranges(record.rejected)),
        "unknown": [{"start": start, "end": end} for start, end, _ in unknown],
        "segments": [
            {"start": start, "end": end, "labels": segments[start, end]}
            for start, end in sorted(segments, key=lambda bounds: bounds[0] - bounds[1])
        ],
        "tokens": tokens,
        "sentences": [tokens[index][0] for index in record.sentence_starts],
    }
    return {
        "key": key,
        "text": text,
        "spans": to_spans(_ranges(record.entities)),
        "labels": [],
        "answer": ACCEPT,
        "cuts": find_cuts(text, [span[:2] for span in record.mentions()]),
        **{name: value for name, value in optional.items() if value not in (None, [])},
    }


def _ranges(mentions: list[Mention]) -> list[tuple[int, int, str]]:
    kept = (one for one in mentions if one.start < one.end)
    return sorted({(one.start, one.end, normalize("NFC", one.label)) for one in kept})


def passage_bounds(line: Line) -> list[tuple[int, int]]:
    return list(pairwise([0, *line["cuts"], len(line["text"])]))


def passage_records(line: Line) -> list[Record]:
    """Gold for each passage of the line. Its `where` is the passage's key."""
    document = parse_line({**line, "tokens": None}, line["key"])
    assert document is not None
    records = []
    for start, end in passage_bounds(line):
        record = Record(passage_key(line, start), document.text[start:end], format=document.format)
        for name in ("entities", "rejected", "unknown", "annotated_labels"):
            setattr(record, name, _clipped(getattr(document, name), start, end))
        records.append(record)
    return records


def passage_key(line: Line, start: int) -> str:
    return f"{line['key']}:{start}"


def _clipped(mentions: list[Mention], start: int, end: int) -> list[Mention]:
    return [
        Mention(max(one.start, start) - start, min(one.end, end) - start, one.label)
        for one in mentions
        if one.start < end and start < one.end
    ]
