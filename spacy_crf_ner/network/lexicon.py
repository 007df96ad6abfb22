"""An embedding table with a row for each key that training has met."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor, nn

UNKNOWN = 0
_MAX_KEYS = 200_000
_INITIAL_SCALE = 0.1
_MIN_FORGETTING = 0.05


class Lexicon(nn.Module):
    """Unlike a hashed table it knows when a key is new, which is most of finding a new name."""

    def __init__(self, width: int, *, rare_count: int = 1) -> None:
        """A key that training has met `rare_count` times is forgotten half of the time."""
        super().__init__()
        self._rare_count = rare_count
        self.weight = nn.Parameter(torch.zeros(1, width))
        self._rows: dict[int, int] = {}
        self._counts = np.zeros(1, np.int64)

    @property
    def is_full(self) -> bool:
        return len(self._rows) >= _MAX_KEYS

    def learn(self, counts: Counter[int]) -> None:
        """Count the keys, and give the new ones a row, the commonest first."""
        was_empty = not self._rows
        for key, _ in counts.most_common():
            if not self.is_full:
                self._rows.setdefault(key, len(self._rows) + 1)
        needed = len(self._rows) + 1
        if needed > len(self.weight):
            # A table that grows restarts its optimizer state, so it should seldom have to.
            self.resize(needed if was_empty else min(needed * 3 // 2, _MAX_KEYS + 1))
        np.add.at(self._counts, self.rows(list(counts)), list(counts.values()))

    def resize(self, rows: int) -> None:
        added = rows - len(self.weight)
        fresh = _INITIAL_SCALE * torch.randn(added, self.weight.size(1))
        self.weight = grown(self.weight, torch.cat([self.weight, fresh.to(self.weight)]))
        self._counts = np.pad(self._counts, (0, added))

    def rows(self, keys: list[int], *, forget: bool = False) -> np.ndarray:
        """With `forget`, rare keys often read as unknown, which teaches the network new words."""
        find = self._rows.get
        rows = np.array([find(key, UNKNOWN) for key in keys], np.int64)
        if forget:
            rarity = self._rare_count / (self._rare_count + self._counts[rows])
            chance = np.maximum(_MIN_FORGETTING, rarity)
            rows[np.random.random(len(rows)) < chance] = UNKNOWN
        return rows

    def forward(self, rows: Tensor) -> Tensor:
        # A sparse gradient is added to a dense one in place. A new table-sized gradient for each
        # batch costs time, and fragments the heap by gigabytes over a run.
        if torch.is_grad_enabled() and self.weight.grad is None:
            self.weight.grad = torch.zeros_like(self.weight)
        return nn.functional.embedding(rows, self.weight, sparse=True)

    def get_extra_state(self) -> Tensor:
        """`[keys, 2]`: each key and its count, in the order of the rows."""
        keys = np.array(list(self._rows), np.uint64).view(np.int64)
        return torch.from_numpy(np.stack([keys, self._counts[1 : len(keys) + 1]], axis=1))

    def set_extra_state(self, state: Tensor) -> None:
        keys, counts = state.numpy(force=True).T
        self._rows = {key: row for row, key in enumerate(keys.view(np.uint64).tolist(), 1)}
        self._counts = np.pad(counts, (1, len(self.weight) - 1 - len(counts)))


def grown(old: Tensor, values: Tensor) -> nn.Parameter:
    """A larger parameter that keeps the gradient which `old` has gathered so far."""
    parameter = nn.Parameter(values.detach())
    if old.grad is not None:
        parameter.grad = torch.zeros_like(parameter)
        parameter.grad[tuple(map(slice, old.shape))] = old.grad
    return parameter
