"""Loading a pipeline for a command, and running it up to its `crf_ner`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import InputError
from .base import CrfPipe
from .ner import CrfNer, Prediction

_BATCH_CHARACTERS = 100_000
Item = TypeVar("Item")


def load_pipeline(model: str | Path, gpu_id: int = -1) -> Language:
    """`model` is a folder or the name of an installed pipeline."""
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
        nlp = spacy.load(model)
    except InputError:
        raise
    except Exception as error:  # Each of spaCy's files is damaged in its own way.
        raise InputError(f"{model}: cannot load this pipeline: {str(error).strip()}") from None
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, CrfPipe) and not pipe.model.has_dim("nO"):
            raise InputError(f"{model}: its component '{name}' has not been trained.")
    return nlp


def find_recogniser(nlp: Language) -> CrfNer:
    """The last `crf_ner` of the pipeline, under whatever name."""
    for _, pipe in reversed(nlp.pipeline):
        if isinstance(pipe, CrfNer):
            return pipe
    raise InputError(f"this pipeline has no crf_ner component, only {nlp.pipe_names}.")


def make_example(nlp: Language, gold: Doc) -> Example:
    """As `spacy train` and `spacy evaluate` make it: gold tokens only if the text is unknown."""
    if gold.has_unknown_spaces:
        words, spaces = [token.text for token in gold], [bool(token.whitespace_) for token in gold]
        return Example(Doc(nlp.vocab, words=words, spaces=spaces), gold)
    return Example(nlp.tokenizer(gold.text), gold)


def batched(sized_items: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Batches of about equal text, from pairs of an item and its length in characters."""
    batch, characters = [], 0
    for item, length in sized_items:
        batch.append(item)
        characters += length + 1
        if characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def predict(nlp: Language, docs: list[Doc]) -> Prediction:
    """What the recogniser makes of the Docs, after the components before it. Nothing is set yet."""
    recogniser = find_recogniser(nlp)
    later = nlp.pipe_names[nlp.pipe_names.index(recogniser.name) :]
    return recogniser.predict(nlp.pipe(docs, disable=later))


def predict_examples(
    nlp: Language, gold: Iterable[Doc]
) -> Iterator[tuple[list[Example], Prediction]]:
    for docs in batched((doc, len(doc.text)) for doc in gold):
        prediction = predict(nlp, [make_example(nlp, doc).predicted for doc in docs])
        yield list(map(Example, prediction.tokens.docs, docs)), prediction


def annotate_examples(nlp: Language, gold: Iterable[Doc]) -> list[Example]:
    """Examples whose predicted Docs have been through the whole pipeline."""
    examples: list[Example] = []
    for docs in batched((doc, len(doc.text)) for doc in gold):
        examples += map(Example, nlp.pipe(make_example(nlp, doc).predicted for doc in docs), docs)
    return examples
