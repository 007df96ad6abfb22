"""The `crf_ner` component."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..model.wrapper import CrfModel
from ..runtime.annotation import alternatives
from ..runtime.annotation.constraints import constraints_mask, preset_spans
from ..runtime.annotation.entities import IOB_OUTSIDE, label_indices
from ..runtime.decoding.tags import TagSet
from ..runtime.spans import SpanArrays
from ..training.alignment import Alignment
from ..training.coverage import check_coverage, miss_scores, with_open_edges
from ..training.gold import GoldEntities, gold_mask, indexed_entities
from ..training.mention_swap import MentionSwapper
from ..training.targets import Targets
from .head_start import start_from
from .recogniser import CrfRecogniser


class CrfNer(CrfRecogniser):
    """Finds entities with a CRF, and gives each a probability."""

    # With `coverage`: whether a marked span may be part of a longer entity. `distil` sets it.
    open_edges = False
    _start_from: str | None = None

    def __init__(
        self,
        nlp: Language,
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
            nlp,
            model,
            name,
            tags=TagSet([], scheme),
            settings={"threshold": threshold, "incorrect_spans_key": incorrect_spans_key},
            regularizers=regularizers,
            scorer=scorer,
        )
        self.coverage = coverage

    def initialize(  # type: ignore[override]
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | Mapping[Any, Mapping[str, int]] | None = None,
        start_from: str | None = None,
    ) -> None:
        """`start_from` names a pipeline whose network to start from, in place of a new one."""
        self._start_from = start_from
        super().initialize(get_examples, nlp=nlp, labels=labels)

    def nbest(self, doc: Doc, n: int) -> list[tuple[list[Span], float]]:
        """The entities of the `n` likeliest paths, best first, each list with its probability.

        Each holds the presets too, and the likeliest entities of comments and attributes.
        The Doc is not changed.
        """
        return alternatives.nbest(doc, n, self.emission_scorer, self.decoder, self.name)

    def _initialize_model(self, alignment: Alignment) -> None:
        super()._initialize_model(alignment)
        if self._start_from is not None:
            start_from(self._start_from, self.model, alignment, self.decoder.tags)

    def _check_corpus(self, alignment: Alignment) -> None:
        self._warnings.check_corpus(alignment.gold, self.labels, self.cfg["incorrect_spans_key"])
        if self.coverage is None:
            gold = alignment.gold
            has_entities = bool(gold.all(ENT_TYPE).any())
            self._warnings.require_outside(has_entities, IOB_OUTSIDE in gold.kept(ENT_IOB))

    def _read_gold(self, alignment: Alignment, gold: GoldEntities) -> tuple[Targets, SpanArrays]:
        tokens = alignment.predicted
        constraints = constraints_mask(
            tokens, self.decoder.tags, preset_spans(tokens, self.decoder.tags)
        )
        entities = indexed_entities(gold, label_indices(self.decoder.tags))
        allowed, overruled = gold_mask(alignment, entities, self.decoder.tags, constraints)
        self._warnings.check_overruled(tokens, entities.select(overruled))
        misses = miss_scores(alignment, allowed, self.decoder.tags, self.coverage)
        targets = Targets(constraints, allowed, None, self._rejected(alignment), misses)
        entities = entities.select(~overruled)
        if self.open_edges and misses is not None:
            targets = with_open_edges(targets, entities, alignment, self.decoder.tags)
        return targets, entities

    def _add_labels_of(self, alignment: Alignment, gold: GoldEntities) -> None:
        _, firsts = np.unique(gold.original.labels, return_index=True)
        for label in sorted(alignment.gold.label_names(gold.original.select(firsts))):
            self.add_label(label)

    def _new_swapper(self, mentions: list[str]) -> MentionSwapper:
        # However often a list's terms occur, they are few, so swapping never tapers off for them.
        return MentionSwapper([] if self.coverage else mentions)
