"""The probabilities of spans, as `numpy_kernels/spans.py` explains them."""

import numpy as np

from ...spans import SpanArrays
from ..lattice import HostLattice
from ..numpy_kernels.spans import from_posterior
from .lattice import FLOAT64, posterior
from .scaled import in_scaled_probabilities
from .simd import inlined, kernel

# The marginals, alpha as probabilities and not as logs, the transitions and the roles.
_Passes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def span_probabilities(lattice: HostLattice, roles: np.ndarray, spans: SpanArrays) -> np.ndarray:
    probabilities = np.empty(len(spans.starts))
    if _span_probabilities(*lattice, FLOAT64, roles, *spans, probabilities):
        return probabilities
    return from_posterior(posterior(lattice), lattice, roles, spans)


@kernel
def _span_probabilities(
    emissions: np.ndarray,
    start_scores: np.ndarray,
    transitions: np.ndarray,
    end_scores: np.ndarray,
    offsets: np.ndarray,
    precision: np.ndarray,
    roles: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
    probabilities: np.ndarray,  # [spans]: the result
) -> bool:
    """False if some sequence needs log space."""
    log_partition, marginals, alpha, _ = in_scaled_probabilities(
        emissions, start_scores, transitions, end_scores, offsets, False, precision
    )
    for value in log_partition:
        if np.isnan(value):
            return False
    passes = marginals, alpha, transitions, roles
    for span in range(len(starts)):
        start, end, label = starts[span], ends[span], labels[span]
        single, longer = _closing(passes, label, end - 1)
        probability = single if end - start == 1 else longer
        for token in range(end - 1, start, -1):
            after_first, after_inner = _step_back(passes, label, token, token == end - 1)
            probability *= after_first if token == start + 1 else after_inner
        probabilities[span] = probability
    return True


@inlined
def _closing(passes: _Passes, label: int, token: int) -> tuple[float, float]:
    """How likely an entity is to end on this token: one of a single token, and a longer one."""
    marginals, _, _, roles = passes
    inner, last, only = roles[label, 1], roles[label, 2], roles[label, 3]
    single, longer = np.float64(marginals[token, only]), np.float64(marginals[token, last])
    # Under BIO a tag does not say that the entity ends: the next token must not continue it.
    if last == inner and token + 1 < len(marginals) and marginals[token + 1, inner] > 0:
        after_first, after_inner = _step_back(passes, label, token + 1, False)
        single -= marginals[token + 1, inner] * after_first
        longer -= marginals[token + 1, inner] * after_inner
    return min(max(single, 0.0), 1.0), min(max(longer, 0.0), 1.0)


@inlined
def _step_back(passes: _Passes, label: int, token: int, is_last: bool) -> tuple[float, float]:
    """If this token continues an entity, does it follow the first token, or an inner one?"""
    _, alpha, transitions, roles = passes
    first, inner, tag = roles[label, 0], roles[label, 1], roles[label, 2 if is_last else 1]
    from_first = np.log(alpha[token - 1, first]) + transitions[first, tag]
    from_inner = np.log(alpha[token - 1, inner]) + transitions[inner, tag]
    if from_first == from_inner == -np.inf:
        return 0.0, 0.0
    return 1 / (1 + np.exp(from_inner - from_first)), 1 / (1 + np.exp(from_first - from_inner))
