"""The entities that Docs already hold, as arrays."""

from collections.abc import Iterable

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..decoding.tags import TagSet
from ..spans import SpanArrays
from ..text.tokens import Tokens

# spaCy's values for ENT_IOB. A blocked token is one that begins an entity with no label.
IOB_MISSING, IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = range(4)


def marked_spans(tokens: Tokens) -> SpanArrays:
    """Entities and blocked tokens, counted over all tokens. Labels are hashes; 0 is blocked."""
    iob = tokens.all(ENT_IOB)
    starts = (iob == IOB_BEGIN).nonzero()[0]
    stops = np.append((iob != IOB_INSIDE).nonzero()[0], len(iob))
    return SpanArrays(
        starts, stops[stops.searchsorted(starts, "right")], tokens.all(ENT_TYPE)[starts]
    )


def entities_of(doc: Doc, spans_key: str | None) -> list[Span]:
    """`doc.ents`, or with a key, that group's distinct labelled spans: by start, outer first."""
    if spans_key is None:
        return list(doc.ents)
    found = {
        (span.start, -span.end, span.label_): span
        for span in doc.spans.get(spans_key, ())
        if span.label and span.start < span.end
    }
    return [found[key] for key in sorted(found)]


def labelled_spans(tokens: Tokens, spans_key: str | None) -> SpanArrays:
    """`entities_of` each Doc, counted over all tokens. Labels are hashes."""
    if spans_key is None:
        marked = marked_spans(tokens)
        return marked.select(marked.labels != 0)
    rows = [
        (offset + span.start, offset + span.end, span.label)
        for offset, doc in zip(tokens.doc_starts.tolist(), tokens.docs, strict=False)
        for span in entities_of(doc, spans_key)
    ]
    starts, ends, labels = np.array(rows, np.uint64).reshape(-1, 3).T
    return SpanArrays(starts.astype(np.int64), ends.astype(np.int64), labels)


def over_kept_tokens(spans: SpanArrays, tokens: Tokens) -> SpanArrays:
    """This trims whitespace from the edges, and so leaves a span of whitespace empty."""
    return SpanArrays(tokens.next_kept(spans.starts), tokens.next_kept(spans.ends), spans.labels)


def over_all_tokens(spans: SpanArrays, tokens: Tokens) -> SpanArrays:
    if tokens.keeps_all:
        return spans
    positions = tokens.positions
    return SpanArrays(positions[spans.starts], positions[spans.ends - 1] + 1, spans.labels)


def add_label_strings(vocab: Vocab, labels: Iterable[str]) -> None:
    """So that they outlive a memory zone."""
    for label in labels:
        vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]


def label_indices(tags: TagSet) -> dict[int, int]:
    return {get_string_id(label): tags.labels.index(label) for label in tags.labels}


def with_label_indices(spans: SpanArrays, indices: dict[int, int]) -> SpanArrays:
    """From hashes to indices. A label that is not listed becomes -1."""
    labels = [indices.get(label, -1) for label in spans.labels.tolist()]
    return spans._replace(labels=np.array(labels, np.int64))
