"""Faults in annotated data that need no model to find."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..data.text_index import text_key
from ..pipeline.inference import make_example
from ..pipeline.tokenizer_limit import stall_cause
from ..runtime.annotation.entities import IOB_MISSING, entities_of
from ..runtime.errors import InputError
from ..runtime.spans import SpanArrays
from ..runtime.text.fine_tokenizer import FineTokenizer
from ..runtime.text.tokenizers import WORDS_FOR_CHARACTERS, bypassing_characters
from ..runtime.text.tokens import Tokens
from ..training.alignment import Alignment
from ..training.annotated_labels import ANNOTATED_LABELS_KEY, partly_annotated_segments
from ..training.gold import gold_entities, known_outside, unknown_tokens
from ..training.span_gold import MAX_DEPTH, too_deep
from .nesting import count_nesting

RARE_BELOW = 50
_NO_OUTSIDE = (
    "the data has entities, but no token marked as outside (O). Nothing teaches the model what is "
    "not an entity, so it will find them everywhere. Mark the other tokens O in texts that are "
    "fully annotated, or set components.crf_ner.coverage to the share of entities that are marked."
)


class Finding(NamedTuple):
    title: str
    advice: str
    cases: list[str]


class DataCheck(NamedTuple):
    tokens: int
    unknown_tokens: int
    labels: Counter[str]
    findings: list[Finding]
    warnings: list[str]
    nesting: Counter[str]


def refuse_spans_only(docs: Sequence[Doc], source: Path, rejected_keys: Collection[str]) -> None:
    """Data made for `spancat` looks like text with no entity, so the model would find none."""
    if any(doc.ents for doc in docs):
        return
    for key, count in span_groups(docs, rejected_keys).most_common(1):
        raise InputError(
            f'{source}: its {count} annotated spans are only in doc.spans["{key}"], and '
            "crf_ner learns from doc.ents, which is empty. crf_spans learns from that group: pass "
            f"--spans-key {key}, here and to `init --preset spans`. Or copy the spans over, with "
            f'doc.set_ents(spacy.util.filter_spans(doc.spans["{key}"])).'
        )


def require_span_group(docs: Sequence[Doc], source: Path, spans_key: str) -> None:
    if not any(spans_key in doc.spans for doc in docs):
        others = " or ".join(span_groups(docs, ()))
        raise InputError(
            f'{source}: crf_spans learns from doc.spans["{spans_key}"], which no Doc has. Convert '
            f"the data, or this very file, with `spacy crf-ner convert --spans-key {spans_key}`"
            + (f", or pass --spans-key {others}." if others else ".")
        )


def span_groups(docs: Sequence[Doc], rejected_keys: Collection[str]) -> Counter[str]:
    """How many annotated spans each group holds."""
    keys = {key for doc in docs for key in doc.spans} - {ANNOTATED_LABELS_KEY, *rejected_keys}
    return +Counter({key: sum(len(entities_of(doc, key)) for doc in docs) for key in sorted(keys)})


def set_aside_stalling(nlp: Language, gold: Iterable[Doc]) -> tuple[list[Doc], list[str]]:
    """The Docs, and why any were left out. An empty Doc stands in, to keep the numbering."""
    docs, causes = list(gold), []
    for index, doc in enumerate(docs):
        if not doc.has_unknown_spaces and (cause := stall_cause(nlp.tokenizer, doc.text)):
            causes.append(f"{where(doc, index)} is left out: {cause}")
            docs[index] = Doc(nlp.vocab)
    return docs, causes


def check_data(
    nlp: Language,
    docs: Sequence[Doc],
    dev: Sequence[Doc] | None,
    spans_key: str | None = None,
    max_depth: int = MAX_DEPTH,
) -> DataCheck:
    """Of `doc.ents`, or with `spans_key` of that group, as `crf_spans` reads it."""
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
        return list(_described(tokens, gold.original.select(which)))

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
            "Duplicate texts", "Each counts once more in training.", _duplicates(docs, entities)
        ),
        Finding(
            "Strings labelled in different ways",
            "Some are ambiguous; others show where the guidelines were read differently.",
            _inconsistent(docs, entities, spans_key),
        ),
    ]
    if spans_key is not None:
        findings += _span_findings(docs, spans_key, max_depth)
    if bypassing := bypassing_characters(nlp, docs):
        cases = [where(docs[index], index) for index in bypassing]
        findings.insert(0, Finding("Docs split into words", WORDS_FOR_CHARACTERS, cases))
    if dev is not None:
        dev_labels = (span.label_ for doc in dev for span in entities_of(doc, spans_key))
        unlearned = Counter(label for label in dev_labels if label not in labels)
        findings += [
            Finding("Train/dev leakage", "These flatter the dev score.", _leaked(docs, dev)),
            Finding(
                "Labels only in the dev data",
                "The model cannot learn them.",
                [f"{label}: {count}" for label, count in unlearned.most_common()],
            ),
        ]
    if spans_key is None:
        unknown = tokens.all(ENT_IOB) == IOB_MISSING
        warnings = [_NO_OUTSIDE] if labels and not known_outside(alignment).any() else []
    else:
        unknown, warnings = unknown_tokens(tokens, spans_key), []
    size = int(tokens.doc_starts[-1])
    return DataCheck(size, int(unknown.sum()), labels, findings, warnings, count_nesting(entities))


def _span_findings(docs: Sequence[Doc], spans_key: str, max_depth: int) -> list[Finding]:
    return [
        Finding(
            "Spans nested too deep",
            f"crf_spans lays at most max_depth ({max_depth}) spans of one label over a token. "
            "These cannot be learned, and count as missed.",
            [
                f"{where(doc, index)}: {span.label_}: {in_context(span)}"
                for index, doc in enumerate(docs)
                for span in too_deep(doc, spans_key, max_depth)
            ],
        ),
        Finding(
            f'Docs with no doc.spans["{spans_key}"]',
            "They count as not annotated. An empty group says that a Doc has no spans.",
            [where(doc, i) for i, doc in enumerate(docs) if doc and spans_key not in doc.spans],
        ),
    ]


def where(doc: Doc, index: int) -> str:
    return f"doc {index + 1}" + (f" (id {doc.user_data['id']})" if "id" in doc.user_data else "")


def in_context(span: Span) -> str:
    doc = span.doc
    before, after = doc[max(0, span.start - 5) : span.start], doc[span.end : span.end + 5]
    return _one_line(f"{before.text_with_ws}[{span.text}]{span[-1].whitespace_}{after.text}")


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _described(tokens: Tokens, spans: SpanArrays) -> Iterator[str]:
    for index, (start, end, label) in zip(tokens.doc_of(spans.starts), spans.tuples(), strict=True):
        doc, offset = tokens.docs[index], int(tokens.doc_starts[index])
        span = Span(doc, start - offset, end - offset, label)
        yield f"{where(doc, index)}: {span.label_}: {in_context(span)}"


def _duplicates(docs: Sequence[Doc], entities: list[list[Span]]) -> list[str]:
    by_text = defaultdict(list)
    for index, doc in enumerate(docs):
        by_text[text_key(doc.text)].append(index)
    cases = []
    for indices in sorted(by_text.values(), key=len, reverse=True):
        if len(indices) > 1 and len(docs[indices[0]]):
            readings = {tuple((text_key(e.text), e.label) for e in entities[i]) for i in indices}
            places = ", ".join(where(docs[index], index) for index in indices[:3])
            cases.append(
                f"{len(indices)} times{', labelled differently' if len(readings) > 1 else ''}: "
                f"{places}{', ...' if len(indices) > 3 else ''}: "
                f"{_one_line(docs[indices[0]].text[:60])}"
            )
    return cases


def _leaked(docs: Sequence[Doc], dev: Sequence[Doc]) -> list[str]:
    trained_on = {text_key(doc.text): where(doc, index) for index, doc in enumerate(docs)}
    return [
        f"dev {where(doc, index)} is {source}: {_one_line(doc.text[:60])}"
        for index, doc in enumerate(dev)
        if (source := trained_on.get(text_key(doc.text)))
    ]


def _inconsistent(
    docs: Sequence[Doc], entities: list[list[Span]], spans_key: str | None
) -> list[str]:
    """By how many mentions differ from their string's commonest reading."""
    readings: dict[tuple[int, ...], Counter[str]] = defaultdict(Counter)
    texts, lengths = {}, defaultdict(set)
    for spans in entities:
        # Labels that share their bounds are one reading.
        for _, group in groupby(spans, key=lambda span: (span.start, span.end)):
            entity, *others = group
            words = tuple(token.orth for token in entity)
            readings[words]["+".join(span.label_ for span in (entity, *others))] += 1
            texts[words] = entity.text
            lengths[words[0]].add(len(words))
    for doc, spans in zip(docs, entities, strict=True):
        outside = _words_outside(doc, spans, spans_key)
        silent = partly_annotated_segments(doc)
        for start, first in enumerate(() if silent else outside):
            for words in {tuple(outside[start : start + n]) for n in lengths.get(first, ())}:
                if words in readings:
                    readings[words]["no label"] += 1
    mixed = [(words, counts) for words, counts in readings.items() if len(counts) > 1]
    mixed.sort(key=lambda item: max(item[1].values()) - item[1].total())
    return [
        f"{_one_line(texts[words])}: "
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
