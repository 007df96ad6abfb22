"""Which pretrained encoder the encoder preset uses, and getting it before any long work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinc.api import Config

if TYPE_CHECKING:  # It imports torch.
    from ..model.frozen.encoder import Encoder

_ARCHITECTURE = "spacy_crf_ner.FrozenEncoder.v1"
_ENGLISH, _MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_REVISIONS = {
    _ENGLISH: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    _MULTILINGUAL: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}


def choose_encoder(lang: str, name: str | Path | None = None) -> tuple[str, str | None]:
    """Its name, and its revision if it is one of the defaults, which are pinned."""
    name = str(name or (_ENGLISH if lang == "en" else _MULTILINGUAL))
    if Path(name).is_dir():
        return str(Path(name).absolute()), None
    name = next((known for known in _REVISIONS if known.endswith(f"/{name}")), name)
    return name, _REVISIONS.get(name)


def has_frozen_encoder(config: Config) -> bool:
    return _encoder_block(config) is not None


def prepare_encoder(config: Config, log: Callable[[str], None]) -> "Encoder | None":
    """Fetch the config's frozen encoder, if it has one. A download is announced with its size."""
    from ..model.frozen.checkpoint import download_size
    from ..model.frozen.encoder import Source, fetch_encoder

    if (block := _encoder_block(config.interpolate())) is None:
        return None
    name, revision, layers = block["name"], block["revision"], block["layers"]
    if size := download_size(name, revision):
        log(f"Downloading {name} ({size / 1e6:,.0f} MB) from Hugging Face. Later runs reuse it.")
    return fetch_encoder(Source(name, revision, tuple(layers) if layers else None))


def _encoder_block(config: Config) -> dict[str, Any] | None:
    for component in config["components"].values():
        block = component.get("model", {}).get("tok2vec", {})
        if block.get("@architectures") == _ARCHITECTURE:
            return block
    return None
