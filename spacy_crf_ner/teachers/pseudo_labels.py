"""Pseudo-labels: a teacher's predictions for a text, and how they are stored on disk."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from spacy.attrs import IDX, LENGTH
from spacy.language import Language
from spacy.tokens import Doc

from ..data.raw import Failure, Record
from ..pipeline.bfloat16 import use_bfloat16
from ..pipeline.inference import predict
from ..pipeline.loading import find_recogniser
from ..pipeline.recogniser import CrfRecogniser
from ..runtime.annotation.prediction import Prediction
from .entity_reader import EntityReader
from .failures import REQUIRE_LABELS

# In `doc.user_data`, if the teacher has probabilities: an `Uncertainty` for each token.
UNCERTAINTY_KEY = "crf_ner_uncertainty"
UNKNOWN = 1.0  # The uncertainty of text that has no labels.
# A smaller uncertainty changes nothing in training, so it is not stored.
_MIN_UNCERTAINTY = 0.02
# Raise it when the same list or Hugging Face model would give other labels than those on disk.
READING_VERSION = 4

# Start and end in characters, and the teacher's own probability that its tag for them is wrong.
Uncertainty = tuple[int, int, float]


class LabelledText(NamedTuple):
    """Offsets are in characters and labels are the teacher's, so any student can use it."""

    text: str
    entities: list[tuple[int, int, str]]
    doubts: list[Uncertainty]

    @property
    def unlabelled(self) -> list[tuple[int, int]]:
        """The ranges of which the teacher says nothing, not even that they are O."""
        return [(start, end) for start, end, uncertainty in self.doubts if uncertainty >= UNKNOWN]

    def cut(self, start: int, end: int) -> "LabelledText":
        """The labels for a part of the text. An entity that the cut splits becomes unknown."""
        entities, uncertainties = [], []
        for left, right, label in self.entities:
            if start <= left and right <= end:
                entities.append((left - start, right - start, label))
            elif left < end and start < right:
                uncertainties.append((left, right, UNKNOWN))
        uncertainties = [
            (max(left, start) - start, min(right, end) - start, uncertainty)
            for left, right, uncertainty in (*self.doubts, *uncertainties)
            if left < end and start < right
        ]
        return LabelledText(self.text[start:end], entities, uncertainties)


def pseudo_label(teacher: Language, texts: Iterable[str]) -> list[LabelledText]:
    """Run a loaded teacher on the texts."""
    use_bfloat16(teacher)
    if has_recogniser(teacher):
        docs = _with_uncertainty(teacher, texts)
    else:
        docs = teacher.pipe(texts, disable=[REQUIRE_LABELS])  # Unlabelled text is stored as such.
    reader = EntityReader(teacher)
    return [
        LabelledText(
            doc.text,
            [(span.start_char, span.end_char, span.label_) for span in reader.spans(doc)],
            [
                (start, end, round(uncertainty, 3))
                for start, end, uncertainty in doc.user_data.get(UNCERTAINTY_KEY, ())
                if uncertainty >= _MIN_UNCERTAINTY
            ],
        )
        for doc in docs
    ]


def has_recogniser(nlp: Language) -> bool:
    return any(isinstance(pipe, CrfRecogniser) for _, pipe in nlp.pipeline)


def _with_uncertainty(teacher: Language, texts: Iterable[str]) -> Iterator[Doc]:
    """Run the whole pipeline, and store the uncertainty of its CRF component in each Doc."""
    recogniser = find_recogniser(teacher)
    prediction = predict(teacher, list(map(teacher.make_doc, texts)))
    tokens = prediction.tokens
    recogniser.set_annotations(tokens.docs, prediction)
    for doc in tokens.docs:
        doc.user_data[UNCERTAINTY_KEY] = []
    for passages in (prediction, prediction.embedded):
        if passages is not None:
            _store_uncertainty(passages)
    done = teacher.pipe_names[: teacher.pipe_names.index(recogniser.name) + 1]
    return teacher.pipe(tokens.docs, disable=done)


def _store_uncertainty(prediction: Prediction) -> None:
    tokens = prediction.tokens
    starts, ends = tokens.kept(IDX), tokens.kept(IDX) + tokens.kept(LENGTH)
    columns = tokens.doc_of(tokens.positions), starts, ends, prediction.token_uncertainty()
    for doc, start, end, uncertainty in zip(*(column.tolist() for column in columns), strict=True):
        tokens.docs[doc].user_data[UNCERTAINTY_KEY].append((start, end, uncertainty))


class PseudoLabelLines:
    """The `Output` of a teacher's run: a `LabelledText` a line."""

    suffix = "jsonl"

    def annotate(self, nlp: Language, records: list[Record]) -> list[bytes | Failure]:
        texts = pseudo_label(nlp, (record.text for record in records))
        return [f"{json.dumps(text._asdict(), ensure_ascii=False)}\n".encode() for text in texts]

    def write(self, pieces: Iterable[bytes], path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(pieces)


def read_pseudo_labels(path: Path) -> Iterator[LabelledText]:
    with path.open("rb") as lines:
        for line in lines:
            yield LabelledText(**json.loads(line))
