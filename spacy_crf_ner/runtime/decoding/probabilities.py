"""The probability that a span is an entity with exactly these bounds and this label."""

import numpy as np

from ..kernels.interface import Solver
from ..kernels.lattice import ForwardBackward, HostLattice
from ..kernels.numpy_kernels.spans import closing, step_back
from ..spans import SpanArrays
from .chains import Chains
from .tags import TagSet


def span_probabilities(
    lattice: HostLattice, tags: TagSet, spans: SpanArrays, solver: Solver
) -> np.ndarray:
    if not len(spans.starts):
        return np.empty(0)
    if isinstance(tags, Chains):
        return _in_any_chain(lattice, tags, spans, solver)
    return solver.span_probabilities(lattice, tags.roles, spans)


def likely_spans(
    lattice: HostLattice, tags: TagSet, minimum: float, solver: Solver
) -> tuple[SpanArrays, np.ndarray]:
    """Every span with a probability of at least `minimum`, and those probabilities.

    At most `1 / minimum` such spans cover one token, so the time is linear in the tokens.
    """
    if isinstance(tags, Chains):
        return _likely_in_any_chain(lattice, tags, minimum, solver)
    passes = ForwardBackward(*solver.posterior(lattice)[1:], lattice.transitions, tags.roles)
    lasts, labels = (passes.marginals[:, tags.roles[:, 2:]].max(2) >= minimum).nonzero()
    single, longer = closing(passes, labels, lasts)
    found, firsts = [(lasts, lasts + 1, labels, single)], lasts
    while (growing := (longer >= minimum) & (firsts > 0)).any():
        firsts, lasts, labels, longer = (a[growing] for a in (firsts, lasts, labels, longer))
        whole, longer = longer * step_back(passes, labels, firsts, firsts == lasts)
        firsts = firsts - 1
        found.append((firsts, lasts + 1, labels, whole))
    *spans, probabilities = map(np.concatenate, zip(*found, strict=True))
    return SpanArrays(*spans).select(probabilities >= minimum), probabilities[
        probabilities >= minimum
    ]


def _in_any_chain(
    lattice: HostLattice, chains: Chains, spans: SpanArrays, solver: Solver
) -> np.ndarray:
    """The chains are independent, so a span is absent if each chain of its label lacks it."""
    copies, owners = chains.in_every_chain(spans)
    stacked = chains.stack_spans(copies, len(lattice.emissions) // chains.count)
    lattice, moves = lattice.around(stacked.starts)
    absent = np.ones(len(spans.starts))
    present = span_probabilities(lattice, chains.chain, stacked.shifted(-moves), solver)
    np.multiply.at(absent, owners, 1 - present)
    return 1 - absent


def _likely_in_any_chain(
    lattice: HostLattice, chains: Chains, minimum: float, solver: Solver
) -> tuple[SpanArrays, np.ndarray]:
    """A span that is so likely in one of n chains has at least an nth of that in some chain."""
    deepest = np.bincount(chains.first, minlength=1).max(initial=1)
    stacked, _ = likely_spans(lattice, chains.chain, minimum / deepest, solver)
    spans = chains.unstack_spans(stacked, len(lattice.emissions))
    probabilities = span_probabilities(lattice, chains, spans, solver)
    return spans.select(probabilities >= minimum), probabilities[probabilities >= minimum]
