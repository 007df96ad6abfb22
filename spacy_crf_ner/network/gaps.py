"""The whitespace before and after a token, as a feature."""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn

# A kind of gap counts as seen from this many examples on, or from 1% of a tiny corpus's gaps.
_ENOUGH_EXAMPLES = 20


class Gap(IntEnum):
    NONE = 0
    SPACE = 1
    LINE_BREAK = 2
    HYPHEN = 3  # none, before a hyphen: "London-based" is not "London - based"
    EDGE = 4  # of a Doc


class GapEmbedding(nn.Module):
    """The commonest kind of gap is the zero vector, and so is each kind that training lacked.

    So a model trained on "in Lyon ." reads "in Lyon." and a wrapped line in the same way.
    """

    width = 4

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(len(Gap), self.width // 2))
        self.set_extra_state(torch.zeros(Gap.EDGE, dtype=torch.int64))

    @property
    def commonest(self) -> Gap:
        return Gap(int(self._counts.argmax()))

    def count(self, gaps: np.ndarray, gold_gaps: np.ndarray) -> None:
        """Tokens that touch are counted in gold.

        In text made from a column file they are only ever the parts of one gold token, which says
        nothing about "Lyon." in real text.
        """
        counts = np.bincount(gaps[:, 1], minlength=len(Gap))[: Gap.EDGE]
        counts[Gap.NONE] = np.count_nonzero(gold_gaps[:, 1] == Gap.NONE)
        self.set_extra_state(torch.from_numpy(self._counts + counts))

    def rows(self, gaps: np.ndarray) -> np.ndarray:
        return self._rows[gaps]

    def forward(self, rows: Tensor) -> Tensor:
        """`[tokens, 2]` to `[tokens, width]`."""
        return nn.functional.embedding(rows, self.weight, padding_idx=Gap.EDGE).flatten(1)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._counts)

    def set_extra_state(self, state: Tensor) -> None:
        self._counts = state.numpy(force=True).copy()
        telling = self._counts >= min(_ENOUGH_EXAMPLES, max(1, self._counts.sum() / 100))
        telling[self.commonest] = False
        self._rows = np.where([*telling, False], list(Gap), Gap.EDGE)
