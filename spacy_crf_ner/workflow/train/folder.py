"""OUT: what a run leaves there, and in `.steps` each model that it has finished."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from thinc.api import Config

from ...data.docbin import add_doc, empty_docbin
from ...data.raw.texts import is_clutter
from ...outputs import (
    check_entries_replaceable,
    check_replaceable,
    checksum,
    output_entries,
    remove_written,
)
from ...runtime.errors import InputError
from ..config_text import config_bytes, set_text
from .gold import Text
from .passages import passages
from .splits import Splits

# A Doc is never less than a batch, so a long one would be read whole at every step.
_LONGEST_DOC, _PASSAGE_TOKENS = 700, 400


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._steps = path, path / ".steps"
        self.model, self.corpus, self.config = path / "model", path / "corpus", path / "config.cfg"
        self.report, self.scores = path / "report.html", path / "scores.json"
        self.answers = self._steps / "answers"
        self._in_use = {self.answers}

    def check(self, inputs: Iterable[Path], *, force: bool) -> None:
        """Refuse, before any training, what saving the results would refuse."""
        results = (self.model, self.corpus, self.config, self.report, self.scores)
        ours = (*results, self._steps)
        for path in inputs:
            if self.path.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{self.path}: this is part of the input. Write somewhere else.")
            if any(path.resolve().is_relative_to(own.resolve()) for own in ours):
                raise InputError(f"{path}: this run would replace it. Give another OUT.")
        if self.path.is_file():
            raise InputError(f"{self.path}: OUT is a folder, and this is a file.")
        check_entries_replaceable(self.path, [path.name for path in results], force=True)
        check_replaceable(self._steps, force=True)
        if force or not self.path.exists():
            return
        if self._steps.is_dir() and self.scores.exists():
            raise InputError(f"{self.path}: it holds a finished run. Pass --force to replace it.")
        others = (file for file in self.path.iterdir() if not is_clutter(Path(file.name)))
        if not self._steps.is_dir() and any(others):
            raise InputError(
                f"{self.path}: it is not empty, and `train` did not make it. Give another folder, "
                "or pass --force to replace any model, corpus, config, report and scores in it."
            )

    def step(self, files: dict[str, bytes], *settings: object) -> Path:
        """A folder that holds these files. It is named for them, the settings and the code."""
        digests = {name: sha256(content).hexdigest() for name, content in files.items()}
        key = repr((source_digest(), digests, settings))
        path = self._steps / sha256(key.encode()).hexdigest()[:16]
        with output_entries(path, force=True) as draft:
            for name, content in files.items():
                (draft / name).write_bytes(content)
        self._in_use.add(path)
        return path

    def remove_unused_steps(self) -> None:
        for step in set(self._steps.iterdir()) - self._in_use:
            remove_written(step)

    def write_corpus(self, staging: Path, config: Config, splits: Splits) -> None:
        """For `spacy train`, which needs dev data. A fold gives some that it does not train on."""
        train, dev, whole = splits.train, splits.dev, splits.final if splits.refits else []
        if splits.folds and not dev:
            (train, dev), whole = splits.folds[0], splits.train
        files = {"train": training_bytes(train), "dev": docbin_bytes(dev)}
        files |= {name: docbin_bytes(t) for name, t in (("test", splits.test), ("all", whole)) if t}
        (staging / self.corpus.name).mkdir()
        for name, content in files.items():
            (staging / self.corpus.name / f"{name}.spacy").write_bytes(content)
        (staging / self.config.name).write_bytes(config_bytes(with_paths(config, self.corpus)))


@cache
def source_digest(package: Path = Path(__file__).parents[2]) -> str:
    """Of this package's source, which changes more often than its version, and of its libraries."""
    sources = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".jinja"))
    libraries = map(version, ("spacy", "thinc", "torch"))
    return sha256(" ".join([*map(checksum, sources), *libraries]).encode()).hexdigest()


def with_paths(config: Config, folder: Path) -> Config:
    config = config.copy()
    for name in ("train", "dev"):
        set_text(config, config["paths"], name, str(folder.absolute() / f"{name}.spacy"))
    return config


def docbin_bytes(texts: Iterable[Text]) -> bytes:
    docbin = empty_docbin()
    for text in texts:
        add_doc(docbin, text.doc)
    return docbin.to_bytes()


def training_bytes(texts: Iterable[Text]) -> bytes:
    return docbin_bytes(
        text._replace(doc=doc)
        for text in texts
        for doc in (
            passages(text.doc, _PASSAGE_TOKENS) if len(text.doc) > _LONGEST_DOC else [text.doc]
        )
    )
