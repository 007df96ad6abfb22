"""A pretrained encoder's files: fetched, cut to its first layers, and loaded again from bytes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch

from ...runtime.errors import InputError
from ..hugging_face import import_transformers, is_folder, load_config, load_pretrained
from .windows import LONGEST_WINDOW

# The name and content of each file of a Hugging Face model's folder.
Files = dict[str, bytes]
# What `fetch` adds to config.json: the layers that are read, and the width of each.
LAYERS_KEY, WIDTH_KEY = "crf_ner_layers", "crf_ner_width"
_WEIGHTS = "model.safetensors"
# By default, the layers at these shares of the depth are read. The last ones know less of names.
_DEPTHS = (4 / 12, 7 / 12, 10 / 12)


class Tokenizer(NamedTuple):
    subwords: Any  # of the library `tokenizers`
    prefix: list[int]  # the special tokens before and after a text
    suffix: list[int]


def download_size(name: str, revision: str | None) -> int:
    """The bytes of weights that `fetch` would download: 0 for a folder, or for a cached model."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if is_folder(name):
        return 0
    try:
        if isinstance(try_to_load_from_cache(name, _WEIGHTS, revision=revision), str):
            return 0
        return get_hf_file_metadata(hf_hub_url(name, _WEIGHTS, revision=revision)).size or 0
    except Exception as error:  # The hub's client and its HTTP library each have their own.
        raise InputError(
            f"{name}: this is not a folder, and no such model with a {_WEIGHTS} could be had from "
            f"the Hugging Face hub or its cache ({type(error).__name__})."
        ) from None


def fetch(name: str, revision: str | None, layers: tuple[int, ...] | None) -> Files:
    """The model up to the last of those layers, in half precision. Its own code is never run."""
    config = load_config(name, revision)
    _cut_config(config, name, layers)
    tokenizer, model, missing = load_pretrained(name, revision, config=config, use_safetensors=True)
    if missing := [key for key in missing if "pooler" not in key]:
        raise InputError(f"{name}: its {_WEIGHTS} has no weights for {missing[0]}.")
    with TemporaryDirectory() as folder:
        model.half().save_pretrained(folder)
        # Only this file, since the tokenizer's settings hold the path that it was loaded from.
        tokenizer.backend_tokenizer.save(str(Path(folder, "tokenizer.json")))
        return {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())}


def load(files: Files) -> tuple[Tokenizer, Any]:
    """The tokenizer, and the model in float32. This needs no network."""
    transformers = import_transformers()
    options = {"local_files_only": True, "trust_remote_code": False, "use_safetensors": True}
    with TemporaryDirectory() as folder, torch.random.fork_rng(devices=[]):
        for name in ("config.json", _WEIGHTS):
            Path(folder, name).write_bytes(files[name])
        model = transformers.AutoModel.from_pretrained(folder, **options).float()
    return _load_tokenizer(files["tokenizer.json"]), model.eval().requires_grad_(False)


def _cut_config(config: Any, name: str, layers: tuple[int, ...] | None) -> None:
    if config.is_encoder_decoder:
        raise InputError(f"{name}: this model has a decoder. Use an encoder, such as RoBERTa.")
    if 0 < getattr(config, "max_position_embeddings", 0) < LONGEST_WINDOW + 4:
        raise InputError(f"{name}: it must be able to read {LONGEST_WINDOW + 4} subwords at once.")
    depth = config.num_hidden_layers
    chosen = sorted(set(layers or (max(1, round(share * depth)) for share in _DEPTHS)))
    if not 1 <= chosen[0] <= chosen[-1] <= depth:
        raise InputError(f"{name}: it has the layers 1 to {depth}, and not all of {chosen}.")
    config.update({LAYERS_KEY: chosen, WIDTH_KEY: config.hidden_size})
    config.num_hidden_layers = chosen[-1]
    if vars(config).get("layer_types"):
        config.layer_types = config.layer_types[: chosen[-1]]


def _load_tokenizer(content: bytes) -> Tokenizer:
    import tokenizers

    subwords = tokenizers.Tokenizer.from_str(content.decode())
    subwords.no_truncation()
    subwords.no_padding()
    subwords.encode_special_tokens = True  # A "<s>" or "[SEP]" in a document is only text.
    sample = subwords.encode("a")
    text = [place for place, sequence in enumerate(sample.sequence_ids) if sequence is not None]
    return Tokenizer(subwords, sample.ids[: text[0]], sample.ids[text[-1] + 1 :])
