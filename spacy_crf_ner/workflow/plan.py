"""Fitting the steps, the batch size and the learning rate to a corpus and a device.

`spacy train` initializes the pipeline and only then reads the training settings from its config.
So a callback after initialization can count the corpus and fill in what was left at 0.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

from spacy.language import Language
from spacy.util import logger, registry, resolve_dot_names
from thinc.api import Config, get_current_ops

from .encoders import has_frozen_encoder

_SCHEDULE = "spacy_crf_ner.warmup_decay.v1"
_EVALUATIONS = 10
_STREAMED_STEPS = 20_000
_MAX_EPOCH_FACTOR = 1.5
_GPU_BATCH_FACTOR = 6
# The rate grows with this power of the batch's size.
_RATE_EXPONENT = 0.25
_MIN_FOLD_STEPS, _MAX_FOLD_STEPS, _FOLD_TOKENS_PER_STEP, _FOLD_EPOCHS = 300, 1200, 2.5, 40
# A refit's steps, rate and share of gold, as multiples of the first training's.
_REFIT_STEPS, _REFIT_RATE, _REFIT_GOLD = 0.3, 0.4, 2.0


class Plan(NamedTuple):
    steps: int
    batch_tokens: int
    gold_share: float  # of the tokens that training reads


@registry.callbacks("spacy_crf_ner.plan_training.v1")
def make_planner(
    epochs: float,
    min_steps: int,
    max_steps: int,
    batch_words: int,
    min_words: int = 0,
    device: Literal["auto", "cpu", "gpu"] = "auto",
) -> Callable[[Language], Language]:
    """Fill in `training.max_steps`, `eval_frequency` and `batcher.size`, wherever they are 0.

    The steps make `epochs` passes, or up to half as many again to read `min_words`, and lie within
    `min_steps` and `max_steps`. A corpus too small for `min_steps` batches of `batch_words` gets
    smaller batches first, and then more passes.

    A GPU takes no longer over a larger batch. So there a large corpus gets fewer and larger ones,
    at a higher learning rate. `device` asks for either plan on any machine.
    """
    return partial(
        _plan,
        epochs=epochs,
        min_steps=min_steps,
        max_steps=max_steps,
        batch_words=batch_words,
        min_words=min_words,
        device=device,
    )


@registry.schedules(_SCHEDULE)
def warmup_decay(peak_rate: float, total_steps: int, warmup_share: float) -> Iterator[float]:
    """Linear warm-up for that share of the steps, then linear decay to 0.

    The cycle repeats, so that a longer loop on a saved pipeline goes on learning. The rate is
    constant if `total_steps` is 0.
    """
    for step in count():
        progress = (step % (total_steps + 1) + 1) / (total_steps + 2)
        rising, falling = progress / max(warmup_share, 1e-9), (1 - progress) / (1 - warmup_share)
        yield peak_rate * min(rising, falling) if total_steps else peak_rate


def with_steps(config: Config, steps: int | None, fold_tokens: int | None = None) -> Config:
    """A preset's config, limited to `steps`. `fold_tokens` is the size of a cross-validated corpus.

    A step costs much the same whatever its batch holds. So a small corpus, which is trained on
    once for each fold, gets fewer steps than the preset's, with larger batches.
    """
    config = config.copy()
    limits = config["initialize"]["after_init"]
    if fold_tokens and "transformer" not in config["components"] and not has_frozen_encoder(config):
        fitted = round(fold_tokens / _FOLD_TOKENS_PER_STEP)
        steps = steps or min(max(fitted, _MIN_FOLD_STEPS), _MAX_FOLD_STEPS, limits["min_steps"])
        limits["epochs"] = _FOLD_EPOCHS
    if steps:
        limits["min_steps"] = limits["max_steps"] = steps
    return config


def plan_student(
    nlp: Language, pseudo_tokens: int, gold_tokens: int, steps: int | None, *, refit: bool = False
) -> Plan:
    """Plan training on gold mixed with a teacher's labels, and set the config's schedule to match.

    The preset's limits hold, except that every pseudo-labelled token is read at least once. Gold
    is read as often as it would be alone, up to half of all that is read. A `refit`, of a student
    that is trained already, gets a share of those steps at a lower rate.
    """
    limits = nlp.config["initialize"]["after_init"]
    tokens, batch_words = pseudo_tokens + gold_tokens, limits["batch_words"]
    all_epochs, gold_epochs = limits["epochs"] * tokens, limits["epochs"] * gold_tokens
    per_step = all_epochs / (steps or limits["min_steps"])
    size = _batch_size(nlp, per_step, batch_words, limits.get("device", "auto"))
    if steps is None:
        steps = min(max(math.ceil(all_epochs / size), limits["min_steps"]), limits["max_steps"])
        steps = max(steps, math.ceil((tokens + min(pseudo_tokens, gold_epochs)) / size))
    gold_share = max(gold_tokens / tokens, min(0.5, gold_epochs / (steps * size)))
    if refit:
        steps, gold_share = math.ceil(_REFIT_STEPS * steps), min(0.5, _REFIT_GOLD * gold_share)
        nlp.config["training"]["optimizer"]["learn_rate"]["peak_rate"] *= _REFIT_RATE
    nlp.config["training"]["max_steps"] = steps
    _fit_schedule(nlp, steps, 1 if refit else size / batch_words)
    return Plan(steps, size, gold_share)


def _batch_size(nlp: Language, wanted: float, batch_words: int, device: str) -> int:
    """The nearest to `wanted` from a quarter of `batch_words` to all of it, or more on a GPU."""
    on_gpu = get_current_ops().device_type == "gpu" if device == "auto" else device == "gpu"
    # A transformer's usual batch already fills a GPU.
    has_transformer = any(nlp.get_pipe_meta(n).factory == "transformer" for n in nlp.pipe_names)
    largest = batch_words * (_GPU_BATCH_FACTOR if on_gpu and not has_transformer else 1)
    return round(min(largest, max(batch_words / 4, wanted)))


def _fit_schedule(nlp: Language, steps: int, batch_growth: float) -> None:
    """Spread the learning rate's schedule over the steps, and raise it for larger batches."""
    # Plain numbers, not variables: `nlp.create_optimizer` reads this block without interpolating.
    rate = nlp.config["training"]["optimizer"]["learn_rate"]
    rate["total_steps"] = steps
    if batch_growth > 1:
        peak = nlp.config.interpolate()["training"]["optimizer"]["learn_rate"]["peak_rate"]
        rate["peak_rate"] = round(peak * batch_growth**_RATE_EXPONENT, 6)


