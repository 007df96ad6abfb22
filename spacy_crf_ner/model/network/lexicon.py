"""An embedding table with a row for each key that training has met."""

import numpy as np
import torch
from torch import Tensor, nn

from ...runtime.text.lexicon import UNKNOWN, Lexicon

_MAX_KEYS = 200_000
_INITIAL_SCALE = 0.35
_MIN_WORD_DROPOUT = 0.05


class LexiconEmbedding(nn.Module):
    _is_fixed = False

    def __init__(self, width: int, *, rare_count: int = 1) -> None:
        """Word dropout takes a key that training has met `rare_count` times half of the time."""
        super().__init__()
        self._rare_count = rare_count
        self.weight = nn.Parameter(torch.zeros(1, width))
        self.known = Lexicon(np.empty(0, np.uint64))
        self._counts = np.zeros(1, np.int64)

    @property
    def is_full(self) -> bool:
        return self._is_fixed or len(self.known) >= _MAX_KEYS

    @torch.no_grad()
    def fix(self, keys: np.ndarray, counts: np.ndarray, *, keep_weights: bool = False) -> None:
        """Have just these keys, the commonest first, and take in no others.

        With `keep_weights`, a key keeps its row, and a new one starts as the unknown word.
        """
        if keep_weights:
            rows = torch.from_numpy(np.append(UNKNOWN, self.known.rows(keys)))
            self.weight = nn.Parameter(self.weight[rows])
        else:
            self.weight = nn.Parameter(self.weight.new_zeros(len(keys) + 1, self.weight.size(1)))
            self.weight[1:].normal_(std=_INITIAL_SCALE)
        self.known, self._counts, self._is_fixed = Lexicon(keys), np.append(0, counts), True

    @torch.no_grad()
    def learn(self, keys: np.ndarray) -> None:
        """Count these mentions of keys, and give the new keys a row, the commonest first."""
        keys, counts = np.unique(keys, return_counts=True)
        by_count = keys[(-counts).argsort(kind="stable")]
        first = len(self.known) + 1
        new = by_count[self.known.rows(by_count) == UNKNOWN][: _MAX_KEYS + 1 - first]
        self.known = Lexicon(np.append(self.known.keys, new))
        stop = first + len(new)
        if stop > len(self.weight):
            # A table that grows restarts its optimizer state, so it should seldom have to.
            self.resize(stop if first == 1 else min(stop * 3 // 2, _MAX_KEYS + 1))
        if first == 1:
            self.weight[first:stop].normal_(std=_INITIAL_SCALE)
        else:  # So that meeting a word changes no prediction, until something is learned of it.
            self.weight[first:stop] = self.weight[UNKNOWN]
        np.add.at(self._counts, self.known.rows(keys), counts)

    def resize(self, rows: int) -> None:
        added = rows - len(self.weight)
        self.weight = grown(self.weight, nn.functional.pad(self.weight, (0, 0, 0, added)))
        self._counts = np.pad(self._counts[:rows], (0, max(0, added)))

    def word_dropout(self, rows: np.ndarray, strength: float) -> np.ndarray:
        """Rare keys often read as unknown, which teaches the network new words."""
        if not strength:
            return rows
        rare_count = strength * self._rare_count
        chance = np.maximum(_MIN_WORD_DROPOUT, rare_count / (rare_count + self._counts[rows]))
        return np.where(np.random.random(rows.shape) < chance, UNKNOWN, rows)

    def forward(self, rows: Tensor) -> Tensor:
        # A sparse gradient is added to a dense one in place. A new table-sized gradient for each
        # batch costs time, and fragments the heap by gigabytes over a run.
        if torch.is_grad_enabled() and self.weight.grad is None:
            self.weight.grad = torch.zeros_like(self.weight)
        # Apple's GPUs may have no sparse tensors.
        is_sparse = self.weight.device.type in ("cpu", "cuda")
        return nn.functional.embedding(rows, self.weight, sparse=is_sparse)

    def get_extra_state(self) -> Tensor:
        """`[keys, 2]`: each key and its count, in the order of the rows."""
        keys = self.known.keys.view(np.int64)
        return torch.from_numpy(np.stack([keys, self._counts[1 : len(keys) + 1]], axis=1))

    def set_extra_state(self, state: Tensor) -> None:
        keys, counts = state.numpy(force=True).T
        self.known = Lexicon(keys.astype(np.uint64))
        self._counts = np.pad(counts, (1, len(self.weight) - 1 - len(counts)))


def grown(old: Tensor, values: Tensor) -> nn.Parameter:
    """A larger parameter that keeps the gradient which `old` has gathered so far."""
    parameter = nn.Parameter(values.detach())
    if old.grad is not None:
        parameter.grad = torch.zeros_like(parameter)
        parameter.grad[tuple(map(slice, old.shape))] = old.grad
    return parameter
