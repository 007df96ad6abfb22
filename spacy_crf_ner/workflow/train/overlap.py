"""Keeping the texts of a dev or test file out of the data that comes before it."""

from collections.abc import Callable

from ...data.splitting import count_near_duplicates, find_leakage
from ...runtime.errors import InputError
from .gold import Text, count_entities


def kept_apart(
    data: list[Text],
    dev: list[Text],
    test: list[Text],
    spans_key: str | None,
    add_caveat: Callable[[str], None],
) -> list[list[Text]]:
    """The side that scores loses only boilerplate, so its score can be compared with anyone's."""
    dev, test = _without_leakage(dev, "dev", test, "test", add_caveat)
    data, test = _without_leakage(data, "training", test, "test", add_caveat)
    data, dev = _without_leakage(data, "training", dev, "dev", add_caveat)
    if not count_entities(data, spans_key):
        raise InputError("every training text with an entity stands in the dev or test data too.")
    if test and (similar := count_near_duplicates(_strings(data), _strings(test))):
        add_caveat(
            f"{similar:,} of {len(test):,} test documents have near-duplicates in the training "
            "data. Text of another form will score lower."
        )
    return [data, dev, test]


def _without_leakage(
    texts: list[Text],
    name: str,
    scored: list[Text],
    scored_name: str,
    add_caveat: Callable[[str], None],
) -> tuple[list[Text], list[Text]]:
    if not (texts and scored):
        return texts, scored
    leaking, boilerplate = find_leakage(_strings(texts), _strings(scored))
    if leaking:
        add_caveat(
            f"{len(leaking):,} {name} documents stand in the {scored_name} data too, wholly or in "
            f"part, and are left out. The first is {texts[min(leaking)].place}."
        )
    if boilerplate:
        add_caveat(
            f"{len(boilerplate):,} {scored_name} documents are left out, since most {name} "
            f"documents quote them. The first is {scored[min(boilerplate)].place}."
        )
    return (
        [text for index, text in enumerate(texts) if index not in leaking],
        [text for index, text in enumerate(scored) if index not in boilerplate],
    )


def _strings(texts: list[Text]) -> list[str]:
    return [text.doc.text for text in texts]
