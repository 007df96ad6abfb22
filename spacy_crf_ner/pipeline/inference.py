"""Running a pipeline up to its `crf_ner` or `crf_spans`."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..runtime.annotation.prediction import Prediction
from .loading import find_recogniser

_BATCH_CHARACTERS = 100_000
Item = TypeVar("Item")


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
