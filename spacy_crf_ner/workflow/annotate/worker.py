"""Finishing one part. This process, a local worker and a Dask worker all call `finish_part`."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from ...atomic import atomic_output
from ...data.raw import Failure, Part, PartReader, Record
from ...model.devices import use_gpu
from ...teachers import Teacher
from .folder import RunFolder
from .formats import Output
from .stream_runner import StreamRunner

# A Dask worker may have several threads, and a memory zone is for one.
_ONE_PART_AT_A_TIME = threading.Lock()
_PROGRESS_SECONDS = 0.2
# It gets a part's index, and how many of its records are done.
OnProgress = Callable[[int, int], None]


class Job(NamedTuple):
    model: Teacher
    output: Output[Any]
    path: Path  # of the folder: absolute, for workers that run elsewhere
    text_key: str
    gpu_id: int = -1
    force: bool = False  # whether it may replace another run, or a part that has changed

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.path, self.output.suffix)


class Outcome(NamedTuple):
    part: int
    failures: int
    written: bool  # False if it was kept from an earlier run


def finish_part(job: Job, part: Part, on_progress: OnProgress = lambda *_: None) -> Outcome:
    """Keep the part if it is whole and its failed records fail again. Otherwise write it."""
    use_gpu(job.gpu_id)  # For each task: Thinc keeps its device in a ContextVar.
    with _ONE_PART_AT_A_TIME:
        failures = job.folder.verified_failures(part)
        if failures is None:
            job.folder.check_part_replaceable(part, force=job.force)
        if failures is None or (failures and _any_recovers(job, part, failures)):
            return Outcome(part.index, len(_write(job, part, on_progress)), written=True)
        return Outcome(part.index, len(failures), written=False)


@lru_cache(maxsize=1)
def load_once(model: Teacher) -> StreamRunner[Any]:
    return StreamRunner(model.load())


def _write(job: Job, part: Part, on_progress: OnProgress) -> list[Failure]:
    failures: list[Failure] = []

    def pieces() -> Iterator[Any]:
        for result in _annotate(job, _with_progress(_read(job, part), part, on_progress)):
            if isinstance(result, Failure):
                failures.append(result)
            else:
                yield result

    with atomic_output(job.folder.part_path(part)) as draft:
        job.output.write(pieces(), draft)
        files = {segment.name: index for index, segment in enumerate(part.segments)}
        failures.sort(key=lambda failure: (files[failure.file], failure.line))
        job.folder.write_receipt(part, draft, failures)
    return failures


def _with_progress(
    items: Iterable[Record | Failure], part: Part, on_progress: OnProgress
) -> Iterator[Record | Failure]:
    """A batch is read at once and then annotated, so a pause means that all before it is done."""
    reported = float("-inf")
    for done, item in enumerate(items):
        if monotonic() - reported > _PROGRESS_SECONDS:
            on_progress(part.index, done)
            reported = monotonic()
        yield item


def _any_recovers(job: Job, part: Part, failures: list[Failure]) -> bool:
    """Retry the failed records: the cause may have been transient, such as a lack of memory."""
    failed = set(map(_place, failures))
    again = [item for item in _read(job, part) if _place(item) in failed]
    return not all(isinstance(result, Failure) for result in _annotate(job, again))


def _annotate(job: Job, items: Iterable[Record | Failure]) -> Iterator[Any]:
    runner = load_once(job.model)
    return runner.run(items, partial(job.output.annotate, runner.nlp))


def _read(job: Job, part: Part) -> Iterator[Record | Failure]:
    return _reader(os.getpid()).read(part, job.text_key)


@lru_cache(maxsize=1)
def _reader(process: int) -> PartReader:
    """Its file stays open between parts. A forked process must not share that file's position."""
    return PartReader()


def _place(item: Record | Failure) -> tuple[str, int]:
    return item.file, item.line
