"""The texts that would teach the model most for the time that it takes to label them."""

import heapq
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language

from ...data import read_docs
from ...data.annotated import read_annotated
from ...data.raw import Failure, Record
from ...data.readers.spacy_docs import holds_only_docs
from ...pipeline.inference import predict
from ...pipeline.loading import find_recogniser
from ...teachers import finds_only_terms, is_language_model
from ...teachers.entity_reader import EntityReader
from ...teachers.pseudo_labels import UNCERTAINTY_KEY, has_recogniser
from ..annotate.entities import entities_as_json
from ..annotate.stream_runner import StreamRunner

# Opening a text costs about as much as reading this many tokens, so the shortest do not always win.
_OVERHEAD_TOKENS = 10
_DIGIT = re.compile(r"\d")


class Suggestion(NamedTuple):
    uncertainty: float
    record: Record
    entities: list[dict[str, Any]]


def choose_texts(
    nlp: Language, items: Iterable[Record | Failure], count: int, labelled: Iterable[str] = ()
) -> tuple[list[Suggestion], list[Failure]]:
    """The `count` most uncertain, in that order, with no duplicates and none of `labelled`."""
    score = partial(_score_with_crf if has_recogniser(nlp) else _score_with_teacher, nlp)
    taken, failures = set(map(_duplicate_key, labelled)), []
    best: list[tuple[float, int, Suggestion]] = []
    for order, result in enumerate(StreamRunner[Suggestion](nlp).run(items, score)):
        if isinstance(result, Failure):
            failures.append(result)
        elif (key := _duplicate_key(result.record.text)) and key not in taken:
            taken.add(key)
            heapq.heappush(best, (result.uncertainty, -order, result))
            if len(best) > count:
                taken.remove(_duplicate_key(heapq.heappop(best)[2].record.text))
    return [suggestion for *_, suggestion in sorted(best, reverse=True)], failures


def annotated_texts(path: Path, nlp: Language, log: Callable[[str], None]) -> list[str]:
    """The texts of annotated data in any format. `log` is given the notes from reading it."""
    if holds_only_docs(path):  # Only the texts matter here, whichever group holds the spans.
        return [doc.text for doc in read_docs(path, nlp.vocab)]
    data = read_annotated(path, nlp, EntityReader(nlp).key)
    for note in data.caveats:
        log(note)
    return [doc.text for doc in data.docs]


def _score_with_crf(nlp: Language, records: list[Record]) -> list[Suggestion]:
    """Uncertainty is the expected number of wrong tags, divided by the tokens to be read."""
    prediction = predict(nlp, [nlp.make_doc(record.text) for record in records])
    offsets, docs = prediction.tokens.offsets, prediction.tokens.docs
    wrong_before = np.append(0, prediction.token_uncertainty().cumsum())
    uncertainties = np.diff(wrong_before[offsets]) / (np.diff(offsets) + _OVERHEAD_TOKENS)
    find_recogniser(nlp).set_annotations(docs, prediction)
    as_json = partial(entities_as_json, reader=EntityReader(nlp))
    return list(map(Suggestion, uncertainties.tolist(), records, map(as_json, docs)))


def _score_with_teacher(nlp: Language, records: list[Record]) -> list[Suggestion]:
    """For a teacher with no probabilities, each distinct entity counts as one tag to be checked."""
    suggestions, reader = [], EntityReader(nlp)
    has_probabilities = not (finds_only_terms(nlp) or is_language_model(nlp))
    for record, doc in zip(records, nlp.pipe(record.text for record in records), strict=True):
        if UNCERTAINTY_KEY in doc.user_data and has_probabilities:
            wrong = sum(uncertainty for *_, uncertainty in doc.user_data[UNCERTAINTY_KEY])
        else:
            wrong = len({entity.text.casefold() for entity in reader.spans(doc)})
        uncertainty = wrong / (len(doc) + _OVERHEAD_TOKENS)
        suggestions.append(Suggestion(uncertainty, record, entities_as_json(doc, reader)))
    return suggestions


def _duplicate_key(text: str) -> str:
    """Texts that differ only in case, spacing or digits teach the same thing."""
    return _DIGIT.sub("0", "".join(text.casefold().split()))
