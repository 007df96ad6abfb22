"""A spaCy pipeline as a teacher."""

import warnings
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language

from ..data.raw.files import is_hidden
from ..outputs import checksum
from ..pipeline.loading import load_pipeline
from ..ready_made import is_ready_made, locate
from ..runtime.errors import InputError
from .entity_reader import EntityReader
from .markup_reader import MARKUP_READER


class SavedPipeline(NamedTuple):
    name: str  # ready-made, installed, or an absolute path
    digest: str
    gpu_id: int

    @classmethod
    def find(cls, model: str | Path, gpu_id: int = -1) -> "SavedPipeline":
        is_name = is_ready_made(model) or spacy.util.is_package(str(model))
        name = str(model if is_name else Path(model).absolute())
        return cls(name, folder_digest(model), gpu_id)

    def load(self) -> Language:
        if folder_digest(self.name) != self.digest:
            raise InputError(
                f"{self.name}: a worker finds another model here than the one this run began with."
            )
        nlp = load_pipeline(self.name, self.gpu_id)
        reader = EntityReader(nlp)
        assigned = {what for name in nlp.pipe_names for what in nlp.get_pipe_meta(name).assigns}
        # A user's own component need not say what it sets, so this is no error.
        if not assigned & {"doc.ents", "doc.spans"}:
            warnings.warn(
                f"{self.name}: none of {nlp.pipe_names} says that it sets doc.ents or doc.spans.",
                stacklevel=2,
            )
        elif unread := sorted(set(reader.groups) - {reader.key}):
            read = "doc.ents" if reader.key is None else f'doc.spans["{reader.key}"]'
            warnings.warn(
                f"{self.name}: its entities are taken from {read}, and not from doc.spans{unread}. "
                "To take those, save it without the components that find the others.",
                stacklevel=2,
            )
        if not any(map(_is_crf_factory, nlp.pipe_factories.values())):
            nlp.add_pipe(MARKUP_READER)
        return nlp


def _is_crf_factory(factory: str) -> bool:
    """Those read past markup by themselves. An exported wheel puts its name before theirs."""
    return factory.endswith(("crf_ner", "crf_spans"))


def protect_model(output: Path, model: str | Path) -> None:
    """Refuse an output inside the model: it would change its digest, and be packaged with it."""
    folder = _folder(model)
    if folder.is_file() and output.resolve() == folder.resolve():
        raise InputError(f"{output}: this is the term list, and would be overwritten.")
    if output.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{output}: this is inside the model's folder. Write it somewhere else.")


def _folder(model: str | Path) -> Path:
    name = str(locate(model))
    return spacy.util.get_package_path(name) if spacy.util.is_package(name) else Path(name)


def folder_digest(model: str | Path) -> str:
    """A hash of the files' content, so that a copy elsewhere is the same model."""
    folder = _folder(model)
    if not folder.is_dir():
        raise InputError(f"{model}: no such pipeline folder or installed pipeline.")
    digest = sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".pyc" and not is_hidden(path.relative_to(folder)):
            digest.update(bytes.fromhex(checksum(path)))
    return digest.hexdigest()
