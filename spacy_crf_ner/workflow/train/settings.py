"""What one run of the trainer is asked to do. `train` and `distil` each fill this in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...data.raw import DocumentPer
from ...runtime.errors import InputError
from ...teachers import LanguageModelOptions
from ...training.coverage import check_coverage
from ..workers import check_workers


@dataclass(frozen=True, kw_only=True)
class TeacherSetup:
    """A teacher and the raw text for it to label. The other fields are `distil`'s options."""

    name: str
    text: Path
    # Whether `name` is known to be a plain encoder, which the run first trains on the gold.
    is_encoder: bool = False
    raw_words: int | None = None  # how many of the text's words such a teacher labels
    text_key: str = "text"
    document_per: DocumentPer | None = None
    exclude: Collection[str] = ()
    map: Mapping[str, str] = field(default_factory=dict)
    drop: Collection[str] = ()
    coverage: float | None = None
    answers: Path | None = None  # by default among the run's steps
    part_size: int = 1000
    workers: int = 1
    scheduler: str | None = None
    language_model: LanguageModelOptions | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    output: Path
    lang: str
    data: Path | None  # gold to learn from; None if a teacher is the only source
    dev: Path | None
    test: Path | None = None
    teacher: TeacherSetup | None
    # Whether to hold out part of `data` for the score, cut its long documents into passages, and
    # write it to OUT/corpus. If not, the score is from `dev`, or is agreement with the teacher.
    split_gold: bool
    folds: int | None = None
    curve: bool = False
    preset: str
    encoder: str | Path | None = None  # of the encoder preset
    # Whether a small English corpus starts from the ready-made pipeline, in place of `preset`.
    head_start: bool = False
    spans_key: str | None = None
    steps: int | None
    name: str | None
    workers: int | None = None  # models that train side by side; by default one for each core
    gpu_id: int
    force: bool

    def __post_init__(self) -> None:
        if self.folds and self.folds < 2:
            raise InputError(
                f"`folds=...` takes 2 or more, or 0 for a held-out split, not {self.folds}."
            )
        if any(number is not None and number < 1 for number in (self.steps, self.workers)):
            raise InputError("`steps=...` and `workers=...` must be at least 1.")
        if self.teacher:
            if self.teacher.raw_words is not None and self.teacher.raw_words < 1:
                raise InputError("`raw_words=...` must be at least 1.")
            check_coverage(self.teacher.coverage)
            check_workers(self.teacher.workers, self.gpu_id, self.teacher.scheduler)
            if self.folds or self.curve:
                raise InputError(
                    "`folds=...` and `curve=True` cannot be used with `text=...`. Leave them out."
                )

    @property
    def gold_paths(self) -> tuple[Path | None, Path | None, Path | None]:
        return self.data, self.dev, self.test


def optional_path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None
