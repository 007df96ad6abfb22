"""The user's own model, whose suggestions are shown until the learner's are better."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..data.records import Record
from ..runtime.errors import InputError
from ..teachers import Teacher, declared_labels, finds_only_terms
from ..teachers.pseudo_labels import has_recogniser
from .predictions import Disagreement, Prediction, compare, find_label_errors, predict


class TeacherTraits(NamedTuple):
    labels: list[str] | None  # by the user's names; None if the teacher does not list them
    finds_only_terms: bool


class LoadedTeacher:
    """It lives in a background process. `labels` are the user's, which may grow."""

    def __init__(self, teacher: Teacher, renamed: Mapping[str, str]) -> None:
        self._nlp, self._renamed = teacher.load(), renamed
        own = declared_labels(self._nlp)
        if own and (unknown := [label for label in renamed if label not in own]):
            raise InputError(
                f"`map=...`: the model has no label {unknown[0]}. Its labels are {', '.join(own)}."
            )

    def traits(self, labels: Sequence[str]) -> TeacherTraits:
        own = declared_labels(self._nlp)
        names = own and list(dict.fromkeys(self._rename(label, labels) for label in own))
        return TeacherTraits(names, finds_only_terms(self._nlp))

    def predict(self, texts: Sequence[str], labels: Sequence[str]) -> list[Prediction]:
        """Entities with other labels are kept too, since the user may add those."""
        predictions, has_probabilities = [], not finds_only_terms(self._nlp)
        for text, found in zip(texts, predict(self._nlp, texts), strict=True):
            entities = {
                (start, end, self._rename(label, labels)): confidence
                for (start, end, label), confidence in found.entities.items()
            }
            if not (has_probabilities and found.uncertainty):
                # Each different name is then one more thing to learn.
                names = {text[start:end] for start, end, label in entities if label in labels}
                found = found._replace(uncertainty=len(names) / len(text))
            predictions.append(found._replace(entities=entities))
        return predictions

    def find_label_errors(
        self, passages: Sequence[Record], labels: Sequence[str]
    ) -> list[list[Disagreement]]:
        own = declared_labels(self._nlp)
        if has_recogniser(self._nlp) and own and set(own) <= set(labels) and not self._renamed:
            return find_label_errors(self._nlp, passages)
        traits, found = self.traits(labels), []
        shared = set(labels).intersection(traits.labels or labels)
        predictions = self.predict([passage.text for passage in passages], labels)
        for passage, prediction in zip(passages, predictions, strict=True):
            gold = [span[:3] for span in passage.entities if span.label in shared]
            predicted = {span: p for span, p in prediction.entities.items() if span[2] in shared}
            # A term list does not deny a name that it lacks, nor a teacher one that it failed on.
            can_deny = not (traits.finds_only_terms or prediction.has_gaps)
            found.append([one for one in compare(gold, predicted) if one.predicted or can_deny])
        return found

    def _rename(self, label: str, labels: Sequence[str]) -> str:
        label = self._renamed.get(label, label)
        same_but_for_case = (one for one in labels if one.casefold() == label.casefold())
        return label if label in labels else next(same_but_for_case, label)
