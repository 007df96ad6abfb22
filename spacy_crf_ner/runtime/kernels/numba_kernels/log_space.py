"""Forward-backward on the CPU in log space and float64: slow, and right for any scores."""

import numpy as np

from .simd import inlined, kernel


@kernel
def in_log_space(
    emissions: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    offsets: np.ndarray,
    count_transitions: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log partitions, marginals, log alpha and transition counts. No sequence may be empty."""
    sequences, tags = len(offsets) - 1, len(start)
    log_partition = np.zeros(sequences)
    marginals, alpha = np.zeros(emissions.shape), np.empty(emissions.shape)
    counts = np.zeros((sequences if count_transitions else 0, tags, tags))
    shares, nothing = np.empty(tags), np.zeros(tags, transitions.dtype)
    for sequence in range(sequences):
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        for token in range(first, last + 1):
            for tag in range(tags):
                if token > first:
                    arriving = _softmax(alpha[token - 1], transitions[:, tag], shares)
                else:
                    arriving = start[tag]
                alpha[token, tag] = (
                    arriving + emissions[token, tag] + (end[tag] if token == last else 0)
                )
            log_scale = _softmax(alpha[token], nothing, marginals[last])
            log_partition[sequence] += log_scale
            for tag in range(tags if log_scale != -np.inf else 0):
                alpha[token, tag] -= log_scale
        for token in range(last, first, -1):
            for target in range(tags):
                if marginals[token, target] != 0:
                    _softmax(alpha[token - 1], transitions[:, target], shares)
                    for source in range(tags):
                        pair = shares[source] * marginals[token, target]
                        marginals[token - 1, source] += pair
                        if count_transitions:
                            counts[sequence, source, target] += pair
    return log_partition, marginals, alpha, counts


@inlined
def _softmax(scores: np.ndarray, more_scores: np.ndarray, shares: np.ndarray) -> float:
    """Write the softmax of the summed scores to `shares`, and return their log-sum-exp."""
    top, total = -np.inf, 0.0
    for tag in range(len(shares)):
        shares[tag] = scores[tag] + more_scores[tag]
        top = max(top, shares[tag])
    for tag in range(len(shares)):
        shares[tag] = 0.0 if shares[tag] == -np.inf else np.exp(shares[tag] - top)
        total += shares[tag]
    for tag in range(len(shares) if total != 0 else 0):
        shares[tag] /= total
    return top + np.log(total)
