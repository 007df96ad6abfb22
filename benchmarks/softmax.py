"""Importing this swaps crf_ner's CRF for a softmax over each token, for the ablation."""

from itertools import pairwise

import numpy as np
from torch import Tensor

from spacy_crf_ner.crf.lattice import Lattice
from spacy_crf_ner.model.scorer import TorchScorer
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.kernels.choice import choose_kernels
from spacy_crf_ner.runtime.kernels.lattice import HostLattice

# For each sequence decoded so far, whether it had a transition that BIO forbids.
illegal: list[bool] = []


def without_transitions(self: Lattice, _: object) -> Lattice:
    """A CRF with no transitions and no constraints is a softmax."""
    nothing: list[Tensor] = [0 * scores for scores in self.scores[1:]]
    return self.with_scores(self.emissions, *nothing)


class TokenByToken:
    def __init__(self, scorer: TorchScorer) -> None:
        labels = list(map(str, range(scorer.config.tags // 2)))
        kernels, self._legal = choose_kernels(), TagSet(labels, "BIO").legal
        self.posterior, self.span_probabilities = kernels.posterior, kernels.span_probabilities

    def best_path(self, lattice: HostLattice) -> np.ndarray:
        """An I that continues nothing opens an entity, as in conlleval."""
        path, legal = lattice.emissions.argmax(1), self._legal
        for start, end in pairwise(lattice.offsets):
            tags = path[start:end]
            stray = ~np.append(legal.start[tags[:1]], legal.transitions[tags[:-1], tags[1:]])
            tags[stray] -= 1
            illegal.append(bool(stray.any()))
        return path


Lattice.under = without_transitions
TorchScorer.solver = property(TokenByToken)
