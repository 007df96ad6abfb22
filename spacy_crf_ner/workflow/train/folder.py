"""A run's output folder: its results, and in `.steps` each finished model, for resuming."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path

from thinc.api import Config

from ...data.docbin import add_doc, empty_docbin
from ...outputs import check_entries_replaceable, check_replaceable
from ...runtime.errors import InputError
from ...teachers.saved_pipeline import protect_model
from ..config_text import config_bytes, set_text
from .gold import Text
from .passages import passages
from .settings import Settings
from .splits import Splits
from .steps import Steps

# A batch holds whole Docs, so long ones are cut into passages for training.
_LONGEST_DOC, _PASSAGE_TOKENS = 700, 400


class Folder:
    def __init__(self, settings: Settings) -> None:
        self._settings, path = settings, settings.output
        self.path, self.steps = path, Steps(path / ".steps")
        self.model, self.corpus, self.config = path / "model", path / "corpus", path / "config.cfg"
        self.report, self.scores = path / "report.html", path / "scores.json"
        self.teacher: Path | None = None  # Set if the run trains its own.
        chosen_answers = settings.teacher and settings.teacher.answers
        self.answers = chosen_answers or self.steps.path / "answers"

    def check(self) -> None:
        """Refuse, before any training, what saving the results would refuse."""
        results = [self.model, self.report, self.scores, *filter(None, [self.teacher])]
        if self._settings.split_gold:
            results += [self.corpus, self.config]
        elif self.scores.exists() and self.corpus.exists():
            raise InputError(f"{self.path}: it holds a run of `train`. Give another OUT.")
        self._protect_inputs(results)
        if self.path.is_file():
            raise InputError(
                f"{self.path}: this is a file, but OUT must be a folder. Check the order of the "
                "arguments: the output comes last."
            )
        check_entries_replaceable(self.path, [path.name for path in results], force=True)
        check_replaceable(self.steps.path, force=True)
        if self._settings.force:
            return
        if self.steps.path.is_dir() and self.scores.exists():
            raise InputError(
                f"{self.path}: it holds a finished run. Give another OUT, or pass `force=True` to "
                "replace it."
            )
        if not self.steps.path.is_dir():
            check_entries_replaceable(self.path, [path.name for path in results], force=False)

    def obsolete_teacher(self) -> Path | None:
        """The one that the last run saved, unless this run replaces it or learns from it."""
        path, setup = self.path / "teacher", self._settings.teacher
        if self.teacher or (setup and _is_within(Path(setup.name), path)):
            return None
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(self.scores.read_bytes()).get("saved_teacher"):
                return path
        return None

    def _protect_inputs(self, results: list[Path]) -> None:
        inputs = [path for path in self._settings.gold_paths if path]
        teacher = self._settings.teacher
        if teacher:
            protect_model(self.model, teacher.name)
            inputs += [teacher.text, Path(teacher.name)]
        for path, written in product(inputs, (self.path, self.answers)):
            if _is_within(written, path):
                raise InputError(f"{written}: this is part of the input. Write somewhere else.")
        if teacher and teacher.answers:
            protect_model(teacher.answers, teacher.name)
            inputs.append(teacher.answers)
        for path, result in product(inputs, (*results, self.steps.path)):
            if _is_within(path, result):
                raise InputError(f"{path}: this run would replace it. Give another OUT.")

    def write_corpus(self, staging: Path, config: Config, splits: Splits) -> None:
        """Write the config and data for `spacy train`. One fold stands in for missing dev data."""
        train, dev, whole = splits.train, splits.dev, splits.final if splits.refits else []
        if splits.folds and not dev:
            (train, dev), whole = splits.folds[0], splits.train
        files = {"train": training_bytes(train), "dev": docbin_bytes(dev)}
        files |= {name: docbin_bytes(t) for name, t in (("test", splits.test), ("all", whole)) if t}
        (staging / self.corpus.name).mkdir()
        for name, content in files.items():
            (staging / self.corpus.name / f"{name}.spacy").write_bytes(content)
        (staging / self.config.name).write_bytes(config_bytes(with_paths(config, self.corpus)))


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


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
