"""Finding the files, and handing each to its reader."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ...progress import Progress
from ...runtime.errors import InputError
from ..bad_records import BadRecords
from ..notes import Notes
from ..records import Document, Record, count_entities
from ..source import BYTE_ORDER_MARK, NOT_DATA, ReadOptions, Source, read_text, visible_files
from ..space_tokens import with_stated_spacing
from .brat import read_brat
from .columns import read_columns
from .conllu import read_conllu
from .detection import declared_format, guess_format
from .inline import read_inline
from .json_layouts import NAMES
from .json_records import JSON_READERS, read_json
from .record_rows import find_record_table, read_record_rows
from .sentence_lines import read_segmented, read_word_tag
from .spacy_docs import holds_only_docs, read_spacy_docs
from .spreadsheets import read_spreadsheet
from .webanno import read_webanno

_READERS: dict[str, Callable[[Source], Iterator[Document]]] = {
    "columns": read_columns,
    "conllu": read_conllu,
    "csv": read_spreadsheet,
    "word-tag": read_word_tag,
    "segmented": read_segmented,
    "brat": read_brat,
    "webanno": read_webanno,
    "inline": read_inline,
}
_LINE_OF_PLACE = re.compile(r":(\d+)(?: \(.*\))?$")


def read_documents(path: Path, options: ReadOptions, lang: str, notes: Notes) -> Iterator[Document]:
    """Each document in a file or below a folder. A record's offsets are still as written."""
    if unknown := options.fields.keys() - NAMES.keys():
        raise InputError(f'`fields=...`: "{min(unknown)}" is none of {", ".join(NAMES)}.')
    if holds_only_docs(path):
        yield from read_spacy_docs(path, options, notes)
        return
    files = list(_data_files(path, options, notes))
    with Progress("Reading", total=sum(file.stat().st_size for file in files)) as progress:
        yield from _read_files(files, options, lang, notes, progress)


def _read_files(
    files: list[Path], options: ReadOptions, lang: str, notes: Notes, progress: Progress
) -> Iterator[Document]:
    # Where a file is one document, it is a record of its folder.
    bad_files, entities_in_files, bytes_read = BadRecords(notes), 0, 0
    for file in files:
        text = read_text(file, options.encoding).removeprefix(BYTE_ORDER_MARK)
        source = Source(file, _without_code_fence(text), lang, options, notes, BadRecords(notes))
        size, lines = file.stat().st_size, text.count("\n") + 1
        if declared_format(source) in ("brat", "webanno"):
            with bad_files.skip_on_error():
                documents = list(read_file(source))
                entity_count = sum(map(count_entities, documents))
                source.bad_records.refuse_if_more_than(entity_count)
                entities_in_files += entity_count
                yield from documents
        else:
            entity_count = 0
            for document in read_file(source):
                entity_count += count_entities(document)
                yield document
                progress.update(bytes_read + size * min(1, _lines_before(document) / lines))
            source.bad_records.refuse_if_many(entity_count)
        progress.update(bytes_read := bytes_read + size)
    bad_files.refuse_if_many(entities_in_files)


def _lines_before(document: Document) -> int:
    """About how far into its file a document lies."""
    places = [document] if isinstance(document, Record) else document.sentences
    found = _LINE_OF_PLACE.search(places[-1].where) if places else None
    return int(found[1]) - 1 if found else 0


def read_file(source: Source) -> Iterator[Document]:
    notes = source.notes
    if not source.text.strip() and source.path.suffix != ".ann":
        notes.inform("empty file", str(source.path))
        return
    if "\0" in source.text:
        lines = [number for number, line in source.lines() if "\0" in line]
        notes.inform("line with a NUL character, kept", source.where(lines[0]), len(lines))
    name, documents = _read(source)
    for document in with_stated_spacing(documents, notes):
        document.format = document.format or name
        if isinstance(document, Record):
            document.origin = document.origin or str(source.path)
        yield document


def _without_code_fence(text: str) -> str:
    """As round an LLM's answer. The lines keep their numbers."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    if opening and text.rstrip().endswith(("\n```", "\r```")):
        return text[opening.end() :].rstrip().removesuffix("```")
    return text


def _read(source: Source) -> tuple[str, Iterator[Document]]:
    name = source.options.format
    declared = declared_format(source)
    if name == "auto" and declared:
        name = declared
    may_be_table = name in ("auto", "csv", *JSON_READERS) and not declared
    if may_be_table and (table := find_record_table(source)):
        return "csv", read_record_rows(source, table)
    name = guess_format(source) if name == "auto" else name
    return name, _READERS.get(name, read_json)(source)


def _data_files(path: Path, options: ReadOptions, notes: Notes) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    may_be_brat = options.format in ("auto", "brat")
    if not path.is_dir():
        is_brat_text = may_be_brat and path.suffix == ".txt" and path.with_suffix(".ann").exists()
        yield path.with_suffix(".ann") if is_brat_text else path
        return
    files = visible_files(path)
    is_brat = may_be_brat and any(file.suffix == ".ann" for file in files)
    for file in files:
        if file.suffix == ".ann" or not (is_brat or NOT_DATA.fullmatch(file.name)):
            yield file
        elif file.suffix == ".spacy":
            notes.inform(".spacy file beside other data, not read", str(file))
        elif NOT_DATA.fullmatch(file.name) and not file.with_suffix(".ann").exists():
            notes.inform("file that is not data, not read", str(file))
        elif not file.with_suffix(".ann").exists():
            notes.warn("file in a brat folder with no .ann beside it, skipped", str(file))
