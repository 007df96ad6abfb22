"""A second task for training: each direction of the BiLSTM guesses the word that it reads next.

Most tokens are O and teach the tagger little. This way every token teaches something about
context, which is all there is to go on for a name that training never saw.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

_WEIGHT = 0.12
# The commonest words are guessed as themselves, and the others only by their shape.
_COMMON_WORDS, _SHAPES = 448, 64


class NeighbourLoss(nn.Module):
    def __init__(self, hidden_width: int) -> None:
        super().__init__()
        self.next = nn.Linear(hidden_width, _COMMON_WORDS + _SHAPES)
        self.previous = nn.Linear(hidden_width, _COMMON_WORDS + _SHAPES)

    def forward(self, states: Tensor, lexicon_rows: Tensor, shape_rows: Tensor) -> Tensor:
        """`states` are `[tokens, 2 * hidden_width]`. A lexicon's first rows are its commonest."""
        common = (lexicon_rows > 0) & (lexicon_rows < _COMMON_WORDS)
        targets = torch.where(common, lexicon_rows, _COMMON_WORDS + shape_rows % _SHAPES)
        forward, backward = states.chunk(2, dim=1)
        return _WEIGHT * (
            cross_entropy(self.next(forward[:-1]), targets[1:], reduction="sum")
            + cross_entropy(self.previous(backward[1:]), targets[:-1], reduction="sum")
        )
