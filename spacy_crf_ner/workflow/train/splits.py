"""Which gold texts train a model, which calibrate it, and which score it."""

from typing import NamedTuple

from ...data import splitting
from ...data.grouping import group_texts
from ...data.text_index import text_key
from ...runtime.errors import InputError
from .gold import Gold, Text, count_entities, count_tokens, labels_of
from .leakage import flag_near_duplicates, remove_leakage, without_near_duplicates
from .passages import passages
from .run_log import RunLog
from .settings import Settings

# Up to this size, a held-out tenth is too little to score on and too much to do without.
SMALL_TOKENS = 60_000
# With the final model, that makes two trainings for each of two cores.
_FOLDS = 3
_HELD_OUT, _SMALL_TEST = 0.1, 0.2
# Another seed is tried only if a part of the split has no entity.
_SEEDS = 20
# A corpus of fewer documents is cut into passages, so that it can be split.
_MIN_DOCUMENTS, _PASSAGE_TOKENS = 10, 1000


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
        """Whether the final model is trained separately from the one that learns from `train`."""
        return len(self.final) > len(self.train)

    @property
    def name(self) -> str:
        """Where the score is from. It is "agreement" for a student with no gold to score on."""
        if self.test:
            return "test"
        if self.folds:
            return "cross-validation"
        return "dev" if self.dev_is_given else "agreement"

    @property
    def held_out(self) -> list[Text]:
        """The texts that the score is from, with any near-duplicates. Empty if folds give it."""
        return self.test or ([] if self.folds else self.dev)

    @property
    def scored(self) -> list[Split]:
        """The splits that the score is from."""
        if self.name == "cross-validation":
            return self.folds
        return [Split(self.train, without_near_duplicates(self.held_out))]

    @property
    def scores_final_model(self) -> bool:
        """Whether the score is that of the saved model, and not of models trained on less."""
        return self.name != "cross-validation" and (self.test_is_given or not self.refits)

    def describe_score(self) -> str:
        if self.name == "cross-validation":
            return f"{len(self.folds)}-fold cross-validation over {len(self.train):,} documents"
        count = len(self.scored[0].scored)
        if self.name == "agreement":
            return "agreement with the teacher on held-out raw text, which is not accuracy"
        if self.name == "dev":
            return f"{count:,} dev documents, held out of all training"
        if self.scores_final_model:
            return f"{count:,} test documents, held out of all training and calibration"
        return (
            f"{count:,} test documents, held out of a model that learned from "
            f"{len(self.train):,} of the {len(self.final):,} documents"
        )


def make_splits(gold: Gold, settings: Settings, spans_key: str | None, log: RunLog) -> Splits:
    data, dev, test = remove_leakage(gold, spans_key, log)
    # The groups of dev and test data serve only the bootstrap, so nothing is said of them.
    silent = RunLog(lambda line: None)
    dev = flag_near_duplicates(grouped(dev, silent), "dev", data, spans_key, log)
    test = grouped(_cut_if_few(test, silent), silent)
    test = flag_near_duplicates(test, "test", data, spans_key, log)
    if not settings.split_gold:
        return Splits(data, dev, test, [], data, bool(dev), bool(test))

    grouping_log = silent if test else log
    data = grouped(_cut_if_few(data, grouping_log), grouping_log)
    folds = settings.folds
    if folds is None and (settings.teacher or settings.preset == "transformer"):
        folds = 0
    splits = split_data(Gold(data, dev, test), folds, spans_key)
    if settings.curve and min(_count_groups(split.train) for split in splits.scored) < 4:
        raise InputError(f"{settings.data}: too few documents for `curve=True`.")
    learned = labels_of(splits.train, spans_key)
    if others := labels_of(splits.dev + splits.test, spans_key) - learned:
        log.caveat(
            f"Only the dev or test data has {', '.join(sorted(others))}. "
            f"The training data has {', '.join(sorted(learned))}."
        )
    return splits


