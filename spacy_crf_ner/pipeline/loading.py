"""Loading a pipeline for a command, and knowing where one may be saved."""

from pathlib import Path

import spacy
from spacy.language import Language
from spacy.util import is_package

from ..model.devices import use_gpu
from ..ready_made import is_ready_made, locate
from ..runtime.errors import InputError
from .base import CrfPipe
from .missing_model import explain_missing, is_pipeline_folder
from .recogniser import CrfRecogniser


def load_pipeline(model: str | Path, gpu_id: int = -1) -> Language:
    """`model` is a folder, or the name of a ready-made or an installed pipeline."""
    use_gpu(gpu_id)
    is_name = is_ready_made(model) or str(model).startswith("blank:") or is_package(str(model))
    if not (is_name or Path(model, "meta.json").exists()):
        raise InputError(explain_missing(model))
    try:
        nlp = spacy.load(locate(model))
    except InputError:
        raise
    except Exception as error:  # Each of spaCy's files is damaged in its own way.
        raise InputError(f"{model}: cannot load this pipeline: {str(error).strip()}") from None
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, CrfPipe) and not pipe.model.has_dim("nO"):
            raise InputError(f"{model}: its component '{name}' has not been trained.")
    return nlp


def check_replaceable(folder: Path) -> None:
    """A saved pipeline replaces only another pipeline, or an empty folder."""
    in_the_way = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
    if in_the_way and not is_pipeline_folder(folder):
        raise InputError(f"{folder}: it exists and is not a pipeline, so it will not be replaced.")


def find_recogniser(nlp: Language) -> CrfRecogniser:
    """The last `crf_ner` or `crf_spans` of the pipeline, under whatever name."""
    for _, pipe in reversed(nlp.pipeline):
        if isinstance(pipe, CrfRecogniser):
            return pipe
    raise InputError(f"this pipeline has no crf_ner component, only {nlp.pipe_names}.")
