"""The numbers in the report, from the same matching of entities as the scores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..runtime.annotation.entities import entities_of
from ..training.lost_spans import lost_spans
from ..training.scoring import match_entities
from .intervals import f1_interval

ERROR_KINDS = ("missed", "spurious", "wrong edge", "wrong label")


class Sample(NamedTuple):
    """Examples that have been through a pipeline."""

    examples: Sequence[Example]
    spans_key: str | None
    groups: Sequence[int]  # for each Example; those of a group are resampled together
    places: Sequence[str]  # for each Example, where its reader finds it
    trained_share: float = 1.0  # see `f1_interval`


class Mention(NamedTuple):
    doc: int
    span: Span
    matched: bool


class Mistake(NamedTuple):
    kind: str
    doc: int
    gold: Span | None
    predicted: Span | None

    @property
    def spans(self) -> list[Span]:
        """The gold one and the predicted one, or whichever there is."""
        return [span for span in (self.gold, self.predicted) if span is not None]


class Row(NamedTuple):
    name: str
    score: PRFScore
    interval: tuple[float, float]  # for F1: 95%, by resampling Docs

    def __str__(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        return f"F1 {100 * self.score.fscore:.1f} (95% interval {low:.1f} to {high:.1f})"


def mentions(sample: Sample) -> tuple[list[Mention], list[Mention]]:
    """Predicted and gold."""
    examples = sample.examples
    predicted, gold = (
        [Mention(e.doc, Span(docs[e.doc], e.start, e.end, e.label), e.matched) for e in entities]
        for entities, docs in zip(
            match_entities(examples, sample.spans_key),
            ([eg.predicted for eg in examples], [eg.reference for eg in examples]),
            strict=True,
        )
    )
    judged = {(mention.doc, characters(mention.span)) for mention in predicted}
    with_lost_spans = {doc for doc, eg in enumerate(examples) if lost_spans(eg.reference)}
    predicted, gold = (
        [m for m in side if m.doc not in with_lost_spans] for side in (predicted, gold)
    )
    for doc in sorted(with_lost_spans):
        reference = examples[doc].reference
        in_doc = map(characters, entities_of(reference, sample.spans_key))
        annotated = {*in_doc, *lost_spans(reference)}
        found = {characters(s): s for s in entities_of(examples[doc].predicted, sample.spans_key)}
        covered = np.zeros(len(reference.text), bool)
        for start, end, label in sorted(annotated):
            covered[start:end] = True
            span = reference.char_span(start, end, label, alignment_mode="expand")
            assert span is not None
            gold.append(Mention(doc, span, (start, end, label) in found))
        # Training took the tokens of a lost span as unknown, but they are known well enough.
        predicted += [
            Mention(doc, span, key in annotated)
            for key, span in found.items()
            if (doc, key) in judged or covered[key[0] : key[1]].any()
        ]
    return predicted, gold


def characters(span: Span) -> tuple[int, int, str]:
    return span.start_char, span.end_char, span.label_


def outcomes(predicted: list[Mention], gold: list[Mention], sample: Sample) -> np.ndarray:
    """`[groups, 3]`: true positives, false positives and false negatives."""
    kinds = (
        [mention.doc for mention in predicted if mention.matched],
        [mention.doc for mention in predicted if not mention.matched],
        [mention.doc for mention in gold if not mention.matched],
    )
    names, groups = np.unique(sample.groups, return_inverse=True)
    return np.stack([np.bincount(groups[docs], minlength=len(names)) for docs in kinds], 1)


def score_row(name: str, predicted: list[Mention], gold: list[Mention], sample: Sample) -> Row:
    counts = outcomes(predicted, gold, sample)
    return Row(name, prf(counts), f1_interval(counts, sample.trained_share))


def prf(counts: np.ndarray) -> PRFScore:
    """From what `outcomes` gives."""
    tp, fp, fn = counts.sum(0).tolist()
    return PRFScore(tp=tp, fp=fp, fn=fn)


def rows_by_label(predicted: list[Mention], gold: list[Mention], sample: Sample) -> list[Row]:
    labels = labels_by_support(predicted, gold)
    return _rows(predicted, gold, sample, lambda span: span.label_, labels)


def labels_by_support(predicted: list[Mention], gold: list[Mention]) -> list[str]:
    """The commonest gold label first."""
    support = Counter(mention.span.label_ for mention in gold)
    support.update(dict.fromkeys(sorted({mention.span.label_ for mention in predicted}), 0))
    return [label for label, _ in support.most_common()]


def rows_by_novelty(
    predicted: list[Mention], gold: list[Mention], sample: Sample, seen: Callable[[Span], bool]
) -> list[Row]:
    return _rows(
        predicted, gold, sample, lambda span: "Seen" if seen(span) else "Unseen", ["Seen", "Unseen"]
    )


def was_entity_in(training: Iterable[Doc], spans_key: str | None) -> Callable[[Span], bool]:
    known = {_name(entity) for doc in training for entity in entities_of(doc, spans_key)}
    return lambda span: _name(span) in known


def recall_by_nesting(gold: list[Mention]) -> dict[str, PRFScore]:
    """Of outer spans, and of inner ones: those inside a longer one."""
    scores = {"outer": PRFScore(), "inner": PRFScore()}
    furthest: dict[int, Span] = {}
    for doc, span, matched in sorted(gold, key=lambda m: (m.span.start, -m.span.end)):
        if span.end > furthest.setdefault(doc, span).end:
            furthest[doc] = span
        score = scores["inner" if len(span) < len(furthest[doc]) else "outer"]
        score.tp += matched
        score.fn += not matched
    return scores


def _rows(
    predicted: list[Mention],
    gold: list[Mention],
    sample: Sample,
    name_of: Callable[[Span], str],
    names: list[str],
) -> list[Row]:
    groups: dict[str, tuple[list[Mention], list[Mention]]] = {name: ([], []) for name in names}
    for side, found in enumerate((predicted, gold)):
        for mention in found:
            groups[name_of(mention.span)][side].append(mention)
    return [score_row(name, *sides, sample) for name, sides in groups.items()]


def mistakes(predicted: list[Mention], gold: list[Mention]) -> list[Mistake]:
    """A wrong prediction pairs with a missed entity: of its bounds, or the first it overlaps."""
    by_bounds = defaultdict(list)
    for mention in gold:
        if not mention.matched:
            by_bounds[_bounds(mention)].append(mention.span)
    found, others = [], []
    for mention in (mention for mention in predicted if not mention.matched):
        same_bounds = by_bounds[_bounds(mention)]
        if same_bounds and same_bounds[-1].label != mention.span.label:
            found.append(Mistake("wrong label", mention.doc, same_bounds.pop(), mention.span))
        else:
            others.append(mention)
    unpaired: defaultdict[int, list[Span]] = defaultdict(list)
    for (doc, *_), spans in sorted(by_bounds.items(), reverse=True):
        unpaired[doc] += spans
    for doc, span, _ in others:
        waiting = unpaired[doc]
        while waiting and waiting[-1].end_char <= span.start_char:
            found.append(Mistake("missed", doc, waiting.pop(), None))
        if waiting and waiting[-1].start_char < span.end_char:
            found.append(Mistake("wrong edge", doc, waiting.pop(), span))
        else:
            found.append(Mistake("spurious", doc, None, span))
    return found + [
        Mistake("missed", doc, span, None) for doc in unpaired for span in unpaired[doc]
    ]


def confusion(gold: list[Mention], errors: list[Mistake]) -> Counter[tuple[str | None, str | None]]:
    """By gold and predicted label. Only exact bounds pair up: a wrong edge counts as None."""
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    pairs.update((m.span.label_, m.span.label_) for m in gold if m.matched)
    for error in errors:
        wanted, got = (
            None if span is None else span.label_ for span in (error.gold, error.predicted)
        )
        pairs.update(
            [(wanted, None), (None, got)] if error.kind == "wrong edge" else [(wanted, got)]
        )
    return pairs


def _name(span: Span) -> str:
    return "".join(span.text.casefold().split())


def _bounds(mention: Mention) -> tuple[int, int, int]:
    """Its Doc and its characters, without whitespace at an edge."""
    text = mention.span.text
    start = mention.span.end_char - len(text.lstrip())
    return mention.doc, start, start + len(text.strip())
