"""The teacher's output as a stream of pseudo-labelled passages, in constant memory."""

import math
import random
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, groupby, islice
from pathlib import Path
from typing import NamedTuple

from ....data.text_index import TELLING_CHARACTERS, TextFinder, TextIndex, text_key
from ....runtime.text.markup import find_tags, may_have_tags
from ....teachers.pseudo_labels import LabelledText, read_pseudo_labels

# A long text would be a batch by itself, and a few of them would make too few updates.
_PASSAGE_CHARACTERS = 2000
# Roughly a sentence. A headline with no full stop is joined to the next one.
_SENTENCE = re.compile(
    r"""(?s).{1,1000}?(?:[.!?]["'”’)]{0,3}\s+|[。！？\n]\s*|\Z)|.{1,1000}\s|.{1000}"""
)
_SHUFFLED_CHARACTERS = 2_000_000
# One passage in so many is held out, or fewer if that would be more than this much text.
_HELD_OUT_EVERY, _HELD_OUT_CHARACTERS = 20, 150_000


class _Sentence(NamedTuple):
    start: int
    end: int


class PseudoLabels:
    def __init__(
        self, parts: list[Path], map_labels: Callable[[LabelledText], LabelledText]
    ) -> None:
        self._parts, self._map_labels = parts, map_labels
        self._excluded, self._excluded_sentences = TextIndex(), TextFinder()
        # How many texts the last pass left out, wholly or in part.
        self.excluded_count = 0

    def exclude(self, texts: Iterable[str]) -> None:
        """Leave out these texts and each of their sentences, wherever the raw text has them."""
        for text in texts:
            self._excluded.add(text)
            for sentence in _SENTENCE.findall(text):
                self._excluded_sentences.add(sentence)

    def hold_out(self) -> list[LabelledText]:
        """Exclude passages from all over the text, and return them."""
        characters = sum(len(passage.text) for passage in self)
        every = max(_HELD_OUT_EVERY, math.ceil(characters / _HELD_OUT_CHARACTERS))
        held_out = list(islice(self, 0, None, every))
        self.exclude(passage.text for passage in held_out)
        return held_out

    def count_original_labels(self) -> Counter[str]:
        """How many entities the teacher found of each label, before any renaming."""
        labelled_texts = (labelled for part in self._parts for labelled in read_pseudo_labels(part))
        return Counter(label for labelled in labelled_texts for *_, label in labelled.entities)

    def count_partly_unlabelled(self) -> int:
        """How many texts the teacher left without labels, wholly or in part."""
        texts = (labelled for part in self._parts for labelled in read_pseudo_labels(part))
        return sum(bool(labelled.unlabelled) for labelled in texts)

    def __iter__(self) -> Iterator[LabelledText]:
        return self._passages(self._parts)

    def shuffled(self) -> Iterator[LabelledText]:
        """One pass, with the parts in random order and their passages through a shuffle buffer."""
        buffer, characters = [], 0
        for passage in self._passages(random.sample(self._parts, len(self._parts))):
            buffer.append(passage)
            characters += len(passage.text)
            while characters > _SHUFFLED_CHARACTERS:
                index = random.randrange(len(buffer))
                buffer[index], buffer[-1] = buffer[-1], buffer[index]
                characters -= len(buffer[-1].text)
                yield buffer.pop()
        yield from random.sample(buffer, len(buffer))

    def _passages(self, parts: list[Path]) -> Iterator[LabelledText]:
        self.excluded_count = 0
        for part in parts:
            for labelled in map(self._map_labels, read_pseudo_labels(part)):
                bounds = self._kept_bounds(labelled.text)
                self.excluded_count += sum(end - start for start, end in bounds) < len(
                    labelled.text
                )
                passages = (labelled.cut(*pair) for pair in bounds)
                yield from (passage for passage in passages if passage.text.strip())

    def _kept_bounds(self, text: str) -> list[list[int]]:
        """The start and end of each passage that is left once excluded sentences are cut out."""
        if text_key(text) in self._excluded:
            return []
        sentences = _sentences(text)
        keys = [text_key(text[start:end]) for start, end in sentences]
        dropped = [len(key) >= TELLING_CHARACTERS and key in self._excluded for key in keys]
        ends = list(accumulate(map(len, keys)))
        for start, end in self._excluded_sentences.find("".join(keys)):
            for index in range(bisect_right(ends, start), bisect_left(ends, end) + 1):
                dropped[index] = True
        bounds = []
        for passage in _in_passages(sentences):
            if "".join(keys[index] for index in passage) not in self._excluded:
                runs = (list(run) for out, run in groupby(passage, dropped.__getitem__) if not out)
                bounds += [[sentences[run[0]].start, sentences[run[-1]].end] for run in runs]
        return bounds


def _sentences(text: str) -> list[_Sentence]:
    """None ends inside a tag, since half a tag would be read as text."""
    tags = list(find_tags(text)) if may_have_tags(text) else []
    tag_starts, ends = [tag.start for tag in tags], []
    for sentence in _SENTENCE.finditer(text):
        last_tag = bisect_left(tag_starts, sentence.end()) - 1
        if last_tag < 0 or tags[last_tag].end <= sentence.end():
            ends.append(sentence.end())
    return list(map(_Sentence, [0, *ends], ends))


def cut_into_passages(text: str) -> list[str]:
    """As a student reads it: whole if it is short, and otherwise cut between sentences."""
    sentences = _sentences(text)
    runs = filter(None, _in_passages(sentences))
    return [text[sentences[run[0]].start : sentences[run[-1]].end] for run in runs]


def _in_passages(sentences: list[_Sentence]) -> Iterator[range]:
    first = 0
    for index, sentence in enumerate(sentences):
        if sentence.end - sentences[first].start > _PASSAGE_CHARACTERS:
            yield range(first, index)
            first = index
    yield range(first, len(sentences))
