"""What to tell a user whose MODEL is not a pipeline."""

import re
from difflib import get_close_matches
from pathlib import Path

from ..ready_made import NAMES

# Where `train`, `distil` and `spacy train` put the pipeline in their output folder.
_SUBFOLDERS = ("model", "model-best")
_SPACY_PIPELINE = re.compile(r"[a-z]{2}_(core|ent)_(web|news|wiki)_(sm|md|lg|trf)")


def is_pipeline_folder(path: Path) -> bool:
    return (path / "meta.json").is_file() and (path / "config.cfg").is_file()


def likely_model(name: str | Path) -> str | None:
    """A sentence on what the user probably meant, or None if nothing suggests itself."""
    inside = [Path(name, folder) for folder in _SUBFOLDERS]
    if found := [*filter(is_pipeline_folder, inside), *get_close_matches(str(name), NAMES, 1, 0.7)]:
        return f"Did you mean {found[0]}?"
    if _SPACY_PIPELINE.fullmatch(str(name)):
        return f"To install it, run `python -m spacy download {name}`."
    return None


def explain_missing(name: str | Path) -> str:
    cause = "no such pipeline folder or installed pipeline."
    if Path(name).is_dir():
        cause = "this folder is not a pipeline, since it has no meta.json."
    elif Path(name).exists():
        cause = "this is a file, but a trained pipeline is a folder."
    advice = f"Give the folder `model` that training wrote, or the ready-made {NAMES[0]}."
    return f"{name}: {cause} {likely_model(name) or advice}"
