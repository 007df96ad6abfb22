"""Choosing between labelling and correcting, by what the input holds."""

from collections.abc import Callable
from pathlib import Path

from ..data.readers.sniffing import holds_annotation
from ..languages import check_language
from ..runtime.errors import InputError
from .correcting import CorrectingSession
from .labelling import LabellingSession
from .session import Session
from .settings import Settings


def make_session(settings: Settings, log: Callable[[str], None]) -> Session:
    check_language(settings.lang)
    _check_paths(settings.texts, settings.output)
    mode = settings.mode
    if mode == "auto":
        mode = "correct" if holds_annotation(settings.texts, settings.lang) else "label"
    return (CorrectingSession if mode == "correct" else LabellingSession)(settings, log)


def _check_paths(texts: Path, output: Path) -> None:
    if not texts.exists():
        raise InputError(f"{texts}: no such file or folder.")
    if output.suffix != ".jsonl" or output.is_dir():
        raise InputError(f"{output}: the output must be a file whose name ends in .jsonl.")
    is_the_input = output.exists() and output.samefile(texts)
    if is_the_input or output.resolve().is_relative_to(texts.resolve()):
        raise InputError(f"{output}: this would be part of the input. Write it somewhere else.")
