"""The trained pipelines that come with this package. Each is a folder here."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

NAMES = ("en_crf_web",)


def load(model: str | Path, **options: Any) -> Language:
    """Load a ready-made pipeline, such as "en_crf_web", with no download.

    Any other name or folder, and the options, are passed on to `spacy.load`.
    """
    return spacy.load(locate(model), **options)


def is_ready_made(model: str | Path) -> bool:
    """As in `spacy.load`, a name goes before a folder, which is then written "./en_crf_web"."""
    return model in NAMES


def locate(model: str | Path) -> str | Path:
    """A ready-made pipeline's folder, or any other model as it was given: what spaCy can load."""
    return Path(__file__).parent / model if is_ready_made(model) else model
