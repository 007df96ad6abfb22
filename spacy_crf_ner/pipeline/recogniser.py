"""What `crf_ner` and `crf_spans` share: prediction, labels, initialization and augmentation."""

import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..model.wrapper import CrfModel, has_own_embedder
from ..runtime.annotation import alternatives
from ..runtime.annotation.entities import label_indices
from ..runtime.annotation.extraction import Entity, extract
from ..runtime.annotation.membership import PipelineMember
from ..runtime.annotation.prediction import Prediction, predict
from ..runtime.annotation.redaction import DEFAULT_THRESHOLD, redact
from ..runtime.annotation.writing import check_threshold, write_prediction
from ..runtime.decoding.tags import TagSet
from ..runtime.spans import SpanArrays
from ..runtime.text.batch import Batch
from ..training.alignment import Alignment
from ..training.gold import GoldEntities, gold_entities, rejected_spans
from ..training.gold_warnings import GoldWarnings
from ..training.margin import margins
from ..training.mention_swap import MentionSwapper, swappable
from ..training.recasing import recase
from ..training.regularizers import Regularizers
from ..training.rehearsal import Rehearsal
from ..training.splitting import split_docs
from ..training.targets import Targets
from .base import CrfPipe


class CrfRecogniser(PipelineMember, CrfPipe):
    def __init__(
        self,
        nlp: Language,
        model: CrfModel,
        name: str,
        *,
        tags: TagSet,
        settings: Mapping[str, Any],
        regularizers: Mapping[str, Any] | None,
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        check_threshold(settings["threshold"])
        super().__init__(
            nlp,
            model,
            name,
            tags=tags,
            settings=settings,
            regularizers=regularizers or {},
            scorer=scorer,
        )
        self.pipelines = (nlp,)
        self._swapper = MentionSwapper()
        self._rehearsal = Rehearsal()
        self._warnings = GoldWarnings(name)

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        self.set_annotations(docs, self.predict(docs))
        return docs

    def predict(self, docs: Iterable[Doc]) -> Prediction:
        """The spans of the best path through each Doc, and their confidence."""
        return predict(docs, self.emission_scorer, self.decoder)

    def set_annotations(self, docs: Iterable[Doc], scores: Prediction) -> None:
        write_prediction(list(docs), scores, self.name, self.cfg)

    def extract(
        self, texts: Iterable[str], *, batch_size: int = 1000, nlp: Language | None = None
    ) -> Iterator[list[Entity]]:
        """Each text's entities, as `nlp.pipe` gives them for a pipeline of this component alone.

        It reads up to `batch_size` texts ahead. A default pipeline builds no Doc for this.
        `nlp` gives the tokenizer, and is by default the pipeline that the component joined last.
        """
        scorer, needs_docs = self.emission_scorer, not has_own_embedder(self.model)
        scorer.require_weights()
        feeders = [*filter(None, [scorer.upstream()])] if needs_docs else None
        return extract(self, nlp, texts, batch_size, self._batch_tokens, feeders)

    def redact(
        self,
        text: str,
        *,
        labels: Iterable[str] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        nlp: Language | None = None,
    ) -> str:
        """The text with `[LABEL]` in place of every span that is at least this likely.

        It runs the whole pipeline, so a ruler's entities are masked too, and so is any repeat of a
        found name. By default it masks every label. If the component is in several pipelines,
        `nlp` says which one runs.
        """
        return redact(self, nlp, text, labels, threshold)

    def candidates(self, doc: Doc, min_probability: float) -> list[tuple[Span, float]]:
        """Every span that is at least this likely to be an entity, in the order of the text.

        Spans may overlap. A preset has probability 1. The Doc is not changed.
        """
        scorer = self.emission_scorer
        return alternatives.candidates(doc, min_probability, scorer, self.decoder, self.name)

    @property
    def spans_key(self) -> str | None:
        """The span group that it writes and learns from, or None for `doc.ents`."""
        return None

    @property
    def labels(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(sorted(set(self.decoder.tags.labels)))

    @property
    def label_data(self) -> list[str]:  # type: ignore[override]
        return list(self.labels)

    def add_label(self, label: str) -> int:
        """A trained model keeps its weights and predictions. Returns 0 if the label is known."""
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label must be a string that is not empty, got {label!r}.")
        if label in self.decoder.tags.labels:
            return 0
        self._rehearsal = Rehearsal(self.decoder.tags.labels)
        self._add_tags(label)
        return 1

    def initialize(  # type: ignore[override]
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | Mapping[Any, Mapping[str, int]] | None = None,
    ) -> None:
        """`labels` is this pipe's `label_data`, or that of spaCy's `ner` or `spancat`."""
        if isinstance(labels, Mapping):
            labels = sorted({label for counts in labels.values() for label in counts if label})
        for label in labels or ():
            self.add_label(label)
        examples = self._read_examples(get_examples, nlp)
        if nlp is not None and _follows_a_segmenter(nlp, self.name):
            # It has not run on these Docs, but will hand on words much like the gold ones.
            examples = [Example(eg.reference, eg.reference) for eg in examples]
        self._warnings = GoldWarnings(self.name)
        alignment = self._align(examples)
        gold = self._take_in_gold(alignment)
        self._check_corpus(alignment)
        self._initialize_model(alignment)
        self._swapper = self._new_swapper(alignment.gold.label_names(gold.original))
        self._rehearsal = Rehearsal()

    def _check_corpus(self, alignment: Alignment) -> None:
        raise NotImplementedError

    def _read_gold(self, alignment: Alignment, gold: GoldEntities) -> tuple[Targets, SpanArrays]:
        """The targets, and in order, the entities that another mention could stand in for."""
        raise NotImplementedError

    def _add_labels_of(self, alignment: Alignment, gold: GoldEntities) -> None:
        raise NotImplementedError

    def _new_swapper(self, mentions: list[str]) -> MentionSwapper:
        return MentionSwapper(mentions)

    def _add_tags(self, label: str) -> None:
        self._set_labels([*self.decoder.tags.labels, label], self.decoder.tags.scheme)
        if self.model.has_dim("nO"):
            self.set_output(len(self.decoder.tags))

    def _targets(self, alignment: Alignment) -> Targets:
        return self._read_gold(alignment, gold_entities(alignment, self.spans_key))[0]

    def _prepare(
        self, batch: Batch, alignment: Alignment, regularizers: Regularizers
    ) -> tuple[Batch, Targets]:
        targets, entities = self._read_gold(alignment, self._take_in_gold(alignment))
        self._rehearsal.observe(self.emission_scorer, alignment.gold.docs)
        if self.emission_scorer.config.label_tags and random.random() < regularizers.split_docs:
            batch = split_docs(batch, targets, alignment, self.decoder.tags)
        if regularizers.mention_swap and has_own_embedder(self.model):
            spans = swappable(entities, alignment, self.cfg["incorrect_spans_key"])
            batch, targets = self._swapper(
                batch, targets, spans, self.decoder.tags, regularizers.mention_swap
            )
        targets = targets._replace(
            margins=margins(targets.gold, regularizers.margin) if regularizers.margin else None,
            gold=self._rehearsal.narrow(
                targets.gold, batch, alignment.predicted, self.decoder.tags
            ),
        )
        if regularizers.recasing and self.emission_scorer.config.casing_width:
            batch = recase(batch, regularizers.recasing)
        return batch, targets

    def _rejected(self, alignment: Alignment) -> SpanArrays | None:
        key = self.cfg["incorrect_spans_key"]
        return rejected_spans(alignment, key, label_indices(self.decoder.tags)) if key else None

    def _take_in_gold(self, alignment: Alignment) -> GoldEntities:
        """Add new labels, and warn of spans that cannot be used as they are."""
        gold = gold_entities(alignment, self.spans_key)
        self._add_labels_of(alignment, gold)
        self._warnings.check_edges(alignment.gold, gold)
        return gold

    def _load_parts(self, parts: dict[str, bytes], source: str, exclude: Iterable[str]) -> Self:
        super()._load_parts(parts, source, exclude)
        self._rehearsal = Rehearsal(self.decoder.tags.labels)
        return self


def _follows_a_segmenter(nlp: Language, name: str) -> bool:
    earlier = takewhile(lambda other: other != name, nlp.component_names)
    segmenters = [other for other in earlier if nlp.get_pipe_meta(other).factory == "crf_segmenter"]
    for segmenter in set(segmenters).difference(nlp.config["training"]["annotating_components"]):
        warnings.warn(
            f"{name} will train on characters and then be given words, unless '{segmenter}' is in "
            "training.annotating_components, or in `annotates` for nlp.update.",
            stacklevel=2,
        )
    return bool(segmenters)
