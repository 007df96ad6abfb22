"""The CPU back end. Tensors on another device make one round trip for the whole batch."""

import numpy as np
import torch
from torch import Tensor

from .cpu_forward_backward import forward_backward
from .cpu_viterbi import best_paths
from .lattice import Expectations, Lattice, Posterior


def posterior(lattice: Lattice) -> Posterior:
    out = forward_backward(*host_arrays(lattice), count_moves=False)
    return Posterior(*_beside(lattice, out.log_partition, out.marginals, out.alpha))


def expectations(lattice: Lattice) -> Expectations:
    out = forward_backward(*host_arrays(lattice), count_moves=True)
    return Expectations(*_beside(lattice, out.log_partition, out.marginals, out.moves))


def viterbi(lattice: Lattice) -> Tensor:
    path, _ = best_paths(*host_arrays(lattice))
    return _beside(lattice, path)[0]


def host_arrays(
    lattice: Lattice,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Masked emissions, start, transitions, end and offsets, as the kernels take them."""
    emissions, start, transitions, end = (
        np.ascontiguousarray(scores.numpy(force=True))
        for scores in (lattice.masked_emissions(), *lattice.scores[1:])
    )
    return emissions, start, transitions, end, lattice.offsets


def _beside(lattice: Lattice, *arrays: np.ndarray) -> list[Tensor]:
    tensors = [torch.from_numpy(array) for array in arrays]
    if lattice.emissions.is_cpu:
        return tensors
    if lattice.emissions.is_mps:  # It has no float64.
        tensors = [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]
    return [tensor.to(lattice.emissions.device) for tensor in tensors]
