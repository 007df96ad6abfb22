"""The emission scorer of a trainable component."""

import multiprocessing
import os
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from spacy.language import Language

from ..crf.solver import DeviceSolver
from ..runtime.kernels.choice import choose_kernels
from ..runtime.kernels.interface import Solver
from ..runtime.kernels.lattice import HostScores
from ..runtime.network_config import NetworkConfig
from ..runtime.text.batch import Batch
from ..runtime.text.tokens import Tokens
from .devices import on_device
from .encoders import encode
from .wrapper import CrfModel, Inputs, has_own_embedder, shim_of


class TorchScorer:
    """On a GPU it runs the torch module. On a CPU the runtime's network reads the same weights."""

    def __init__(self, model: CrfModel, name: str, nlp: Language) -> None:
        """`nlp` is the pipeline that the component is in, where a listener's encoder is found."""
        self.model, self.name, self.nlp = model, name, nlp
        self._process = os.getpid()

    @property
    def config(self) -> NetworkConfig:
        return shim_of(self.model).module.config

    @property
    def solver(self) -> Solver:
        return DeviceSolver(shim_of(self.model).device) if self.on_gpu else choose_kernels()

    @property
    def on_gpu(self) -> bool:
        # Torch finds `module.transitions` slowly enough to show on a short text.
        return not shim_of(self.model).module._parameters["transitions"].is_cpu  # type: ignore[union-attr]

    @property
    def in_child_process(self) -> bool:
        return self._process != os.getpid() and multiprocessing.parent_process() is not None

    def scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        self.require_weights()
        if self.on_gpu:
            return self._scores_on_gpu(batch, tokens)
        encoded = None if has_own_embedder(self.model) else self._encode(tokens)
        return shim_of(self.model).network(len(batch.word_of)).scores(batch, encoded)

    def on_own_device(self) -> AbstractContextManager[None]:
        return on_device(self.model.ops, shim_of(self.model).device)

    def require_weights(self) -> None:
        if not self.model.has_dim("nO"):
            raise ValueError(
                f"The component '{self.name}' has no weights yet. Call nlp.initialize() before "
                "training it, or load a trained pipeline."
            )

    def _scores_on_gpu(self, batch: Batch, tokens: Tokens) -> HostScores:
        if self.in_child_process:
            raise RuntimeError(
                f"'{self.name}' cannot share a GPU between processes. Use n_process=1 with a "
                "larger batch_size, or call spacy.require_cpu() before loading the pipeline."
            )
        with self.on_own_device():
            scores = self.model.predict(Inputs(batch, tokens, upstream=self.upstream()))
        return HostScores(*(tensor.numpy(force=True) for tensor in scores[:4]))

    def _encode(self, tokens: Tokens) -> np.ndarray | None:
        with self.on_own_device():
            rows, _ = encode(self.model.layers[1], tokens, is_train=False, upstream=self.upstream())
        if rows is None:
            return None
        return np.ascontiguousarray(self.model.ops.to_numpy(rows), np.float32)

    def upstream(self) -> Any:
        """The `tok2vec` or `transformer` component that the model listens to, if any."""
        layers = set(self.model.walk())
        pipes = (pipe for _, pipe in self.nlp.components)
        return next((p for p in pipes if layers.intersection(getattr(p, "listeners", ()))), None)
