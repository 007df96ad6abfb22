"""A .spacy file as records. Its entities and one span group are read together."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ...training.annotated_labels import ANNOTATED_LABELS_KEY
from ...training.lost_spans import lost_spans
from ..docbin import read_docs
from ..docs import INCORRECT_SPANS_KEY, PREDICTED_KEY, RESERVED_SPAN_KEYS
from ..notes import Notes
from ..records import Mention, Record
from ..source import NOT_DATA, ReadOptions, excerpt, visible_files


def holds_only_docs(path: Path) -> bool:
    """Whether this is a .spacy file, or a folder whose only data is in such files."""
    files = visible_files(path) if path.is_dir() else [path]
    has_docs = any(file.suffix == ".spacy" for file in files)
    return has_docs and all(NOT_DATA.fullmatch(file.name) for file in files)


def read_spacy_docs(path: Path, options: ReadOptions, notes: Notes) -> Iterator[Record]:
    group = options.fields.get("spans", options.spans_key or "")
    for number, doc in enumerate(read_docs(path, Vocab()), 1):
        where = f"{path} (document {number})"
        for key, spans in doc.spans.items():
            if spans and key not in (group, *RESERVED_SPAN_KEYS):
                what = f'span group {excerpt(key)}, not read (see `fields={{"spans": "NAME"}}`)'
                notes.warn(what, where)
        record = _record(doc, group, where, notes)
        # As in JSON, naming the field says that a person has checked it.
        if PREDICTED_KEY in doc.spans and "spans" not in options.fields:
            record.status, record.spans_field = "pending", "ents"
        yield record


def _record(doc: Doc, group: str, where: str, notes: Notes) -> Record:
    record = Record(where, doc.text, id=doc.user_data.get("id"), format="spacy")
    record.tokens = [(token.idx, token.idx + len(token)) for token in doc]
    if doc.has_annotation("SENT_START"):
        record.sentence_starts = [token.i for token in doc if token.is_sent_start or not token.i]
    record.add_spans(dict.fromkeys(_mentions([*doc.ents, *doc.spans.get(group, ())])), notes)
    record.entities += [Mention(*span) for span in lost_spans(doc)]
    # Gold for spancat has a group, and says nothing in its entity tags.
    if group not in doc.spans or any(token.ent_iob_ == "O" for token in doc):
        record.unknown += [Mention(*record.tokens[t.i], "") for t in doc if not t.ent_iob]
    record.rejected = _mentions(doc.spans.get(INCORRECT_SPANS_KEY, ()))
    record.annotated_labels = _mentions(doc.spans.get(ANNOTATED_LABELS_KEY, ()))
    return record


def _mentions(spans: Iterable[Span]) -> list[Mention]:
    return [Mention(span.start_char, span.end_char, span.label_) for span in spans]
