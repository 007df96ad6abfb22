"""Scoring the teacher and the student on the same texts."""

import math
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ...pipeline.inference import annotate_examples
from ...teachers.answers import Answer
from ...training.scoring import score_entities, score_spans
from .examples import scored_doc
from .taught_text import TaughtText

# With no gold dev data, one passage in so many is held out, or fewer for this much text.
_HELD_OUT_EVERY, _HELD_OUT_CHARACTERS = 20, 150_000


class Score(NamedTuple):
    """From 0 to 1."""

    precision: float
    recall: float
    f1: float


def hold_out(taught: TaughtText) -> list[Answer]:
    """Passages from all over the text, which the student then never sees."""
    characters = sum(len(passage.text) for passage in taught)
    every = max(_HELD_OUT_EVERY, math.ceil(characters / _HELD_OUT_CHARACTERS))
    held_out = list(islice(taught, 0, None, every))
    taught.leave_out(passage.text for passage in held_out)
    return held_out


def teacher_score(answers: Sequence[Answer], dev: Sequence[Doc], spans_key: str | None) -> Score:
    pairs = zip(answers, dev, strict=True)
    examples = [Example(scored_doc(doc.vocab, answer, spans_key), doc) for answer, doc in pairs]
    return _score(examples, spans_key)


def student_score(student: Language, dev: Sequence[Doc], spans_key: str | None) -> Score:
    return _score(annotate_examples(student, dev), spans_key)


def _score(examples: Collection[Example], spans_key: str | None) -> Score:
    if spans_key is None:
        name, scores = "ents", score_entities(examples)
    else:
        name, scores = f"spans_{spans_key}", score_spans(examples, spans_key=spans_key)
    return Score(*(scores[f"{name}_{measure}"] or 0.0 for measure in "prf"))
