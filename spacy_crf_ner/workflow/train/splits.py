"""What trains, what calibrates and what scores. No text does the last and one of the others."""

from collections.abc import Callable
from typing import NamedTuple

from ...evaluation.data_check import text_key
from ...runtime.errors import InputError
from .gold import Text, count_entities, count_tokens
from .groups import count_groups, deal

# Up to here, a held-out tenth is too little to score on and too much to do without.
SMALL_TOKENS = 60_000
# With the model of all the data, that is two runs for each of two cores.
_FOLDS = 3


class Split(NamedTuple):
    train: list[Text]
    scored: list[Text]


class Splits(NamedTuple):
    train: list[Text]
    dev: list[Text]
    test: list[Text]
    folds: list[Split]  # of `train`

    @property
    def headline(self) -> list[Split]:
        """Those that the score is from."""
        return [Split(self.train, self.test)] if self.test else self.folds


def make_splits(
    data: list[Text],
    dev: list[Text],
    test: list[Text],
    *,
    folds: int | None,
    spans_key: str | None,
    log: Callable[[str], None],
) -> Splits:
    """`folds` is 0 for none. By default a small corpus has them, unless dev and test are given."""
    dev = _without(dev, "dev", test, "test", log)
    data = _without(_without(data, "training", test, "test", log), "training", dev, "dev", log)
    if not count_entities(data, spans_key):
        raise InputError("every training text with an entity stands in the dev or test data too.")
    groups, is_small = count_groups(data), count_tokens(data) <= SMALL_TOKENS
    if groups < 2 and not test:
        raise InputError(
            f"{data[0].place}: one short text cannot both train and score a model. "
            "Label more, or pass --test."
        )
    if folds is None:
        folds = min(_FOLDS, groups) if is_small and groups > 1 and not (dev and test) else 0
    if folds > groups:
        raise InputError(f"--folds {folds}: the data can be split in at most {groups} parts.")
    if folds:
        piles = deal(data, folds, spans_key)
        return Splits(data, dev, test, [Split(_but(data, pile), pile) for pile in piles])

    piles = deal(data, min(10, groups), spans_key)
    piles = [pile for pile in piles if count_entities(pile, spans_key)]
    if not test and len(piles) < 2:
        raise InputError("too few documents have entities to hold some out. Pass --test.")
    if not test:
        test = piles.pop() + (piles.pop() if is_small and len(piles) > 6 else [])
        data = _but(data, test)
    if not dev and len(piles) > 3:
        dev = piles.pop()
        data = _but(data, dev)
    return Splits(data, dev, test, [])


def smaller(split: Split, quarters: int, spans_key: str | None) -> Split:
    """With part of its training data. Each size holds the sizes below it."""
    piles = deal(split.train, 4, spans_key)
    return split._replace(train=[text for pile in piles[:quarters] for text in pile])


def _but(texts: list[Text], pile: list[Text]) -> list[Text]:
    groups = {text.group for text in pile}
    return [text for text in texts if text.group not in groups]


def _without(
    texts: list[Text], name: str, others: list[Text], other_name: str, log: Callable[[str], None]
) -> list[Text]:
    """The side that scores stays whole, so that its score can be compared with anyone's."""
    taken = {text_key(text.doc.text) for text in others}
    shared = [text_key(text.doc.text) in taken for text in texts]
    if any(shared):
        log(
            f"  {sum(shared):,} {name} documents stand in the {other_name} data too, and are left "
            f"out of the {name} data. The first is {texts[shared.index(True)].place}."
        )
    return [text for text, is_shared in zip(texts, shared, strict=True) if not is_shared]
