"""The Thinc model that every architecture shares: Docs in, packed scores out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc, Span
from thinc.api import Model, PyTorchWrapper_v3, torch2xp, xp2torch
from thinc.types import ArgsKwargs
from torch import Tensor

from ..runtime.decoding.tags import TagSet
from ..runtime.text.batch import Batch, read_batch
from ..runtime.text.pieces import in_pieces
from ..runtime.text.tokens import Tokens
from .encoders import Tok2Vec, encode, is_frozen, is_transformer
from .initialization import Settings, TrainingData, learn_text, new_module
from .network import storage
from .network.features import read_features
from .network.forward_options import ForwardOptions
from .network.module import BiLstmCrf
from .shim import CrfShim
from .tag_sharing import tag_groups


class Inputs(NamedTuple):
    """The model takes this in place of Docs from a pipe, which has read them already."""

    batch: Batch
    tokens: Tokens  # Only another encoder reads these.
    options: ForwardOptions = ForwardOptions()
    upstream: Any = None  # the component that feeds its listener


class Scores(NamedTuple):
    """Scores, or their gradient, for the kept tokens.

    They stay torch tensors, on the module's device, since the CRF reads them next.
    """

    emissions: Tensor  # [tokens, tags]
    start: Tensor  # [tags]
    transitions: Tensor  # [from, to]
    end: Tensor  # [tags]
    offsets: np.ndarray  # [sequences + 1]: one for each Doc, but training may join some
    auxiliary_losses: Tensor  # [2]: of the next word and the next tag


CrfModel = Model[list[Doc] | Inputs, Scores]


@torch.inference_mode(False)
def build_model(
    settings: Settings,
    *,
    tok2vec: Tok2Vec | None = None,
    learn_rate_scale: float | None = None,
) -> CrfModel:
    # Loading never calls `initialize`, so the wrapper must exist now, around a stand-in.
    wrapper = PyTorchWrapper_v3(
        BiLstmCrf(replace(settings.config, hidden_width=0, word_width=0)),
        convert_inputs=_convert_inputs,
        convert_outputs=_convert_outputs,
    )
    shim = CrfShim(
        wrapper.shims[0]._model,
        serialize_model=storage.to_bytes,
        deserialize_model=storage.from_bytes,
    )
    shim.learn_rate_scale = learn_rate_scale
    shim.on_transformer = tok2vec is not None and is_transformer(tok2vec)
    wrapper.shims[0] = shim
    shim.on_frozen_encoder = tok2vec is not None and is_frozen(tok2vec)
    wrapper.attrs["dropout_rate"] = 0.0
    return Model(
        "bilstm_crf",
        _forward,
        init=partial(_initialize, settings),
        layers=[wrapper] if tok2vec is None else [wrapper, tok2vec],
        refs={} if tok2vec is None else {"tok2vec": tok2vec},
        dims={"nO": None},
        attrs={"resize_output": resize_output},
    )


def shim_of(model: CrfModel) -> CrfShim:
    return model.layers[0].shims[0]  # type: ignore[return-value]


def resize_output(model: CrfModel, tags: int) -> CrfModel:
    """Set the number of tags. A model that has weights keeps them."""
    if model.has_dim("nO"):
        shim_of(model).module.grow_tags(tags)
        shim_of(model).weights_changed()
    model.set_dim("nO", tags, force=True)
    return model


def share_between_tags(model: CrfModel, tags: TagSet) -> None:
    """On a frozen encoder, have the next update share weights between these tags."""
    shim = shim_of(model)
    if shim.on_frozen_encoder and (shim.tag_groups is None or len(shim.tag_groups) != len(tags)):
        shim.tag_groups = tag_groups(tags)


def has_own_embedder(model: CrfModel) -> bool:
    """If so, it may be called on any Docs; a listener must get the very Docs of the batch."""
    return len(model.layers) == 1


def knows_words(model: CrfModel, span: Span) -> bool:
    """Whether training met each of the span's words. Only a model's own embedder can say."""
    module = shim_of(model).module
    tokens = Tokens([span], hide_markup=module.config.hide_markup)  # type: ignore[list-item]
    return module.knows(in_pieces(read_batch(tokens, module.config), module.config))


def learn_new_text(model: CrfModel, batch: Batch, gold: Tokens) -> None:
    """Take in the words of text that `initialize` did not see: streamed, or for a sourced model."""
    module = shim_of(model).module
    if module.embedder is not None and not (module.embedder.lexicon.is_full or module.knows(batch)):
        learn_text(module, batch, gold)
        shim_of(model).weights_changed()


def _initialize(
    settings: Settings, model: CrfModel, X: list[Doc] | None = None, Y: TrainingData | None = None
) -> None:
    if X is None or Y is None:
        raise ValueError("A crf_ner model is initialized by its pipe: call nlp.initialize().")
    width = 0 if has_own_embedder(model) else _initialize_encoder(model.layers[1], X)
    shim_of(model).replace_module(new_module(settings, Y, encoder_width=width))
    model.set_dim("nO", len(Y.tags), force=True)


def _initialize_encoder(tok2vec: Tok2Vec, docs: Sequence[Doc]) -> int:
    sample = [doc[:100].as_doc() for doc in docs[:100] if len(doc)][:10]
    tok2vec.initialize(X=sample)
    if is_frozen(tok2vec):
        return tok2vec.get_dim("nO")
    return int(tok2vec.predict(sample)[0].shape[1])


def _forward(
    model: CrfModel, inputs: list[Doc] | Inputs, is_train: bool
) -> tuple[Scores, Callable[..., Any]]:
    if not model.has_dim("nO"):
        raise ValueError("The model has no weights yet: call nlp.initialize(), or load a pipeline.")
    wrapper, module = model.layers[0], shim_of(model).module
    if not isinstance(inputs, Inputs):
        tokens = Tokens(inputs, hide_markup=module.config.hide_markup)
        options = ForwardOptions(dropout=wrapper.attrs["dropout_rate"] if is_train else 0.0)
        inputs = Inputs(read_batch(tokens, module.config), tokens, options)
    batch, tokens, options, upstream = inputs
    encoder = None if has_own_embedder(model) else model.layers[1]
    encoded, backprop_encoder = encode(encoder, tokens, is_train=is_train, upstream=upstream)
    if not len(batch.word_of):
        start, transitions, end = (scores.detach() for scores in module.all_transitions)
        emissions = end.new_zeros(0, module.config.tags)
        scores = Scores(emissions, start, transitions, end, batch.offsets, end.new_zeros(2))
        return scores, lambda _: backprop_encoder(None)
    features = read_features(module, batch, options)
    scores, backprop_network = wrapper((features, encoded, options), is_train)
    return scores, lambda d_scores: backprop_encoder(backprop_network(d_scores))


def _convert_inputs(
    wrapper: Model, inputs: tuple[Any, Any, ForwardOptions], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], Any]]:
    features, encoded, options = inputs
    if encoded is not None:
        shim: CrfShim = wrapper.shims[0]  # type: ignore[assignment]
        encoded = xp2torch(encoded, device=shim.device).float()
        encoded.requires_grad_(is_train and not shim.on_frozen_encoder)
    return ArgsKwargs((features,), {"encoded": encoded, "options": options}), _encoder_gradient


def _encoder_gradient(gradients: ArgsKwargs) -> Any:
    d_encoded = gradients.kwargs["encoded"]
    return None if d_encoded is None else torch2xp(d_encoded)


def _convert_outputs(
    wrapper: Model, inputs_outputs: tuple[Any, tuple[Tensor, ...]], is_train: bool
) -> tuple[Scores, Callable[[Scores], ArgsKwargs]]:
    (features, _, _), outputs = inputs_outputs
    emissions, start, transitions, end, losses = (output.detach() for output in outputs)

    def convert_gradient(d_scores: Scores) -> ArgsKwargs:
        return ArgsKwargs((outputs,), {"grad_tensors": [*d_scores[:4], torch.ones_like(losses)]})

    return Scores(emissions, start, transitions, end, features.offsets, losses), convert_gradient