def _plan(
    nlp: Language,
    *,
    epochs: float,
    min_steps: int,
    max_steps: int,
    batch_words: int,
    min_words: int,
    device: str,
) -> Language:
    settings = nlp.config.interpolate()
    if not settings["paths"].get("train"):  # Initialized from Python, not for `spacy train`.
        return nlp
    nlp.meta["performance_split"] = "dev"  # The scores that `spacy train` saves name no split.
    given, training = settings["training"], nlp.config["training"]
    size, steps = given["batcher"].get("size"), given["max_steps"]
    if given["max_epochs"] == -1:
        size, steps = size or batch_words, steps or _STREAMED_STEPS
    elif size == 0 or not steps or given["max_epochs"]:
        (corpus,) = resolve_dot_names(settings, [given["train_corpus"]])
        lengths = [len(example) for example in corpus(nlp)]
        epochs = min(max(epochs, min_words / max(1, sum(lengths))), _MAX_EPOCH_FACTOR * epochs)
        words = sum(lengths) * (given["max_epochs"] or epochs)
        size = size or _batch_size(nlp, words / min_steps, batch_words, device)
        if given["max_epochs"]:
            passes = given["max_epochs"] * _batches(given, lengths, size)
            steps = min(steps or passes, _whole_evaluations(passes - 1, math.floor))
        elif not steps:
            passes = epochs * _batches(given, lengths, size)
            steps = _whole_evaluations(min(max(passes, min_steps), max_steps), math.ceil)
    if given["batcher"].get("size") == 0:
        training["batcher"]["size"] = size
    training["max_steps"] = steps
    # spaCy saves a best model only when it evaluates, so the last step has to be an evaluation.
    parts = next(parts for parts in range(_EVALUATIONS + 2, 0, -1) if steps % parts == 0)
    training["eval_frequency"] = given["eval_frequency"] or steps // parts
    if (unsaved := steps % (given["eval_frequency"] or 1)) > steps / _EVALUATIONS:
        warnings.warn(
            f"model-best will miss the last {unsaved} of {steps} steps, since no evaluation "
            "follows them. Set training.eval_frequency to 0, or to a divisor of the steps.",
            stacklevel=2,
        )
    rate = training["optimizer"].get("learn_rate")
    if isinstance(rate, dict) and rate.get("@schedules") == _SCHEDULE:
        _fit_schedule(nlp, steps, size / batch_words if given["batcher"].get("size") == 0 else 1)
    logger.info("Planned %d steps", steps)
    return nlp


def _batches(training: dict, lengths: list[int], size: object) -> int:
    """How many batches one pass makes, as the config's own batcher cuts them."""
    settings = dict(training["batcher"])
    if settings.get("size") == 0:
        settings["size"] = size
    batcher = registry.resolve({"batcher": settings})["batcher"]
    return sum(1 for _ in batcher([range(length) for length in lengths]))


def _whole_evaluations(steps: float, to_integer: Callable[[float], int]) -> int:
    return to_integer(steps / _EVALUATIONS) * _EVALUATIONS or max(1, int(steps))
