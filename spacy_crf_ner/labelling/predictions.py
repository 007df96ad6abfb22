"""What a model makes of a passage, in a form that is cheap to send between processes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.util import minibatch

from ..data.docs import make_doc
from ..data.notes import Notes
from ..data.records import Record
from ..data.source import ReadOptions
from ..data.tokenizer import with_finest_tokenizer
from ..evaluation.label_errors import rank_label_errors
from ..pipeline.loading import find_recogniser
from ..teachers.pseudo_labels import LabelledText, pseudo_label
from .answers import Entity, overlap

# Opening a passage costs about as much as reading this many characters.
_OVERHEAD_CHARACTERS = 50
# An encoder's output for the whole pool would take a gigabyte.
_BATCH_PASSAGES = 128


class Prediction(NamedTuple):
    # Each with the probability that the least certain of its tags is right.
    entities: dict[Entity, float]
    # The number of wrong tags that the model expects, for each character to be read.
    uncertainty: float
    has_gaps: bool = False  # whether the model failed on a part of the passage


class Disagreement(NamedTuple):
    """A likely label error: the model would replace `gold` by `predicted`."""

    probability: float  # of the gold, by the model
    gold: list[Entity]
    predicted: list[Entity]


def predict(nlp: Language, texts: Sequence[str]) -> list[Prediction]:
    batches = (pseudo_label(nlp, batch) for batch in minibatch(texts, _BATCH_PASSAGES))
    return [_prediction(labelled) for batch in batches for labelled in batch]


def _prediction(labelled: LabelledText) -> Prediction:
    text, entities, doubts = labelled
    confidence = {
        entity: 1 - max((doubt[2] for doubt in doubts if overlap(doubt, entity)), default=0.0)
        for entity in entities
    }
    wrong_tags = sum(probability for *_, probability in doubts)
    uncertainty = wrong_tags / (len(text) + _OVERHEAD_CHARACTERS)
    return Prediction(confidence, uncertainty, has_gaps=bool(labelled.unlabelled))


def find_label_errors(nlp: Language, passages: Sequence[Record]) -> list[list[Disagreement]]:
    """For each passage, with a pipeline that has one of this package's recognisers."""
    options, finest = (
        ReadOptions(spans_key=find_recogniser(nlp).spans_key),
        with_finest_tokenizer(nlp),
    )
    docs = [make_doc(passage, finest, options, Notes()) for passage in passages]
    found: list[list[Disagreement]] = [[] for _ in passages]
    for error in rank_label_errors(nlp, docs):
        gold, predicted = (
            [(span.start_char, span.end_char, span.label_) for span in spans]
            for spans in (error.gold, error.predicted)
        )
        found[error.doc].append(Disagreement(error.probability, gold, predicted))
    return found


def compare(gold: Iterable[Entity], predicted: dict[Entity, float]) -> list[Disagreement]:
    """For any other model. Entities that differ and overlap make one disagreement."""
    regions: list[list[Entity]] = []
    for entity in sorted(predicted.keys() ^ set(gold)):
        if regions and any(overlap(entity, other) for other in regions[-1]):
            regions[-1].append(entity)
        else:
            regions.append([entity])
    found = []
    for region in regions:
        confidence = {entity: predicted[entity] for entity in region if entity in predicted}
        # Such a model gives no probability for an O.
        probability = 1 - min(confidence.values(), default=0.5)
        only_gold = [entity for entity in region if entity not in predicted]
        found.append(Disagreement(probability, only_gold, list(confidence)))
    return found
