"""What trains, what calibrates and what scores. No text does the last and one of the others."""

from typing import NamedTuple

from ...data import splitting
from ...runtime.errors import InputError
from .gold import Text, count_entities, count_tokens

# Up to here, a held-out tenth is too little to score on and too much to do without.
SMALL_TOKENS = 60_000
# With the model of all the data, that is two runs for each of two cores.
_FOLDS = 3
_HELD_OUT, _SMALL_TEST = 0.1, 0.2
# Another seed is tried only if a part of the split has no entity.
_SEEDS = 20


class Split(NamedTuple):
    train: list[Text]
    scored: list[Text]


class Splits(NamedTuple):
    train: list[Text]
    dev: list[Text]
    test: list[Text]
    folds: list[Split]  # of `train`
    # What the final model learns from: `train`, and in a small corpus what was held out of it too.
    final: list[Text]
    dev_is_given: bool
    test_is_given: bool

    @property
    def refits(self) -> bool:
        """Whether the final model is another than the one that learns from `train`."""
        return len(self.final) > len(self.train)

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
        parts = _select(data, splitting.folds(_groups(data), folds))
        made = [Split(_without(data, part), part) for part in parts]
        return Splits(data, dev, test, made, data, bool(dev), bool(test))

    fractions = {} if test else {"test": _SMALL_TEST if is_small else _HELD_OUT}
    if not dev and count_groups([text for text in data if count_entities([text], spans_key)]) > 4:
        fractions["dev"] = _HELD_OUT
    *parts, train = _hold_out(data, list(fractions.values()), spans_key)
    held_out = {"dev": dev, "test": test, **dict(zip(fractions, parts, strict=True))}
    final = data if is_small else train
    return Splits(train, held_out["dev"], held_out["test"], [], final, bool(dev), bool(test))


def smaller(split: Split, quarters: int) -> Split:
    """With part of its training data. Each size holds the sizes below it."""
    parts = _select(split.train, splitting.folds(_groups(split.train), 4, seed=_SEEDS))
    return split._replace(train=[text for part in parts[:quarters] for text in part])


def count_groups(texts: list[Text]) -> int:
    return splitting.count_groups(_groups(texts))


def _hold_out(data: list[Text], fractions: list[float], spans_key: str | None) -> list[list[Text]]:
    for seed in range(_SEEDS):
        parts = _select(data, splitting.holdout_split(_groups(data), fractions, seed))
        if all(count_entities(part, spans_key) for part in parts):
            return parts
    raise InputError("too few documents have entities to hold some out. Pass --dev and --test.")


def _groups(texts: list[Text]) -> list[int]:
    return [text.group for text in texts]


def _select(texts: list[Text], parts: list[list[int]]) -> list[list[Text]]:
    return [[texts[index] for index in part] for part in parts]


def _without(texts: list[Text], part: list[Text]) -> list[Text]:
    groups = set(_groups(part))
    return [text for text in texts if text.group not in groups]
