"""Jobs side by side, in new interpreters.

A fork would inherit torch's threads, and `multiprocessing`'s spawn runs the user's script again.
"""

import json
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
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
    waiting, stop = deque(steps), Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            runs = [pool.submit(_drive_worker, waiting, progress, stop) for _ in range(workers)]
            for run in as_completed(runs):
                run.result()
        finally:
            stop.set()


def _drive_worker(waiting: deque[Path], progress: Progress, stop: Event) -> None:
    """One process takes job after job, since it needs many seconds to start."""
    command = [sys.executable, "-P", "-c", f"from {job.__name__} import main; main()"]
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8"}
    said = []
    with Popen(command, env=environment, stdin=PIPE, stdout=PIPE, stderr=STDOUT) as process:
        assert process.stdin and process.stdout
        for line in (line.decode(errors="replace").rstrip() for line in process.stdout):
            if stop.is_set():
                process.kill()
            elif line == job.READY:
                try:
                    step = waiting.popleft()
                except IndexError:
                    process.stdin.close()
                else:
                    process.stdin.write(f"{json.dumps(str(step))}\n".encode())
                    process.stdin.flush()
            elif line.startswith(job.PROGRESS):
                progress.update(step, float(line.removeprefix(job.PROGRESS)))
            else:
                said.append(line)
    if fault := "\n".join(said).partition(job.FAULT)[2]:
        raise InputError(fault)
    if process.returncode < 0:
        raise InputError(
            "a training process was killed, perhaps for lack of memory. The finished models are "
            "kept: run the same command again to go on, with fewer --workers."
        )
    if process.returncode:
        raise RuntimeError("\n".join(["a training process failed:", *said]))
