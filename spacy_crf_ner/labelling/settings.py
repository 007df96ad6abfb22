"""What one run of `label` was asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..data.raw import DocumentPer
from ..teachers import LanguageModel, Teacher


@dataclass(frozen=True)
class Settings:
    texts: Path
    output: Path
    lang: str
    labels: Sequence[str] = ()
    teacher: Teacher | None = None
    # The user's name for each label of the teacher that is named differently.
    renamed: Mapping[str, str] = field(default_factory=dict)
    mode: Literal["auto", "label", "correct"] = "auto"
    # The learner's. With None, it is the frozen encoder if that loads, and else the fast model.
    preset: Literal["default", "en_crf_web", "encoder"] | None = None
    encoder: str | None = None
    text_key: str = "text"
    document_per: DocumentPer | None = None

    @property
    def teacher_charges(self) -> bool:
        """If so, it is sent only what the person is about to see."""
        return isinstance(self.teacher, LanguageModel)
