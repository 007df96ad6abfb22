"""The model that learns from the answers. It lives in a background process."""

import random
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import Config, fix_random_seed

from ..data.docs import make_doc
from ..data.near_duplicates import near_duplicate_pairs
from ..data.notes import Notes
from ..data.records import Record
from ..data.source import ReadOptions
from ..data.tokenizer import with_finest_tokenizer
from ..model.frozen.encoder import Encoder
from ..pipeline.inference import make_example
from ..pipeline.loading import find_recogniser
from ..runtime.errors import InputError
from ..workflow.encoders import prepare_encoder
from ..workflow.presets import preset_config
from .imported import first_passages
from .predictions import Disagreement, Prediction, find_label_errors, predict


class Schedule(NamedTuple):
    """Shorter than that of `train`, so that a refit takes seconds."""

    epochs: int
    min_steps: int
    max_steps: int
    batch_tokens: int


_SCHEDULES = {
    "default": Schedule(epochs=20, min_steps=60, max_steps=600, batch_tokens=300),
    "en_crf_web": Schedule(epochs=8, min_steps=40, max_steps=300, batch_tokens=300),
    "encoder": Schedule(epochs=8, min_steps=120, max_steps=600, batch_tokens=200),
}
_PREVIEW_STEPS = 300


class LearnerChoice(NamedTuple):
    preset: str
    fallback_cause: str | None  # why the encoder is installed but not used


class Learner:
    """A new pipeline is trained whenever a call brings other training data."""

    def __init__(self, lang: str, preset: str | None, encoder: str | None) -> None:
        self._lang = lang
        self._training: Sequence[Record] = ()
        fast = "en_crf_web" if lang == "en" else "default"
        if preset not in (None, "encoder"):
            fast = preset
        self._choice = LearnerChoice(fast, None)
        self._config = preset_config(lang, fast)
        self._encoder: Encoder | None = None
        is_required = preset == "encoder" or encoder is not None
        if is_required or (preset is None and find_spec("transformers")):
            try:
                config = preset_config(lang, "encoder", encoder=encoder)
                self._encoder = prepare_encoder(config, partial(print, file=sys.stderr, flush=True))
                self._config, self._choice = config, LearnerChoice("encoder", None)
            except InputError as error:
                if is_required:
                    raise
                self._choice = LearnerChoice(fast, str(error))

    def choice(self) -> LearnerChoice:
        return self._choice

    def predict(self, training: Sequence[Record], texts: Sequence[str]) -> list[Prediction]:
        return predict(self.trained_on(training), texts)

    def fit(self, training: Sequence[Record]) -> None:
        self.trained_on(training)

    def fit_preview(self, corpus: Path, characters: int) -> set[str]:
        """Train briefly on the start of a large corpus, and return the texts that were used."""
        training = first_passages(corpus, self._lang, characters)
        if not any(passage.entities for passage in training):
            return set()
        schedule = _SCHEDULES[self._choice.preset]
        self._nlp = train(self._config, training, schedule._replace(max_steps=_PREVIEW_STEPS))
        self._training = ()
        return {passage.text for passage in training}

    def find_label_errors(self, passages: Sequence[Record]) -> list[list[Disagreement]]:
        """With the pipeline that was trained last."""
        return find_label_errors(self._nlp, passages)

    def find_near_duplicates(self, texts: Sequence[str]) -> set[int]:
        """The indices of the texts that resemble an earlier one."""
        return {later for _, later in near_duplicate_pairs(texts)}

    def trained_on(self, training: Sequence[Record]) -> Language:
        if training != self._training:
            if self._encoder is not None:
                self._encoder.clear_cache_if_full()  # Or new passages would be encoded every time.
            self._nlp = train(self._config, training, _SCHEDULES[self._choice.preset])
            self._training = training
        return self._nlp


def train(config: Config, passages: Sequence[Record], schedule: Schedule) -> Language:
    fix_random_seed(0)
    nlp = load_model_from_config(config.copy(), auto_fill=True)
    finest, chooser = with_finest_tokenizer(nlp), random.Random(0)
    docs = [make_doc(passage, finest, ReadOptions(), Notes()) for passage in passages]
    tokens = sum(map(len, docs))
    for label in sorted({span.label for passage in passages for span in passage.entities}):
        find_recogniser(nlp).add_label(label)
    nlp.initialize(lambda: [make_example(nlp, doc) for doc in docs])
    examples = [make_example(nlp, doc) for doc in docs]  # The tokenizer has now seen the gold.

    steps = schedule.epochs * tokens // schedule.batch_tokens
    steps = min(max(steps, schedule.min_steps), schedule.max_steps)
    nlp.config["training"]["optimizer"]["learn_rate"]["total_steps"] = steps
    optimizer, dropout = nlp.create_optimizer(), nlp.config["training"]["dropout"]
    stream = chain.from_iterable(chooser.sample(examples, len(examples)) for _ in count())
    for _ in range(steps):
        nlp.update(_take(stream, min(tokens, schedule.batch_tokens)), drop=dropout, sgd=optimizer)
        optimizer.step_schedules()
    return nlp


def _take(examples: Iterator[Example], tokens: int) -> list[Example]:
    batch = []
    while tokens > 0:
        batch.append(next(examples))
        tokens -= max(1, len(batch[-1]))
    return batch
