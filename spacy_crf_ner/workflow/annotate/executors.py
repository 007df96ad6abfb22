"""Where parts are written: here, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

import torch

from ...data.raw.parts import Part
from ...runtime.errors import InputError
from .worker import Job, Outcome, finish_part

_RESUME = "The finished parts are kept: run the same command again to go on."


def finish_parts(
    job: Job, parts: list[Part], workers: int, scheduler: str | None
) -> Iterator[Outcome]:
    """Yields each part's outcome as it is done."""
    if scheduler is not None:
        return _on_dask(job, parts, scheduler)
    if workers > 1:
        return _in_processes(job, parts, workers)
    return (finish_part(job, part) for part in parts)


def _in_processes(job: Job, parts: list[Part], workers: int) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(min(workers, len(parts)), initializer=_start_worker)
    try:
        for future in as_completed([pool.submit(finish_part, job, part) for part in parts]):
            yield future.result()
    except BrokenProcessPool:
        raise InputError(f"a worker was killed, perhaps for lack of memory. {_RESUME}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    torch.set_num_threads(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would otherwise outlive a parent that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _on_dask(job: Job, parts: list[Part], scheduler: str) -> Iterator[Outcome]:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "distributed".') from None
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: cannot reach a Dask scheduler: {error}") from None
    with client:
        futures = [
            client.submit(finish_part, job, part, pure=False, priority=-part.index)
            for part in parts
        ]
        try:
            for future in distributed.as_completed(futures):
                yield future.result()
                future.release()  # Or the death of its worker would have the part written again.
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(f"Dask gave up on a part: {error} {_RESUME}") from None
