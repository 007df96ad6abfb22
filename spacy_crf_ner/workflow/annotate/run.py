"""A whole run: plan the parts, claim the folder, finish each part, gather the failures."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ...data.raw import DocumentPer, Part, input_digest, plan_input, read_texts
from ...model.devices import use_gpu
from ...outputs import check_not_locked, locked
from ...progress import Progress
from ...runtime.annotation.redaction import check_labels
from ...runtime.errors import InputError
from ...teachers import LanguageModel, LanguageModelOptions, find_teacher
from ...teachers.saved_pipeline import protect_model
from ...wording import counted
from ..workers import check_workers, run_tasks
from .folder import START_AGAIN
from .formats import choose_output
from .redacted import RedactedLines, hide_file_names
from .worker import Job, Outcome, finish_part, load_once

_FAILED_FILES_SHOWN = 20


class Summary(NamedTuple):
    parts: list[Path]
    parts_written: int
    records: int
    failures: int
    failures_path: Path
    other_files: list[Path]
    # In a redacted folder, the path for each name that the failures give to a file.
    failed_files: dict[str, Path]


def annotate_corpus(
    model: str | Path,
    source: str | Path,
    folder: str | Path,
    *,
    lang: str = "xx",
    format: str = "jsonl",
    text_key: str = "text",
    document_per: DocumentPer | None = None,
    entities_key: str = "entities",
    keep: Sequence[str] = (),
    labels: Sequence[str] | None = None,
    threshold: float | None = None,
    part_size: int = 10_000,
    workers: int = 1,
    gpu_id: int = -1,
    scheduler: str | None = None,
    language_model: LanguageModelOptions | None = None,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
) -> Summary:
    """Label raw text with any teacher, and write it to `folder` in parts. A rerun resumes.

    `keep` names the fields that a table or redacted text has beside the id. `labels` and
    `threshold` say what is redacted.
    """
    source, folder = Path(source), Path(folder)
    check_workers(workers, gpu_id, scheduler)
    protect_model(folder, model)
    output = choose_output(
        format,
        text_key=text_key,
        entities_key=entities_key,
        keep=keep,
        labels=labels,
        threshold=threshold,
    )
    teacher = find_teacher(model, lang, gpu_id, language_model)
    if labels is not None:  # On the CPU, since only the workers may have a GPU.
        check_labels(find_teacher(model, lang, -1, language_model).load(), labels)
    if isinstance(teacher, LanguageModel):
        texts = read_texts(source, outside=folder, text_key=text_key, document_per=document_per)
        teacher.log_estimate(texts, log)
    job = Job(teacher, output, folder.absolute(), text_key, gpu_id, force)
    options = {
        "format": format,
        "entities-key": entities_key,
        "keep": list(keep) or None,
        "labels": labels and sorted(labels),
        "threshold": getattr(output, "threshold", None),
    }
    summary = run_job(
        job,
        source,
        options,
        part_size=part_size,
        document_per=document_per,
        workers=workers,
        scheduler=scheduler,
    )
    for name, path in islice(summary.failed_files.items(), _FAILED_FILES_SHOWN):
        log(f"In the failures, {name} is {path}")
    if (more := len(summary.failed_files) - _FAILED_FILES_SHOWN) > 0:
        log(
            f"The failures name {counted(more, 'more file')}, numbered in the order of their paths."
        )
    return summary


def run_job(
    job: Job,
    source: Path,
    options: dict[str, Any],
    *,
    part_size: int,
    document_per: DocumentPer | None,
    workers: int,
    scheduler: str | None,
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
    check_not_locked(folder.path)  # Before planning, which can take long.
    folder.check_resumable()
    if isinstance(job.model, LanguageModel):
        workers = 1  # More would multiply its concurrency.
        load_once.cache_clear()  # So that it forgets the server errors of an earlier run.
    if scheduler is None:  # A missing GPU or a bad model fails before anything is written.
        use_gpu(job.gpu_id)
        load_once(job.model)
    if workers > 1:
        load_once.cache_clear()  # Each worker loads its own.
    parts, other_files = plan_input(
        source,
        outside=folder.path,
        part_size=part_size,
        text_key=job.text_key,
        document_per=document_per,
    )
    if not any(part.records or part.faults for part in parts):
        raise InputError(f"{source}: it holds no text.")
    hides_names = isinstance(job.output, RedactedLines) and not job.output.keeps_ids
    paths = hide_file_names(parts) if hides_names else {}
    options = {**options, "text-key": job.text_key, "part-size": part_size}

    with locked(folder.path):
        try:
            run = folder.read_run()
            if run is not None:
                _check_same_run(job, options, run, input_digest(parts))
        except InputError:
            if not job.force:
                raise
            folder.discard_run()
            run = None
        if run is None:
            folder.write_run({"model": job.model.digest, **options, "input": input_digest(parts)})
        folder.remove_drafts()  # Before writing too, since they may have filled the disk.
        outcomes = _finish(job, parts, workers, scheduler)
        folder.remove_drafts()
        failed = folder.gather_failures([parts[done.part] for done in outcomes if done.failures])

    failures = sum(outcome.failures for outcome in outcomes)
    return Summary(
        parts=list(map(folder.part_path, parts)),
        parts_written=sum(outcome.written for outcome in outcomes),
        records=sum(part.records + part.faults for part in parts) - failures,
        failures=failures,
        failures_path=folder.failures_path,
        other_files=other_files,
        failed_files={name: paths[name] for name in failed if name in paths},
    )


def _check_same_run(job: Job, options: dict[str, Any], run: dict[str, Any], digest: str) -> None:
    """The recorded `run` must be of the same model, options and input."""
    if run.get("model") != job.model.digest:
        raise _begun_with_another(job, "model")
    for name, value in options.items():
        if run.get(name) != value:
            raise _begun_with_another(job, f"`{name.replace('-', '_')}=...` ({run.get(name)})")
    if run.get("input") != digest:
        raise _begun_with_another(job, "input")


def _begun_with_another(job: Job, what: str) -> InputError:
    return InputError(f"{job.path}: this run was begun with another {what}. {START_AGAIN}")


def _finish(job: Job, parts: list[Part], workers: int, scheduler: str | None) -> list[Outcome]:
    outcomes, done_in = [], [0] * len(parts)
    with Progress("Annotating", sum(part.records for part in parts), "texts") as progress:

        def count(index: int, done: int) -> None:
            # A worker's last report may arrive after its result.
            if done >= done_in[index]:
                progress.advance(done - done_in[index])
                done_in[index] = done

        finish = partial(finish_part, job)
        try:
            for outcome in run_tasks(
                finish, parts, workers=workers, scheduler=scheduler, on_progress=count
            ):
                outcomes.append(outcome)
                records = parts[outcome.part].records
                if outcome.written:
                    count(outcome.part, records)
                else:
                    progress.skip(records)
        except OSError as error:
            raise InputError(
                f"{error.filename or job.path}: {error.strerror or error}. The finished parts are "
                "whole: mend this, and run the same command again to go on."
            ) from None
    return sorted(outcomes)
