"""Text and its teacher's entities, as the words, gaps and tags that the network reads."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.vocab import Vocab

from spacy_crf_ner.runtime.decoding.tags import OUTSIDE, TagSet
from spacy_crf_ner.runtime.network_config import ARCHITECTURE_SETTINGS, NetworkConfig
from spacy_crf_ner.runtime.text.batch import read_batch
from spacy_crf_ner.runtime.text.fine_tokenizer import FineTokenizer
from spacy_crf_ner.runtime.text.gaps import Gap
from spacy_crf_ner.runtime.text.tokens import Tokens

_READING = NetworkConfig(**ARCHITECTURE_SETTINGS[2])
_LONGEST_ABBREVIATION = 3


class Record(NamedTuple):
    text: str
    entities: list[tuple[int, int, str]]  # by characters


class Passage(NamedTuple):
    """Each list has an item for each token."""

    words: list[str]
    gaps: list[int]  # the `Gap` before the token
    tags: list[int]

    def cut(self, start: int, end: int) -> "Passage":
        return Passage(self.words[start:end], self.gaps[start:end], self.tags[start:end])


class Document(NamedTuple):
    passage: Passage
    sentence_bounds: list[int]  # from 0 to the number of tokens

    def sentences(self) -> list[Passage]:
        return [self.passage.cut(*bounds) for bounds in pairwise(self.sentence_bounds)]


def is_continuation(tag: int) -> bool:
    """Whether it is an I tag. Each label has an odd B tag, and then its I tag."""
    return tag != OUTSIDE and tag % 2 == 0


def read_documents(records: Iterable[Record], tags: TagSet) -> list[Document]:
    tokenizer = FineTokenizer(Vocab(), characters=False)
    first_tags = {label: tags.names.index(f"B-{label}") for label in tags.labels}
    shared: dict[str, str] = {}  # One string for each word, which saves most of the memory.
    documents = []
    for text, entities in records:
        tokens = Tokens([tokenizer(text)], hide_markup=True)
        if not len(tokens):
            continue
        batch = read_batch(tokens, _READING)
        starts = tokens.kept(IDX).astype(np.int64)
        ends = starts + tokens.kept(LENGTH).astype(np.int64)
        path = np.full(len(tokens), OUTSIDE)
        for start, end, label in entities:
            first, stop = ends.searchsorted(start, "right"), starts.searchsorted(end)
            if first < stop:
                path[first], path[first + 1 : stop] = first_tags[label], first_tags[label] + 1
        words = [shared.setdefault(word, word) for word in batch.texts(slice(None))]
        passage = Passage(words, batch.gaps[:, 0].tolist(), path.tolist())
        documents.append(Document(passage, _sentence_bounds(passage)))
    return documents


def _sentence_bounds(passage: Passage) -> list[int]:
    words, gaps, tags = passage
    bounds = [0]
    for index in range(2, len(words)):
        if gaps[index] == Gap.LINE_BREAK:
            starts = True
        elif words[index - 1] in ".?!" and gaps[index] == Gap.SPACE:
            before = words[index - 2]
            is_abbreviation = len(before) <= _LONGEST_ABBREVIATION and before.istitle()
            starts = not is_abbreviation and not words[index][0].islower()
        else:
            continue
        if starts and not is_continuation(tags[index]):
            bounds.append(index)
    return [*bounds, len(words)]
