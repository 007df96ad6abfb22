"""Training a preset on gold and on a stream of pseudo-labelled text.

This is not `spacy train`'s loop, which would initialize from only a hundred examples of a stream,
and keep every string of it in memory.
"""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import fix_random_seed, set_gpu_allocator

from ....model.devices import use_gpu
from ....model.wrapper import shim_of
from ....pipeline.inference import batched, make_example
from ....pipeline.loading import find_recogniser, load_pipeline
from ....pipeline.ner import CrfNer
from ....progress import track
from ....runtime.errors import InputError
from ....teachers.pseudo_labels import LabelledText
from ....training.word_counts import WordCounts
from ...annotate.stream_runner import BoundedVocab
from ...plan import plan_student
from ...presets import has_head_start, preset_config
from ..settings import Settings
from .pseudo_labels import PseudoLabels

# `initialize` sees the gold, and this much of the pseudo-labelled text.
_INITIAL_TOKENS = 200_000
# For this share of the steps, a term must be a whole entity; later it may be part of a longer one.
# Allowing that from the start spreads probability over many boundaries, and slows training.
_EXACT_SHARE = 0.1


class Student:
    def __init__(
        self, settings: Settings, spans_key: str | None, trained: Path | None = None
    ) -> None:
        """`trained` is the folder of an earlier student of the same settings, to go on from."""
        preset, gpu_id = settings.preset, settings.gpu_id
        config = preset_config(settings.lang, preset, spans_key, encoder=settings.encoder)
        self._steps, self._is_trained = settings.steps, trained is not None
        self._has_head_start = has_head_start(config)
        try:
            if gpu_id >= 0:
                use_gpu(gpu_id)
                set_gpu_allocator(config["system"]["gpu_allocator"])
            if trained is None:
                self.nlp = load_model_from_config(config, auto_fill=True)
                self.nlp.initialize()
            else:
                self.nlp = load_pipeline(trained, gpu_id)
        except InputError:
            raise
        except (ValueError, OSError, ImportError) as error:
            raise InputError(f"cannot set up the {preset} preset: {str(error).strip()}") from None
        self._pipe = find_recogniser(self.nlp)

    def train(
        self,
        pseudo_labels: PseudoLabels,
        to_example: Callable[[Language, LabelledText], Example],
        gold: Sequence[Doc],
        *,
        labels: Collection[str],
        coverage: float | None,
        from_terms: bool,
        epochs: float | None,
        log: Callable[[str], None],
    ) -> None:
        """Keeps the last step's weights, so no dev data takes part in choosing them."""
        nlp, settings = self.nlp, self.nlp.config.interpolate()["training"]
        fix_random_seed(settings["seed"])
        gold_examples = [example for doc in gold if len(example := make_example(nlp, doc))]

        def one_pass() -> Iterator[Example]:
            return (to_example(nlp, passage) for passage in pseudo_labels.shuffled())

        if isinstance(self._pipe, CrfNer):
            self._pipe.coverage = coverage
            nlp.get_pipe_config(self._pipe.name)["coverage"] = coverage
        for label in sorted(labels):
            self._pipe.add_label(label)
        if not self._is_trained:
            self._initialize([*gold_examples, *_take(one_pass(), _INITIAL_TOKENS)])
        vocab = BoundedVocab(nlp)
        batches = self._tokenized(pseudo_labels, vocab)
        if self._has_head_start:  # It keeps its own words, and adds new ones as they come.
            pseudo_tokens = sum(len(doc) for docs in batches for doc in docs)
        else:
            pseudo_tokens = self._fix_lexicon(batches, gold_examples)
        gold_tokens = sum(map(len, gold_examples))
        if epochs:
            nlp.config["initialize"]["after_init"]["epochs"] = epochs
        plan = plan_student(nlp, pseudo_tokens, gold_tokens, self._steps, refit=self._is_trained)
        if excluded := pseudo_labels.excluded_count:
            log(
                f"Raw texts skipped or shortened, as they repeat annotated or held-out "
                f"text: {excluded:,}"
            )
        annotated = f" and {gold_tokens:,} annotated tokens" if gold_tokens else ""
        log(
            f"Training the student for {plan.steps:,} steps, on {pseudo_tokens:,} tokens that the "
            f"teacher labelled{annotated}"
        )

        optimizer = nlp.create_optimizer()
        stream = _mixed(
            chain.from_iterable(one_pass() for _ in count()),
            chain.from_iterable(random.sample(gold_examples, len(gold_examples)) for _ in count()),
            plan.gold_share,
        )
        for step in track(range(plan.steps), "Training the student", "steps"):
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

    def _tokenized(self, pseudo_labels: PseudoLabels, vocab: BoundedVocab) -> Iterator[list[Doc]]:
        """Each batch may be used only until the next is asked for."""
        for texts in batched((passage.text, len(passage.text)) for passage in pseudo_labels):
            with vocab.zone():
                yield list(map(self.nlp.make_doc, texts))

    def _fix_lexicon(self, batches: Iterable[list[Doc]], gold_examples: list[Example]) -> int:
        """Build the lexicon from all the text, and return the number of tokens in `batches`."""
        shim = shim_of(self._pipe.model)
        counts, tokens = WordCounts(shim.module), 0
        if gold_examples:
            counts.add([example.predicted for example in gold_examples], gold=True)
        for docs in batches:
            counts.add(docs, gold=False)
            tokens += sum(map(len, docs))
        counts.fix_lexicons(keep_weights=self._is_trained)
        shim.weights_changed()
        return tokens


def _mixed(
    pseudo_labels: Iterator[Example], gold: Iterator[Example], share: float
) -> Iterator[Example]:
    """Interleave the two, with `share` of the tokens from gold.

    It never reads ahead, so each Example is made inside the memory zone of its own batch.
    """
    gold_deficit = 0.0
    while True:
        is_gold = gold_deficit > 0
        example = next(gold if is_gold else pseudo_labels)
        gold_deficit += len(example) * (share - is_gold)
        yield example


def _take(examples: Iterable[Example], tokens: int) -> list[Example]:
    taken = []
    for example in examples:
        taken.append(example)
        if (tokens := tokens - len(example)) <= 0:
            break
    return taken
