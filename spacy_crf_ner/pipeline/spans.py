"""The `crf_spans` component."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from spacy.language import Language

from ..model.wrapper import CrfModel
from ..runtime.annotation.constraints import constraints_mask
from ..runtime.annotation.entities import labelled_spans
from ..runtime.decoding.chains import Chains
from ..runtime.spans import SpanArrays
from ..training.alignment import Alignment
from ..training.gold import GoldEntities, unknown_tokens
from ..training.span_gold import chains_mask, isolated, levels
from ..training.targets import Targets
from .recogniser import CrfRecogniser


class CrfSpans(CrfRecogniser):
    """Finds spans that may nest, cross or share their bounds, and gives each a probability."""

    def __init__(
        self,
        nlp: Language,
        model: CrfModel,
        name: str = "crf_spans",
        *,
        spans_key: str,
        scheme: str,
        threshold: float,
        set_ents: bool,
        max_depth: int,
        incorrect_spans_key: str | None,
        scorer: Callable[..., dict[str, Any]] | None,
        regularizers: Mapping[str, Any] | None = None,
    ) -> None:
        if max_depth < 1:
            raise ValueError(f"max_depth must be at least 1, got {max_depth}.")
        settings = {
            "spans_key": spans_key,
            "threshold": threshold,
            "set_ents": set_ents,
            "max_depth": max_depth,
            "incorrect_spans_key": incorrect_spans_key,
        }
        super().__init__(
            nlp,
            model,
            name,
            tags=Chains([], scheme),
            settings=settings,
            regularizers=regularizers,
            scorer=scorer,
        )

    @property
    def spans_key(self) -> str:
        return self.cfg["spans_key"]

    @property
    def key(self) -> str:
        """spancat's name for `spans_key`."""
        return self.spans_key

    def _check_corpus(self, alignment: Alignment) -> None:
        gold = alignment.gold
        self._warnings.check_spans_key(gold, self.spans_key)
        covered = labelled_spans(gold, self.spans_key).tokens()[0]
        outside = ~unknown_tokens(gold, self.spans_key) & ~np.isin(gold.positions, covered)
        self._warnings.require_outside(len(covered) > 0, outside.any())

    def _read_gold(self, alignment: Alignment, gold: GoldEntities) -> tuple[Targets, SpanArrays]:
        tokens, chains = alignment.predicted, self.decoder.tags
        assert isinstance(chains, Chains)
        self._warnings.check_groups(alignment.gold, self.spans_key)
        constraints = constraints_mask(tokens, chains, None)
        allowed, learned, overruled = chains_mask(
            alignment, gold, self.spans_key, chains, constraints
        )
        self._warnings.check_overruled(tokens, overruled)
        if (rejected := self._rejected(alignment)) is not None:
            rejected, _ = chains.in_every_chain(rejected)
        return Targets(constraints, allowed, None, rejected), isolated(learned, allowed)

    def _add_labels_of(self, alignment: Alignment, gold: GoldEntities) -> None:
        """With as many chains as each one's spans need."""
        spans, limit = gold.original.select(gold.aligned), self.cfg["max_depth"]
        found = levels(spans)
        needed = set(zip(found.tolist(), alignment.gold.label_names(spans), strict=True))
        for label in sorted(set(alignment.gold.label_names(gold.original))):
            self.add_label(label)
        for level, label in sorted(needed):
            if self.decoder.tags.labels.count(label) == level < limit:
                self._add_tags(label)
        self._warnings.check_depth(alignment.gold, spans.select(found >= limit), limit)
