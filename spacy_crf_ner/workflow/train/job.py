"""One run of spaCy's training loop, from a step's config and data to its `model`."""

import io
import json
import sys
from collections.abc import Callable, Collection
from itertools import count
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry
from thinc.api import Config

from ...model.devices import use_gpu
from ...outputs import output_folder
from ...runtime.errors import InputError
from ..config_text import config_bytes, set_text
from ..saving import save_pipeline
from .folder import Folder, docbin_bytes, training_bytes, with_paths
from .gold import Text

READY, PROGRESS, FAULT = "crf-ner is ready", "crf-ner has done: ", "crf-ner stops: "
_LOGGER = "spacy_crf_ner.progress"


def prepare_job(
    folder: Folder,
    config: Config,
    texts: list[Text],
    *settings: object,
    labels: Collection[str] = (),
) -> Path:
    """The dev data is empty: the last weights are kept, so no text has a say in stopping.

    `labels` are those of the whole corpus, since a fold may lack some, or all.
    """
    files = {
        "config.cfg": config_bytes(config),
        "labels.json": json.dumps(sorted(labels)).encode(),
        "train.spacy": training_bytes(texts),
        "dev.spacy": docbin_bytes([]),
    }
    return folder.step(files, *settings)


def run_job(step: Path, gpu_id: int, on_progress: Callable[[float], None]) -> None:
    config = load_config(step / "config.cfg")
    try:
        use_gpu(gpu_id)
        nlp = init_nlp(_with_step_files(config, step), use_gpu=gpu_id)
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
    nlp.config["initialize"]["components"] = config["initialize"]["components"]
    del nlp.meta["performance"]
    with output_folder(step / "model", force=False) as draft:
        save_pipeline(nlp, draft)


def _with_step_files(config: Config, step: Path) -> Config:
    """The labels are read from a file, so that interpolation never sees them."""
    config = with_paths(config, step)
    if json.loads((step / "labels.json").read_bytes()):
        reader = {"@readers": "spacy.read_labels.v1", "require": True}
        set_text(config, reader, "path", str(step.absolute() / "labels.json"))
        config["initialize"]["components"] = {config["nlp"]["pipeline"][-1]: {"labels": reader}}
    return config


def main() -> None:
    """A worker, which is given a step on each line. If its parent is killed, `print` ends it."""
    print(f"\n{READY}", flush=True)  # On a line of its own, whatever a library has written.
    for line in sys.stdin:
        try:
            run_job(Path(json.loads(line)), -1, lambda done: print(f"{PROGRESS}{done}", flush=True))
        except (InputError, OSError) as error:
            sys.exit(f"{FAULT}{error}")
        print(f"\n{READY}", flush=True)
