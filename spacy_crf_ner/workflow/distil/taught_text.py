"""The teacher's answers as a stream of passages to learn from, in flat memory."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ...bulk.teachers.answers import Answer, read_answers
from ...evaluation.data_check import text_key
from ...evaluation.text_index import TELLING_CHARACTERS, TextIndex

# A long text would be a batch by itself, and a few of them would make too few updates.
_PASSAGE_CHARACTERS = 2000
# Roughly a sentence. A headline with no full stop is joined to the next one.
_SENTENCE = re.compile(r"(?s).{1,1000}?(?:[.!?]\s+|[。！？\n]\s*|\Z)|.{1,1000}\s|.{1000}")
_SHUFFLED_CHARACTERS = 2_000_000


class TaughtText:
    def __init__(self, parts: list[Path], map_labels: Callable[[Answer], Answer]) -> None:
        self._parts, self._map_labels = parts, map_labels
        self._left_out = TextIndex()
        self._by_ending: defaultdict[str, set[str]] = defaultdict(set)  # left-out sentences
        # Of the last pass: how many texts were left out, wholly or in part.
        self.overlaps = 0

    def leave_out(self, texts: Iterable[str]) -> None:
        """Their sentences too, since one side may have a document where the other has sentences."""
        for text in texts:
            self._left_out.add(text)
            for key in map(text_key, _SENTENCE.findall(text)):
                if len(key) >= TELLING_CHARACTERS:
                    self._by_ending[key[-TELLING_CHARACTERS:]].add(key)

    def teacher_labels(self) -> Counter[str]:
        """Before any mapping."""
        answers = (answer for part in self._parts for answer in read_answers(part))
        return Counter(label for answer in answers for *_, label in answer.entities)

    def __iter__(self) -> Iterator[Answer]:
        return self._passages(self._parts)

    def shuffled(self) -> Iterator[Answer]:
        """One pass. The parts come in any order, and their passages through a buffer."""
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

    def _passages(self, parts: list[Path]) -> Iterator[Answer]:
        self.overlaps = 0
        for part in parts:
            for answer in map(self._map_labels, read_answers(part)):
                bounds = self._kept_bounds(answer.text)
                self.overlaps += sum(end - start for start, end in bounds) < len(answer.text)
                passages = (answer.cut(*pair) for pair in bounds)
                yield from (passage for passage in passages if passage.text.strip())

    def _kept_bounds(self, text: str) -> list[list[int]]:
        if text_key(text) in self._left_out:
            return []
        passages: list[list[re.Match[str]]] = []
        for sentence in _SENTENCE.finditer(text):
            if not passages or sentence.end() - passages[-1][0].start() > _PASSAGE_CHARACTERS:
                passages.append([])
            passages[-1].append(sentence)
        bounds: list[list[int]] = []
        for sentences in passages:
            keys = [text_key(sentence[0]) for sentence in sentences]
            if "".join(keys) in self._left_out:
                continue
            opens = True
            for sentence, key in zip(sentences, keys, strict=True):
                if self._is_left_out(key):
                    opens = True
                elif opens:
                    bounds.append(list(sentence.span()))
                    opens = False
                else:
                    bounds[-1][1] = sentence.end()
        return bounds

    def _is_left_out(self, sentence: str) -> bool:
        if len(sentence) < TELLING_CHARACTERS:
            return False
        known = self._by_ending.get(sentence[-TELLING_CHARACTERS:], ())
        return sentence.endswith(tuple(known)) or sentence in self._left_out
