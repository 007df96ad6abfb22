"""Keeping the training data from inflating the score on a user's own dev or test file."""

from ...data.near_duplicates import near_duplicate_pairs
from ...data.splitting import find_leakage
from ...runtime.errors import InputError
from .gold import Gold, Text, count_entities
from .run_log import RunLog

# A score or a temperature from fewer entities is noise.
MIN_ENTITIES = 20


def remove_leakage(gold: Gold, spans_key: str | None, log: RunLog) -> Gold:
    """Remove copies and quotes from the side that trains. The other loses only boilerplate."""
    dev, test = _without_leakage(gold.dev, "dev", gold.test, "test", log)
    data, test = _without_leakage(gold.data, "training", test, "test", log)
    data, dev = _without_leakage(data, "training", dev, "dev", log)
    if gold.data and not count_entities(data, spans_key):
        raise InputError("every training text with an entity is in the dev or test data too.")
    return Gold(data, dev, test)


def flag_near_duplicates(
    texts: list[Text], name: str, training: list[Text], spans_key: str | None, log: RunLog
) -> list[Text]:
    """Flag those of `texts` that resemble a training text, so that they are not scored."""
    if not (texts and training):
        return texts
    first, similar = len(training), set()
    # A pair is a link in a cluster, so a text may resemble the training data through another.
    for earlier, later in sorted(near_duplicate_pairs(_strings([*training, *texts]))):
        if later >= first and (earlier < first or earlier in similar):
            similar.add(later)
    if not similar:
        return texts
    flagged = [text._replace(is_near_duplicate=n in similar) for n, text in enumerate(texts, first)]
    found = f"{len(similar):,} of {len(texts):,} {name} documents have near-duplicates in the "
    if count_entities(without_near_duplicates(flagged), spans_key) < MIN_ENTITIES:
        log.caveat(
            f"{found}training data, and the rest are too few to use alone. Expect a lower score on "
            "text that is less like the training data."
        )
        return texts
    log.caveat(f"{found}training data. They take no part in the score or the calibration.")
    return flagged


def without_near_duplicates(texts: list[Text]) -> list[Text]:
    return [text for text in texts if not text.is_near_duplicate]


def _without_leakage(
    texts: list[Text], name: str, scored: list[Text], scored_name: str, log: RunLog
) -> tuple[list[Text], list[Text]]:
    if not (texts and scored):
        return texts, scored
    leaking, boilerplate = find_leakage(_strings(texts), _strings(scored))
    if leaking:
        log.caveat(
            f"{len(leaking):,} {name} documents are in the {scored_name} data too, wholly or in "
            f"part, and are left out. The first is {texts[min(leaking)].place}."
        )
    if boilerplate:
        log.caveat(
            f"{len(boilerplate):,} {scored_name} documents are left out, since most {name} "
            f"documents quote them. The first is {scored[min(boilerplate)].place}."
        )
    return (
        [text for index, text in enumerate(texts) if index not in leaking],
        [text for index, text in enumerate(scored) if index not in boilerplate],
    )


def _strings(texts: list[Text]) -> list[str]:
    return [text.doc.text for text in texts]
