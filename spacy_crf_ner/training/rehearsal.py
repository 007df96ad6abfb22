"""Pseudo-rehearsal: keeping old labels while a trained model learns from data that lacks them.

The loss sums over a label that is not annotated, which leaves it free to drift. So until some
Example is annotated for it, a copy of the model as it was supplies that label.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from spacy.tokens import Doc

from ..model.scorer import TorchScorer
from ..model.wrapper import has_own_embedder, resize_output
from ..runtime.decoding.chains import Chains
from ..runtime.decoding.decoder import Decoder
from ..runtime.decoding.tags import TagSet
from ..runtime.kernels.choice import choose_kernels
from ..runtime.scorer import score_tokens
from ..runtime.text.batch import Batch
from ..runtime.text.tokens import Tokens
from .annotated_labels import unannotated_labels


class Rehearsal:
    def __init__(self, learned: Iterable[str] = ()) -> None:
        self._unannotated_labels = set(learned)
        self._teacher: TorchScorer | None = None

    def observe(self, scorer: TorchScorer, gold_docs: Sequence[Doc]) -> None:
        """Call before each update, once the model has all of the batch's labels."""
        for doc in gold_docs if self._unannotated_labels else ():
            self._unannotated_labels = unannotated_labels(doc, self._unannotated_labels)
        if not self._unannotated_labels:
            self._teacher = None
        elif self._teacher is None and has_own_embedder(scorer.model):
            self._teacher = TorchScorer(scorer.model.copy(), scorer.name, scorer.nlp)

    def narrow(self, allowed: np.ndarray, batch: Batch, tokens: Tokens, tags: TagSet) -> np.ndarray:
        """The gold mask, with the unannotated labels exactly where the earlier model puts them."""
        if self._teacher is None:
            return allowed
        if self._teacher.model.get_dim("nO") < len(tags):  # A label has got another chain.
            resize_output(self._teacher.model, len(tags))
        scores = score_tokens(self._teacher, batch, tokens, tags)
        lattice = Decoder(tags).lattice(scores, batch.offsets, allowed)
        path = choose_kernels().best_path(lattice)
        if isinstance(tags, Chains):
            on_path = tags.unstack(path, len(allowed))[..., None] == np.arange(len(tags.chain))
            kept = np.array([label in self._unannotated_labels for label in tags.labels])
            return np.where(kept[:, None], on_path, allowed)
        kept = np.array([*(label in self._unannotated_labels for label in tags.labels), False])[
            tags.label_of
        ]
        on_path = path[:, None] == np.arange(len(tags))
        return np.where(kept[path, None], on_path, allowed & ~kept)
