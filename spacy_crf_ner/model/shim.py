"""Thinc's PyTorch shim, mended where it does not reach the torch weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np
import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, torch2xp, xp2torch
from thinc.types import ArgsKwargs
from torch import Tensor

from ..runtime.network import Network
from ..runtime.scorer import ArrayScorer
from .learning_rate import default_scale
from .network.module import BiLstmCrf
from .network.storage import to_arrays
from .tag_sharing import OWN_SHARE, shared_step

_version = attrgetter("_version")


class _Snapshot:
    """The runtime's copy of the weights, and a way to tell that torch has changed one in place."""

    def __init__(self, module: BiLstmCrf) -> None:
        self._parameters = list(module.parameters())
        self._versions = list(map(_version, self._parameters))
        self.scorer = ArrayScorer(module.config, to_arrays(module))

    def is_current(self) -> bool:
        return self._versions == list(map(_version, self._parameters))


class CrfShim(PyTorchShim):
    """Adds the runtime's network, parameter averages, its own learning rate, and growth."""

    _model: BiLstmCrf
    _snapshot: _Snapshot | None = None
    learn_rate_scale: float | None = None
    on_transformer = False
    on_frozen_encoder = False
    tag_groups: np.ndarray | None = None  # if the output layer shares weights between tags

    @property
    def module(self) -> BiLstmCrf:
        return self._model

    @property
    def device(self) -> torch.device:
        return self._model.transitions.device

    def replace_module(self, module: BiLstmCrf) -> None:
        self._model = module.to(self.device)
        self.weights_changed()

    def weights_changed(self) -> None:
        self._snapshot = None

    def network(self, tokens: int) -> Network:
        """The runtime's network for the weights as they stand, for work on this many tokens."""
        snapshot = self._snapshot
        if snapshot is None or not snapshot.is_current():
            snapshot = self._snapshot = _Snapshot(self._model)
        return snapshot.scorer.network(tokens)

    def predict(self, inputs: ArgsKwargs) -> tuple[Tensor, ...]:
        """Unlike Thinc's, this changes no state that another thread could see."""
        with torch.no_grad():
            return self._model(*inputs.args, **inputs.kwargs)

    @torch.no_grad()
    def finish_update(self, optimizer: Optimizer) -> None:
        """In place. Thinc's rebinds each parameter to a tensor that keeps the old one alive."""
        for name, parameter in self._model.named_parameters():
            if parameter.grad is not None:
                key, scale = self._key(name, parameter.shape), self.learn_rate_scale
                if scale is None:
                    updates = optimizer.nr_update[key]
                    scale = default_scale(
                        optimizer, name, updates, on_transformer=self.on_transformer
                    )
                if name == "output.weight" and self.tag_groups is not None:
                    shared_key = self._key("shared", parameter.shape)
                    groups, gradients = self.tag_groups, parameter.grad
                    parameter.add_(shared_step(optimizer, shared_key, gradients, groups, scale))
                    scale *= OWN_SHARE
                weights, gradient = torch2xp(parameter.data), torch2xp(parameter.grad)
                updated, _ = optimizer(key, weights, gradient, lr_scale=scale)  # type: ignore[arg-type]
                parameter.copy_(xp2torch(updated, device=parameter.device))
                parameter.grad.zero_()
        self.weights_changed()

    @contextmanager
    def use_params(self, params: dict[tuple[int, str], Any]) -> Iterator[None]:
        """In place, so that the LSTM's weights stay in cuDNN's one block."""
        originals = []
        for name, parameter in self._model.named_parameters():
            values = params.get(self._key(name, parameter.shape))
            if values is not None:
                originals.append((parameter, parameter.data.clone()))
                parameter.data.copy_(xp2torch(values, device=self.device))
        self.weights_changed()
        try:
            yield
        finally:
            for parameter, original in originals:
                parameter.data.copy_(original)
            self.weights_changed()

    def to_device(self, device_type: str, device_id: int) -> None:
        super().to_device(device_type, device_id)
        self.weights_changed()

    def from_bytes(self, bytes_data: bytes) -> "CrfShim":
        """Onto its own device, whichever one this thread's is."""
        saved = srsly.msgpack_loads(bytes_data)
        self.cfg = saved["config"]
        self._model = self._deserialize_model(self._model, saved["state"], self.device)
        self.weights_changed()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_snapshot": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # A copy must not share the original's place in an optimizer.
        self.id = PyTorchShim(None).id

    def _key(self, name: str, shape: tuple[int, ...]) -> tuple[int, str]:
        """A parameter that has grown gets a new key, as its old moments no longer fit."""
        return self.id, f"crf:{name}:{tuple(shape)}"
