"""Tokenizers for any language that need no segmenter, dictionary or other package."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from spacy.language import Language, create_tokenizer
from spacy.tokens import Doc
from spacy.util import DummyTokenizer
from spacy.vocab import Vocab

from .fine_tokenizer import AdaptiveTokenizer, FineTokenizer

_TOKEN = re.compile(r"(\S|\s+)( ?)")
UNSPACED_LANGUAGES = ("zh", "ja", "th")


def make_tokenizer_v1(characters: bool | None = None) -> Callable[[Language], Any]:
    return partial(spacys_tokenizer, characters=characters)


def make_tokenizer_v2(characters: bool | None = None) -> Callable[[Language], Any]:
    return partial(_our_tokenizer, FineTokenizer, characters=characters)


def make_tokenizer_v3(characters: bool | None = None) -> Callable[[Language], Any]:
    return partial(_our_tokenizer, AdaptiveTokenizer, characters=characters)


def spacys_tokenizer(nlp: Language, *, characters: bool | None) -> Callable[[str], Doc]:
    if _takes_characters(nlp, characters):
        return CharacterTokenizer(nlp.vocab)
    # Not the language's own default: those of Korean and Vietnamese need other packages.
    return create_tokenizer()(nlp)


def _our_tokenizer(
    kind: type[FineTokenizer], nlp: Language, *, characters: bool | None
) -> FineTokenizer:
    return kind(nlp.vocab, characters=_takes_characters(nlp, characters))


def _takes_characters(nlp: Language, setting: bool | None) -> bool:
    return nlp.lang in UNSPACED_LANGUAGES if setting is None else setting


WORDS_FOR_CHARACTERS = (
    "Their text is unknown, so spaCy trains and scores on their words, while the pipeline will be "
    "given characters. Make the file with `spacy crf-ner convert`, or give each Doc its `spaces`."
)


def bypassing_characters(nlp: Language, gold_docs: Iterable[Doc]) -> list[int]:
    """The indices of the gold Docs that spaCy would give a character model as words."""
    if not getattr(nlp.tokenizer, "characters", False):
        return []
    return [
        index
        for index, doc in enumerate(gold_docs)
        if doc.has_unknown_spaces and any(len(token) > 1 for token in doc)
    ]


class CharacterTokenizer(DummyTokenizer):
    """Gives the tokens of spaCy's Chinese character mode, which takes quadratic time."""

    characters = True

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        if text.split() == [text]:
            return Doc(self.vocab, words=list(text), spaces=[False] * len(text))
        found = _TOKEN.findall(text)
        words, spaces = [word for word, _ in found], [bool(space) for _, space in found]
        return Doc(self.vocab, words=words, spaces=spaces)
