"""OUT: what a run leaves there, and in `.steps` each model that it has finished."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from thinc.api import Config

from ...atomic import atomic_output
from ...bulk.texts import is_clutter
from ...corpus.docbin import add_doc, empty_docbin
from ...runtime.errors import InputError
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
        self._in_use = {self.answers, self._steps / "lock"}

    def check(self, inputs: Iterable[Path], *, force: bool) -> None:
        ours = (self.model, self.corpus, self.config, self.report, self.scores, self._steps)
        for path in inputs:
            if self.path.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{self.path}: this is part of the input. Write somewhere else.")
            if any(path.resolve().is_relative_to(own.resolve()) for own in ours):
                raise InputError(f"{path}: this run would replace it. Give another OUT.")
        if self.path.is_file():
            raise InputError(f"{self.path}: OUT is a folder, and this is a file.")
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

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system lets go of the lock when its process dies."""
        self._steps.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._steps / "lock", timeout=0)
        try:
            with suppress(NotImplementedError):  # A file system with no locks.
                lock.acquire()
        except Timeout:
            raise InputError(f"{self.path}: another run is writing to this folder.") from None
        try:
            yield
        finally:
            lock.release()

    def step(self, files: dict[str, bytes], *settings: object) -> Path:
        """A folder that holds these files and is named for them, so a change reuses nothing."""
        digests = {name: sha256(content).hexdigest() for name, content in files.items()}
        key = repr((version("spacy-crf-ner"), digests, settings))
        path = self._steps / sha256(key.encode()).hexdigest()[:16]
        path.mkdir(exist_ok=True)
        for name, content in files.items():
            (path / name).write_bytes(content)
        self._in_use.add(path)
        return path

    def clear(self) -> None:
        """Once there are new results. Without its scores, the folder counts as unfinished."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            wheel = Path(json.loads(self.scores.read_bytes())["wheel"])
            (self.path / f"{wheel.stem}.whl").unlink()
        self.scores.unlink(missing_ok=True)
        for stale in set(self._steps.iterdir()) - self._in_use:
            shutil.rmtree(stale, ignore_errors=True)

    def write_corpus(self, config: Config, splits: Splits) -> None:
        """For `spacy train`, which needs dev data. A fold gives some that it does not train on."""
        train, dev, whole = splits.train, splits.dev, []
        if splits.folds and not dev:
            (train, dev), whole = splits.folds[0], splits.train
        files = {"train": training_bytes(train), "dev": docbin_bytes(dev)}
        files |= {name: docbin_bytes(t) for name, t in (("test", splits.test), ("all", whole)) if t}
        with atomic_output(self.corpus) as draft:
            draft.mkdir()
            for name, content in files.items():
                (draft / f"{name}.spacy").write_bytes(content)
        with atomic_output(self.config) as draft:
            with_paths(config, self.corpus).to_disk(draft, interpolate=False)


def with_paths(config: Config, folder: Path) -> Config:
    config = config.copy()
    for name in ("train", "dev"):
        config["paths"][name] = str(folder.absolute() / f"{name}.spacy")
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
