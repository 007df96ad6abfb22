"""Making a record's Doc: its spans are aligned to tokens, with a note for each that cannot be."""

from unicodedata import normalize

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..runtime.annotation.entities import entities_of
from ..training.annotated_labels import ANNOTATED_LABELS_KEY, set_annotated_labels
from ..training.lost_spans import Characters, add_lost_spans
from .notes import KEEP_EVERY_SPAN, Notes
from .records import Mention, Record
from .source import ReadOptions, excerpt
from .token_edges import TokenEdges, tokenize

INCORRECT_SPANS_KEY = "incorrect_spans"
# `annotate` adds this empty span group to each Doc that it writes.
PREDICTED_KEY = "crf_ner_predicted"
RESERVED_SPAN_KEYS = (INCORRECT_SPANS_KEY, ANNOTATED_LABELS_KEY, PREDICTED_KEY)
_UNKNOWN_ADVICE = 'Unknown tokens are not learned from. To mark them whole, pass `align="expand"`.'


def make_doc(record: Record, nlp: Language, options: ReadOptions, notes: Notes) -> Doc:
    """The gold Doc of a record whose offsets count characters.

    `doc.ents` holds the outermost spans. With a `spans_key`, that group holds them all.
    """
    doc, spans_key = tokenize(record, nlp), options.spans_key
    aligner = _Aligner(doc, record, options.align, notes)
    aligner.annotate(record, spans_key)
    if options.annotated_labels is not None:
        set_annotated_labels(doc, options.annotated_labels)
        for span in entities_of(doc, spans_key):
            if span.label_ not in options.annotated_labels:
                what = f"{span.label_} entity, kept though not in `annotated_labels=...`"
                notes.warn(what, record.where)
    if spans_key is not None and _is_mistaken_for_complete(doc, spans_key):
        set_annotated_labels(doc, [])
    elif spans_key is not None and (inner := [i for i in aligner.unplaced if doc[i].ent_type]):
        # A token inside an outer entity cannot have a missing tag, so mark it as unannotated here.
        unannotated = [doc[index : index + 1] for index in sorted(inner)]
        doc.spans[ANNOTATED_LABELS_KEY] = [*doc.spans.get(ANNOTATED_LABELS_KEY, ()), *unannotated]
    if record.id is not None:
        doc.user_data["id"] = record.id
    return doc


def _is_mistaken_for_complete(doc: Doc, spans_key: str) -> bool:
    """Beside a span group, missing tags mean "unknown" only in a Doc that has some O."""
    if any(token.ent_iob_ == "O" for token in doc):
        return False
    covered = {token.i for span in doc.spans[spans_key] for token in span}
    return len(covered) < len(doc)


class _Aligner:
    def __init__(self, doc: Doc, record: Record, align: str, notes: Notes) -> None:
        self.doc, self.text, self.place = doc, record.text, record.where
        self.align, self.notes = align, notes
        self.edges = TokenEdges(doc, record.text)
        self.unknown: set[int] = set()
        self.unplaced: set[int] = set()  # the tokens of spans that the Doc cannot hold
        self.lost: list[Characters] = []

    def annotate(self, record: Record, spans_key: str | None) -> None:
        spans = self._distinct(self._spans(record.entities))
        entities = filter_spans(spans)
        kept = set(map(id, entities))
        dropped = [span for span in spans if id(span) not in kept]
        self.unknown.update(index for span in dropped for index in range(span.start, span.end))
        if spans_key is not None:
            self.doc.spans[spans_key] = sorted(spans, key=lambda span: (span.start, -span.end))
        else:
            for span in dropped:
                what = "span that overlaps a longer or earlier one, dropped"
                self.notes.warn(what, self._where_span(span), advice=KEEP_EVERY_SPAN)
                self.lost.append((span.start_char, span.end_char, span.label_))
        add_lost_spans(self.doc, self.lost)
        if record.annotated_labels:
            segments = [(self.edges.touched(one), one.label) for one in record.annotated_labels]
            self.doc.spans[ANNOTATED_LABELS_KEY] = [
                Span(self.doc, tokens.start, tokens.stop, label) for tokens, label in segments
            ]
        if record.rejected:
            self.doc.spans[INCORRECT_SPANS_KEY] = self._spans(record.rejected)
        for mention in record.unknown:
            self.unplaced.update(self.edges.touched(mention))
        self.unknown |= self.unplaced
        for entity in entities:
            self.unknown.difference_update(range(entity.start, entity.end))
        self.doc.set_ents(
            entities,
            missing=[self.doc[index : index + 1] for index in self.unknown],
            default="outside" if record.complete else "missing",
        )

    def where(self, mention: Mention) -> str:
        return f"{self.place}: {mention.label} {excerpt(self.text[mention.start : mention.end])}"

    def _where_span(self, span: Span) -> str:
        return self.where(Mention(span.start_char, span.end_char, span.label_))

    def _spans(self, annotated: list[Mention]) -> list[Span]:
        spans = []
        for written in annotated:
            mention = self.edges.trimmed(written)
            if mention.start >= mention.end:
                self.notes.warn("span with no text, skipped (see `ends=...`)", self.where(written))
                continue
            if mention != written:
                self.notes.warn("span with whitespace at its edge, trimmed", self.where(written))
            label = normalize("NFC", mention.label)
            if tokens := self._aligned(mention):
                spans.append(Span(self.doc, tokens.start, tokens.stop, label))
            else:
                self.lost.append((mention.start, mention.end, label))
        return spans

    def _aligned(self, mention: Mention) -> range:
        touched, covered = self.edges.touched(mention), self.edges.covered(mention)
        if touched == covered:
            return touched
        if self.align == "expand":
            tokens, outcome = touched, "expanded"
        elif self.align == "contract" and (
            words := [i for i in covered if not self.doc[i].is_space]
        ):
            tokens, outcome = range(words[0], words[-1] + 1), "contracted"
        else:
            tokens, outcome = range(0), "its tokens left unknown (see `align=...`)"
        what = f"span with an edge inside a token, {outcome}"
        self.notes.warn(what, self.where(mention), advice="" if tokens else _UNKNOWN_ADVICE)
        # A token that is partly an entity is never taught as O.
        self.unplaced.update(touched)
        return tokens

    def _distinct(self, spans: list[Span]) -> list[Span]:
        distinct: dict[tuple[int, int, int], Span] = {}
        for span in spans:
            if distinct.setdefault((span.start, span.end, span.label), span) is not span:
                self.notes.inform("span given twice, kept once", self._where_span(span))
        return list(distinct.values())
