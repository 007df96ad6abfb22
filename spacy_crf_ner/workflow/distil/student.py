"""Training a preset on gold and on a stream of taught text.

`spacy train` would show `initialize` a hundred examples of a stream, and keep every string of it.
"""

import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import fix_random_seed, set_gpu_allocator
from tqdm import trange

from ...model.devices import use_gpu
from ...model.wrapper import shim_of
from ...pipeline.inference import batched, make_example
from ...pipeline.loading import find_recogniser
from ...pipeline.ner import CrfNer
from ...runtime.errors import InputError
from ...teachers.answers import Answer
from ...training.word_counts import WordCounts
from ..annotate.stream_runner import BoundedVocab
from ..presets import preset_config
from .taught_text import TaughtText

# `initialize` sees the gold, and this much of the taught text.
_INITIAL_TOKENS = 200_000
# For this share of the steps, a term is taken to be a whole entity. A network that may grow terms
# from the start spreads its bets over many edges, and on repetitive text is slow to recover.
_EXACT_SHARE = 0.1


class Plan(NamedTuple):
    steps: int
    batch_tokens: int
    gold_share: float  # of the tokens that training reads


class Student:
    def __init__(self, lang: str, preset: str, gpu_id: int, spans_key: str | None = None) -> None:
        """It is initialized once here, so that a missing download or GPU shows before long work."""
        config = preset_config(lang, preset, spans_key)
        try:
            if gpu_id >= 0:
                use_gpu(gpu_id)
                set_gpu_allocator(config["system"]["gpu_allocator"])
            self.nlp = load_model_from_config(config, auto_fill=True)
            self.nlp.initialize()
        except InputError:
            raise
        except (ValueError, OSError, ImportError) as error:
            raise InputError(f"cannot set up the {preset} preset: {str(error).strip()}") from None
        self.nlp.meta["name"] = "student"
        self._pipe = find_recogniser(self.nlp)
        self.spans_key = self._pipe.spans_key

    def train(
        self,
        taught: TaughtText,
        to_example: Callable[[Language, Answer], Example],
        gold: Sequence[Doc],
        *,
        labels: Collection[str],
        coverage: float | None,
        from_terms: bool,
        steps: int | None,
        log: Callable[[str], None],
    ) -> None:
        """It ends with the last step's weights, so no dev data has a say in them."""
        nlp, settings = self.nlp, self.nlp.config.interpolate()["training"]
        fix_random_seed(settings["seed"])
        golden = [example for doc in gold if len(example := make_example(nlp, doc))]

        def taught_pass() -> Iterator[Example]:
            return (to_example(nlp, passage) for passage in taught.shuffled())

        if isinstance(self._pipe, CrfNer):
            self._pipe.coverage = coverage
            nlp.get_pipe_config(self._pipe.name)["coverage"] = coverage
        for label in sorted(labels):
            self._pipe.add_label(label)
        self._initialize([*golden, *_take(taught_pass(), _INITIAL_TOKENS)])
        vocab = BoundedVocab(nlp)
        taught_tokens = self._fix_lexicon(taught, golden, vocab)
        gold_tokens = sum(map(len, golden))
        plan = _plan(nlp.config["initialize"]["after_init"], taught_tokens, gold_tokens, steps)
        if taught.overlaps:
            log(f"Texts left out, wholly or in part, as gold or held-out data: {taught.overlaps:,}")
        log(
            f"Training for {plan.steps:,} steps on {taught_tokens:,} taught and "
            f"{gold_tokens:,} gold tokens"
        )

        nlp.config["training"]["max_steps"] = plan.steps
        nlp.config["training"]["optimizer"]["learn_rate"]["total_steps"] = plan.steps
        optimizer = nlp.create_optimizer()
        stream = _mixed(
            chain.from_iterable(taught_pass() for _ in count()),
            chain.from_iterable(random.sample(golden, len(golden)) for _ in count()),
            plan.gold_share,
        )
        for step in trange(plan.steps, unit=" steps", disable=None):
            if from_terms and isinstance(self._pipe, CrfNer):
                self._pipe.open_edges = step >= _EXACT_SHARE * plan.steps
            with vocab.zone():
                batch = _take(stream, plan.batch_tokens)
                nlp.update(batch, drop=settings["dropout"], sgd=optimizer)
            optimizer.step_schedules()

    def _initialize(self, examples: list[Example]) -> None:
        self.nlp.config["initialize"]["vectors"] = None  # They are loaded already.
        self.nlp.initialize(lambda: examples)
        self.nlp.config["initialize"]["vectors"] = "${paths.vectors}"

    def _fix_lexicon(self, taught: TaughtText, golden: list[Example], vocab: BoundedVocab) -> int:
        """Returns the number of taught tokens."""
        shim = shim_of(self._pipe.model)
        counts, tokens = WordCounts(shim.module), 0
        if golden:
            counts.add([example.predicted for example in golden], gold=True)
        for texts in batched((passage.text, len(passage.text)) for passage in taught):
            with vocab.zone():
                docs = list(map(self.nlp.make_doc, texts))
                counts.add(docs, gold=False)
                tokens += sum(map(len, docs))
        counts.fix_lexicons()
        shim.weights_changed()
        return tokens


def _plan(limits: Mapping[str, int], taught: int, gold: int, steps: int | None) -> Plan:
    """The preset's own passes and limits, but every taught token is read at least once.

    Gold is read as often as it would be alone, up to half of all that is read.
    """
    tokens = taught + gold
    wanted, full_size = limits["epochs"] * tokens, limits["batch_words"]
    size = round(min(full_size, max(full_size / 4, wanted / (steps or limits["min_steps"]))))
    if steps is None:
        steps = min(max(math.ceil(wanted / size), limits["min_steps"]), limits["max_steps"])
        steps = max(steps, math.ceil((taught + min(taught, limits["epochs"] * gold) + gold) / size))
    share = max(gold / tokens, min(0.5, limits["epochs"] * gold / (steps * size)))
    return Plan(steps, size, share)


def _mixed(taught: Iterator[Example], gold: Iterator[Example], share: float) -> Iterator[Example]:
    """It holds no Example between two that it gives, so each is made in its batch's memory zone."""
    owed = 0.0
    while True:
        is_gold = owed > 0
        example = next(gold if is_gold else taught)
        owed += len(example) * (share - is_gold)
        yield example


def _take(examples: Iterable[Example], tokens: int) -> list[Example]:
    taken = []
    for example in examples:
        taken.append(example)
        if (tokens := tokens - len(example)) <= 0:
            break
    return taken
