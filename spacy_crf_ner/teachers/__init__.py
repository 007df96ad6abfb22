"""Whatever can label raw text: a spaCy pipeline, a Hugging Face model or a term list.

Each loads as a spaCy pipeline that sets `doc.ents` or a span group, so `annotate` can run it.
"""

import re
from pathlib import Path

import spacy
from spacy.language import Language

from ..runtime.errors import InputError
from .findings import Findings
from .hugging_face import HuggingFaceModel
from .saved_pipeline import Model, SavedPipeline
from .term_list import TERM_MATCHER, TermList

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".json")
_RULERS = (TERM_MATCHER, "entity_ruler", "future_entity_ruler", "span_ruler")
# spaCy's own, which do not say what they set.
_HELPERS = ("attribute_ruler", "doc_cleaner")


def find_teacher(name: str, lang: str, gpu_id: int = -1) -> Model:
    """`lang` says how to tokenize for a teacher that is not a pipeline."""
    path = Path(name)
    if path.is_file():
        return TermList.find(path, lang)
    if (path / "config.json").is_file() and not (path / "config.cfg").is_file():
        return HuggingFaceModel.in_folder(path, lang, gpu_id)
    if path.is_dir() or spacy.util.is_package(name):
        return SavedPipeline.find(name, gpu_id)
    # A slip in a local path should not be sent to the hub.
    if _HUB_NAME.fullmatch(name) and not (path.parent.exists() or path.suffix in _FILE_SUFFIXES):
        return HuggingFaceModel.on_hub(name, lang, gpu_id)
    raise InputError(
        f"{name}: no such pipeline folder, installed pipeline or term list. "
        "A model on the Hugging Face hub is named as OWNER/NAME."
    )


def declared_labels(teacher: Language) -> list[str] | None:
    """None if a component that may set entities does not say which."""
    labels = [getattr(teacher.get_pipe(name), "labels", ()) for name in _finders(teacher)]
    return sorted(set().union(*labels)) if labels and all(labels) else None


def finds_only_terms(teacher: Language) -> bool:
    """Then a token that it passes over may still be an entity."""
    factories = {teacher.get_pipe_meta(name).factory for name in _finders(teacher)}
    return bool(factories) and factories.issubset(_RULERS)


def _finders(teacher: Language) -> list[str]:
    """A user's own component need not say what it sets, and `span_ruler` names only spans."""
    metas = {name: teacher.get_pipe_meta(name) for name in teacher.pipe_names}
    read = {"doc.ents"} if Findings(teacher).only_ents else {"doc.ents", "doc.spans"}
    return [
        name
        for name, meta in metas.items()
        if read.intersection(meta.assigns)
        or meta.factory in _RULERS
        or not (meta.assigns or meta.retokenizes or meta.factory in _HELPERS)
    ]
