"""What the trainable components share: the training step, and saving."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import ensure_path
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..architectures.devices import on_device
from ..architectures.initialization import TrainingData
from ..architectures.model import (
    CrfModel,
    Inputs,
    Scores,
    has_own_embedder,
    host_scores,
    learn_new_text,
    shim_of,
)
from ..atomic import atomic_output
from ..crf.lattice import Lattice
from ..crf.solver import DeviceSolver
from ..runtime.batch import Batch, read_batch
from ..runtime.component import Component, HostScores
from ..runtime.errors import InputError
from ..runtime.fine_tokenizer import FineTokenizer
from ..runtime.kernels import Solver
from ..runtime.recutting import in_pieces, recut
from ..runtime.saved_format import Header, damaged, read_header, read_parts, write_header
from ..runtime.sizes import Sizes
from ..runtime.tags import TagSet
from ..runtime.tokenizer import WORDS_FOR_CHARACTERS, bypassing_characters
from ..runtime.tokens import Tokens
from ..training.alignment import Alignment, finely_cut
from ..training.gold import with_annotated_passages
from ..training.regularizers import Regularizers, check_regularizers, choose_regularizers
from ..training.targets import PreparedExamples, Targets, crf_loss, in_chunks, merge_pieces

_GPU_BATCH_TOKENS = 250_000


class CrfPipe(Component, TrainablePipe):
    """The model gives scores. A subclass says which tags the rules and the gold allow."""

    _nlp: Language | None = None

    def __init__(
        self,
        vocab: Vocab,
        model: CrfModel,
        name: str,
        *,
        tags: TagSet,
        settings: Mapping[str, Any],
        regularizers: Mapping[str, Any],
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        check_regularizers(regularizers)
        self.vocab = vocab
        self.model = model
        self.name = name
        # `spacy find-threshold` replaces `cfg`, so settings are read from it when they are needed.
        self.cfg = dict(settings)
        self.scorer = scorer
        self._settings = tuple(settings)
        self._regularizers = dict(regularizers)
        self._updates = 0
        self._process = os.getpid()
        self._set_tags(tags)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        # A forked child that uses torch's threads hangs, if its parent has used them. This runs
        # before the encoder does, and the runtime needs no torch.
        if self._in_child_process and not has_own_embedder(self.model):
            torch.set_num_threads(1)
        yield from super().pipe(stream, batch_size=batch_size)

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
        self._require_weights()
        regularizers = choose_regularizers(self._regularizers, self._updates)
        self._updates += 1
        alignment = self._align(examples)
        batch = read_batch(alignment.predicted, self._sizes)
        learn_new_text(self.model, in_pieces(batch, self._sizes), alignment.gold)
        batch, targets = self._prepare(batch, alignment, regularizers)
        set_dropout_rate(self.model, drop)
        # A listener must see the whole batch, and once.
        chunks = (
            in_chunks(batch, targets, self._tags)
            if has_own_embedder(self.model)
            else [(batch, targets)]
        )
        for chunk, chunk_targets in chunks:
            pieces, piece_starts = recut(chunk, self._sizes) or (chunk, None)
            inputs = Inputs(pieces, alignment.predicted, regularizers.noise(drop))
            prepared = PreparedExamples(examples, chunk_targets, piece_starts)
            with self._on_own_device():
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
                lattice = merge_pieces(lattice, piece_starts, self._tags)
            loss = crf_loss(lattice.under(self._tags.chain.legal), targets, self._tags)
        return loss.item(), Scores._make([*torch.autograd.grad(loss, leaves), *scores[4:]])

    def finish_update(self, sgd: Optimizer) -> None:
        with self._on_own_device():
            super().finish_update(sgd)
        self._temperature = 1.0  # It was fitted to the old weights.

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
    def _on_gpu(self) -> bool:
        return not shim_of(self.model).module.transitions.is_cpu

    @property
    def _in_child_process(self) -> bool:
        return self._process != os.getpid() and multiprocessing.parent_process() is not None

    @property
    def _batch_tokens(self) -> int:  # type: ignore[override]
        return _GPU_BATCH_TOKENS if self._on_gpu else Component._batch_tokens

    @property
    def _sizes(self) -> Sizes:
        return shim_of(self.model).module.sizes

    @property
    def _header(self) -> Header:
        user_cfg = {key: value for key, value in self.cfg.items() if key not in self._settings}
        return Header(list(self._tags.labels), self._tags.scheme, self._temperature, user_cfg)

    def _scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        self._require_weights()
        if self._on_gpu and self._in_child_process:
            raise RuntimeError(
                f"'{self.name}' cannot share a GPU between processes. Use n_process=1 with a "
                "larger batch_size, or call spacy.require_cpu() before loading the pipeline."
            )
        if has_own_embedder(self.model) and not self._on_gpu:
            return host_scores(self.model, batch, tokens)  # The runtime uses no Thinc.
        with self._on_own_device():
            return host_scores(self.model, batch, tokens, self._upstream())

    def _on_own_device(self) -> AbstractContextManager[None]:
        return on_device(self.model.ops, shim_of(self.model).device)

    def _solver(self) -> Solver:
        return DeviceSolver(shim_of(self.model).device) if self._on_gpu else super()._solver()

    def _attach(self, nlp: Language) -> None:
        """Training needs the pipeline's tokenizer, and a listener the component that it hears."""
        self._nlp = nlp

    def _upstream(self) -> Any:
        """The `tok2vec` or `transformer` component that the model listens to, if any."""
        if self._nlp is None or has_own_embedder(self.model):
            return None
        ours = set(self.model.walk())
        pipes = (pipe for _, pipe in self._nlp.components)
        return next((p for p in pipes if ours.intersection(getattr(p, "listeners", ()))), None)

    def _align(self, examples: list[Example]) -> Alignment:
        tokenizer = self._nlp and self._nlp.tokenizer
        cuts_words = isinstance(tokenizer, FineTokenizer) and not tokenizer.characters
        if cuts_words and has_own_embedder(self.model):
            examples = [finely_cut(example, tokenizer) for example in examples]  # type: ignore[arg-type]
        alignment = Alignment(examples, hide_markup=self._sizes.version > 1)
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
            self._attach(nlp)
        if nlp is not None and (found := bypassing_characters(nlp, (eg.y for eg in examples))):
            warnings.warn(
                f"{self.name}: {len(found)} Docs are split into words. {WORDS_FOR_CHARACTERS}",
                stacklevel=2,
            )
        return examples

    def _initialize_model(self, alignment: Alignment) -> None:
        data: Any = TrainingData(alignment.predicted, alignment.gold, self._tags)
        with self._on_own_device():
            self.model.initialize(X=list(alignment.predicted.docs), Y=data)
        self._temperature = 1.0

    def _require_weights(self) -> None:
        if not self.model.has_dim("nO"):
            raise ValueError(
                f"The component '{self.name}' has no weights yet. Call nlp.initialize() before "
                "training it, or load a trained pipeline."
            )

    def _saved_parts(self, exclude: Iterable[str]) -> dict[str, bytes]:
        if "model" in exclude:
            return {}
        model = self.model.to_bytes()
        return {"cfg": write_header(self._header, model), "model": model}

    def _load_parts(self, parts: dict[str, bytes], source: str, exclude: Iterable[str]) -> Self:
        if "model" in exclude:
            return self
        header = read_header(parts, source)
        try:
            self.model._dims["nO"] = None  # The saved model may have another number of tags.
            with self._on_own_device():
                self.model.from_bytes(parts["model"])
        except ValueError as error:
            raise InputError(
                f"{source}: the saved model does not fit the architecture in the config: {error}"
            ) from None
        self._set_tags(self._tag_set(header.labels, header.scheme))
        self._temperature = header.temperature
        self.cfg.update(header.user_cfg)
        return self
