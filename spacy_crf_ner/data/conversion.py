"""From annotated files to .spacy files, with a summary of what went in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..outputs import write_files
from ..progress import track
from ..runtime.annotation.entities import entities_of
from ..runtime.errors import InputError
from .dev_split import HeldOut, split_documents
from .docbin import add_doc, empty_docbin
from .docs import INCORRECT_SPANS_KEY, RESERVED_SPAN_KEYS, make_doc
from .merging import merge_annotations
from .notes import Notes
from .offsets import resolve_offsets
from .readers import read_documents
from .readers.spacy_docs import holds_only_docs
from .records import Document, KnownConvention, Record
from .source import BYTE_ORDER_MARK, ReadOptions
from .spacing import join_sentences, split_sentences


@dataclass
class Output:
    """One .spacy file in the making."""

    spans_key: str | None = None
    docbin: DocBin = field(default_factory=empty_docbin)
    formats: set[str] = field(default_factory=set)
    sentences: int = 0
    tokens: int = 0
    rejected_spans: int = 0
    outermost: int = 0
    labels: Counter[str] = field(default_factory=Counter)

    def add(self, doc: Doc, record: Record) -> None:
        add_doc(self.docbin, doc)
        self.formats.add(record.format)
        self.sentences += len(record.sentence_starts)
        self.tokens += len(doc)
        self.rejected_spans += len(doc.spans.get(INCORRECT_SPANS_KEY, ()))
        self.outermost += len(doc.ents)
        self.labels.update(entity.label_ for entity in entities_of(doc, self.spans_key))

    def summary(self) -> list[str]:
        by_label = ", ".join(f"{label} {count}" for label, count in self.labels.most_common())
        rows = {
            "read as": ", ".join(sorted(self.formats)),
            "documents": len(self.docbin),
            "sentences": self.sentences or "not marked",
            "tokens": self.tokens,
            "entities": f"{self.labels.total()} ({by_label})" if by_label else 0,
        }
        if self.spans_key is not None:
            rows["stored"] = (
                f'all in doc.spans["{self.spans_key}"], the {self.outermost} outermost in doc.ents'
            )
        if self.rejected_spans:
            rows["rejected"] = f'{self.rejected_spans} (in doc.spans["{INCORRECT_SPANS_KEY}"])'
        return [f"  {name:<10} {value}" for name, value in rows.items()]


def convert_corpus(
    input_path: Path,
    output_path: Path,
    nlp: Language,
    options: ReadOptions,
    notes: Notes,
    *,
    held_out: Sequence[HeldOut] = (),
    seed: int = 0,
    force: bool = False,
) -> dict[Path, Output]:
    """Write the .spacy file, and one for each held-out set. On any error nothing is written."""
    paths = [output_path, *(one.path for one in held_out)]
    _check_output_paths(paths)
    for source in (input_path, *(one.source for one in held_out if one.source)):
        _check_input(source, paths, options)
    outputs = {path: Output(options.spans_key) for path in paths}
    read = partial(read_records, nlp=nlp, options=options, notes=notes)
    sets: Iterable[Iterable[Record]]
    if held_out:
        given = {one: [*chain.from_iterable(read(one.source))] for one in held_out if one.source}
        split = split_documents(list(read(input_path)), held_out, given, seed, notes)
        sets = [track(one, "Converting", "documents") for one in split]
    else:
        sets = [chain.from_iterable(read(input_path))]
    for path, records in zip(paths, sets, strict=True):
        for record in records:
            outputs[path].add(make_doc(record, nlp, options, notes), record)
    for one in held_out:
        if one.source and not len(outputs[one.path].docbin):
            raise InputError("\n".join([f"{one.source}: found no annotated text.", *notes.lines()]))
    if not all(len(output.docbin) for output in outputs.values()):
        cause = "found no annotated text"
        if any(len(output.docbin) for output in outputs.values()):
            cause = "too few different documents to hold some out. Add more, or do not split them"
        raise InputError("\n".join([f"{input_path}: {cause}.", *notes.lines()]))
    note_lookalike_labels((label for out in outputs.values() for label in out.labels), notes)
    write_files({path: output.docbin.to_bytes() for path, output in outputs.items()}, force=force)
    return outputs


def read_records(
    path: Path, nlp: Language, options: ReadOptions, notes: Notes
) -> Iterator[list[Record]]:
    """The records of each document in a file or folder, ready for `make_doc`."""
    return to_records(read_documents(path, options, nlp.lang or "xx", notes), nlp, options, notes)


def to_records(
    documents: Iterable[Document], nlp: Language, options: ReadOptions, notes: Notes
) -> Iterator[list[Record]]:
    for document in _resolved_and_merged(documents, nlp, options, notes):
        yield _records(document, nlp.lang or "xx", options.by_sentence, notes)


def _resolved_and_merged(
    documents: Iterable[Document], nlp: Language, options: ReadOptions, notes: Notes
) -> Iterator[Document]:
    """With offsets in characters, and one record for each annotated text."""
    held: list[Document] = []
    by_origin: defaultdict[tuple[str, KnownConvention], list[Record]] = defaultdict(list)
    for document in documents:
        if not isinstance(document, Record) and not held:
            # Tokenized documents stream. A record depends on others, so it is held back, and so
            # is all that follows it, to keep the order.
            yield document
        elif not isinstance(document, Record):
            held.append(document)
        elif not document.text.removeprefix(BYTE_ORDER_MARK).strip():
            notes.warn("record with no text, skipped", document.where)
        else:
            held.append(document)
            if document.convention is not None:
                by_origin[document.origin, document.convention].append(document)
    for records in by_origin.values():
        resolve_offsets(records, nlp, options, notes)
    resolved = [one for one in held if not isinstance(one, Record) or one.convention is None]
    yield from track(merge_annotations(resolved, notes), "Converting", "documents")


def note_lookalike_labels(labels: Iterable[str], notes: Notes) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        first = spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            notes.inform("label spelled in two ways, kept as two", f"{first} and {label}")


def _check_output_paths(paths: list[Path]) -> None:
    for path in paths:
        if path.suffix != ".spacy" or path.is_dir():
            raise InputError(f"{path}: the output must be a file whose name ends in .spacy.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"{paths[0]}: `dev_output=...`, `test_output=...` and OUT must differ.")


def _check_input(input_path: Path, outputs: list[Path], options: ReadOptions) -> None:
    spans_key = options.spans_key
    if spans_key is not None and spans_key.strip() in ("", *RESERVED_SPAN_KEYS):
        raise InputError(
            f'`spans_key=...`: "{spans_key}" cannot name the group. The usual one is sc.'
        )
    if not holds_only_docs(input_path):
        return
    if spans_key is None and "spans" not in options.fields:
        raise InputError(
            f"{input_path}: a .spacy file needs no converting, unless to a span group with "
            "`spans_key=...`."
        )
    for path in outputs:
        if path.resolve().is_relative_to(input_path.resolve()):
            raise InputError(f"{path}: this would be part of the input. Give another name.")


def _records(document: Document, lang: str, by_sentence: bool, notes: Notes) -> list[Record]:
    if isinstance(document, Record):
        if by_sentence and document.sentence_starts:
            return split_sentences(document)
        if by_sentence:
            notes.inform("record that marks no sentences, kept whole", document.where)
        return [document]
    if by_sentence:
        records = [
            join_sentences([sentence], lang, document.id if sentence.id is None else sentence.id)
            for sentence in document.sentences
        ]
    else:
        records = [join_sentences(document.sentences, lang, document.id)]
    for record in records:
        record.format = document.format
        if not record.text.strip():
            notes.warn("record with no text, skipped", record.where)
    return [record for record in records if record.text.strip()]
