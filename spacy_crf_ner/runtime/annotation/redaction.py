"""Replacing the names in a text with their labels. A missed name costs more than a masked word."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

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
    pipe: Any, nlp: Language | None, text: str, labels: Iterable[str] | None, threshold: float
) -> str:
    """`pipe` is a recogniser, trainable or exported. `nlp` is one of its pipelines, or None."""
    if not isinstance(text, str):
        raise TypeError(f"redact takes one string, not {type(text).__name__}.")
    chosen = pipe.choose_pipeline(nlp)
    if not any(other is pipe for _, other in chosen.pipeline):
        raise ValueError(f"'{pipe.name}' is disabled or removed, so it would mask nothing.")
    if nlp is None and (skipped := pipe.components_elsewhere(chosen)):
        raise ValueError(
            f"`add_pipe(source=...)` has put '{pipe.name}' in several pipelines, and only some "
            f"have {', '.join(skipped)}. Say which pipeline to run: `redact(text, nlp=nlp)`."
        )
    if labels is not None and not isinstance(labels, str):
        labels = list(labels)  # An iterator would be used up by the check, and mask nothing.
    return next(redact_texts(chosen, [text], labels, threshold)).text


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
    """Each text with the pipeline's entities, and the candidates of its components."""
    docs = list(map(nlp.make_doc, texts))
    candidates: list[list[Mask]] = [[] for _ in docs]
    for name, pipe in nlp.pipeline:
        # Asked in its turn, since a later component may merge the tokens.
        factory = nlp.get_pipe_meta(name).factory
        for masks, doc in zip(candidates, docs, strict=True):
            masks += _as_masks(_candidates(pipe, factory, doc, threshold))
        docs = list(nlp.pipe(docs, disable=[other for other in nlp.pipe_names if other != name]))
    for masks, doc in zip(candidates, docs, strict=True):
        entities = _as_masks(all_entities(doc))
        yield doc.text, masks + [mask for mask in entities if mask.probability >= threshold]


def _candidates(pipe: Any, factory: str, doc: Doc, threshold: float) -> list[tuple[Span, float]]:
    """More than it would set. A ruler, for one, drops a match that overlaps another entity."""
    if factory.endswith(("crf_ner", "crf_spans")):  # An exported wheel puts its own name first.
        return pipe.candidates(doc, threshold)
    if hasattr(pipe, "all_matches"):  # A term list.
        return [(span, 1.0) for span in pipe.all_matches(doc)]
    if isinstance(pipe, SpanRuler):
        return [(span, 1.0) for span in pipe.match(doc)]
    if isinstance(pipe, EntityRuler):
        # A match's key is its label, and then any id that its pattern has.
        return [
            (Span(doc, start, end, pipe.nlp.vocab.strings[key].split(pipe.ent_id_sep)[0]), 1.0)
            for key, start, end in pipe.match(doc)
        ]
    return []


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
