"""The frozen encoder as a Thinc layer, which any component can take as its `tok2vec`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import srsly
import torch
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, Shim, get_torch_default_device
from thinc.types import Floats2d

from ...runtime.errors import InputError
from ..hugging_face import check_installed
from .encoder import Encoder, Source, fetch_encoder, shared_encoder

FrozenLayer = Model[list[Doc], list[Floats2d]]


class EncoderShim(Shim):
    """Saves the encoder's files inside the component's model, so that loading needs no network."""

    encoder: Encoder | None = None
    by_reference = False

    def __init__(self, source: Source) -> None:
        super().__init__(None)
        self.source, self.device = source, get_torch_default_device()

    def finish_update(self, optimizer: Any) -> None:
        """It has nothing to learn."""

    def to_device(self, device_type: str, device_id: int) -> None:
        self.device = torch.device("cpu") if device_type == "cpu" else get_torch_default_device()

    def to_bytes(self) -> bytes:
        if self.encoder is None:
            return srsly.msgpack_dumps({})
        if self.by_reference:
            return srsly.msgpack_dumps({"source": list(self.source), "digest": self.encoder.digest})
        return srsly.msgpack_dumps({"files": self.encoder.files})

    def from_bytes(self, data: bytes) -> Self:
        saved = srsly.msgpack_loads(data)
        if "files" in saved:
            check_installed()
            self.encoder = shared_encoder(saved["files"])
        elif saved:
            name, revision, layers = saved["source"]
            self.source = Source(name, revision, layers and tuple(layers))
            self.encoder = fetch_encoder(self.source)
            if self.encoder.digest != saved["digest"]:
                raise InputError(f"{name}: this encoder has changed since the model was trained.")
        return self


def build_layer(source: Source) -> FrozenLayer:
    return Model(
        "frozen_encoder",
        _forward,
        init=_initialize,
        dims={"nO": None},
        shims=[EncoderShim(source)],
        attrs={"is_frozen": True},
    )


def frozen_encoders(nlp: Language) -> list[EncoderShim]:
    models = (getattr(pipe, "model", None) for _, pipe in nlp.components)
    layers = (layer for model in models if isinstance(model, Model) for layer in model.walk())
    return [shim for layer in layers for shim in layer.shims if isinstance(shim, EncoderShim)]


@contextmanager
def encoders_by_reference(nlp: Language) -> Iterator[None]:
    """Within it, a pipeline is saved with its encoder's name in place of its weights.

    That is for the models of a run's folds, which would each hold the same hundreds of megabytes.
    """
    for shim in (shims := frozen_encoders(nlp)):
        shim.by_reference = True
    try:
        yield
    finally:
        for shim in shims:
            shim.by_reference = False


def _initialize(model: FrozenLayer, X: Any = None, Y: Any = None) -> None:
    shim: EncoderShim = model.shims[0]  # type: ignore[assignment]
    shim.encoder = shim.encoder or fetch_encoder(shim.source)
    model.set_dim("nO", shim.encoder.width)


def _forward(
    model: FrozenLayer, docs: list[Doc], is_train: bool
) -> tuple[list[Floats2d], Callable[[Any], list[Doc]]]:
    shim: EncoderShim = model.shims[0]  # type: ignore[assignment]
    if shim.encoder is None:
        raise ValueError("The encoder has no weights yet: call nlp.initialize().")
    features = shim.encoder.features(docs, shim.device, is_train=is_train)
    # Torch widens float16 many times faster than NumPy.
    widened = (torch.from_numpy(rows).float().numpy() for rows in features)
    return [model.ops.asarray2f(rows) for rows in widened], lambda _: []  # type: ignore[arg-type]
