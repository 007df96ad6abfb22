"""Several annotations of one text become one record. Text is O only where someone said so."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from .notes import SKIPPED_PASSAGE, Notes
from .records import Document, Record
from .span_tags import join_tagged_spans
from .unvisited import mark_unvisited

NOT_SUBMITTED = "task with no submitted annotation, skipped"
FURTHER_ANNOTATION = "further annotation of a task, not read"
_EMPTY_ANN_ADVICE = "If a text has no entities, put a line such as #<tab>checked in its .ann file."
_PENDING_ADVICE = (
    "Each has only a model's suggestions, or has no spans and may never have been opened. "
    "If a person has checked them all, convert with "
)


def merge_annotations(documents: Sequence[Document], notes: Notes) -> list[Document]:
    """In the order of their first appearance. All offsets must count characters by now."""
    merged = list(_merge_tasks(documents, notes))
    records = [document for document in merged if isinstance(document, Record)]
    join_tagged_spans(records, notes)
    drop_needless_label_marks(records)
    return merged


def drop_needless_label_marks(records: Sequence[Record]) -> None:
    """`label` lists the labels of each answer. Drop a list that is complete, since training
    swaps no mentions in a text that has one.
    """
    labels = {span.label for one in records for span in (*one.entities, *one.annotated_labels)}
    for record in records:
        segments = {span[:2] for span in record.annotated_labels}
        # Each segment has a mark for each of its labels, and one with no label.
        is_complete = len(record.annotated_labels) == len(segments) * len(labels | {""})
        if record.format == "label" and is_complete:
            record.annotated_labels = []


def _merge_tasks(documents: Sequence[Document], notes: Notes) -> Iterator[Document]:
    groups: defaultdict[Hashable, list[Record]] = defaultdict(list)
    repeats: Counter[Hashable] = Counter()
    kept: list[Document] = []
    records = [document for document in documents if isinstance(document, Record)]
    mark_unvisited(records)
    only_pending = sum(record.status == "pending" for record in records) == len(documents)
    for document in _without_classifications(documents, records, notes):
        if isinstance(document, Record) and (task := document.task):
            key = task.kind, task.key, document.text
            # A second record by the same author is a duplicate text, and stays a separate Doc.
            repeats[key, task.author] += 1
            document.task = task._replace(key=(key, repeats[key, task.author]))
            groups[document.task.key].append(document)
            if len(groups[document.task.key]) > 1:
                continue
        kept.append(document)
    for document in kept:
        if not isinstance(document, Record):
            yield document
            continue
        task = document.task
        record = _merged(groups[task.key], task.kind, notes) if task else document
        if record and record.status == "pending":
            _note_pending(record, notes, kept=only_pending)
            if only_pending:
                yield replace(record, entities=[], rejected=[], unknown=[], complete=False)
        elif record:
            yield record


def _note_pending(record: Record, notes: Notes, *, kept: bool) -> None:
    outcome = "kept with every token unknown" if kept else "skipped"
    if record.format == "label-studio":
        notes.warn(f"task with no submitted annotation, {outcome}", record.where)
    else:
        what = f"text that no person is known to have annotated, {outcome}"
        advice = f'{_PENDING_ADVICE}`fields={{"spans": "{record.spans_field}"}}`.'
        advice = _EMPTY_ANN_ADVICE if record.format == "brat" else advice
        notes.warn(what, record.where, advice=advice)


def _without_classifications(
    documents: Sequence[Document], records: list[Record], notes: Notes
) -> Iterator[Document]:
    with_spans = {record.origin for record in records if record.mentions()}
    for document in documents:
        if (
            isinstance(document, Record)
            and document.may_be_classification
            and document.origin not in with_spans
        ):
            what = "answer in a file with no spans, such as a classification's, skipped"
            notes.warn(what, document.where)
        else:
            yield document


def _merged(records: list[Record], kind: str, notes: Notes) -> Record | None:
    if kind == "revisions":
        if records[-1].status != "pending":
            return records[-1]
        notes.inform(SKIPPED_PASSAGE, records[-1].where)
        return None
    reviews = [record for record in records if record.review]
    if reviews and reviews[-1].status == "pending":
        notes.warn("text that a review rejected or ignored, skipped", reviews[-1].where)
        return None
    if len(records) == 1:
        return records[0]
    _apply_reviews(records, notes)
    if kind == "versions":
        latest = max(reversed(records), key=lambda record: record.task.time if record.task else "")
        notes.warn(FURTHER_ANNOTATION, latest.where, len(records) - 1)
        return latest
    if kind == "copies":
        filled = [record for record in records if record.mentions() and record.status != "pending"]
        filled = filled or [record for record in records if record.status == "confirmed"][:1]
        if not filled:
            notes.warn("text that has no span in any member's copy, skipped", records[0].where)
            return None
        notes.inform("member's empty copy, not read", filled[0].where, len(records) - len(filled))
        records = filled
    first, *others = [record for record in records if record.status != "pending"] or records[:1]
    for other in others:
        notes.inform("further annotation of a text, merged into the first", other.where)
        first.entities += other.entities
        first.rejected += other.rejected
        first.unknown += other.unknown
        first.complete |= other.complete
        if first.tokens and other.tokens and first.tokens != other.tokens:
            first.tokens, first.sentence_starts = None, []
    # Two people who mark the same span agree, which needs no note.
    first.entities = list(dict.fromkeys(span._replace(quote=None) for span in first.entities))
    return first


def _apply_reviews(records: list[Record], notes: Notes) -> None:
    """Remove the spans that a review decided on from the answers and reviews before it."""
    earlier = [record for record in records if not record.review]
    for record in records:
        if not (review := record.review):
            continue
        for answer in earlier:
            notes.inform("answer that a review overrules", answer.where)
            for spans in (answer.entities, answer.rejected, answer.unknown):
                spans[:] = [span for span in spans if not review.covers(span)]
        earlier.append(record)
