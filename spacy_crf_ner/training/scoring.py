"""Entity scores that need exact characters, and that skip what gold does not annotate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.scorer import PRFScore
from spacy.strings import get_string_id
from spacy.training import Example

from ..runtime.annotation.entities import labelled_spans, over_kept_tokens
from ..runtime.spans import SpanArrays
from ..runtime.text.tokens import Tokens
from .alignment import Alignment
from .gold import gold_entities, unannotated_at, unknown_tokens


class Entity(NamedTuple):
    doc: int  # the index of its Example
    start: int  # tokens of its own Doc, predicted or gold
    end: int
    label: str
    matched: bool


def judge(
    alignment: Alignment, spans: SpanArrays, labels: list[str], spans_key: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For spans over the kept predicted tokens: which are right, and which gold can judge at all.

    Unlike spaCy's `ner` scorer, this does not count part of a gold token as the whole of it.
    """
    gold = gold_entities(alignment, spans_key)
    hashes = np.array([get_string_id(label) for label in labels], np.uint64)
    matched = among(spans._replace(labels=hashes), gold.projected.select(gold.aligned))
    unknown = alignment.touches(unknown_tokens(alignment.gold, spans_key), spans)
    return matched, matched | ~(unknown | unannotated_at(alignment, spans, labels))


def match_entities(
    examples: Sequence[Example], spans_key: str | None = None
) -> tuple[list[Entity], list[Entity]]:
    """The predicted entities that gold can judge, and the gold entities."""
    alignment = Alignment(examples)
    marked = labelled_spans(alignment.predicted, spans_key)
    kept = over_kept_tokens(marked, alignment.predicted)
    matched, judged = judge(alignment, kept, alignment.predicted.label_names(marked), spans_key)
    gold = gold_entities(alignment, spans_key)
    return (
        _entities(alignment.predicted, marked.select(judged), matched[judged]),
        _entities(alignment.gold, gold.original, gold.aligned & among(gold.projected, kept)),
    )


def score_entities(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    return _scores("ents", *match_entities(list(examples)))


def score_spans(examples: Iterable[Example], *, spans_key: str = "sc", **_: Any) -> dict[str, Any]:
    """Under spancat's names."""
    return _scores(f"spans_{spans_key}", *match_entities(list(examples), spans_key))


def _scores(name: str, predicted: list[Entity], gold: list[Entity]) -> dict[str, Any]:
    by_label: dict[str, PRFScore] = defaultdict(PRFScore)
    for entity in predicted:
        by_label[entity.label].tp += entity.matched
        by_label[entity.label].fp += not entity.matched
    for entity in gold:
        by_label[entity.label].fn += not entity.matched
    if not by_label:
        return dict.fromkeys(f"{name}_{score}" for score in ("p", "r", "f", "per_type"))
    total = sum(by_label.values(), PRFScore())
    return {
        f"{name}_p": total.precision,
        f"{name}_r": total.recall,
        f"{name}_f": total.fscore,
        f"{name}_per_type": {label: score.to_dict() for label, score in by_label.items()},
    }


def among(spans: SpanArrays, others: SpanArrays) -> np.ndarray:
    known = set(others.tuples())
    return np.array([span in known for span in spans.tuples()], bool)


def _entities(tokens: Tokens, spans: SpanArrays, matched: np.ndarray) -> list[Entity]:
    docs = tokens.doc_of(spans.starts)
    offsets = tokens.doc_starts[docs]
    columns = (column.tolist() for column in (docs, spans.starts - offsets, spans.ends - offsets))
    return list(map(Entity, *columns, tokens.label_names(spans), matched.tolist()))


def score_words(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """A word counts if gold has a token of exactly those characters."""
    alignment = Alignment(list(examples))
    gold_words = np.arange(len(alignment.gold))
    touched, exact = alignment.to_predicted(SpanArrays(gold_words, gold_words + 1, gold_words))
    right = int((exact & (touched.ends - touched.starts == 1)).sum())
    score = PRFScore(tp=right, fp=len(alignment.predicted) - right, fn=len(gold_words) - right)
    return {"token_p": score.precision, "token_r": score.recall, "token_f": score.fscore}
