"""What trains, what calibrates and what scores. No text does the last and one of the others."""

from typing import NamedTuple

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
) -> Splits:
    """`folds` is 0 for none. By default a small corpus has them, unless dev and test are given."""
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
