"""CRFsuite with the usual word features: the fast peer. It reads words between spaces."""

import re
from collections.abc import Iterable
from pathlib import Path

import pycrfsuite
from spacy.tokens import Doc

_WORD = re.compile(r"\S+")


def features(words: list[str]) -> list[list[str]]:
    """The word, its affixes and its case, and the word and case of each neighbour."""
    shared = [
        [f"word={w.lower()}", f"case={w.isupper():d}{w.istitle():d}{w.isdigit():d}"] for w in words
    ]
    padded = [["edge"], *shared, ["edge"]]
    return [
        ["bias", f"pre={word[:3]}", f"suf={word[-3:]}", f"suf={word[-2:]}", *own]
        + ["-1:" + feature for feature in before]
        + ["+1:" + feature for feature in after]
        for word, before, own, after in zip(words, padded, shared, padded[2:], strict=False)
    ]


def train(docs: Iterable[Doc], path: Path) -> None:
    settings = {"c1": 0.1, "c2": 0.1, "max_iterations": 100}
    trainer = pycrfsuite.Trainer(params=settings, verbose=False)
    for doc in docs:
        tags = {
            word.start(): f"{'I' if place else 'B'}-{entity.label_}"
            for entity in doc.ents
            for place, word in enumerate(
                _WORD.finditer(doc.text, entity.start_char, entity.end_char)
            )
        }
        words = list(_WORD.finditer(doc.text))
        trainer.append(features([w[0] for w in words]), [tags.get(w.start(), "O") for w in words])
    trainer.train(str(path))


def extract(path: Path, texts: Iterable[str]) -> list[list[tuple[int, int, str]]]:
    """Each text's entities, as the start, the end and the label."""
    tagger, found = pycrfsuite.Tagger(), []
    tagger.open(str(path))
    for text in texts:
        words, entities, previous = list(_WORD.finditer(text)), [], "O"
        for word, tag in zip(words, tagger.tag(features([w[0] for w in words])), strict=True):
            if tag != "O":
                goes_on = tag[0] == "I" and tag[2:] == previous[2:]
                start = entities.pop()[0] if goes_on else word.start()
                entities.append((start, word.end(), tag[2:]))
            previous = tag
        found.append(entities)
    return found
