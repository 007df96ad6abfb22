"""Reading annotated data, with the place of each document and every span as it was annotated."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...data import read_docs
from ...data.conversion import convert_corpus
from ...data.docs import INCORRECT_SPANS_KEY, AlignOptions
from ...data.notes import KEEP_EVERY_SPAN, Notes
from ...data.readers.spacy_docs import holds_only_docs
from ...data.records import Record
from ...data.source import ReadOptions
from ...evaluation.analysis import characters
from ...evaluation.data_check import set_aside_stalling, span_groups, where
from ...runtime.annotation.entities import entities_of
from ...runtime.errors import InputError
from ...training.lost_spans import add_lost_spans, lost_spans

_USE_SPANS = "To learn every span, pass --preset spans."
_OPTIONS = "For these options, run `spacy crf-ner convert` first, and train on its .spacy file."


class Text(NamedTuple):
    doc: Doc
    place: str
    group: int = 0  # Texts of one group are never on two sides of a split.


def read_gold(
    path: Path, nlp: Language, spans_key: str | None, log: Callable[[str], None]
) -> tuple[list[Text], list[str]]:
    """The texts, and what was left out or changed in reading them."""
    if spans_key is None and holds_only_docs(path):
        texts, notes = _read_docs(path, nlp)
    else:
        texts, notes = _convert(path, nlp, spans_key)
    entities = count_entities(texts, spans_key)
    log(
        f"  {path}: {len(texts):,} documents, {count_tokens(texts):,} tokens, {entities:,} entities"
    )
    for line in notes:
        log(f"  {line}")
    if not entities:
        raise InputError(f"{path}: it holds no entity to learn from or to score on.")
    findings = (line for line in notes if not line.startswith(" ") and line != _OPTIONS)
    return texts, [f"{path.name}: {line}" for line in findings]


def count_entities(texts: Iterable[Text], spans_key: str | None) -> int:
    return sum(len(entities_of(text.doc, spans_key)) for text in texts)


def labels_of(texts: Iterable[Text], spans_key: str | None) -> set[str]:
    return {span.label_ for text in texts for span in entities_of(text.doc, spans_key)}


def count_tokens(texts: Iterable[Text]) -> int:
    return sum(len(text.doc) for text in texts)


def _read_docs(path: Path, nlp: Language) -> tuple[list[Text], list[str]]:
    docs, notes = set_aside_stalling(nlp, read_docs(path, nlp.vocab))
    if not any(doc.ents for doc in docs) and span_groups(docs, [INCORRECT_SPANS_KEY]):
        raise InputError(f"{path}: its annotation is only in doc.spans. {_USE_SPANS}")
    inner = [{*map(characters, d.spans.get("sc", ()))} - {*map(characters, d.ents)} for d in docs]
    for doc, spans in zip(docs, inner, strict=True):
        add_lost_spans(doc, spans)
    if count := sum(map(len, inner)):
        notes.append(f'{count:,} spans of doc.spans["sc"] are not in doc.ents. {_USE_SPANS}')
    if unknown := sum(not token.ent_iob for doc in docs if not lost_spans(doc) for token in doc):
        notes.append(f"{unknown:,} tokens are unknown. The score cannot count spans lost there.")
    places = (f"{path.name}: {where(doc, index)}" for index, doc in enumerate(docs))
    return [text for text in map(Text, docs, places) if len(text.doc)], notes


def _convert(path: Path, nlp: Language, spans_key: str | None) -> tuple[list[Text], list[str]]:
    texts, notes = [], Notes()

    def keep(doc: Doc, record: Record) -> None:
        texts.append(Text(doc, record.where.removeprefix(str(path.parent / "_")[:-1])))

    try:
        with TemporaryDirectory() as folder:
            convert_corpus(
                path,
                Path(folder, "gold.spacy"),
                nlp,
                notes,
                reading=ReadOptions(),
                aligning=AlignOptions(),
                spans_key=spans_key,
                on_doc=keep,
            )
    except InputError as error:
        raise InputError(f"{error}\n{_OPTIONS}" if " --" in str(error) else error) from None
    lines = [line.replace(KEEP_EVERY_SPAN, _USE_SPANS) for line in notes.lines()]
    lines = [line.removesuffix(" (--verbose lists all)") for line in lines]
    named = any("--" in line for line in lines if _USE_SPANS not in line)
    return texts, lines + [_OPTIONS] * named
