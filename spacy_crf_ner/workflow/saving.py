"""Saving a pipeline for others to have: without the words of its data, or local paths."""

import copy
import re
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import srsly
from packaging.version import InvalidVersion, Version
from spacy.language import Language
from spacy.util import registry
from thinc.api import Config

from ..outputs import MANIFEST, checksum
from ..runtime.errors import InputError
from .config_text import config_bytes

_UNSET_VERSION, _FIRST_VERSION = "0.0.0", "0.1.0"
# Settings of a component's model that name a pretrained model, which only initialization reads.
_PRETRAINED_SETTINGS = ("subwords", "name")


@registry.callbacks("spacy_crf_ner.save_without_text.v1")
def make_save_without_text() -> Callable[[Language], Language]:
    """As `training.before_to_disk`, makes `spacy train` save with `save_pipeline`."""
    return _saved_without_text


def save_pipeline(
    nlp: Language, folder: str | Path, *, version: str | None = None, exclude: Iterable[str] = ()
) -> None:
    """Like `nlp.to_disk`, which also saves every word that the pipeline has ever tokenized.

    By default the version in meta.json ends in a digest of the files. `nlp` is not changed.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    nlp.to_disk(folder, exclude=["strings", *exclude])
    strings = _needed_strings(nlp, folder)
    # A knowledge base saves its own copy of the vocabulary's strings.
    for file in (folder / "vocab/strings.json", *folder.glob("*/kb/strings.json")):
        srsly.write_json(file, strings)
    (folder / "config.cfg").write_bytes(config_bytes(_without_local_paths(nlp.config)))
    meta = srsly.read_json(folder / "meta.json")
    meta["version"] = check_version(version) or content_version(nlp, folder)
    srsly.write_json(folder / "meta.json", meta)


def check_version(version: str | None) -> str | None:
    """The version as pip spells it, or None for an empty one."""
    try:
        return str(Version(version)) if version else None
    except InvalidVersion:
        raise InputError(f'`version=...` takes a version such as 1.0.0, not "{version}".') from None


def content_version(nlp: Language, folder: Path, *other_content: str) -> str:
    """Such as 0.1.0+3f2a9c1d07be. pip replaces an installed wheel only if the version differs."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    checksums = [checksum(file) for file in files if file.name not in ("meta.json", MANIFEST)]
    digest = sha256(" ".join([*checksums, *other_content]).encode()).hexdigest()[:12]
    try:
        public = Version(nlp.meta["version"]).public
    except InvalidVersion:
        public = _UNSET_VERSION
    return str(Version(f"{_FIRST_VERSION if public == _UNSET_VERSION else public}+{digest}"))


def _saved_without_text(nlp: Language) -> Language:
    """A shallow copy, since training goes on with `nlp` and needs all its strings."""
    stand_in = copy.copy(nlp)
    stand_in.to_disk = partial(save_pipeline, nlp)  # type: ignore[method-assign, assignment]
    return stand_in


def _needed_strings(nlp: Language, folder: Path) -> list[str]:
    """Labels, the words that have vectors, and any string whose hash another component saved."""
    store = nlp.vocab.strings
    needed = set(getattr(nlp.vocab.vectors, "key2row", ()))
    known = np.array([store[string] for string in store], np.uint64)
    for name, pipe in nlp.components:
        labels = getattr(pipe, "labels", None) or ()
        needed.update(store[label] for label in labels if isinstance(label, str))
        for file in (folder / name, *(folder / name).rglob("*")):
            # A file named "model" holds weights, whose hashes are never turned back into text.
            if file.is_file() and file.name not in ("model", "strings.json"):
                needed.update(_hashes_in(file.read_bytes(), known))
    return sorted(string for string in store if store[string] in needed)


def _hashes_in(content: bytes, known: np.ndarray) -> set[int]:
    """The hashes that a file holds: as decimal numbers, or as 8 bytes in either order."""
    found = set(map(int, re.findall(rb"\d{12,20}", content)))
    for offset in range(min(8, len(content) - 7)):
        for byte_order in ("<u8", ">u8"):
            values = np.frombuffer(content, byte_order, (len(content) - offset) // 8, offset)
            found.update(known[np.isin(known, values.astype(np.uint64))].tolist())
    return found


def _without_local_paths(config: Config) -> Config:
    """A path may name a user or a client. Those that loading the pipeline reads must stay."""
    config, values = config.copy(), config.interpolate()
    read_on_loading = repr([config["nlp"], config["components"]])
    for name, value in values.get("paths", {}).items():
        is_local = name in ("train", "dev") or _is_local_path(value)
        if is_local and not re.search(rf"\$\{{paths[.:]{re.escape(name)}\}}", read_on_loading):
            config["paths"][name] = None
    for name, component in values["components"].items():
        model = component.get("model")
        architecture = model.get("@architectures", "") if isinstance(model, dict) else ""
        if architecture.startswith(("spacy_crf_ner.", "spacy-transformers.")):
            for setting in _PRETRAINED_SETTINGS:
                if _is_local_path(model.get(setting)):
                    config["components"][name]["model"][setting] = "a-local-folder"
            if _is_local_path(model.get("tok2vec", {}).get("name")):
                config["components"][name]["model"]["tok2vec"]["name"] = "a-local-folder"
    initialize = config.get("initialize", {})
    if (initialize.get("before_init") or {}).get("@callbacks") == "spacy.copy_from_base_model.v1":
        initialize["before_init"] = None
    return config


def _is_local_path(value: object) -> bool:
    if not isinstance(value, str) or not value:
        return False
    return Path(value).is_absolute() or Path(value).exists()
