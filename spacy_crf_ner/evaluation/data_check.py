"""Faults in annotated data that need no model to find."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..data.source import printable
from ..data.text_index import text_key
from ..pipeline.inference import make_example
from ..runtime.annotation.entities import IOB_MISSING, entities_of
from ..runtime.spans import SpanArrays
from ..runtime.text.fine_tokenizer import FineTokenizer
from ..runtime.text.tokenizers import WORDS_FOR_CHARACTERS, bypassing_characters
from ..runtime.text.tokens import Tokens
from ..training.alignment import Alignment
from ..training.annotated_labels import partly_annotated_segments
from ..training.gold import gold_entities, unknown_tokens
from ..training.span_gold import MAX_DEPTH, too_deep
from .nesting import count_nesting

RARE_BELOW = 50


class Finding(NamedTuple):
    title: str
    advice: str
    cases: list[str]


class DataCheck(NamedTuple):
    tokens: int
    unknown_tokens: int
    labels: Counter[str]
    findings: list[Finding]
    nesting: Counter[str]


def check_data(
    nlp: Language,
    docs: Sequence[Doc],
    dev: Sequence[Doc] | None,
    spans_key: str | None = None,
    max_depth: int = MAX_DEPTH,
    *,
    places: Sequence[str] = (),
    dev_places: Sequence[str] = (),
) -> DataCheck:
    """Check `doc.ents`, or with `spans_key` that group, as `crf_spans` reads it.

    The findings name each Doc by its place, or else by its number.
    """
    places = places or _numbered(docs)
    entities = [entities_of(doc, spans_key) for doc in docs]
    alignment = Alignment(
        [make_example(nlp, doc) for doc in docs],
        hide_markup=isinstance(nlp.tokenizer, FineTokenizer),
    )
    gold, tokens = gold_entities(alignment, spans_key), alignment.gold
    labels = Counter(tokens.label_names(gold.original))
    starts = tokens.sentence_starts()
    crossing = starts.searchsorted(gold.original.starts, "right") < starts.searchsorted(
        gold.original.ends
    )

    def listed(which: np.ndarray) -> list[str]:
        return list(_described(tokens, gold.original.select(which), places))

    findings = [
        Finding(
            "Rare labels",
            f"A label needs about {RARE_BELOW} examples to be learned.",
            [f"{label}: {count}" for label, count in labels.most_common() if count < RARE_BELOW],
        ),
        Finding(
            "Misaligned spans",
            "An edge lies inside a token, so training takes those tokens as unknown.",
            listed(gold.misaligned),
        ),
        Finding(
            "Spans with whitespace at an edge",
            "Training trims it, and markup too.",
            listed(gold.trimmed),
        ),
        Finding(
            "Spans over a sentence start",
            "They cannot be predicted once an earlier component sets that start.",
            listed(crossing),
        ),
        Finding(
            "Duplicate texts",
            "Each counts once more in training.",
            _duplicates(docs, entities, places),
        ),
        Finding(
            "Strings labelled in different ways",
            "Some are ambiguous; others show where the guidelines were read differently.",
            _inconsistent(docs, entities, spans_key),
        ),
    ]
    if spans_key is not None:
        findings += _span_findings(docs, places, spans_key, max_depth)
    if bypassing := bypassing_characters(nlp, docs):
        cases = [places[index] for index in bypassing]
        findings.insert(0, Finding("Docs split into words", WORDS_FOR_CHARACTERS, cases))
    if dev is not None:
        dev_labels = (span.label_ for doc in dev for span in entities_of(doc, spans_key))
        unlearned = Counter(label for label in dev_labels if label not in labels)
        findings += [
            Finding(
                "Train/dev leakage",
                "These flatter the dev score.",
                _leaked(docs, places, dev, dev_places or _numbered(dev)),
            ),
            Finding(
                "Labels only in the dev data",
                "The model cannot learn them.",
                [f"{label}: {count}" for label, count in unlearned.most_common()],
            ),
        ]
    if spans_key is None:
        unknown = tokens.all(ENT_IOB) == IOB_MISSING
    else:
        unknown = unknown_tokens(tokens, spans_key)
    size = int(tokens.doc_starts[-1])
    return DataCheck(size, int(unknown.sum()), labels, findings, count_nesting(entities))


def _span_findings(
    docs: Sequence[Doc], places: Sequence[str], spans_key: str, max_depth: int
) -> list[Finding]:
    return [
        Finding(
            "Spans nested too deep",
            f"crf_spans lays at most max_depth ({max_depth}) spans of one label over a token. "
            "These cannot be learned, and count as missed.",
            [
                f"{place}: {span.label_}: {in_context(span)}"
                for doc, place in zip(docs, places, strict=True)
                for span in too_deep(doc, spans_key, max_depth)
            ],
        ),
        Finding(
            f'Docs with no doc.spans["{spans_key}"]',
            "They count as not annotated. An empty group says that a Doc has no spans.",
            [places[index] for index, doc in enumerate(docs) if spans_key not in doc.spans],
        ),
    ]


def _numbered(docs: Sequence[Doc]) -> list[str]:
    return [f"doc {number}" for number in range(1, len(docs) + 1)]


def in_context(span: Span) -> str:
    doc = span.doc
    before, after = doc[max(0, span.start - 5) : span.start], doc[span.end : span.end + 5]
    return printable(f"{before.text_with_ws}[{span.text}]{span[-1].whitespace_}{after.text}")


def _described(tokens: Tokens, spans: SpanArrays, places: Sequence[str]) -> Iterator[str]:
    for index, (start, end, label) in zip(tokens.doc_of(spans.starts), spans.tuples(), strict=True):
        doc, offset = tokens.docs[index], int(tokens.doc_starts[index])
        span = Span(doc, start - offset, end - offset, label)
        yield f"{places[index]}: {span.label_}: {in_context(span)}"


def _duplicates(
    docs: Sequence[Doc], entities: list[list[Span]], places: Sequence[str]
) -> list[str]:
    by_text = defaultdict(list)
    for index, doc in enumerate(docs):
        by_text[text_key(doc.text)].append(index)
    cases = []
    for indices in sorted(by_text.values(), key=len, reverse=True):
        if len(indices) > 1:
            annotations = {tuple((text_key(e.text), e.label) for e in entities[i]) for i in indices}
            listed = ", ".join(places[index] for index in indices[:3])
            cases.append(
                f"{len(indices)} times{', labelled differently' if len(annotations) > 1 else ''}: "
                f"{listed}{', ...' if len(indices) > 3 else ''}: "
                f"{printable(docs[indices[0]].text[:60])}"
            )
    return cases


def _leaked(
    docs: Sequence[Doc], places: Sequence[str], dev: Sequence[Doc], dev_places: Sequence[str]
) -> list[str]:
    trained_on = {text_key(doc.text): place for doc, place in zip(docs, places, strict=True)}
    return [
        f"dev {place} is {source}: {printable(doc.text[:60])}"
        for doc, place in zip(dev, dev_places, strict=True)
        if (source := trained_on.get(text_key(doc.text)))
    ]


def _inconsistent(
    docs: Sequence[Doc], entities: list[list[Span]], spans_key: str | None
) -> list[str]:
    """By how many mentions differ from their string's commonest label."""
    label_counts: dict[tuple[int, ...], Counter[str]] = defaultdict(Counter)
    texts, lengths = {}, defaultdict(set)
    for spans in entities:
        # Labels that share their bounds count as one label.
        for _, group in groupby(spans, key=lambda span: (span.start, span.end)):
            entity, *others = group
            words = tuple(token.orth for token in entity)
            label_counts[words]["+".join(span.label_ for span in (entity, *others))] += 1
            texts[words] = entity.text
            lengths[words[0]].add(len(words))
    for doc, spans in zip(docs, entities, strict=True):
        outside = _words_outside(doc, spans, spans_key)
        is_partly_annotated = partly_annotated_segments(doc)
        for start, first in enumerate(() if is_partly_annotated else outside):
            for words in {tuple(outside[start : start + n]) for n in lengths.get(first, ())}:
                if words in label_counts:
                    label_counts[words]["no label"] += 1
    mixed = [(words, counts) for words, counts in label_counts.items() if len(counts) > 1]
    mixed.sort(key=lambda item: max(item[1].values()) - item[1].total())
    return [
        f"{printable(texts[words])}: "
        + ", ".join(f"{label} {n}" for label, n in counts.most_common())
        for words, counts in mixed
    ]


def _words_outside(doc: Doc, spans: list[Span], spans_key: str | None) -> list[int]:
    """0 stands for any token that is not known to be outside, so no string matches over it."""
    known = [token.ent_iob_ == "O" for token in doc]
    if spans_key is not None and (spans_key not in doc.spans or not any(known)):
        known = [spans_key in doc.spans] * len(doc)
    for span in spans:
        known[span.start : span.end] = [False] * len(span)
    return [token.orth * outside for token, outside in zip(doc, known, strict=True)]
