"""Jobs: each is one run of spaCy's training loop, from a step's config and data to its `model`."""

import io
import json
from collections.abc import Callable, Collection
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import loky
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry
from thinc.api import Config

from ...model.devices import use_gpu
from ...model.frozen.layer import encoders_by_reference
from ...outputs import output_folder
from ...runtime.errors import InputError
from ..config_text import config_bytes, set_text
from ..encoders import prepare_encoder
from ..saving import save_pipeline
from ..workers import run_tasks
from .folder import docbin_bytes, training_bytes, with_paths
from .gold import Text
from .progress import EncodingProgress, TrainingProgress
from .steps import Steps

_LOGGER = "spacy_crf_ner.progress"


def prepare_job(
    steps: Steps,
    config: Config,
    texts: list[Text],
    *,
    labels: Collection[str] = (),
) -> Path:
    """Write a job's step. Its dev data is empty, since the last weights are the ones kept.

    `labels` are those of the whole corpus, since a fold may lack some, or all.
    """
    files = {
        "config.cfg": config_bytes(config),
        "labels.json": json.dumps(sorted(labels)).encode(),
        "train.spacy": training_bytes(texts),
        "dev.spacy": docbin_bytes([]),
    }
    encoder = prepare_encoder(config, log=lambda line: None)
    return steps.add(files, encoder and encoder.digest)


def run_jobs(
    steps: list[Path], *, workers: int | None, gpu_id: int, log: Callable[[str], None]
) -> None:
    """Train the steps that have no model yet, by default on every core."""
    waiting = [step for step in steps if not (step / "model").exists()]
    if len(waiting) < len(steps):
        log(f"Models reused from an earlier run: {len(steps) - len(waiting)} of {len(steps)}")
    workers = 1 if gpu_id >= 0 else workers or loky.cpu_count()
    with TrainingProgress(waiting, workers) as progress:
        job = partial(run_job, gpu_id=gpu_id)
        list(run_tasks(job, waiting, workers=workers, on_progress=progress.update_model))


def run_job(step: Path, gpu_id: int, on_progress: Callable[[Path, float], None]) -> None:
    config = load_config(step / "config.cfg")
    try:
        use_gpu(gpu_id)
        nlp = init_nlp(_with_step_files(config, step), use_gpu=gpu_id)
    except (ValueError, OSError, ImportError) as error:
        raise InputError(f"cannot set up the model: {str(error).strip()}") from None
    updates, encoding = count(1), EncodingProgress(nlp, step / "train.spacy")

    def after_update(_: object) -> None:
        share = next(updates) / (nlp.config["training"]["max_steps"] + 1)
        if not encoding.is_under_way():
            on_progress(step, share)

    def progress_logger(*_: Any) -> tuple[Callable[..., None], Callable[[], None]]:
        return after_update, lambda: None

    registry.loggers.register(_LOGGER, func=lambda: progress_logger)
    nlp.config["training"]["logger"] = {"@loggers": _LOGGER}
    with encoding:
        train(nlp, use_gpu=gpu_id, stdout=io.StringIO())
    nlp.config["training"]["logger"] = config["training"]["logger"]
    nlp.config["initialize"]["components"] = config["initialize"]["components"]
    del nlp.meta["performance"]
    with output_folder(step / "model", force=False) as draft, encoders_by_reference(nlp):
        save_pipeline(nlp, draft)


def _with_step_files(config: Config, step: Path) -> Config:
    """The labels are read from a file, so that interpolation never sees them."""
    config = with_paths(config, step)
    if json.loads((step / "labels.json").read_bytes()):
        reader = {"@readers": "spacy.read_labels.v1", "require": True}
        set_text(config, reader, "path", str(step.absolute() / "labels.json"))
        name, components = config["nlp"]["pipeline"][-1], config["initialize"]["components"]
        config["initialize"]["components"] = {name: {**components.get(name, {}), "labels": reader}}
    return config
