"""Jobs side by side, each in a new interpreter.

A fork would inherit torch's threads, and `multiprocessing`'s spawn runs the user's script again.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from threading import Event

from ...runtime.errors import InputError
from . import job
from .progress import Progress

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_jobs(
    steps: list[Path], *, workers: int | None, gpu_id: int, log: Callable[[str], None]
) -> None:
    """Those that have no model yet. With one worker, they run in this process."""
    steps = list(dict.fromkeys(steps))
    waiting = [step for step in steps if not (step / "model").exists()]
    if len(waiting) < len(steps):
        log(f"  {len(steps) - len(waiting)} of {len(steps)} models are kept from an earlier run.")
    if not waiting:
        return
    workers = 1 if gpu_id >= 0 else min(workers or _cores(), len(waiting))
    with Progress(waiting, workers, log) as progress:
        if workers > 1:
            _side_by_side(waiting, workers, progress)
        else:
            for step in waiting:
                job.run_job(step, gpu_id, partial(progress.update, step))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _side_by_side(steps: list[Path], workers: int, progress: Progress) -> None:
    pool, stop = ThreadPoolExecutor(workers), Event()
    try:
        for done in as_completed(pool.submit(_in_a_process, s, progress, stop) for s in steps):
            done.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _in_a_process(step: Path, progress: Progress, stop: Event) -> None:
    command = [sys.executable, "-P", "-c", f"from {job.__name__} import main; main()", str(step)]
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8"}
    log_path = step / "log.txt"
    with (
        log_path.open("wb") as errors,
        subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        for line in process.stdout or ():
            if stop.is_set():
                process.kill()
            elif line.startswith(job.PROGRESS.encode()):
                progress.update(step, float(line.split()[-1]))
    if process.returncode:
        fault = log_path.read_text("utf-8", "replace").partition(job.FAULT)[2].strip()
        cause = "was killed, perhaps for lack of memory" if process.returncode < 0 else "failed"
        raise InputError(
            fault
            or f"a training process {cause}: see {log_path}. The finished models are kept, so run "
            "the same command again to go on. Fewer --workers need less memory."
        )
