"""One run of spaCy's training loop, from a step's config and data to its `model`."""

import io
import json
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry
from thinc.api import Config

from ...atomic import atomic_output
from ...runtime.errors import InputError
from .folder import Folder, docbin_bytes, training_bytes, with_paths
from .gold import Text, labels_of
from .splits import Split, Splits

READY, PROGRESS, FAULT = "crf-ner is ready", "crf-ner has done: ", "crf-ner stops: "
_LOGGER = "spacy_crf_ner.progress"


def prepare_job(folder: Folder, config: Config, texts: list[Text], *settings: object) -> Path:
    """The dev data is empty: the last weights are kept, so no text has a say in stopping."""
    files = {
        "config.cfg": config.to_bytes(interpolate=False),
        "train.spacy": training_bytes(texts),
        "dev.spacy": docbin_bytes([]),
    }
    return folder.step(files, *settings)


def prepare_jobs(
    folder: Folder, config: Config, splits: Splits, others: list[list[Split]], spans_key: str | None
) -> tuple[Path, list[list[Path]]]:
    """The final model's, and one for each other split. A fold may lack a label, or all."""
    config = config.copy()
    labels = labels_of(splits.train, spans_key)
    config["initialize"]["components"] = {config["nlp"]["pipeline"][-1]: {"labels": sorted(labels)}}
    jobs = [[prepare_job(folder, config, split.train) for split in group] for group in others]
    return prepare_job(folder, config, splits.train), jobs


def run_job(step: Path, gpu_id: int, on_progress: Callable[[float], None]) -> None:
    config = load_config(step / "config.cfg")
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
        nlp = init_nlp(with_paths(config, step), use_gpu=gpu_id)
    except (ValueError, OSError, ImportError) as error:
        raise InputError(f"cannot set up the model: {str(error).strip()}") from None
    steps = count(1)

    def progress_logger(nlp: Language, *_: Any) -> tuple[Callable[..., None], Callable[[], None]]:
        total = nlp.config["training"]["max_steps"] + 1
        return lambda _: on_progress(next(steps) / total), lambda: None

    registry.loggers.register(_LOGGER, func=lambda: progress_logger)
    nlp.config["training"]["logger"] = {"@loggers": _LOGGER}
    train(nlp, use_gpu=gpu_id, stdout=io.StringIO())
    nlp.config["training"]["logger"] = config["training"]["logger"]
    nlp.config["paths"] = config["paths"]
    del nlp.meta["performance"]
    with atomic_output(step / "model") as draft:
        nlp.to_disk(draft)


def main() -> None:
    """A worker, which is given a step on each line. If its parent is killed, `print` ends it."""
    print(f"\n{READY}", flush=True)  # On a line of its own, whatever a library has written.
    for line in sys.stdin:
        try:
            run_job(Path(json.loads(line)), -1, lambda done: print(f"{PROGRESS}{done}", flush=True))
        except (InputError, OSError) as error:
            sys.exit(f"{FAULT}{error}")
        print(f"\n{READY}", flush=True)
