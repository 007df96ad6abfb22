"""Refusing gold that never shows what is not an entity, such as a list of names."""

from collections.abc import Iterable
from typing import NamedTuple

from spacy.tokens import Doc

from ..runtime.annotation.entities import entities_of
from ..runtime.errors import InputError

# A heading or a stray word does not turn a list of names into running text.
_MIN_OUTSIDE_SHARE = 0.02


class WordCounts(NamedTuple):
    """Punctuation is not counted: the commas in a list of names teach nothing about words."""

    inside: int
    outside: int
    unknown: int

    @property
    def lacks_outside(self) -> bool:
        return self.outside < _MIN_OUTSIDE_SHARE * self.inside

    @property
    def is_bare_names(self) -> bool:
        return self.outside + self.unknown < _MIN_OUTSIDE_SHARE * self.inside


def count_words(docs: Iterable[Doc], spans_key: str | None) -> WordCounts:
    inside = outside = unknown = 0
    for doc in docs:
        covered = {token.i for span in entities_of(doc, spans_key) for token in span}
        # A span group speaks for its whole Doc, unless the Doc marks O tokens itself.
        is_complete = spans_key in doc.spans and not any(t.ent_iob_ == "O" for t in doc)
        for token in doc:
            if token.i in covered:
                inside += 1
            elif any(map(str.isalnum, token.text)):
                is_outside = is_complete or token.ent_iob_ == "O"
                outside += is_outside
                unknown += not is_outside
    return WordCounts(inside, outside, unknown)


def no_outside_error(source: object, counts: WordCounts) -> InputError:
    advice = (
        "To learn from a list of names, save it as a .csv of term and label, and have it label raw "
        "text: `spacy crf-ner distil names.csv RAW OUT`."
    )
    if not counts.is_bare_names:
        advice += (
            " If these texts mark only some of their entities, set components.crf_ner.coverage in "
            "a config from `init`, and use `spacy train`."
        )
    return InputError(
        f"{source}: it has {counts.inside:,} tokens in entities, and {counts.outside:,} words "
        f"marked as outside (O). A model would learn that every word is an entity. {advice}"
    )
