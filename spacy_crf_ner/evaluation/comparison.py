"""Two models on the same gold: how their F1 differs, and which entities changed."""

from collections import defaultdict
from typing import NamedTuple

from spacy.tokens import Span

from . import analysis
from .analysis import Mention, Mistake, Sample
from .intervals import difference_interval


class Difference(NamedTuple):
    name: str
    f1: float
    other_f1: float
    interval: tuple[float, float]  # of `f1 - other_f1`: 95%, and paired by document

    @property
    def gain(self) -> float:
        return self.f1 - self.other_f1

    @property
    def verdict(self) -> str:
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "unclear"

    def __str__(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        return f"{100 * self.gain:+.1f} F1 (95% interval {low:+.1f} to {high:+.1f})"


class Comparison(NamedTuple):
    other_name: str
    other: Sample
    total: Difference
    by_label: list[Difference]
    fixed: list[Mistake]  # the other model's mistakes that this one does not make
    broken: list[Mistake]  # this model's mistakes that the other does not make


def compare(sample: Sample, other: Sample, other_name: str) -> Comparison:
    """The two samples must hold the same gold Docs, in the same order."""
    ours, theirs = analysis.mentions(sample), analysis.mentions(other)

    def difference(name: str, label: str | None) -> Difference:
        counts, other_counts = (
            analysis.outcomes(_with_label(predicted, label), _with_label(gold, label), sample)
            for predicted, gold in (ours, theirs)
        )
        f1, other_f1 = (analysis.prf(each).fscore for each in (counts, other_counts))
        return Difference(name, f1, other_f1, difference_interval(counts, other_counts))

    labels = analysis.labels_by_support(ours[0] + theirs[0], ours[1])
    mistakes, other_mistakes = analysis.mistakes(*ours), analysis.mistakes(*theirs)
    return Comparison(
        other_name,
        other,
        difference("All", None),
        [difference(label, label) for label in labels],
        fixed=_not_shared(other_mistakes, mistakes),
        broken=_not_shared(mistakes, other_mistakes),
    )


def _with_label(mentions: list[Mention], label: str | None) -> list[Mention]:
    return mentions if label is None else [m for m in mentions if m.span.label_ == label]


def _not_shared(mistakes: list[Mistake], others: list[Mistake]) -> list[Mistake]:
    """An entity that both models get wrong, in whatever way, is neither fixed nor broken."""
    also_missed = {(m.doc, analysis.characters(m.gold)) for m in others if m.gold is not None}
    also_wrong: defaultdict[int, set[int]] = defaultdict(set)
    for other in others:
        if other.predicted is not None:
            also_wrong[other.doc].update(_covered(other.predicted))

    def is_shared(mistake: Mistake) -> bool:
        if mistake.gold is not None:
            return (mistake.doc, analysis.characters(mistake.gold)) in also_missed
        return not also_wrong[mistake.doc].isdisjoint(_covered(mistake.spans[0]))

    return [mistake for mistake in mistakes if not is_shared(mistake)]


def _covered(span: Span) -> range:
    return range(span.start_char, span.end_char)
