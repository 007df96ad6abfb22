"""The registered architectures. A saved model keeps its own shape, whatever they now build.

Each takes `mixed_precision` only because saved pipelines have it in their configs. It does nothing.
"""

from spacy.util import registry

from ..runtime.network_config import ARCHITECTURE_SETTINGS, NetworkConfig
from .encoders import Tok2Vec
from .frozen.encoder import Source
from .frozen.layer import build_layer
from .initialization import Settings
from .wrapper import CrfModel, build_model


@registry.architectures("spacy_crf_ner.BiLstmCrf.v1")
def build_bilstm_crf(
    hidden_width: int = 128,
    word_width: int = 64,
    bigrams: bool | None = None,
    static_vectors: bool = False,
    learn_rate_scale: float = 1.0,
    mixed_precision: bool = False,
) -> CrfModel:
    """A BiLSTM-CRF with its own embedder. `bigrams=None` uses them if the tokens are characters."""
    return build_model(
        Settings(_config(hidden_width, word_width, version=1), static_vectors, bigrams),
        learn_rate_scale=learn_rate_scale,
    )


@registry.architectures("spacy_crf_ner.BiLstmCrf.v2")
def build_bilstm_crf_v2(
    hidden_width: int = 128,
    word_width: int = 64,
    bigrams: bool | None = None,
    static_vectors: bool = False,
    subwords: str | None = None,
    memory: bool = True,
    learn_rate_scale: float | None = None,
    mixed_precision: bool = False,
) -> CrfModel:
    """Also reads past markup, accents and odd casing, and remembers a name within a Doc.

    `subwords` names a Hugging Face model, or its folder, to take word knowledge from.
    """
    if static_vectors and subwords is not None:
        raise ValueError("Use either static_vectors or subwords, not both.")
    config = _config(hidden_width, word_width, version=2)
    return build_model(
        Settings(config, static_vectors, bigrams, subwords, memory),
        learn_rate_scale=learn_rate_scale,
    )


@registry.architectures("spacy_crf_ner.Tok2VecCrf.v1")
def build_tok2vec_crf(
    tok2vec: Tok2Vec,
    hidden_width: int = 128,
    learn_rate_scale: float | None = None,
    mixed_precision: bool = False,
) -> CrfModel:
    """A BiLSTM-CRF on any encoder or listener. `hidden_width=0` puts the CRF straight on top."""
    if hidden_width < 0:
        raise ValueError(f"hidden_width must be 0 or more, got {hidden_width}.")
    return build_model(
        Settings(NetworkConfig(hidden_width=hidden_width, **ARCHITECTURE_SETTINGS[2])),
        tok2vec=tok2vec,
        learn_rate_scale=learn_rate_scale,
    )


@registry.architectures("spacy_crf_ner.FrozenEncoder.v1")
def build_frozen_encoder(
    name: str, revision: str | None = None, layers: list[int] | None = None
) -> Tok2Vec:
    """A Hugging Face model, or its folder, as a `tok2vec` that is run once and never trained.

    A token's vector is the mean of its subwords in each of the `layers`, which count from 1.
    """
    return build_layer(Source(name, revision, tuple(layers) if layers else None))


def _config(hidden_width: int, word_width: int, *, version: int) -> NetworkConfig:
    if min(hidden_width, word_width) < 1:
        raise ValueError(
            f"hidden_width and word_width must be positive, got {hidden_width} and {word_width}."
        )
    return NetworkConfig(
        hidden_width=hidden_width, word_width=word_width, **ARCHITECTURE_SETTINGS[version]
    )
