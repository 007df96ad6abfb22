"""The one way to read annotated data: a .spacy file, or anything that `convert` reads."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline.tokenizer_limit import stall_cause
from ..runtime.annotation.entities import entities_of
from ..runtime.errors import InputError
from ..training.lost_spans import Characters, add_lost_spans, lost_spans
from .conversion import note_lookalike_labels, read_records
from .docbin import read_docs
from .docs import PREDICTED_KEY, RESERVED_SPAN_KEYS, make_doc
from .notes import KEEP_EVERY_SPAN, LIST_ALL_PLACES, ROUTINE_NOTES, Notes
from .readers.sniffing import holds_annotation
from .readers.spacy_docs import holds_only_docs
from .source import ReadOptions
from .tokenizer import with_finest_tokenizer

CONVERT_FIRST = "For these options, run `spacy crf-ner convert` first, and use its .spacy file."
LABEL_FIRST = "If this is raw text, first mark its entities with `spacy crf-ner label`."
_SETTING = re.compile(r"`[a-z_]+=")
_POINTER_TO_SETTING = re.compile(r" \([^()`]*`[a-z_]+=[^`]*`\)")
_USUAL_SPANS_KEY = "sc"


@dataclass
class AnnotatedData:
    """Gold Docs, none of them empty, and for each one where a person finds it in the input."""

    path: Path
    docs: list[Doc] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    # What reading left out or changed, as lines to print. Indented lines are details of a note.
    notes: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        """The notes without their details, to be shown beside a score."""
        headings = (line for line in self.notes if line != CONVERT_FIRST and line[0] != " ")
        headings = (line for line in headings if not line.endswith(ROUTINE_NOTES))
        return [f"{self.path.name}: {_POINTER_TO_SETTING.sub('', heading)}" for heading in headings]

    @property
    def short_places(self) -> list[str]:
        """For output that names the input already: "doc 3", not "dev.spacy: doc 3"."""
        return [place.removeprefix(f"{self.path.name}: ") for place in self.places]


def read_annotated(
    path: str | Path,
    nlp: Language,
    spans_key: str | None = None,
    *,
    ignored_groups: Collection[str | None] = (),
    spans_advice: str | None = None,
) -> AnnotatedData:
    """Read gold for `nlp` to learn from or be scored on, in `doc.ents` or `doc.spans[spans_key]`.

    Text that comes without tokens gets the finest ones, whatever tokenizer `nlp` has, so that no
    span is lost to that tokenizer. `ignored_groups` are span groups that hold no gold, such as a
    component's `incorrect_spans_key`. `spans_advice` tells the user how to keep nested spans.
    """
    data = AnnotatedData(Path(path))
    if holds_only_docs(data.path):
        docs = list(read_docs(data.path, nlp.vocab))
        _check_span_groups(docs, data.path, spans_key, ignored_groups, spans_advice)
        not_in_group = _count_entities_not_in_group(docs, spans_key)
        # Conversion adds those entities to the group, and sets a model's predictions aside.
        if not_in_group or any(PREDICTED_KEY in doc.spans for doc in docs):
            _convert(data, nlp, spans_key, spans_advice)
        else:
            _take_docs(data, docs, spans_key, spans_advice)
        if not_in_group:
            data.notes += [
                f'{not_in_group:,} entities of doc.ents are added to doc.spans["{spans_key}"].',
                "    `spacy train` would not add them: for that, first run "
                f"`spacy crf-ner convert --spans-key {spans_key}`.",
            ]
    else:
        _convert(data, nlp, spans_key, spans_advice)
    return without_unusable_texts(data, nlp)


def count_group_spans(docs: Sequence[Doc], ignored: Collection[str | None] = ()) -> Counter[str]:
    """How many annotated spans each span group holds."""
    keys = {key for doc in docs for key in doc.spans} - {*RESERVED_SPAN_KEYS, *ignored}
    return +Counter({key: sum(len(entities_of(doc, key)) for doc in docs) for key in sorted(keys)})


def _check_span_groups(
    docs: Sequence[Doc],
    path: Path,
    spans_key: str | None,
    ignored_groups: Collection[str | None],
    spans_advice: str | None,
) -> None:
    """Annotation in a group that is not read would pass for text with no entities."""
    if any(doc.ents or spans_key in doc.spans for doc in docs):
        return
    groups = count_group_spans(docs, ignored_groups)
    if spans_key is not None:
        advice = "It has no entities either."
        for key, _ in groups.most_common(1):
            advice = (
                f'Copy doc.spans["{key}"] by converting with `spans_key="{spans_key}"` and '
                f'`fields={{"spans": "{key}"}}`, or pass `spans_key="{key}"` to `check` and `init`.'
            )
        raise InputError(
            f'{path}: crf_spans learns from doc.spans["{spans_key}"], which no Doc has. {advice}'
        )
    for key, count in groups.most_common(1):
        advice = spans_advice or (
            f'crf_spans learns from that group: pass `spans_key="{key}"` to `check`, and to '
            "`spacy crf-ner init --preset spans`."
        )
        raise InputError(
            f'{path}: its {count} annotated spans are only in doc.spans["{key}"], and crf_ner '
            f"learns from doc.ents, which is empty. {advice} Or copy the spans over, with "
            f'doc.set_ents(spacy.util.filter_spans(doc.spans["{key}"])).'
        )


def _count_entities_not_in_group(docs: Sequence[Doc], spans_key: str | None) -> int:
    if spans_key is None:
        return 0
    return sum(len(_offsets(doc.ents) - _offsets(entities_of(doc, spans_key))) for doc in docs)


def _offsets(spans: Iterable[Span]) -> set[Characters]:
    return {(span.start_char, span.end_char, span.label_) for span in spans}


def _take_docs(
    data: AnnotatedData, docs: list[Doc], spans_key: str | None, spans_advice: str | None
) -> None:
    data.docs = docs
    for number, doc in enumerate(docs, 1):
        identifier = f" (id {doc.user_data['id']})" if "id" in doc.user_data else ""
        data.places.append(f"{data.path.name}: doc {number}{identifier}")
    if spans_key is not None:
        return
    inner_count = 0
    for doc in docs:
        inner = _offsets(entities_of(doc, _USUAL_SPANS_KEY)) - _offsets(doc.ents)
        add_lost_spans(doc, inner)
        inner_count += len(inner)
    if inner_count:
        data.notes.append(
            f'{inner_count:,} spans of doc.spans["{_USUAL_SPANS_KEY}"] are not in doc.ents.'
        )
        data.notes.append(f"    {spans_advice or 'Only crf_spans learns those.'}")
    if unknown := sum(not token.ent_iob for doc in docs if not lost_spans(doc) for token in doc):
        data.notes.append(
            f"{unknown:,} tokens are unknown. The score cannot count spans lost there."
        )


def _convert(
    data: AnnotatedData, nlp: Language, spans_key: str | None, spans_advice: str | None
) -> None:
    nlp, notes = with_finest_tokenizer(nlp), Notes()
    options = ReadOptions(spans_key=spans_key)
    try:
        for records in read_records(data.path, nlp, options, notes):
            for record in records:
                data.docs.append(make_doc(record, nlp, options, notes))
                data.places.append(record.where.removeprefix(f"{data.path.parent}{os.sep}"))
        if not data.docs:
            raise InputError("\n".join([f"{data.path}: found no annotated text.", *notes.lines()]))
    except InputError as error:
        lines = _advised(str(error).split("\n"), spans_advice)
        if any(data.path.rglob("*.spacy")) and not holds_only_docs(data.path):
            lines.append("To read the folder's .spacy files instead, move its other files out.")
        if (
            data.path.exists()
            and not data.docs
            and not holds_annotation(data.path, nlp.lang or "xx")
        ):
            lines.append(LABEL_FIRST)
        raise InputError("\n".join(lines)) from None
    labels = (span.label_ for doc in data.docs for span in entities_of(doc, spans_key))
    note_lookalike_labels(dict.fromkeys(labels), notes)
    data.notes = _advised(notes.lines(), spans_advice)


def _advised(lines: list[str], spans_advice: str | None) -> list[str]:
    """Conversion's messages name its own settings, which the caller cannot pass here."""
    lines = [line.removesuffix(LIST_ALL_PLACES) for line in lines]
    names_setting = any(_SETTING.search(line.replace(KEEP_EVERY_SPAN, "")) for line in lines)
    lines = [line.replace(KEEP_EVERY_SPAN, spans_advice or KEEP_EVERY_SPAN) for line in lines]
    return [*lines, CONVERT_FIRST] if names_setting else lines


def without_unusable_texts(data: AnnotatedData, nlp: Language) -> AnnotatedData:
    usable = AnnotatedData(data.path, notes=data.notes)
    for doc, place, short_place in zip(data.docs, data.places, data.short_places, strict=True):
        if not doc.has_unknown_spaces and (cause := stall_cause(nlp.tokenizer, doc.text)):
            usable.notes.append(f"{short_place} is left out: {cause}")
        elif len(doc):
            usable.docs.append(doc)
            usable.places.append(place)
    return usable
