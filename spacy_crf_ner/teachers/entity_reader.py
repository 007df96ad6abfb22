"""Where a pipeline puts its entities: in `doc.ents`, or in a span group."""

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..runtime.annotation.confidence import get_confidence
from ..runtime.annotation.entities import entities_of


class EntityReader:
    """Reads a pipeline's entities from its Docs.

    In order of preference they are the span group of `crf_spans`, `doc.ents`, the group of another
    trained component, or any other group. `key` is the group's name, or None for `doc.ents`.
    """

    def __init__(self, nlp: Language) -> None:
        self.sets_ents = False
        self.groups: list[str] = []
        crf_groups, trained_groups = [], []
        for name, pipe in nlp.pipeline:
            meta, key = nlp.get_pipe_meta(name), getattr(pipe, "key", None)
            if "doc.ents" in meta.assigns or getattr(pipe, "annotate_ents", False):
                self.sets_ents = True
            elif "doc.spans" in meta.assigns and isinstance(key, str):
                self.groups.append(key)
                # An exported wheel puts its own name before the factory's.
                crf_groups += [key] * meta.factory.endswith("crf_spans")
                trained_groups += [key] * getattr(pipe, "is_trainable", False)
        candidates = crf_groups if crf_groups or self.sets_ents else trained_groups or self.groups
        self.key = candidates[-1] if candidates else None

    @property
    def only_ents(self) -> bool:
        return self.sets_ents and self.key is None

    def key_in(self, doc: Doc) -> str | None:
        """As `key`, but it looks in the Doc if no component declares what it sets."""
        if self.key is not None or self.sets_ents or doc.ents:
            return self.key
        return next((key for key in reversed(list(doc.spans)) if entities_of(doc, key)), None)

    def spans(self, doc: Doc) -> list[Span]:
        """The span group together with `doc.ents`, sorted by start, outer spans first."""
        if (key := self.key_in(doc)) is None:
            return list(doc.ents)
        spans = {_identity(span): span for span in (*doc.ents, *entities_of(doc, key))}
        return [spans[identity] for identity in sorted(spans)]

    def scored_spans(self, doc: Doc) -> list[tuple[Span, float | None]]:
        scored = [(span, get_confidence(span)) for span in self.spans(doc)]
        if (key := self.key_in(doc)) not in doc.spans:
            return scored
        # spancat's scores go by position, so they are lost if a later component edits the group.
        group = doc.spans[key]
        scores = list(map(float, group.attrs.get("scores", ())))
        by_span = dict(zip(map(_identity, group), scores, strict=False))
        if len(scores) != len(group):
            return scored
        return [(span, by_span.get(_identity(span), score)) for span, score in scored]


def _identity(span: Span) -> tuple[int, int, str]:
    return span.start, -span.end, span.label_
