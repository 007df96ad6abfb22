"""Exact probabilities of spans, in a lattice over a `TagSet`.

Given the tag of a token, the tags before it depend on alpha alone. So a span's probability is
that of an entity closing on its last token, times one factor for each step back to its first.
"""

import numpy as np

from ...spans import SpanArrays
from ..lattice import ForwardBackward, HostLattice, HostPosterior
from .lattice import posterior


def span_probabilities(lattice: HostLattice, roles: np.ndarray, spans: SpanArrays) -> np.ndarray:
    return from_posterior(posterior(lattice), lattice, roles, spans)


def from_posterior(
    found: HostPosterior, lattice: HostLattice, roles: np.ndarray, spans: SpanArrays
) -> np.ndarray:
    passes = ForwardBackward(found.marginals, found.log_alpha, lattice.transitions, roles)
    starts, ends, labels = spans
    single, longer = closing(passes, labels, ends - 1)
    probabilities = np.choose(ends - starts == 1, [longer, single])
    tokens, owners = SpanArrays(starts + 1, ends, labels).tokens()
    after_first, after_inner = step_back(passes, labels[owners], tokens, tokens == ends[owners] - 1)
    np.multiply.at(
        probabilities, owners, np.where(tokens == starts[owners] + 1, after_first, after_inner)
    )
    return probabilities


def closing(passes: ForwardBackward, labels: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """`[2, tokens]`: how likely an entity of one token is to end here, and a longer one."""
    marginals = passes.marginals
    _, inner, last, only = passes.roles[labels].T
    ending = np.stack([marginals[tokens, only], marginals[tokens, last]])
    # Under BIO a tag does not say that the entity ends: the next token must not continue it.
    following = np.minimum(tokens + 1, len(marginals) - 1)
    continued = marginals[following, inner] * ((last == inner) & (following > tokens))
    return (ending - continued * step_back(passes, labels, following, False)).clip(0, 1)


@np.errstate(invalid="ignore")
def step_back(
    passes: ForwardBackward, labels: np.ndarray, tokens: np.ndarray, is_last: np.ndarray | bool
) -> np.ndarray:
    """`[2, tokens]`: if this continues an entity, does it follow its first token or another?"""
    first, inner, last, _ = passes.roles[labels].T
    sources, tags = np.stack([first, inner]), np.where(is_last, last, inner)
    scores = passes.log_alpha[tokens - 1, sources] + passes.transitions[sources, tags]
    return np.where(scores == -np.inf, 0, np.exp(scores - np.logaddexp(*scores)))
