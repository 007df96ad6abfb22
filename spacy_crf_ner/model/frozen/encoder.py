"""The encoder itself: Docs in, a vector for each token out. One copy serves a whole process."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc
from spacy.util import minibatch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from . import checkpoint
from .cache import FeatureCache
from .precision import CALIBRATION_TEXT, in_fast_precision
from .windows import FLAGS, Subwords, Window

# On a CPU each window is read alone, since in int8 a batch shares one scale of rounding.
_GPU_BATCH_WINDOWS = 64
# Training texts are always cached. Other texts, such as dev data, are until the cache is this big.
_CACHE_BYTES = 3 << 29
# How far a token's context reaches, and a scale that makes up for the mean's small variance.
_CONTEXT_TOKENS, _CONTEXT_SCALE = 8, 1.5

_live: WeakValueDictionary[str, "Encoder"] = WeakValueDictionary()


class Source(NamedTuple):
    """Where an encoder comes from, and which of its layers are read."""

    name: str
    revision: str | None
    layers: tuple[int, ...] | None


class Encoder:
    """Get one from `fetch_encoder` or `shared_encoder`, so that pipelines share it."""

    def __init__(self, files: checkpoint.Files, digest: str) -> None:
        self.files, self.digest = files, digest
        config = json.loads(files["config.json"])
        self.layers: list[int] = config[checkpoint.LAYERS_KEY]
        # A token's vector: each of the layers, its context, and the flags.
        self.width: int = (len(self.layers) + 1) * config[checkpoint.WIDTH_KEY] + FLAGS
        self._cache: FeatureCache | None = None
        self._loaded: dict[torch.device, tuple[Any, Any]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_encoder, (self.files,)

    @property
    def cached_tokens(self) -> int:
        return self._cache.size // (2 * self.width) if self._cache else 0  # 2 bytes a float16

    def features(
        self, docs: Sequence[Doc], device: torch.device, *, is_train: bool
    ) -> list[np.ndarray]:
        """`[tokens, width]` for each Doc, in float16. The cache begins with the first training."""
        with self._lock:
            if self._cache is not None and self._cache.process != os.getpid():
                self._cache = None  # A forked process must not share the file.
            if is_train and self._cache is None:
                self._cache = FeatureCache()
        if (cache := self._cache) is None:
            return self.encode(docs, device)
        keys = [
            sha256(doc.to_array([ORTH, SPACY]).tobytes() + str(device).encode()).digest()
            for doc in docs
        ]
        found = {key: cache.get(key) for key in keys}
        new = {key: doc for key, doc in zip(keys, docs, strict=True) if found[key] is None}
        for key, rows in zip(new, self.encode(list(new.values()), device), strict=True):
            found[key] = rows
            if is_train or cache.size < _CACHE_BYTES:
                cache.add(key, rows)
        return [found[key] for key in keys]  # type: ignore[misc]

    def clear_cache_if_full(self) -> None:
        """For a long-lived process, whose older texts are no longer needed."""
        with self._lock:
            if self._cache is not None and self._cache.size >= _CACHE_BYTES:
                self._cache = None

    @torch.no_grad()
    def encode(self, docs: Sequence[Doc], device: torch.device) -> list[np.ndarray]:
        """As `features`, with no cache."""
        outputs = [np.zeros((len(doc), self.width), np.float16) for doc in docs]
        if not any(map(len, docs)):
            return outputs
        tokenizer, model = self._load(device)

        def windows() -> Iterator[tuple[Window, np.ndarray]]:
            for doc, rows in zip(docs, outputs, strict=True):
                if len(doc):
                    words, spaces = [t.text for t in doc], [bool(t.whitespace_) for t in doc]
                    subwords = Subwords(words, spaces, tokenizer.subwords)
                    rows[:, -FLAGS:] = subwords.flags()
                    yield from ((window, rows) for window in subwords.windows())

        for batch in minibatch(windows(), 1 if device.type == "cpu" else _GPU_BATCH_WINDOWS):
            ids = [[*tokenizer.prefix, *w.ids.tolist(), *tokenizer.suffix] for w, _ in batch]
            for (window, rows), states in zip(batch, self._read(model, ids, device), strict=True):
                pooled = _mean_of_ranges(states, window.ranges + len(tokenizer.prefix))
                layers = pooled.chunk(len(self.layers), dim=1)
                vectors = torch.cat([pooled, _context(layers[len(layers) // 2])], dim=1).half()
                rows[window.first_token :][: len(pooled), :-FLAGS] = vectors.numpy(force=True)
        return outputs

    def _read(self, model: Any, ids: list[list[int]], device: torch.device) -> Tensor:
        """The states of the chosen layers, each normalised: `[windows, subwords, width]`."""
        rows = list(map(torch.tensor, ids))
        padding = getattr(model.config, "pad_token_id", None) or 0
        inputs = {"input_ids": pad_sequence(rows, batch_first=True, padding_value=padding)}
        if len(rows) > 1:
            inputs["attention_mask"] = pad_sequence(list(map(torch.ones_like, rows)), True)
        inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
        states = model(**inputs, output_hidden_states=True).hidden_states
        chosen = torch.stack([states[layer] for layer in self.layers], dim=2).float()
        return torch.nn.functional.layer_norm(chosen, chosen.shape[-1:]).flatten(2)

    def _load(self, device: torch.device) -> tuple[checkpoint.Tokenizer, Any]:
        with self._lock, torch.inference_mode(False):
            if device not in self._loaded:
                tokenizer, model = checkpoint.load(self.files)
                sample = tokenizer.subwords.encode(CALIBRATION_TEXT).ids
                self._loaded[device] = tokenizer, in_fast_precision(model, device, sample)
            return self._loaded[device]


def shared_encoder(files: checkpoint.Files) -> Encoder:
    digests = (f"{name} {sha256(content).hexdigest()}" for name, content in sorted(files.items()))
    digest = sha256(" ".join(digests).encode()).hexdigest()
    return _live.setdefault(digest, Encoder(files, digest))


def fetch_encoder(source: Source) -> Encoder:
    """The last one fetched stays in memory with its cache, for the next fold or refit."""
    folder = Path(source.name)
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return _fetch(source, tuple((file.absolute(), file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=1)
def _fetch(source: Source, folder_state: object) -> Encoder:
    return shared_encoder(checkpoint.fetch(*source))


def _mean_of_ranges(states: Tensor, ranges: np.ndarray) -> Tensor:
    """A token with no subword, such as whitespace, gets zeros."""
    places = np.arange(len(states))
    inside = (places >= ranges[:, :1]) & (places < ranges[:, 1:])
    weights = inside / np.maximum(1, inside.sum(1, keepdims=True))
    return torch.from_numpy(weights).float().to(states.device) @ states


def _context(vectors: Tensor) -> Tensor:
    """For each token, a mean of the tokens around it, in which the nearer ones weigh more."""
    places = torch.arange(len(vectors))
    weights = (-(places[:, None] - places).abs() / _CONTEXT_TOKENS).softmax(1)
    return _CONTEXT_SCALE * weights.to(vectors.device) @ vectors
