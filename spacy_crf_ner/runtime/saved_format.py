"""A saved component: a JSON header with a checksum, and plain arrays. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import srsly

from .errors import InputError
from .network_config import ARCHITECTURE_SETTINGS, NetworkConfig

# Version 2 has more sizes and the user's own settings, and lacks the heads that only train.
FORMAT_VERSION = 2
_PARTS = ("cfg", "model")


class Header(NamedTuple):
    """What belongs to the weights. Settings that a user may change at load time are not here."""

    labels: list[str]
    scheme: str
    temperature: float
    user_cfg: dict[str, Any]  # the keys that a user has added to `pipe.cfg`


def write_header(header: Header, model: bytes) -> bytes:
    fields = {"format_version": FORMAT_VERSION, **header._asdict()}
    return srsly.json_dumps({**fields, "checksum": _checksum(header, model)}, indent=2).encode()


def read_parts(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in _PARTS if (folder / name).exists()}


def read_header(parts: Mapping[str, bytes], source: str) -> Header:
    """Also checks the model against it."""
    for name in _PARTS:
        if name not in parts:
            raise damaged(source, f"its '{name}' is missing")
    data, model = (parts[name] for name in _PARTS)
    try:
        fields: dict[str, Any] = {"user_cfg": {}, **srsly.json_loads(data)}
        version = int(fields["format_version"])
        if version <= FORMAT_VERSION:
            header = Header._make(fields[name] for name in Header._fields)
            if fields["checksum"] == _checksum(header, model):
                return header
    except (ValueError, KeyError, TypeError):
        raise damaged(source, "its header cannot be read") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source}: this model has format version {version}, and this spacy-crf-ner reads "
            f"versions up to {FORMAT_VERSION}. Upgrade spacy-crf-ner to load it."
        )
    raise damaged(source, "it does not match its checksum")


def write_network(config: NetworkConfig, arrays: Mapping[str, np.ndarray]) -> bytes:
    saved = asdict(config)
    settings = {name: saved.pop(name) for name in ARCHITECTURE_SETTINGS[1]}
    (saved["version"],) = (v for v, known in ARCHITECTURE_SETTINGS.items() if known == settings)
    saved["crossing_width"] = saved.pop("mlp_width")
    return srsly.msgpack_dumps({"sizes": saved, "state": dict(arrays)})


def read_network(data: bytes) -> tuple[NetworkConfig, dict[str, np.ndarray]]:
    network = srsly.msgpack_loads(data)
    saved = network["sizes"]
    saved |= ARCHITECTURE_SETTINGS[saved.pop("version", 1)]
    saved["mlp_width"] = saved.pop("crossing_width")
    return NetworkConfig(**saved), network["state"]


def damaged(source: str, cause: str) -> InputError:
    return InputError(f"{source}: this model is damaged: {cause}. Copy or install it again.")


def _checksum(header: Header, model: bytes) -> str:
    digest = sha256(model)
    digest.update(srsly.msgpack_dumps([header.labels, header.scheme, f"{header.temperature:.6f}"]))
    return digest.hexdigest()
