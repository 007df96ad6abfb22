"""The one place that decides what a model's name refers to."""

from pathlib import Path

import spacy

from ..model.hugging_face import may_be_on_hub
from ..pipeline.missing_model import likely_model
from ..ready_made import is_ready_made
from ..runtime.errors import InputError
from .hugging_face import HuggingFaceModel
from .interface import Teacher
from .language_model import LanguageModelOptions, find_language_model
from .saved_pipeline import SavedPipeline
from .term_list import TermList


def find_teacher(
    name: str | Path,
    lang: str = "xx",
    gpu_id: int = -1,
    language_model: LanguageModelOptions | None = None,
) -> Teacher:
    """Find a term list, a spaCy pipeline, a Hugging Face model, or the language model openai:MODEL.

    `lang` says how to tokenize for a teacher that is not a spaCy pipeline.
    """
    if teacher := find_language_model(name, lang, language_model):
        return teacher
    if is_ready_made(name):
        return SavedPipeline.find(name, gpu_id)
    path = Path(name)
    if path.is_file():
        return TermList.find(path, lang)
    if _is_hugging_face_folder(path):
        return HuggingFaceModel.in_folder(path, lang, gpu_id)
    if path.is_dir() or _is_installed(name):
        return SavedPipeline.find(name, gpu_id)
    # Token classifiers all have an owner, so a bare name is more likely a mistyped folder.
    if may_be_on_hub(name) and "/" in str(name):
        return HuggingFaceModel.on_hub(str(name), lang, gpu_id)
    advice = likely_model(name) or (
        "Name a model on the Hugging Face hub as OWNER/NAME, and a language model as openai:NAME."
    )
    raise InputError(f"{name}: no such pipeline folder, installed pipeline or term list. {advice}")


def encoder_revision(name: str | Path) -> str | None:
    """The revision of a plain Hugging Face encoder, which can teach only after fine-tuning.

    That is its commit on the hub, or the digest of its folder. For a token classifier, and for
    any other name, the result is None: give that name to `find_teacher`.
    """
    if _is_hugging_face_folder(Path(name)):
        model = HuggingFaceModel.in_folder(Path(name), "xx", -1)
    elif may_be_on_hub(name):
        model = HuggingFaceModel.on_hub(str(name), "xx", -1)
    else:
        return None
    return None if model.is_token_classifier() else model.revision


def _is_hugging_face_folder(path: Path) -> bool:
    return (path / "config.json").is_file() and not (path / "config.cfg").is_file()


def _is_installed(name: str | Path) -> bool:
    return isinstance(name, str) and bool(name) and spacy.util.is_package(name)
