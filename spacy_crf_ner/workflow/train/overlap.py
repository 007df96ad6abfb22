"""Keeping the texts of a dev or test file out of the data that comes before it."""

from collections.abc import Callable

from ...evaluation.data_check import text_key
from ...evaluation.text_index import TextIndex
from ...runtime.errors import InputError
from .gold import Text, count_entities

# A text that stands within more documents than this is a stock phrase, such as a disclaimer.
_MOST_HOLDERS = 3


def kept_apart(
    data: list[Text],
    dev: list[Text],
    test: list[Text],
    spans_key: str | None,
    log: Callable[[str], None],
) -> list[list[Text]]:
    """The side that scores stays whole, so that its score can be compared with anyone's."""
    dev = _without(dev, "dev", test, "test", log)
    data = _without(_without(data, "training", test, "test", log), "training", dev, "dev", log)
    if not count_entities(data, spans_key):
        raise InputError("every training text with an entity stands in the dev or test data too.")
    return [data, dev, test]


def _without(
    texts: list[Text], name: str, others: list[Text], other_name: str, log: Callable[[str], None]
) -> list[Text]:
    """One side may have a document where the other has its sentences."""
    if not others:
        return texts
    ours, theirs = ([text.doc.text for text in side] for side in (texts, others))
    our_index, their_index = TextIndex(ours), TextIndex(theirs)
    holders = ({*our_index.holders(text_key(text))} for text in theirs)
    holding = {key for keys in holders if len(keys) <= _MOST_HOLDERS for key in keys}
    shared = [key in holding or key in their_index for key in map(text_key, ours)]
    if any(shared):
        log(
            f"  {sum(shared):,} {name} documents stand in the {other_name} data too, wholly or in "
            f"part, and are left out. The first is {texts[shared.index(True)].place}."
        )
    return [text for text, is_shared in zip(texts, shared, strict=True) if not is_shared]
