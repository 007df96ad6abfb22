"""Tokenizers that cut wherever a span may end, in time linear in the text.

A CRF can join tokens but cannot split one. So a token is a run of letters, a number, a URL, one
piece of markup or one other character, and the model puts "Nagorno-Karabakh" together again.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import DummyTokenizer
from spacy.vocab import Vocab

from ..lexemes import quicken_lexemes
from .markup import find_tags, may_have_tags
from .token_patterns import ADDRESSES, WORDS_WITH_DIGITS, token_pattern

_ADDRESS = re.compile(r"@|\.[^\W\d]")


class FineTokenizer(DummyTokenizer):
    """With `characters`, every character is a token, but for markup and combining marks."""

    # The kinds of word that it does not cut.
    whole: frozenset[str] = frozenset()

    def __init__(self, vocab: Vocab, *, characters: bool) -> None:
        self.vocab, self.characters = vocab, characters
        quicken_lexemes(vocab)

    def __call__(self, text: str) -> Doc:
        if may_have_tags(text):
            words, spaces = zip(*self.cut(text), strict=True)
            return Doc(self.vocab, words=words, spaces=spaces)  # type: ignore[arg-type]
        # Quicker than `cut`, as it makes no tuples. Nothing lies between two matches.
        parts = self._pattern(text).split(text)
        return Doc(self.vocab, words=parts[1::3], spaces=parts[2::3])  # type: ignore[arg-type]

    def cut(self, text: str) -> list[tuple[str, str]]:
        """Each token, and the space after it or an empty string."""
        pattern = self._pattern(text)
        return _around_tags(pattern, text) if may_have_tags(text) else pattern.findall(text)

    def _pattern(self, text: str) -> re.Pattern[str]:
        return token_pattern(self.characters, text.isascii(), "&" in text, self.whole)


class AdaptiveTokenizer(FineTokenizer):
    """Keeps addresses and words with digits whole, as spaCy does and as ruler patterns expect.

    If an entity in the training data starts or ends inside one, it cuts every word of that kind.
    """

    whole = frozenset([ADDRESSES, WORDS_WITH_DIGITS])

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Any = None,
        # spaCy's default config for Chinese passes these two to any tokenizer.
        pkuseg_model: Any = None,
        pkuseg_user_dict: Any = None,
    ) -> None:
        cut_words = (word for example in get_examples() for word in _words_cut_by_gold(example))
        for word in cut_words if not self.characters else ():
            if len(cut_word(word)) > 1:  # Otherwise no way of cutting would help.
                self.whole -= {ADDRESSES if _ADDRESS.search(word) else WORDS_WITH_DIGITS}

    def to_bytes(self, **_: Any) -> bytes:
        return srsly.json_dumps({"whole": sorted(self.whole)}).encode()

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        # A base model's FineTokenizer saves nothing, and keeps nothing whole.
        self.whole = frozenset(srsly.json_loads(data)["whole"] if data else ())
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **_: Any) -> Self:
        return self.from_bytes(Path(path).read_bytes())


def cut_word(word: str) -> list[str]:
    """The tokens that a `FineTokenizer` makes of one word."""
    pattern = token_pattern(False, word.isascii(), "&" in word, FineTokenizer.whole)
    return [piece for piece, _ in pattern.findall(word)]


def _around_tags(pattern: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """A tag is one token, unless it holds prose. That is cut like any other text."""
    found, position = [], 0
    for tag in find_tags(text):
        edges = [tag.start, *(edge for bounds in tag.embedded for edge in bounds), tag.end]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            space = " " if text.startswith(" ", end) else ""
            found += [*pattern.findall(text, position, start), (text[start:end], space)]
            position = end + len(space)
    return found + pattern.findall(text, position)


def _words_cut_by_gold(example: Example) -> Iterator[str]:
    """The predicted tokens inside which a gold span starts or ends."""
    gold, predicted = example.reference, example.predicted
    spans: Iterable[Any] = (span for group in (gold.ents, *gold.spans.values()) for span in group)
    for edge in {edge for span in spans for edge in (span.start_char, span.end_char)}:
        around = predicted.char_span(max(0, edge - 1), edge + 1, alignment_mode="expand")
        if around is None or len(around) > 1 or edge in (around.start_char, around.end_char):
            continue
        if gold.text == predicted.text:  # Otherwise their offsets do not compare.
            yield around.text
