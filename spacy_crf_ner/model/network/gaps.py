"""An embedding of the gaps before and after a token."""

import numpy as np
import torch
from torch import Tensor, nn

from ...runtime.text.gaps import Gap, gap_rows


class GapEmbedding(nn.Module):
    width = 4

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(len(Gap), self.width // 2))
        self._counts = np.zeros(Gap.EDGE, np.int64)

    def count(self, gaps: np.ndarray, gold_gaps: np.ndarray) -> None:
        """Tokens that touch are counted in gold.

        In text made from a column file they are only ever the parts of one gold token, which says
        nothing about "Lyon." in real text.
        """
        counts = np.bincount(gaps[:, 1], minlength=len(Gap))[: Gap.EDGE]
        counts[Gap.NONE] = np.count_nonzero(gold_gaps[:, 1] == Gap.NONE)
        self._counts = self._counts + counts

    def rows(self, gaps: np.ndarray) -> np.ndarray:
        return gap_rows(self._counts)[gaps]

    def forward(self, rows: Tensor) -> Tensor:
        """`[tokens, 2]` to `[tokens, width]`."""
        return nn.functional.embedding(rows, self.weight, padding_idx=Gap.EDGE).flatten(1)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._counts)

    def set_extra_state(self, state: Tensor) -> None:
        self._counts = state.numpy(force=True).copy()
