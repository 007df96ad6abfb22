"""The report's lists of entities in context, which the reader filters by label and by kind."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from markupsafe import Markup
from spacy.tokens import Span

from ..runtime.annotation.confidence import get_confidence
from .analysis import ERROR_KINDS, Mistake, Sample
from .comparison import Comparison
from .excerpts import Excerpts
from .label_errors import LabelError

# A longer list makes the page slow to open.
_MOST_ROWS, _MOST_LABEL_ERRORS = 1000, 50


class Item(NamedTuple):
    kind: str
    labels: tuple[str, ...]  # it is listed under each
    note: str
    place: str
    excerpts: Callable[[], list[Markup]]  # one for each column; cut only if the item is shown


class Listing(NamedTuple):
    columns: list[str]
    shown: list[Item]
    total: int
    # How many of all the items each choice of a filter has.
    kinds: dict[str, int]
    labels: dict[str, int]


def list_mistakes(mistakes: Sequence[Mistake], sample: Sample, excerpts: Excerpts) -> Listing:
    """The most confident first, and so missed entities last."""

    def item(mistake: Mistake) -> Item:
        confidence = _confidence(mistake)
        note = "" if confidence is None else f"confidence {confidence:.3f}"
        return _item(mistake, mistake.kind, note, [sample], excerpts)

    ordered = sorted(mistakes, key=lambda m: (-(_confidence(m) or 0), *_position(m)))
    return _listing(["Gold", "Predicted"], list(map(item, ordered)), ERROR_KINDS, _MOST_ROWS)


def list_changes(comparison: Comparison, sample: Sample, excerpts: Excerpts) -> Listing:
    """In the order of the data."""
    changes = [
        *((mistake, "fixed", f"before: {mistake.kind}") for mistake in comparison.fixed),
        *((mistake, "broken", f"now: {mistake.kind}") for mistake in comparison.broken),
    ]
    changes.sort(key=lambda change: _position(change[0]))
    items = [_item(*change, [comparison.other, sample], excerpts) for change in changes]
    columns = ["Gold", comparison.other_name, "This model"]
    return _listing(columns, items, ["fixed", "broken"], _MOST_ROWS)


def list_label_errors(errors: Sequence[tuple[str, LabelError]], excerpts: Excerpts) -> Listing:
    """Each comes with its place, and the least probable is first."""

    def item(place: str, error: LabelError) -> Item:
        def show() -> list[Markup]:
            sides = error.gold, error.predicted
            return [excerpts.show(error.span.doc, [error.span], side) for side in sides]

        labels = _labels([*error.gold, *error.predicted])
        return Item("", labels, f"probability {error.probability:.1e}", place, show)

    items = [item(*pair) for pair in errors[:_MOST_LABEL_ERRORS]]
    return _listing(["Gold", "Predicted"], items, [], _MOST_LABEL_ERRORS)


def _item(
    mistake: Mistake, kind: str, note: str, samples: list[Sample], excerpts: Excerpts
) -> Item:
    """Its columns are the gold, and each sample's prediction."""
    examples = [sample.examples[mistake.doc] for sample in samples]
    docs = [examples[0].reference, *(example.predicted for example in examples)]
    place = samples[0].places[mistake.doc]
    return Item(
        kind,
        _labels(mistake.spans),
        note,
        place,
        lambda: [excerpts.show(doc, mistake.spans) for doc in docs],
    )


def _listing(columns: list[str], items: list[Item], kinds: Sequence[str], limit: int) -> Listing:
    """Past the limit, each label and kind takes its turn, so that no filter is left with none."""
    groups = defaultdict(list)
    for index, item in enumerate(items):
        groups[item.kind, item.labels].append(index)
    in_turns = (index for index in chain(*zip_longest(*groups.values())) if index is not None)
    by_kind = Counter(item.kind for item in items)
    by_label = Counter(label for item in items for label in item.labels)
    return Listing(
        columns,
        [items[index] for index in sorted(islice(in_turns, limit))],
        len(items),
        {kind: by_kind[kind] for kind in kinds},
        dict(by_label.most_common()),
    )


def _labels(spans: Iterable[Span]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(span.label_ for span in spans if span.label_))


def _confidence(mistake: Mistake) -> float | None:
    return None if mistake.predicted is None else get_confidence(mistake.predicted)


def _position(mistake: Mistake) -> tuple[int, int]:
    return mistake.doc, mistake.spans[0].start_char
