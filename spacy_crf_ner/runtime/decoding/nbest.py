"""The likeliest paths through a lattice of one sequence."""

import heapq

import numpy as np

from ..kernels.interface import Kernels
from ..kernels.lattice import HostLattice


def nbest_paths(
    lattice: HostLattice, count: int, kernels: Kernels
) -> list[tuple[np.ndarray, float]]:
    """Up to `count` paths, best first, with their probabilities.

    Each is an earlier one with one tag changed and the best way of reaching that tag before it.
    """
    emissions, start, transitions, end, _ = lattice
    path, best = kernels.best_scores(lattice)
    taken = start[path[:1]], transitions[path[:-1], path[1:]], end[path[-1:]]
    score = np.concatenate([emissions[np.arange(len(path)), path], *taken]).sum(dtype=float)
    log_best = score - kernels.posterior(lattice).log_partition[0]

    paths: list[tuple[np.ndarray, float]] = []
    detours: list[tuple[float, int, int, int]] = []  # cost, parent path, token, tag
    deficit, fixed_from = 0.0, len(path)
    while True:
        paths.append((path, min(1.0, float(np.exp(log_best - deficit)))))
        wanted = count - len(paths)
        onward = np.vstack([transitions.T[path[1:]], end])[:fixed_from]
        scores = best[:fixed_from].astype(float) + onward
        on_path = np.arange(fixed_from), path[:fixed_from]
        costs = scores[on_path][:, None] - scores
        costs[on_path] = np.inf
        cheapest = np.argpartition(costs, wanted, axis=None) if wanted < costs.size else None
        for place in range(costs.size) if cheapest is None else cheapest[:wanted].tolist():
            if costs.flat[place] < np.inf:
                token, tag = divmod(place, len(end))
                cost = deficit + float(costs.flat[place])
                heapq.heappush(detours, (cost, len(paths) - 1, token, tag))
        if not wanted or not detours:
            return paths
        deficit, parent, fixed_from, tag = heapq.heappop(detours)
        path, token = paths[parent][0].copy(), fixed_from
        # Once the new path meets its parent, the rest of the way back is the same.
        while token >= 0 and path[token] != tag:
            path[token], token = tag, token - 1
            tag = int((best[token] + transitions[:, tag]).argmax())
