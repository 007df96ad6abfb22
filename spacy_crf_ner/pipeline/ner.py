"""The `crf_ner` component."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.vocab import Vocab

from ..architectures.model import CrfModel
from ..runtime.entities import IOB_OUTSIDE
from ..runtime.recogniser import Recogniser
from ..runtime.rules import preset_spans
from ..runtime.tags import SpanArrays
from ..training.alignment import Alignment
from ..training.coverage import check_coverage, miss_scores, with_open_edges
from ..training.gold import GoldEntities, gold_mask, indexed_entities
from ..training.mention_swap import MentionSwapper
from ..training.targets import Targets
from .recogniser import CrfRecogniser


class CrfNer(Recogniser, CrfRecogniser):  # type: ignore[misc]
    """Finds entities with a CRF, and says how sure it is of each."""

    # With `coverage`: whether a marked span may be part of a longer entity. `distil` sets it.
    open_edges = False

    def __init__(
        self,
        vocab: Vocab,
        model: CrfModel,
        name: str = "crf_ner",
        *,
        scheme: str,
        threshold: float,
        incorrect_spans_key: str | None,
        scorer: Callable[..., dict[str, Any]] | None,
        regularizers: Mapping[str, Any] | None = None,
        coverage: float | None = None,
    ) -> None:
        check_coverage(coverage)
        super().__init__(
            vocab,
            model,
            name,
            scheme=scheme,
            settings={"threshold": threshold, "incorrect_spans_key": incorrect_spans_key},
            regularizers=regularizers,
            scorer=scorer,
        )
        self.coverage = coverage

    def _check_corpus(self, alignment: Alignment) -> None:
        self._warnings.check_corpus(alignment.gold, self.labels, self.cfg["incorrect_spans_key"])
        if self.coverage is None:
            iob = alignment.gold.kept(ENT_IOB)
            self._warnings.require_outside(alignment.gold.all(ENT_TYPE).any(), IOB_OUTSIDE in iob)

    def _read_gold(self, alignment: Alignment, gold: GoldEntities) -> tuple[Targets, SpanArrays]:
        tokens = alignment.predicted
        rules = self._rules(tokens, preset_spans(tokens))
        entities = indexed_entities(gold, self._label_indices)
        allowed, overruled = gold_mask(alignment, entities, self._tags, rules)
        self._warnings.check_overruled(tokens, entities.select(overruled))
        misses = miss_scores(alignment, allowed, self._tags, self.coverage)
        targets = Targets(rules, allowed, None, self._rejected(alignment), misses)
        entities = entities.select(~overruled)
        if self.open_edges and misses is not None:
            targets = with_open_edges(targets, entities, alignment, self._tags)
        return targets, entities

    def _add_labels_of(self, alignment: Alignment, gold: GoldEntities) -> None:
        _, firsts = np.unique(gold.original.labels, return_index=True)
        for label in sorted(alignment.gold.label_names(gold.original.select(firsts))):
            self.add_label(label)

    def _new_swapper(self, mentions: list[str]) -> MentionSwapper:
        # However often a list's terms occur, they are few, so swapping never tapers off for them.
        return MentionSwapper([] if self.coverage else mentions)
