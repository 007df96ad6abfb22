"""The CPU back end. Tensors on another device make one round trip for the whole batch."""

import numpy as np
import torch
from torch import Tensor

from ...runtime.kernels.lattice import HostLattice
from ...runtime.kernels.numba_kernels.lattice import FLOAT32, FLOAT64, best_path, forward_backward
from ...runtime.kernels.numba_kernels.simd import kernel
from ..lattice import Expectations, Lattice, Posterior

# Beyond this many steps, float32 loses digits when it counts the transitions.
_FLOAT32_STEPS = 4096


def posterior(lattice: Lattice) -> Posterior:
    log_partition, marginals, log_alpha, _ = forward_backward(on_host(lattice), [FLOAT64])
    return Posterior(*_beside(lattice, log_partition, marginals, log_alpha))


def expectations(lattice: Lattice, path: Tensor | None = None) -> Expectations:
    arrays = on_host(lattice)
    is_short = (lattice.offsets[1:] - lattice.offsets[:-1]).max(initial=0) <= _FLOAT32_STEPS
    precisions = [FLOAT32, FLOAT64] if arrays[0].itemsize == 4 and is_short else [FLOAT64]
    log_partition, marginals, _, pair_counts = forward_backward(
        arrays, precisions, count_transitions=True
    )
    if path is not None:
        _subtract_path(*arrays, path.numpy(force=True), log_partition, marginals, pair_counts)
    return Expectations(*_beside(lattice, log_partition, marginals, pair_counts))


def viterbi(lattice: Lattice) -> Tensor:
    path = best_path(on_host(lattice))
    return _beside(lattice, path)[0]


def weigh(
    marginals: Tensor,
    pair_counts: Tensor,
    weights: Tensor,
    offsets: np.ndarray,
    rows: np.ndarray,
    shape: torch.Size,
) -> list[Tensor]:
    """`algorithms._weigh_on_device` in one call, where torch would make a dozen."""
    counts, tags = pair_counts.numpy(), shape[-1]
    emissions = (np.empty if len(rows) * tags == shape.numel() else np.zeros)(shape, counts.dtype)
    others = _weigh(
        marginals.numpy(), counts, weights.numpy(), offsets, rows, emissions.reshape(-1, tags)
    )
    return [torch.from_numpy(gradient) for gradient in (emissions, *others)]


def on_host(lattice: Lattice) -> HostLattice:
    """With the mask folded into the emissions, as the kernels take them."""
    emissions, start, transitions, end = (
        np.ascontiguousarray(scores.numpy(force=True))
        for scores in (lattice.masked_emissions(), *lattice.scores[1:])
    )
    return HostLattice(emissions, start, transitions, end, lattice.offsets)


@kernel
def _weigh(
    marginals: np.ndarray,
    pair_counts: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    emissions: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    tags = emissions.shape[1]
    start, end = np.zeros(tags, pair_counts.dtype), np.zeros(tags, pair_counts.dtype)
    transitions = np.zeros((tags, tags), pair_counts.dtype)
    for sequence in range(len(weights)):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        weight = pair_counts.dtype.type(weights[sequence])
        for token in range(first, last + 1):
            for tag in range(tags):
                emissions[np.uint64(rows[token]), tag] = weight * marginals[np.uint64(token), tag]
        for tag in range(tags if first <= last else 0):
            start[tag] += weight * marginals[first, tag]
            end[tag] += weight * marginals[last, tag]
            for target in range(tags):
                transitions[tag, target] += weight * pair_counts[sequence, tag, target]
    return start, transitions, end


@kernel
def _subtract_path(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    path: np.ndarray,
    log_partition: np.ndarray,
    marginals: np.ndarray,
    pair_counts: np.ndarray,
) -> None:
    """`less_path` in one call, which is most of the time on a small batch."""
    for sequence in range(len(offsets) - 1):
        first, last, score = offsets[sequence], offsets[sequence + 1] - 1, 0.0
        for token in range(first, last + 1):
            tag = path[token]
            marginals[token, tag] -= 1
            score += emissions[token, tag]
            score += start[tag] if token == first else transitions[path[token - 1], tag]
            score += end[tag] if token == last else 0.0
            if token > first:
                pair_counts[sequence, path[token - 1], tag] -= 1
        log_partition[sequence] -= score


def _beside(lattice: Lattice, *arrays: np.ndarray) -> list[Tensor]:
    tensors = [torch.from_numpy(array) for array in arrays]
    if lattice.emissions.is_cpu:
        return tensors
    if lattice.emissions.is_mps:  # It has no float64.
        tensors = [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]
    return [tensor.to(lattice.emissions.device) for tensor in tensors]
