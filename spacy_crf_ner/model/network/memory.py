"""The document memory: a name made clear in one sentence helps in the next."""

import torch
from torch import Tensor, nn

# It starts as a plain vote, so that it helps even a model that trains on single sentences.
_WEIGHT, _O_GATE_BIAS, _LABEL_GATE_BIAS = 0.0, 1.0, 4.0


class DocumentMemory(nn.Module):
    """Each mention of a word votes with its tag probabilities, and gets the others' votes added.

    Gates on the BiLSTM's state weigh each vote, and how much each token takes from the others.
    """

    def __init__(self, width: int, label_tags: int) -> None:
        super().__init__()
        self._label_tags = label_tags
        self.gates = nn.Linear(width, 3)
        nn.init.zeros_(self.gates.weight)
        self.gates.bias.data = torch.tensor([_WEIGHT, _O_GATE_BIAS, _LABEL_GATE_BIAS])

    def forward(self, emissions: Tensor, states: Tensor, slots: Tensor) -> Tensor:
        weight, outside_gate, label_gate = self.gates(states).float().split(1, dim=1)
        tags = emissions.softmax(1)
        labels = tags[:, 1:].reshape(len(tags), tags.size(1) // self._label_tags, self._label_tags)
        votes = weight.sigmoid() * torch.cat([tags[:, :1], labels.sum(2)], dim=1)
        others = torch.zeros_like(votes).index_add(0, slots, votes)[slots] - votes
        context = others / (others.sum(1, keepdim=True) + 0.5)
        for_labels = label_gate * context[:, 1:].repeat_interleave(self._label_tags, dim=1)
        return emissions + torch.cat([outside_gate * context[:, :1], for_labels], dim=1)
