"""What the three trainable components share: batching, the training step, and saving."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import ensure_path
from thinc.api import Optimizer, set_dropout_rate

from ..atomic import atomic_output
from ..crf.lattice import Lattice
from ..model.initialization import TrainingData
from ..model.scorer import TorchScorer
from ..model.wrapper import (
    CrfModel,
    Inputs,
    Scores,
    has_own_embedder,
    learn_new_text,
    share_between_tags,
)
from ..runtime.annotation.entities import add_label_strings
from ..runtime.annotation.streaming import CPU_BATCH_TOKENS, batches, with_error_handler
from ..runtime.decoding.decoder import Decoder
from ..runtime.decoding.tags import TagSet
from ..runtime.errors import InputError
from ..runtime.saved_format import Header, damaged, read_header, read_parts, write_header
from ..runtime.text.batch import Batch, read_batch
from ..runtime.text.fine_tokenizer import FineTokenizer
from ..runtime.text.pieces import in_pieces, split_tokens
from ..runtime.text.tokenizers import WORDS_FOR_CHARACTERS, bypassing_characters
from ..training.alignment import Alignment, retokenized
from ..training.gold import with_annotated_passages
from ..training.regularizers import Regularizers, check_regularizers, choose_regularizers
from ..training.targets import PreparedExamples, Targets, crf_loss, in_chunks, merge_pieces

_GPU_BATCH_TOKENS = 250_000


class CrfPipe(TrainablePipe):
    """Holds an emission scorer, which runs the model, and a decoder, which turns scores into spans.

    A subclass says what to do with the spans, and which tags the Docs and the gold allow.
    """

    def __init__(
        self,
        nlp: Language,
        model: CrfModel,
        name: str,
        *,
        tags: TagSet,
        settings: Mapping[str, Any],
        regularizers: Mapping[str, Any],
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        check_regularizers(regularizers)
        self.vocab = nlp.vocab
        self.model = model
        self.name = name
        # `spacy find-threshold` replaces `cfg`, so settings are read from it when they are needed.
        self.cfg = dict(settings)
        self.scorer = scorer  # spaCy's: it evaluates
        self.emission_scorer = TorchScorer(model, name, nlp)
        self.decoder = Decoder(tags)
        self.regularizers = dict(regularizers)
        self._settings = tuple(settings)
        self._updates = 0

    def __call__(self, doc: Doc) -> Doc:
        return next(iter(with_error_handler(self, self.annotate, [doc])), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        # A forked child that uses torch's threads hangs, if its parent has used them. This runs
        # before the encoder does, and the runtime needs no torch.
        if self.emission_scorer.in_child_process and not has_own_embedder(self.model):
            torch.set_num_threads(1)
        for docs in batches(stream, batch_size, self._batch_tokens):
            yield from with_error_handler(self, self.annotate, docs)

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        """Process one batch. For `crf_ner` and `crf_spans`, see `CrfRecogniser.annotate`."""
        raise NotImplementedError

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        if not any(len(eg.predicted) for eg in examples):
            return losses
        self.emission_scorer.require_weights()
        regularizers = choose_regularizers(self.regularizers)
        strength = regularizers.strength(self._updates)
        regularizers = regularizers.weakened(strength)
        self._updates += 1
        alignment = self._align(examples)
        config = self.emission_scorer.config
        batch = read_batch(alignment.predicted, config)
        learn_new_text(self.model, in_pieces(batch, config), alignment.gold)
        batch, targets = self._prepare(batch, alignment, regularizers)
        set_dropout_rate(self.model, drop)
        share_between_tags(self.model, self.decoder.tags)
        # A listener must see the whole batch, and once.
        chunks = (
            in_chunks(batch, targets, self.decoder.tags)
            if has_own_embedder(self.model)
            else [(batch, targets)]
        )
        for chunk, chunk_targets in chunks:
            pieces, piece_starts = split_tokens(chunk, config) or (chunk, None)
            inputs = Inputs(pieces, alignment.predicted, regularizers.options(strength * drop))
            prepared = PreparedExamples(examples, chunk_targets, piece_starts)
            with self.emission_scorer.on_own_device():
                scores, backprop = self.model.begin_update(inputs)
                loss, d_scores = self.get_loss(prepared, scores)
                backprop(d_scores)
            losses[self.name] += loss
            for task, value in zip(("word", "tag"), scores.auxiliary_losses.tolist(), strict=True):
                if value:
                    key = f"{self.name}_next_{task}"
                    losses[key] = losses.get(key, 0.0) + value
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Scores) -> tuple[float, Scores]:  # type: ignore[override]
        """Summed over the batch as `ner`'s is, so that it holds its own on a shared encoder."""
        if not len(scores.emissions):
            return 0.0, scores
        if isinstance(examples, PreparedExamples):
            targets, piece_starts = examples.targets, examples.piece_starts
        else:
            targets, piece_starts = self._targets(self._align(list(examples))), None
        leaves = [score.detach().requires_grad_() for score in scores[:4]]
        with torch.enable_grad():
            lattice = Lattice._make([*leaves, scores.offsets, None])
            if piece_starts is not None:
                lattice = merge_pieces(lattice, piece_starts, self.decoder.tags)
            loss = crf_loss(
                lattice.under(self.decoder.tags.chain.legal), targets, self.decoder.tags
            )
        return loss.item(), Scores._make([*torch.autograd.grad(loss, leaves), *scores[4:]])

    def finish_update(self, sgd: Optimizer) -> None:
        with self.emission_scorer.on_own_device():
            super().finish_update(sgd)
        self.decoder.temperature = 1.0  # It was fitted to the old weights.

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        parts = self._saved_parts(exclude)
        if "vocab" not in exclude:
            parts["vocab"] = self.vocab.to_bytes(exclude=exclude)
        return srsly.msgpack_dumps(parts)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        try:
            parts = dict(srsly.msgpack_loads(bytes_data))
        except (ValueError, TypeError):
            raise damaged(self.name, "its bytes cannot be read") from None
        if "vocab" in parts and "vocab" not in exclude:
            self.vocab.from_bytes(parts["vocab"], exclude=exclude)
        return self._load_parts(parts, self.name, exclude)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        folder = ensure_path(path)
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in self._saved_parts(exclude).items():
            with atomic_output(folder / name) as draft:
                draft.write_bytes(data)
        if "vocab" not in exclude:
            self.vocab.to_disk(folder / "vocab", exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        folder = ensure_path(path)
        if "vocab" not in exclude and (folder / "vocab").exists():
            self.vocab.from_disk(folder / "vocab", exclude=exclude)
        return self._load_parts(read_parts(folder), str(folder), exclude)

    @property
    def header(self) -> Header:
        """What is saved beside the weights."""
        tags, temperature = self.decoder.tags, self.decoder.temperature
        user_cfg = {key: value for key, value in self.cfg.items() if key not in self._settings}
        return Header(list(tags.labels), tags.scheme, temperature, user_cfg)

    @property
    def _batch_tokens(self) -> int:
        return _GPU_BATCH_TOKENS if self.emission_scorer.on_gpu else CPU_BATCH_TOKENS

    def _set_labels(self, labels: list[str], scheme: str) -> None:
        add_label_strings(self.vocab, labels)
        self.decoder.tags = type(self.decoder.tags)(labels, scheme)

    def _align(self, examples: list[Example]) -> Alignment:
        tokenizer = self.emission_scorer.nlp.tokenizer
        cuts_words = isinstance(tokenizer, FineTokenizer) and not tokenizer.characters
        if cuts_words and has_own_embedder(self.model):
            examples = [retokenized(example, tokenizer) for example in examples]  # type: ignore[arg-type]
        alignment = Alignment(examples, hide_markup=self.emission_scorer.config.hide_markup)
        return with_annotated_passages(alignment, getattr(self, "spans_key", None))

    def _targets(self, alignment: Alignment) -> Targets:
        """What the gold says, with no technique applied."""
        raise NotImplementedError

    def _prepare(
        self, batch: Batch, alignment: Alignment, regularizers: Regularizers
    ) -> tuple[Batch, Targets]:
        """The words to learn from, which may be augmented, and their targets."""
        return batch, self._targets(alignment)

    def _read_examples(
        self, get_examples: Callable[[], Iterable[Example]], nlp: Language | None
    ) -> list[Example]:
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        examples = list(get_examples())
        if nlp is not None:
            self.emission_scorer.nlp = nlp
        if nlp is not None and (found := bypassing_characters(nlp, (eg.y for eg in examples))):
            warnings.warn(
                f"{self.name}: {len(found)} Docs are split into words. {WORDS_FOR_CHARACTERS}",
                stacklevel=2,
            )
        return examples

    def _initialize_model(self, alignment: Alignment) -> None:
        data: Any = TrainingData(alignment.predicted, alignment.gold, self.decoder.tags)
        with self.emission_scorer.on_own_device():
            self.model.initialize(X=list(alignment.predicted.docs), Y=data)
        self.decoder.temperature = 1.0

    def _saved_parts(self, exclude: Iterable[str]) -> dict[str, bytes]:
        if "model" in exclude:
            return {}
        model = self.model.to_bytes()
        return {"cfg": write_header(self.header, model), "model": model}

    def _load_parts(self, parts: dict[str, bytes], source: str, exclude: Iterable[str]) -> Self:
        if "model" in exclude:
            return self
        header = read_header(parts, source)
        try:
            self.model._dims["nO"] = None  # The saved model may have another number of tags.
            with self.emission_scorer.on_own_device():
                self.model.from_bytes(parts["model"])
        except ValueError as error:
            raise InputError(
                f"{source}: the saved model does not fit the architecture in the config: {error}"
            ) from None
        self._set_labels(header.labels, header.scheme)
        self.decoder.temperature = header.temperature
        self.cfg.update(header.user_cfg)
        return self
