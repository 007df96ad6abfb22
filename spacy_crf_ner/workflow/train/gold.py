"""Reading and checking the annotated data of a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...data.annotated import LABEL_FIRST, read_annotated
from ...evaluation.data_check import check_data
from ...runtime.annotation.entities import entities_of
from ...runtime.errors import InputError
from ..outside_tokens import count_words, no_outside_error
from .run_log import RunLog
from .settings import Settings

_USE_SPANS = 'To learn every span, pass `preset="spans"`.'


class Text(NamedTuple):
    """A gold Doc, with what the splitter and the report need to know about it."""

    doc: Doc
    place: str  # where a person finds it in the input
    group: int = 0  # Texts of one group are never on two sides of a split.
    is_near_duplicate: bool = False  # of a training text; only in a user's own dev or test data


class Gold(NamedTuple):
    data: list[Text]
    dev: list[Text]
    test: list[Text]


def read_gold(settings: Settings, nlp: Language, spans_key: str | None, log: RunLog) -> Gold:
    gold = Gold(*(_read(path, nlp, spans_key, log) if path else [] for path in settings.gold_paths))
    for path, texts in zip(settings.gold_paths, gold, strict=True):
        counts = count_words((text.doc for text in texts), spans_key)
        if counts.lacks_outside and texts is gold.data and settings.split_gold:
            raise no_outside_error(path, counts)
        if counts.lacks_outside:
            log.caveat(
                f"{path} marks almost no word as outside an entity (O), so the score cannot "
                "count entities that the model finds wrongly."
            )
    if gold.data:
        docs = [text.doc for text in gold.data]
        places = [text.place for text in gold.data]
        for title, advice, cases in check_data(nlp, docs, None, spans_key, places=places).findings:
            if cases:
                others = f", and {len(cases) - 1:,} more" if len(cases) > 1 else ""
                log(f"{title} ({cases[0]}{others}). {advice}")
    return gold


def count_entities(texts: Iterable[Text], spans_key: str | None) -> int:
    return sum(len(entities_of(text.doc, spans_key)) for text in texts)


def labels_of(texts: Iterable[Text], spans_key: str | None) -> set[str]:
    return {span.label_ for text in texts for span in entities_of(text.doc, spans_key)}


def count_tokens(texts: Iterable[Text]) -> int:
    return sum(len(text.doc) for text in texts)


def _read(path: Path, nlp: Language, spans_key: str | None, log: RunLog) -> list[Text]:
    data = read_annotated(path, nlp, spans_key, spans_advice=_USE_SPANS)
    texts = list(map(Text, data.docs, data.places))
    entities = count_entities(texts, spans_key)
    log(f"{path}: {len(texts):,} documents, {count_tokens(texts):,} tokens, {entities:,} entities")
    for line in data.notes:
        log(line)
    if not entities:
        raise InputError(f"{path}: it holds no entity to learn from or to score on. {LABEL_FIRST}")
    # The advice names a setting, which a reader of the report does not have.
    log.caveats += [caveat.replace(_USE_SPANS, "").strip() for caveat in data.caveats]
    return texts
