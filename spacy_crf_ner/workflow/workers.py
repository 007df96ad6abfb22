"""Running tasks in this process, in a pool of local processes, or on a Dask cluster.

The pool is loky's. A fork would inherit torch's threads, and `multiprocessing`'s spawn would run
the user's script again in each worker.
"""

import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import loky
from loky.backend import get_context
from loky.process_executor import TerminatedWorkerError

from ..runtime.errors import InputError

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLL_SECONDS = 0.2
_HOW_TO_RESUME = "The finished work is kept: run the same command again to go on."

_progress_queue: Any = None  # Set in each local worker.


def check_workers(workers: int, gpu_id: int, scheduler: str | None) -> None:
    if workers > 1 and gpu_id >= 0:
        raise InputError("one process fills a GPU: leave out `workers=...`, or `gpu_id=...`.")
    if workers > 1 and scheduler is not None:
        raise InputError("with `scheduler=...` the workers are Dask's: leave out `workers=...`.")


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[Any],
    *,
    workers: int = 1,
    scheduler: str | None = None,
    on_progress: Callable[..., None] | None = None,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, as it finishes. The first error stops them all.

    With `on_progress`, `function` gets a keyword of that name, whose calls reach it in this
    process. Dask's workers report no progress.
    """
    if scheduler is not None:
        return _run_on_dask(function, tasks, scheduler)
    if min(workers, len(tasks)) > 1:
        return _run_in_pool(function, tasks, min(workers, len(tasks)), on_progress)
    return map(partial(function, on_progress=on_progress) if on_progress else function, tasks)


def _run_in_pool(
    function: Callable[..., Result],
    tasks: Sequence[Any],
    workers: int,
    on_progress: Callable[..., None] | None,
) -> Iterator[Result]:
    if on_progress:
        function = partial(function, on_progress=_send_progress)
    context = get_context("loky")
    progress_queue = context.SimpleQueue()
    # Nothing is sent on this pipe. It closes when this process ends, however that happens.
    workers_end, parents_end = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        workers,
        context=context,
        initializer=_start_worker,
        initargs=(workers_end, progress_queue),
        env=_ONE_THREAD,
    )
    with workers_end, parents_end:
        try:
            pending = {pool.submit(function, task) for task in tasks}
            while pending:
                finished, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
                while on_progress and not progress_queue.empty():
                    on_progress(*progress_queue.get())
                yield from (future.result() for future in finished)
        except TerminatedWorkerError:
            raise InputError(
                f"a worker was killed, perhaps for lack of memory. {_HOW_TO_RESUME} "
                "A lower `workers=...` needs less memory."
            ) from None
        finally:
            pool.shutdown(kill_workers=True)


def _start_worker(parent_pipe: Connection, progress_queue: Any) -> None:
    global _progress_queue
    _progress_queue = progress_queue
    # The caller has checked the data and the model, and each worker would repeat its warnings.
    warnings.simplefilter("ignore")
    threading.Thread(target=_exit_with_parent, args=(parent_pipe,), daemon=True).start()


def _exit_with_parent(parent_pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        parent_pipe.recv_bytes()
    os._exit(1)


def _send_progress(*arguments: object) -> None:
    _progress_queue.put(arguments)


def _run_on_dask(
    function: Callable[..., Result], tasks: Sequence[Any], scheduler: str
) -> Iterator[Result]:
    try:
        import distributed
    except ImportError:
        raise InputError('`scheduler=...` needs Dask: pip install "distributed".') from None
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: cannot reach a Dask scheduler: {error}") from None
    with client:
        futures = [
            client.submit(function, task, pure=False, priority=-index)
            for index, task in enumerate(tasks)
        ]
        try:
            for future in distributed.as_completed(futures):
                yield future.result()
                future.release()  # Otherwise Dask would rerun the task if its worker died later.
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(f"Dask gave up on a task: {error} {_HOW_TO_RESUME}") from None
