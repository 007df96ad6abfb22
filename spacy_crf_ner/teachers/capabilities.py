"""What a loaded teacher can say: which labels it has, and whether its O can be trusted."""

from spacy.language import Language

from .entity_reader import EntityReader
from .failures import REQUIRE_LABELS

# The factories of this package's own components.
TERM_MATCHER = "spacy_crf_ner_terms"
MARKUP_READER = "spacy_crf_ner_markup_reader"
_RULERS = (TERM_MATCHER, "entity_ruler", "future_entity_ruler", "span_ruler")
# They do not declare what they set, but are known to find no entities of their own.
_NO_ENTITIES = ("attribute_ruler", "doc_cleaner", MARKUP_READER, REQUIRE_LABELS)


def declared_labels(teacher: Language) -> list[str] | None:
    """The teacher's labels, or None if a component that may set entities does not list its own."""
    labels = [getattr(teacher.get_pipe(name), "labels", ()) for name in _entity_components(teacher)]
    return sorted(set().union(*labels)) if labels and all(labels) else None


def finds_only_terms(teacher: Language) -> bool:
    """Whether it only matches patterns, so that an unmatched token may still be an entity."""
    factories = {teacher.get_pipe_meta(name).factory for name in _entity_components(teacher)}
    return bool(factories) and factories.issubset(_RULERS)


def _entity_components(teacher: Language) -> list[str]:
    """The components that may find entities.

    A custom component need not declare what it sets, and `span_ruler` declares only `doc.spans`.
    """
    metas = {name: teacher.get_pipe_meta(name) for name in teacher.pipe_names}
    read = {"doc.ents"} if EntityReader(teacher).only_ents else {"doc.ents", "doc.spans"}
    return [
        name
        for name, meta in metas.items()
        if read.intersection(meta.assigns)
        or meta.factory in _RULERS
        or not (meta.assigns or meta.retokenizes or meta.factory in _NO_ENTITIES)
    ]
