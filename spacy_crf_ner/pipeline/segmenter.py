"""The `crf_segmenter` component: a Doc of characters in, a Doc of words out."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..model.wrapper import CrfModel
from ..runtime.annotation.merging import merged_doc
from ..runtime.annotation.segmentation import predict_word_starts, word_constraints_mask
from ..runtime.decoding.tags import TagSet
from ..training.alignment import Alignment
from ..training.targets import Targets
from .base import CrfPipe


class CrfSegmenter(CrfPipe):
    """Returns a new Doc, so it has no `set_annotations`."""

    def __init__(
        self,
        nlp: Language,
        model: CrfModel,
        name: str = "crf_segmenter",
        *,
        scorer: Callable[..., dict[str, Any]] | None,
        regularizers: Mapping[str, Any] | None = None,
    ) -> None:
        tags = TagSet(["WORD"], "BILUO")
        super().__init__(
            nlp,
            model,
            name,
            tags=tags,
            settings={},
            regularizers=regularizers or {},
            scorer=scorer,
        )

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        return list(map(merged_doc, docs, self.predict(docs)))

    def predict(self, docs: Iterable[Doc]) -> list[np.ndarray]:
        return predict_word_starts(docs, self.emission_scorer, self.decoder)

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self._initialize_model(self._align(self._read_examples(get_examples, nlp)))

    def _targets(self, alignment: Alignment) -> Targets:
        constraints = word_constraints_mask(alignment.predicted, self.decoder.tags)
        starts_word = np.isin(alignment.predicted_bounds.starts, alignment.gold_bounds.starts)
        # Saying where words start says all: the legal transitions do the rest.
        gold = constraints & (starts_word[:, None] != self.decoder.tags.continues)
        return Targets(constraints, np.where(gold.any(1)[:, None], gold, constraints))
