"""Giving each text its group, after cutting up a corpus of too few documents."""

from collections.abc import Callable

from ...data.grouping import group_texts
from ...data.text_index import text_key
from .gold import Text, count_tokens
from .passages import passages

_FEW_DOCUMENTS = 10
_PASSAGE_TOKENS = 1000


def grouped(
    texts: list[Text], log: Callable[[str], None], add_caveat: Callable[[str], None]
) -> list[Text]:
    texts = _enough_texts(texts, add_caveat)
    grouping = group_texts([text.doc.text for text in texts])
    for note in grouping.notes:
        log(f"  {note}")
    for caveat in grouping.caveats:
        add_caveat(caveat)
    return [text._replace(group=group) for text, group in zip(texts, grouping.groups, strict=True)]


def _enough_texts(texts: list[Text], add_caveat: Callable[[str], None]) -> list[Text]:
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
        add_caveat(
            f"The documents are too few to split, so they are cut into {len(cut)} passages. "
            "Those share their names, and a new document will score lower."
        )
    return cut
