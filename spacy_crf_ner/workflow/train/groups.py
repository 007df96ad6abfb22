"""Which texts belong together, and dealing them into piles that each resemble the whole."""

import random
from collections import Counter
from collections.abc import Callable

from ...evaluation.data_check import text_key
from .gold import Text, count_entities, count_tokens
from .passages import passages

_FEW_DOCUMENTS = 10
_PASSAGE_TOKENS = 1000
# About one news story.
_RUN_SENTENCES, _LEAST_RUNS = 20, 30


def grouped(texts: list[Text], log: Callable[[str], None]) -> list[Text]:
    """A document with its copies, or a run of sentences from a file that marks no documents."""
    texts = _enough_texts(texts, log)
    run = 1
    if all(len(text.doc) == 1 or _is_one_sentence(text) for text in texts):
        run = max(1, min(_RUN_SENTENCES, len(texts) // _LEAST_RUNS))
    if run > 1:
        log(
            f"  These are single sentences. Neighbours share names, so runs of {run} stay together."
        )
    firsts: dict[str, int] = {}
    return [
        text._replace(group=firsts.setdefault(text_key(text.doc.text), index // run))
        for index, text in enumerate(texts)
    ]


def count_groups(texts: list[Text]) -> int:
    return len({text.group for text in texts})


def deal(texts: list[Text], piles: int, spans_key: str | None) -> list[list[Text]]:
    """At random, but with about as many entities in each. Each pile keeps the texts' order."""
    entities: Counter[int] = Counter()
    for text in texts:
        entities[text.group] += count_entities([text], spans_key)
    chance = random.Random(0)
    groups = sorted(chance.sample(list(entities), len(entities)), key=lambda g: -entities[g])
    pile_of: dict[int, int] = {}
    for first in range(0, len(groups), piles):
        order = chance.sample(range(piles), piles)
        pile_of.update(zip(groups[first : first + piles], order, strict=False))
    return [[text for text in texts if pile_of[text.group] == pile] for pile in range(piles)]


def _is_one_sentence(text: Text) -> bool:
    return text.doc.has_annotation("SENT_START") and len(list(text.doc.sents)) == 1


def _enough_texts(texts: list[Text], log: Callable[[str], None]) -> list[Text]:
    """A few long documents, or a single one, can be split only within themselves."""
    distinct = list({text_key(text.doc.text): text for text in texts}.values())
    if len(distinct) >= _FEW_DOCUMENTS:
        return texts
    size = _PASSAGE_TOKENS
    if len(distinct) == 1:
        size = max(1, min(size, count_tokens(distinct) // _FEW_DOCUMENTS))
    cut: list[Text] = []
    for text in texts:
        parts = passages(text.doc, size) if len(text.doc) > 2 * size else [text.doc]
        names = [f"{text.place}, passage {n}" for n, _ in enumerate(parts, 1)]
        cut += map(Text, parts, names) if len(parts) > 1 else [text]
    if len(cut) > len(texts):
        log(
            f"  Warning: too few documents to split, so they are cut into {len(cut)} passages. "
            "Those share their names, and a new document will score lower."
        )
    return cut
