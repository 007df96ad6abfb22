"""Replacing the names in a text with their labels. A missed name costs more than a masked word."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Span

from ..errors import InputError
from ..text.name_search import NameSearch
from .pipeline_entities import all_entities, entity_labels

DEFAULT_THRESHOLD = 0.01
# A span this likely is a found name, and is masked wherever else it stands in its text.
_FOUND = 0.2


class Mask(NamedTuple):
    start: int  # in characters
    end: int
    label: str
    probability: float  # 0 where only the search for found names gave it


class Redaction(NamedTuple):
    text: str  # with the masks applied
    masks: list[Mask]  # over the original text, in order and apart
    names: NameSearch  # the names that were found in it


def redact(
    pipe: Any, nlp: Language, text: str, labels: Collection[str] | None, threshold: float
) -> str:
    """`pipe` is a recogniser in `nlp`, trainable or exported."""
    if not isinstance(text, str):
        raise TypeError(f"redact takes one string, not {type(text).__name__}.")
    if not any(other is pipe for _, other in nlp.pipeline):
        raise ValueError(f"'{pipe.name}' is disabled or removed, so it would mask nothing.")
    return next(redact_texts(nlp, [text], labels, threshold)).text


def redact_texts(
    nlp: Language, texts: Sequence[str], labels: Collection[str] | None, threshold: float
) -> Iterator[Redaction]:
    """Run the whole pipeline on one batch. It need not have a component of this package."""
    check_min_probability(threshold)
    if labels is not None:
        check_labels(nlp, labels)
    for text, found in _likely_spans(nlp, texts, threshold):
        masks = [mask for mask in found if labels is None or mask.label in labels]
        names: dict[str, str] = {}
        for start, end, label, probability in sorted(masks, key=lambda mask: -mask.probability):
            if probability >= _FOUND:
                names.setdefault(text[start:end], label)
        search = NameSearch(names, nlp.Defaults.stop_words)
        masks = _merged([*masks, *_repeats(text, search)])
        yield Redaction(_replaced(text, masks), masks, search)


def mask_names(text: str, names: NameSearch) -> str:
    """For a text that belongs with a redacted one, such as its file's name."""
    return _replaced(text, _merged(_repeats(text, names)))


def check_min_probability(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"`threshold=...` must be above 0 and at most 1, not {threshold}.")


def check_labels(nlp: Language, labels: Collection[str]) -> None:
    """A misspelled label would mask nothing, and nobody might notice."""
    if isinstance(labels, str) or not labels:
        raise InputError(f"`labels=...` takes a list of one label or more, not {labels!r}.")
    known = entity_labels(nlp)
    if unknown := sorted(set(labels).difference(known)):
        raise InputError(
            f"the model has no label {', '.join(unknown)}, so it would mask none of those. "
            f"Its components list these labels: {', '.join(known) or 'none'}."
        )


def _likely_spans(
    nlp: Language, texts: Sequence[str], threshold: float
) -> Iterator[tuple[str, list[Mask]]]:
    """Each text with the pipeline's entities, and the candidates of its CRF components."""
    docs = list(map(nlp.make_doc, texts))
    candidates: list[list[Mask]] = [[] for _ in docs]
    for name, pipe in nlp.pipeline:
        # Asked in its turn, since a later component may merge the tokens. An exported wheel puts
        # its own name before the factory's.
        if nlp.get_pipe_meta(name).factory.endswith(("crf_ner", "crf_spans")):
            for masks, doc in zip(candidates, docs, strict=True):
                masks += _as_masks(pipe.candidates(doc, threshold))  # type: ignore[attr-defined]
        docs = list(nlp.pipe(docs, disable=[other for other in nlp.pipe_names if other != name]))
    for masks, doc in zip(candidates, docs, strict=True):
        entities = _as_masks(all_entities(doc))
        yield doc.text, masks + [mask for mask in entities if mask.probability >= threshold]


def _as_masks(spans: Iterable[tuple[Span, float]]) -> list[Mask]:
    return [Mask(span.start_char, span.end_char, span.label_, score) for span, score in spans]


def _repeats(text: str, names: NameSearch) -> list[Mask]:
    return [Mask(*match, probability=0.0) for match in names.find(text)]


def _merged(masks: list[Mask]) -> list[Mask]:
    """Overlapping masks become one. Its label is that of the span with the most precedence."""
    groups: list[list[Mask]] = []
    end = 0
    for mask in sorted(masks):
        if mask.start >= end:
            groups.append([])
        groups[-1].append(mask)
        end = max(end, mask.end)
    return [
        max(group, key=_precedence)._replace(start=group[0].start, end=max(m.end for m in group))
        for group in groups
    ]


def _precedence(mask: Mask) -> tuple[int, float]:
    """The longest of the spans that are more likely than not, or else the likeliest."""
    return mask.end - mask.start if mask.probability > 0.5 else 0, mask.probability


def _replaced(text: str, masks: list[Mask]) -> str:
    pieces, position = [], 0
    for start, end, label, _ in masks:
        pieces += [text[position:start], f"[{label}]"]
        position = end
    return "".join(pieces) + text[position:]
