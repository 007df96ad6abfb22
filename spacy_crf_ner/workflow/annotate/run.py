"""A whole run: plan the parts, claim the folder, finish each part, gather the failures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ...data.raw.parts import Part, input_digest, plan_parts
from ...data.raw.texts import find_files
from ...runtime.errors import InputError
from ...teachers.saved_pipeline import SavedPipeline, protect_model
from .executors import finish_parts
from .folder import START_AGAIN
from .formats import DocBins, JsonLines
from .worker import Job, Outcome, load_once


class Summary(NamedTuple):
    parts: list[Path]
    parts_written: int
    records: int
    failures: int
    failures_path: Path
    other_files: list[Path]


def annotate_corpus(
    model: str,
    source: Path,
    folder: Path,
    *,
    format: str = "jsonl",
    text_key: str = "text",
    entities_key: str = "entities",
    part_size: int = 10_000,
    workers: int = 1,
    gpu_id: int = -1,
    scheduler: str | None = None,
    force: bool = False,
) -> Summary:
    check_workers(workers, gpu_id, scheduler)
    protect_model(folder, model)
    output = JsonLines(text_key, entities_key) if format == "jsonl" else DocBins(text_key)
    job = Job(SavedPipeline.find(model, gpu_id), output, folder.absolute(), text_key, force)
    options = {"format": format, "entities-key": entities_key}
    return run_job(job, source, options, part_size=part_size, workers=workers, scheduler=scheduler)


def check_workers(workers: int, gpu_id: int, scheduler: str | None) -> None:
    if workers > 1 and gpu_id >= 0:
        raise InputError("one process fills a GPU: leave out --workers, or --gpu-id.")
    if workers > 1 and scheduler is not None:
        raise InputError("with --scheduler the workers are Dask's: leave out --workers.")


def run_job(
    job: Job,
    source: Path,
    options: dict[str, Any],
    *,
    part_size: int = 10_000,
    workers: int = 1,
    scheduler: str | None = None,
) -> Summary:
    """Begin or resume a run of any model to any output.

    `options` are the command's other options that shape the output, by name. A resumed run must
    have the same.
    """
    folder = job.folder
    if source.resolve().is_relative_to(folder.path.resolve()):
        raise InputError(
            f"{folder.path}: the output needs a folder of its own, apart from the input."
        )
    files, other_files = find_files(source, outside=folder.path)
    folder.refuse_if_locked()  # Planning can take long.
    if scheduler is None:  # A bad model fails before any output, and forked workers share this one.
        load_once(job.model)
    parts = plan_parts(source, files, part_size)
    if not any(part.records or part.faults for part in parts):
        raise InputError(f"{source}: it holds no record.")
    options = {**options, "text-key": job.text_key, "part-size": part_size}
    # Version 0.1.0 ended no line at a lone CR, and its parts are cut accordingly.
    replan = partial(plan_parts, source, files, part_size, newline="\n")

    with folder.locked():
        try:
            run = folder.read_run()
            if run is not None:
                parts = _resumed_parts(job, options, run, parts, replan)
        except InputError:
            if not job.force:
                raise
            folder.discard_run()
            run = None
        if run is None:
            folder.write_run({"model": job.model.digest, **options, "input": input_digest(parts)})
        folder.remove_drafts()  # First too, since they may be what filled the disk.
        outcomes = _finish(job, parts, workers, scheduler)
        folder.remove_drafts()
        folder.gather_failures([parts[outcome.part] for outcome in outcomes if outcome.failures])

    failures = sum(outcome.failures for outcome in outcomes)
    return Summary(
        parts=list(map(folder.part_path, parts)),
        parts_written=sum(outcome.written for outcome in outcomes),
        records=sum(part.records + part.faults for part in parts) - failures,
        failures=failures,
        failures_path=folder.failures_path,
        other_files=other_files,
    )


def _resumed_parts(
    job: Job,
    options: dict[str, Any],
    run: dict[str, Any],
    parts: list[Part],
    replan: Callable[[], list[Part]],
) -> list[Part]:
    """The parts of the recorded `run`, which must be of the same model, options and input."""
    if not job.model.has_digest(run.get("model", "")):
        raise _begun_with_another(job, "model")
    for name, value in options.items():
        if run.get(name) != value:
            raise _begun_with_another(job, f"--{name} ({run.get(name)})")
    if run.get("input") != input_digest(parts):
        parts = replan()
    if run.get("input") != input_digest(parts):
        raise _begun_with_another(job, "input")
    return parts


def _begun_with_another(job: Job, what: str) -> InputError:
    return InputError(f"{job.path}: this run was begun with another {what}. {START_AGAIN}")


def _finish(job: Job, parts: list[Part], workers: int, scheduler: str | None) -> list[Outcome]:
    outcomes = []
    with tqdm(total=sum(part.records for part in parts), unit=" records", disable=None) as progress:
        try:
            for outcome in finish_parts(job, parts, workers, scheduler):
                outcomes.append(outcome)
                progress.update(parts[outcome.part].records)
        except OSError as error:
            raise InputError(
                f"{error.filename or job.path}: {error.strerror or error}. The finished parts are "
                "whole: mend this, and run the same command again to go on."
            ) from None
    return sorted(outcomes)
