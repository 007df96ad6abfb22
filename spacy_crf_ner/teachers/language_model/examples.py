"""Choosing from gold data the few examples that go into every prompt."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc

from ...data.text_index import TextFinder, TextIndex, text_key
from ...runtime.annotation.entities import IOB_MISSING, entities_of
from ...training.annotated_labels import unannotated_labels
from .passages import request_passages
from .prompt import Example, Prompt, Quote

# Every request pays for the examples, so they are few and short.
_MAX_EXAMPLES, _MAX_CHARACTERS, _MAX_NAMES = 4, 300, 5
_MAX_CANDIDATES = 5000


class _Candidate(NamedTuple):
    example: Example
    is_complete: bool  # Whether all its entities of the prompt's labels are annotated.


def add_examples(
    prompt: Prompt,
    gold: Sequence[Doc],
    *,
    spans_key: str | None,
    held_out: Iterable[str],
    renamed: Mapping[str, str],
) -> Prompt:
    """Add passages of `gold` that cover the labels, and that share no text with `held_out`.

    A partly annotated passage would teach the model to skip entities, so it supplies only names.
    `renamed` gives the gold's name for a label, where that differs.
    """
    own_label = {renamed.get(label.name, label.name): label.name for label in prompt.labels}
    in_gold = {span.label_ for doc in gold for span in entities_of(doc, spans_key)}
    has_all_labels = len(own_label) == len(prompt.labels) and in_gold.issuperset(own_label)
    overlap = _Overlap(held_out)
    candidates: list[_Candidate] = []
    for doc in gold:
        if len(candidates) < _MAX_CANDIDATES and not overlap.found_in(doc.text):
            found = _candidates(doc, spans_key, own_label)
            candidates += (each for each in found if not overlap.found_in(each.example.text))
    examples = _cover_labels([c.example for c in candidates if c.is_complete and has_all_labels])

    shown = {quote.label for example in examples for quote in example.entities}
    quotes = Counter(quote for candidate in candidates for quote in candidate.example.entities)
    unshown = [quote for quote, _ in quotes.most_common() if quote.label not in shown]
    labels = (
        label._replace(names=tuple(q.text for q in unshown if q.label == label.name)[:_MAX_NAMES])
        for label in prompt.labels
    )
    return Prompt(tuple(labels), tuple(examples))


class _Overlap:
    def __init__(self, texts: Iterable[str]) -> None:
        self._index, self._finder = TextIndex(), TextFinder()
        for text in texts:
            self._index.add(text)
            self._finder.add(text)

    def found_in(self, text: str) -> bool:
        """Whether `text` is part of one of the texts, or contains one."""
        key = text_key(text)
        return key in self._index or any(self._finder.find(key))


def _candidates(
    doc: Doc, spans_key: str | None, own_label: Mapping[str, str]
) -> Iterator[_Candidate]:
    spans = [span for span in entities_of(doc, spans_key) if span.label_ in own_label]
    is_partly_annotated = bool(unannotated_labels(doc, set(own_label)))
    for text, words in request_passages(doc, _MAX_CHARACTERS):
        by_token = {word.token: word for word in words}
        inside = [s for s in spans if s.start <= words[-1].token and words[0].token < s.end]
        whole = [s for s in inside if s.start in by_token and s.end - 1 in by_token]
        quotes = dict.fromkeys(
            Quote(text[by_token[s.start].start : by_token[s.end - 1].end], own_label[s.label_])
            for s in whole
        )
        has_missing = spans_key is None and any(doc[i].ent_iob == IOB_MISSING for i in by_token)
        is_complete = len(whole) == len(inside) and not (is_partly_annotated or has_missing)
        if quotes:
            yield _Candidate(Example(text, tuple(quotes)), is_complete)


def _cover_labels(candidates: list[Example]) -> list[Example]:
    """Greedily take the passage whose labels have been shown least."""
    shown: Counter[str] = Counter()

    def gain(example: Example) -> float:
        return sum(0.25 ** shown[label] for label in {quote.label for quote in example.entities})

    left = list(dict.fromkeys(candidates))
    chosen: list[Example] = []
    while left and len(chosen) < _MAX_EXAMPLES:
        chosen.append(best := max(left, key=gain))
        left.remove(best)
        shown.update({quote.label for quote in best.entities})
    return chosen
