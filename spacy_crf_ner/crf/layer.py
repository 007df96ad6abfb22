"""The public `CRF` layer: padded batches outside, a packed lattice inside."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.decoding.tags import legal_transitions
from .algorithms import log_likelihood
from .backends.choice import BACKEND_NAMES, choose_backend
from .lattice import Lattice

_REDUCTIONS = ("none", "sum", "mean", "token_mean")


class CRF(nn.Module):
    """A linear-chain CRF with the arguments, parameters and results of `torchcrf.CRF`.

    `emissions` are `[steps, batch, tags]`, and `tags` and `mask` are `[steps, batch]`; with
    `batch_first`, the first two axes swap. Masked steps are skipped wherever they lie.

    `tag_names` such as `["O", "B-PER", "I-PER"]` exclude the transitions that their scheme forbids.
    A `backend` other than "auto" raises if it cannot run.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        tag_names: Sequence[str] | None = None,
        backend: str = "auto",
    ) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        if tag_names is not None and len(tag_names) != num_tags:
            raise ValueError(f"expected {num_tags} tag names, got {len(tag_names)}")
        if backend not in BACKEND_NAMES:
            raise ValueError(f"backend must be one of {BACKEND_NAMES}, got {backend!r}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.tag_names = None if tag_names is None else tuple(tag_names)
        self.backend = backend
        self._legal = None if tag_names is None else legal_transitions(tag_names)
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of `tags`. Negate it for a loss."""
        if reduction not in _REDUCTIONS:
            raise ValueError(f"invalid reduction: {reduction}")
        lattice, places = self._pack(emissions, mask)
        _check_shape("tags", tags, emissions)
        path = (
            tags.numpy(force=True)
            .reshape(-1)[places]
            .astype(np.int64, casting="same_kind", copy=False)
        )
        self._check_path(path, lattice.offsets, places, tags.shape)
        on_device = torch.as_tensor(path, device=emissions.device)
        likelihoods = log_likelihood(
            lattice, on_device, self.backend, packed_from=(emissions, places)
        )
        if reduction != "none":
            count = {"sum": 1, "mean": len(likelihoods), "token_mean": len(path)}[reduction]
            likelihoods = likelihoods.sum() if count <= 1 else likelihoods.sum() / count
        return likelihoods.to(lattice.emissions.dtype)

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, one for each unmasked step."""
        lattice, _ = self._pack(emissions, mask)
        path = choose_backend(self.backend, lattice).viterbi(lattice).tolist()
        return [path[start:end] for start, end in pairwise(lattice.offsets.tolist())]

    @torch.no_grad()
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each tag's probability at each step, shaped like `emissions`; 0 where masked.

        The result carries no gradient.
        """
        lattice, places = self._pack(emissions, mask)
        packed = choose_backend(self.backend, lattice).posterior(lattice).marginals
        marginals = lattice.emissions.new_zeros(emissions.shape)
        marginals.view(-1, self.num_tags)[places] = packed.to(marginals.dtype)
        return marginals

    def _pack(self, emissions: Tensor, mask: Tensor | None) -> tuple[Lattice, np.ndarray]:
        """The unmasked steps' lattice, its emissions detached, and their rows in the flat input."""
        if emissions.dim() != 3:
            raise ValueError(f"emissions must have dimension of 3, got {emissions.dim()}")
        if emissions.size(2) != self.num_tags:
            raise ValueError(
                f"expected last dimension of emissions is {self.num_tags}, got {emissions.size(2)}"
            )
        if mask is None:
            kept = np.ones(emissions.shape[:2], bool)
        else:
            _check_shape("mask", mask, emissions)
            kept = mask.bool().numpy(force=True)
        grid = np.arange(kept.size).reshape(kept.shape)
        if not self.batch_first:
            kept, grid = kept.T, grid.T
        places = grid[kept]
        offsets = np.zeros(len(kept) + 1, np.int64)
        kept.sum(1).cumsum(out=offsets[1:])

        # Half precision is too coarse for sums over a sequence.
        precise = torch.float64 in (emissions.dtype, self.transitions.dtype)
        dtype = torch.float64 if precise else torch.float32
        packed = emissions.detach().reshape(-1, self.num_tags)
        if not self.batch_first or len(places) < len(packed):
            packed = packed.index_select(0, torch.as_tensor(places, device=packed.device))
        lattice = Lattice(
            packed.to(dtype),
            self.start_transitions.to(dtype),
            self.transitions.to(dtype),
            self.end_transitions.to(dtype),
            offsets,
        )
        return lattice if self._legal is None else lattice.under(self._legal), places

    def _check_path(
        self, path: np.ndarray, offsets: np.ndarray, places: np.ndarray, shape: torch.Size
    ) -> None:
        def position(wrong: np.ndarray) -> list[int]:
            return list(divmod(int(places[wrong.argmax()]), shape[1]))

        unknown = (path < 0) | (path >= self.num_tags)
        if unknown.any():
            raise ValueError(
                f"tags{position(unknown)} is {path[unknown][0]}, but an unmasked step needs a tag "
                f"from 0 to {self.num_tags - 1}. To skip such steps, pass mask=(tags >= 0)."
            )
        if self._legal is None or self.tag_names is None:
            return
        filled = offsets[:-1] < offsets[1:]
        firsts, lasts = offsets[:-1][filled], offsets[1:][filled] - 1
        legal = self._legal.transitions[np.roll(path, 1), path]
        legal[firsts] = self._legal.start[path[firsts]]
        legal[lasts] &= self._legal.end[path[lasts]]
        if not legal.all():
            raise ValueError(
                f"tags{position(~legal)} is {self.tag_names[path[~legal][0]]}, which the scheme of "
                "tag_names does not allow there. Mend the tags, or leave tag_names out."
            )


def _check_shape(name: str, tensor: Tensor, emissions: Tensor) -> None:
    if tensor.shape != emissions.shape[:2]:
        raise ValueError(
            f"the first two dimensions of emissions and {name} must match, "
            f"got {tuple(emissions.shape[:2])} and {tuple(tensor.shape)}"
        )
