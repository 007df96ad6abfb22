"""Running tasks in this process, in a pool of local processes, or on a Dask cluster.

The pool is loky's. A fork would inherit torch's threads, and `multiprocessing`'s spawn would run
the user's script again in each worker.
"""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

import loky
from loky.backend import get_context
from loky.process_executor import TerminatedWorkerError

from ..runtime.errors import InputError

Result = TypeVar("Result")
State = TypeVar("State")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLL_SECONDS = 0.2
_HOW_TO_RESUME = "The finished work is kept: run the same command again to go on."

_progress_queue: Any = None  # Set in each local worker.
_state: Any = None  # The object of a `BackgroundWorker`, in its process.


def check_workers(workers: int, gpu_id: int, scheduler: str | None) -> None:
    if workers > 1 and gpu_id >= 0:
        raise InputError("a GPU needs only one process. Leave out `workers=...` or `gpu_id=...`.")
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


class BackgroundWorker(Generic[State]):
    """A process of low priority that keeps one object, such as a model, from call to call.

    The first call starts the process and builds the object. So does the next one after a crash.
    """

    def __init__(self, build: Callable[[], State]) -> None:
        self._build = build
        self._pipe = Pipe(duplex=False)
        self._pool: loky.ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def call(self, method: Callable[..., Result], *arguments: object) -> Result:
        """Wait for `method(the object, *arguments)`."""
        with self._lock:
            if self._pipe[0].closed:
                raise RuntimeError("this worker has been closed.")
            self._pool = self._pool or loky.ProcessPoolExecutor(
                1,
                context=get_context("loky"),
                initializer=_start_background_worker,
                initargs=(self._pipe[0],),
                # loky would take a growing cache for a leak, and start a new process.
                env={**_ONE_THREAD, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
            )
            future = self._pool.submit(_call_on_state, self._build, method, *arguments)
        try:
            return future.result()
        except TerminatedWorkerError:
            self._pool = None
            raise InputError("its process was killed, perhaps for lack of memory.") from None

    def close(self) -> None:
        """End the process at once. A call that is waiting raises."""
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)
            for end in self._pipe:
                end.close()


def _start_background_worker(parent_pipe: Connection) -> None:
    _start_worker(parent_pipe, None)
    if hasattr(os, "nice"):
        os.nice(5)


def _call_on_state(
    build: Callable[[], State], method: Callable[..., Result], *arguments: object
) -> Result:
    global _state
    if _state is None:
        _state = build()
    return method(_state, *arguments)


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
            with _ctrl_c_held_back():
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


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Processes that start meanwhile never get Ctrl-C, which would make each print a traceback."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent_pipe: Connection, progress_queue: Any) -> None:
    global _progress_queue
    _progress_queue = progress_queue
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, but is for the parent.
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
