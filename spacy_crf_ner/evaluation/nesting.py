"""How the spans of a corpus lie on one another."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from spacy.tokens import Span


def overlapping_pairs(spans: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """The spans of one Doc, by start and the outer first. Each pair keeps that order."""
    unfinished: list[Span] = []
    for span in spans:
        unfinished = [earlier for earlier in unfinished if earlier.end > span.start]
        yield from ((earlier, span) for earlier in unfinished)
        unfinished.append(span)


def count_nesting(docs: Iterable[Sequence[Span]]) -> Counter[str]:
    """How many spans stand in each relation to some other. A span may stand in several."""
    counts: Counter[str] = Counter()
    for spans in docs:
        found = set()
        for first, second in overlapping_pairs(spans):
            if second.end > first.end:
                relations = [("cross another", span) for span in (first, second)]
            elif len(first) == len(second):
                relations = [("share their bounds with another", span) for span in (first, second)]
            else:
                relations = [("lie inside a longer one", second)]
                if first.label == second.label:
                    relations.append(("lie inside one of their own label", second))
            found |= {(name, span.start, span.end, span.label) for name, span in relations}
        counts.update(name for name, *_ in sorted(found))
    return counts