def split_data(gold: Gold, folds: int | None, spans_key: str | None) -> Splits:
    """`folds` is 0 for none. By default a small corpus has them, unless dev and test are given."""
    data, dev, test = gold
    groups, is_small = _count_groups(data), count_tokens(data) <= SMALL_TOKENS
    if groups < 2 and not test:
        raise InputError(
            f"{data[0].place}: one short text cannot both train and score a model. "
            "Label more, or pass `test=...`."
        )
    if folds is None:
        folds = min(_FOLDS, groups) if is_small and groups > 1 and not (dev and test) else 0
    if folds > groups:
        raise InputError(f"`folds={folds}`: the data can be split in at most {groups} parts.")
    if folds:
        parts = _select(data, splitting.folds(_groups(data), folds))
        made = [Split(_without(data, part), part) for part in parts]
        return Splits(data, dev, test, made, data, bool(dev), bool(test))

    fractions = {} if test else {"test": _SMALL_TEST if is_small else _HELD_OUT}
    if not dev and _count_groups([text for text in data if count_entities([text], spans_key)]) > 4:
        fractions["dev"] = _HELD_OUT
    *parts, train = _hold_out(data, list(fractions.values()), spans_key)
    held_out = {"dev": dev, "test": test, **dict(zip(fractions, parts, strict=True))}
    final = data if is_small else train
    return Splits(train, held_out["dev"], held_out["test"], [], final, bool(dev), bool(test))


def subsample(split: Split, quarters: int) -> Split:
    """Keep so many quarters of the training data. Each size contains the smaller ones."""
    parts = _select(split.train, splitting.folds(_groups(split.train), 4, seed=_SEEDS))
    return split._replace(train=[text for part in parts[:quarters] for text in part])


def grouped(texts: list[Text], log: RunLog) -> list[Text]:
    """The texts, each with the group that must stay on one side of a split."""
    if not texts:
        return []
    grouping = group_texts([text.doc.text for text in texts])
    for note in grouping.notes:
        log(note)
    for caveat in grouping.caveats:
        log.caveat(caveat)
    return [text._replace(group=group) for text, group in zip(texts, grouping.groups, strict=True)]


def _cut_if_few(texts: list[Text], log: RunLog) -> list[Text]:
    distinct = list({text_key(text.doc.text): text for text in texts}.values())
    if len(distinct) >= _MIN_DOCUMENTS:
        return texts
    size = _PASSAGE_TOKENS
    if len(distinct) == 1:
        size = max(1, min(size, count_tokens(distinct) // _MIN_DOCUMENTS))
    cut: list[Text] = []
    for text in texts:
        parts = passages(text.doc, size) if len(text.doc) > 2 * size else [text.doc]
        names = [f"{text.place}, passage {n}" for n, _ in enumerate(parts, 1)]
        cut += map(Text, parts, names) if len(parts) > 1 else [text]
    if len(cut) > len(texts):
        log.caveat(
            f"The documents are too few to split, so they are cut into {len(cut)} passages. "
            "Passages of one document share names, so expect a lower score on new documents."
        )
    return cut


def _hold_out(data: list[Text], fractions: list[float], spans_key: str | None) -> list[list[Text]]:
    for seed in range(_SEEDS):
        parts = _select(data, splitting.holdout_split(_groups(data), fractions, seed))
        if all(count_entities(part, spans_key) for part in parts):
            return parts
    raise InputError(
        "too few documents have entities to hold some out. Pass `dev=...` and `test=...`."
    )


def _count_groups(texts: list[Text]) -> int:
    return splitting.count_groups(_groups(texts))


def _groups(texts: list[Text]) -> list[int]:
    return [text.group for text in texts]


def _select(texts: list[Text], parts: list[list[int]]) -> list[list[Text]]:
    return [[texts[index] for index in part] for part in parts]


def _without(texts: list[Text], part: list[Text]) -> list[Text]:
    groups = set(_groups(part))
    return [text for text in texts if text.group not in groups]
