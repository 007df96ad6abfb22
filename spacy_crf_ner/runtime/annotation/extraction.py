"""From strings to entities by their characters, with no Doc wherever the pipeline allows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.language import Language

from ..decoding.chains import Chains
from ..kernels.choice import choose_kernels
from ..text.fine_tokenizer import AdaptiveTokenizer, FineTokenizer
from ..text.text_tokens import TextTokens
from ..text.tokens import Tokens
from .prediction import Prediction, predict_around
from .streaming import batches
from .writing import final_spans, group_order

_CHARACTERS_A_TOKEN = 6


class Entity(NamedTuple):
    """`start` and `end` count characters, so that `text` is that slice of the whole text."""

    start: int
    end: int
    label: str
    text: str
    confidence: float


def extract(
    pipe: Any,
    nlp: Language | None,
    texts: Iterable[str],
    batch_size: int,
    batch_tokens: int,
    feeders: Sequence[Any] | None = None,
) -> Iterator[list[Entity]]:
    """`pipe` is a recogniser, trainable or exported. `nlp` is one of its pipelines, or None.

    If its model reads Docs, `feeders` are the components that must have run on them.
    """
    if isinstance(texts, str):
        raise TypeError("extract takes an iterable of texts. For one text, pass [text].")
    nlp = pipe.choose_pipeline(nlp)
    tokenizer: Any = nlp.tokenizer
    earlier = [*_segmenters_before(pipe, nlp), *(feeders or ())]
    # Not a subclass, which may make its Docs in another way.
    is_ours = type(tokenizer) in (FineTokenizer, AdaptiveTokenizer)
    needs_docs = feeders is not None or earlier or not is_ours

    def read(batch: list[str], hide_markup: bool) -> Tokens:
        if not needs_docs:
            return TextTokens(
                choose_kernels().find_chunks(batch), tokenizer, hide_markup=hide_markup
            )
        docs = map(nlp.make_doc, batch)
        for component in earlier:
            docs = component.pipe(docs)
        return Tokens(list(docs), hide_markup=hide_markup)

    def stream() -> Iterator[list[Entity]]:
        scorer, length = pipe.emission_scorer, _CHARACTERS_A_TOKEN * batch_tokens
        for batch in batches(_strings(texts), batch_size, length):
            tokens = read(batch, scorer.config.hide_markup)
            prediction = predict_around(None, tokens, scorer, pipe.decoder)
            # Another tokenizer may change the text, and the offsets are into what it made.
            read_texts = batch if is_ours else [doc.text for doc in tokens.docs]
            yield from _entities(read_texts, prediction, pipe.cfg["threshold"])

    return stream()


def _segmenters_before(pipe: Any, nlp: Language) -> list[Any]:
    """They are part of tokenizing: the recogniser has learned from their words."""
    earlier = takewhile(lambda pair: pair[1] is not pipe, nlp.pipeline)
    return [
        other
        for name, other in earlier
        if nlp.get_pipe_meta(name).factory.endswith("crf_segmenter")
    ]


def _strings(texts: Iterable[str]) -> Iterator[str]:
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"extract takes strings, but text {index} is {type(text).__name__}.")
        yield text


def _entities(texts: list[str], prediction: Prediction, threshold: float) -> list[list[Entity]]:
    tokens, labels = prediction.tokens, prediction.tags.labels
    spans, confidence = final_spans(prediction, threshold)
    if isinstance(prediction.tags, Chains):  # As a span group holds them.
        order = group_order(spans, labels)
        spans, confidence = spans.select(order), confidence[order].astype(np.float32)
    lefts, lasts = tokens.all(IDX), spans.ends - 1
    starts, ends = lefts[spans.starts].tolist(), (lefts[lasts] + tokens.all(LENGTH)[lasts]).tolist()
    places = zip(tokens.doc_of(spans.starts).tolist(), starts, ends, strict=True)
    mentions = [texts[text][start:end] for text, start, end in places]
    names = map(labels.__getitem__, spans.labels.tolist())
    entities = list(map(Entity, starts, ends, names, mentions, confidence.tolist()))
    bounds = spans.starts.searchsorted(tokens.doc_starts).tolist()
    return [entities[first:stop] for first, stop in pairwise(bounds)]
