"""The runtime's questions about a lattice, answered on a GPU."""

import numpy as np
import torch

from ..runtime.kernels.lattice import HostLattice, HostPosterior
from ..runtime.kernels.numpy_kernels.spans import from_posterior
from ..runtime.spans import SpanArrays
from .backends.choice import choose_backend
from .lattice import as_tensors


class DeviceSolver:
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def best_path(self, lattice: HostLattice) -> np.ndarray:
        there = as_tensors(lattice, self._device)
        return choose_backend("auto", there).viterbi(there).numpy(force=True)

    def posterior(self, lattice: HostLattice) -> HostPosterior:
        there = as_tensors(lattice, self._device)
        found = choose_backend("auto", there).posterior(there)
        return HostPosterior(*(tensor.cpu().double().numpy() for tensor in found))

    def span_probabilities(
        self, lattice: HostLattice, roles: np.ndarray, spans: SpanArrays
    ) -> np.ndarray:
        return from_posterior(self.posterior(lattice), lattice, roles, spans)
