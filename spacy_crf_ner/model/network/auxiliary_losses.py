"""Auxiliary losses: each direction of the BiLSTM predicts the token that it reads next.

Most tokens are O and teach the tagger little. This way every token teaches something about
context, which is all there is to go on for a name that training never saw.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

# The commonest words are predicted as themselves, and the others only by their shape.
_COMMON_WORDS, _SHAPES = 448, 64
# Further tags share a class, so that a new label changes no shape here.
_TAG_CLASSES = 64


class _NextTokenLoss(nn.Module):
    def __init__(self, hidden_width: int, classes: int) -> None:
        super().__init__()
        self.next = nn.Linear(hidden_width, classes)
        self.previous = nn.Linear(hidden_width, classes)

    def _loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """`states` are `[tokens, 2 * hidden_width]`; `targets` are classes or probabilities."""
        forward, backward = states.chunk(2, dim=1)
        ahead = cross_entropy(self.next(forward[:-1]), targets[1:], reduction="sum")
        return ahead + cross_entropy(self.previous(backward[1:]), targets[:-1], reduction="sum")


class NextWordLoss(_NextTokenLoss):
    def __init__(self, hidden_width: int) -> None:
        super().__init__(hidden_width, _COMMON_WORDS + _SHAPES)

    def forward(self, states: Tensor, lexicon_rows: Tensor, shape_rows: Tensor) -> Tensor:
        """A lexicon's first rows are its commonest."""
        common = (lexicon_rows > 0) & (lexicon_rows < _COMMON_WORDS)
        targets = torch.where(common, lexicon_rows, _COMMON_WORDS + shape_rows % _SHAPES)
        return self._loss(states, targets)


class NextTagLoss(_NextTokenLoss):
    """The target is the network's own prediction, so tokens with no annotation count too."""

    def __init__(self, hidden_width: int) -> None:
        super().__init__(hidden_width, _TAG_CLASSES)

    def forward(self, states: Tensor, emissions: Tensor) -> Tensor:
        predicted = emissions.detach().softmax(1)
        predicted = nn.functional.pad(predicted, (0, -predicted.size(1) % _TAG_CLASSES))
        return self._loss(states, predicted.unflatten(1, (-1, _TAG_CLASSES)).sum(1))
