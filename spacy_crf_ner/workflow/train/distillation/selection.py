"""Choosing the raw text that teaches a student most, for a teacher too slow to read it all.

A student learns most from names that it has not met. So each word is worth the chance that a word
of its shape is part of an entity in the gold, and its worth halves each time it is chosen. Passages
are taken greedily, by their worth for their length. This is the feature decay algorithm. Passages
whose words are like the gold's count for more, as in Moore-Lewis selection.
"""

import heapq
import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex
from spacy.lang.lex_attrs import word_shape
from spacy.tokens import Doc

from ....data.text_index import text_key
from ....runtime.annotation.entities import entities_of
from ....runtime.text.markup import find_tags
from .pseudo_labels import cut_into_passages

# A run of letters or of digits, or one character of a script that is written without spaces.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\d+")
# The choice is made from a random sample of at most this many times the words that are wanted.
_CANDIDATES_PER_WORD = 12
_DECAY = 0.5
_SMOOTHING, _SIMILARITY_POWER = 1.0, 4.0
# A passage adds nothing once its worth has fallen to this share of the average at the start.
_EXHAUSTED = 0.01


class Selection(NamedTuple):
    passages: list[str]
    words: int
    all_words: int  # of the raw text


def select_passages(
    texts: Iterable[str], gold: list[Doc], spans_key: str | None, max_words: int
) -> Selection:
    """Up to about `max_words` words of `texts`, in the order of their worth."""
    candidates, all_words = _sample(texts, _CANDIDATES_PER_WORD * max_words)
    bags = [Counter(_features(passage)) for passage in candidates]
    lengths = [bag.total() for bag in bags]
    worth = _initial_worth(bags, gold, spans_key)
    similarities = _similarities(bags, gold)

    def novelty(index: int) -> float:
        return sum(map(worth.__getitem__, bags[index])) / lengths[index]

    novelties = list(map(novelty, range(len(candidates))))
    lowest = _EXHAUSTED * sum(novelties) / max(1, len(novelties))
    # Scores only fall, so a passage needs a new one only when it comes to the top of the heap.
    heap = [(-similarities[index] * value, index) for index, value in enumerate(novelties)]
    heapq.heapify(heap)
    chosen: list[str] = []
    words = 0
    while heap and words < max_words:
        _, index = heapq.heappop(heap)
        if (value := novelty(index)) < lowest:
            continue
        if heap and similarities[index] * value < -heap[0][0]:
            heapq.heappush(heap, (-similarities[index] * value, index))
        else:
            chosen.append(candidates[index])
            words += lengths[index]
            for feature in bags[index]:
                worth[feature] *= _DECAY
    return Selection(chosen, words, all_words)


def _features(text: str) -> Iterator[str]:
    """Its words. One character says little, so a character comes with the one after it."""
    text = _without_tags(text)
    for word in _WORD.finditer(text):
        yield text[word.start() : word.start() + 2] if _is_unspaced(word[0]) else word[0]


def _without_tags(text: str) -> str:
    bounds = [0, *(edge for tag in find_tags(text) for edge in tag[:2]), len(text)]
    return " ".join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))


def _is_unspaced(word: str) -> bool:
    return len(word) == 1 and word >= _UNSPACED[0]


def _initial_worth(
    bags: list[Counter[str]], gold: list[Doc], spans_key: str | None
) -> dict[str, float]:
    """A word that many passages have is worth more, since the student will meet it again."""
    in_gold = {feature for doc in gold for feature in _features(doc.text)}
    in_names = {
        feature
        for doc in gold
        for span in entities_of(doc, spans_key)
        for feature in _features(span.text)
    }
    shapes = Counter(map(word_shape, in_gold))
    name_shapes = Counter(map(word_shape, in_names & in_gold))
    passages = Counter(feature for bag in bags for feature in bag)
    worth = {}
    for feature, count in passages.items():
        shape = word_shape(feature)
        chance = (name_shapes[shape] + 0.1) / (shapes[shape] + 1)
        worth[feature] = chance * math.log1p(count)
    return worth


def _similarities(bags: list[Counter[str]], gold: list[Doc]) -> list[float]:
    """For each passage, how much likelier its words are in the gold than in the raw text."""
    in_gold = Counter(feature for doc in gold for feature in _features(doc.text))
    in_raw: Counter[str] = Counter()
    for bag in bags:
        in_raw.update(bag)
    scale = in_gold.total() / max(1, in_raw.total())
    log_ratios = {
        feature: math.log((in_gold[feature] + _SMOOTHING) / (scale * count + _SMOOTHING))
        for feature, count in in_raw.items()
    }
    means = (sum(log_ratios[f] * count for f, count in bag.items()) / bag.total() for bag in bags)
    return [math.exp(_SIMILARITY_POWER * mean) for mean in means]


def _sample(texts: Iterable[str], max_words: int) -> tuple[list[str], int]:
    """Distinct passages from all over the texts, in bounded memory, and the words of them all."""
    kept: list[tuple[float, int, str]] = []  # a heap, by a random number
    generator, seen, kept_words, all_words = random.Random(0), set(), 0, 0
    for passage in (passage for text in texts for passage in cut_into_passages(text)):
        all_words += (words := len(_WORD.findall(_without_tags(passage))))
        if words and (key := text_key(passage)) not in seen:
            seen.add(key)
            heapq.heappush(kept, (generator.random(), words, passage))
            kept_words += words
        while kept_words > max_words and len(kept) > 1:
            _, words, dropped = heapq.heappop(kept)
            kept_words -= words
            seen.remove(text_key(dropped))
    return [passage for *_, passage in kept], all_words
