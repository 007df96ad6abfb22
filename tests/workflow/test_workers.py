"""The pool of local workers. Its results are tested through `train` and `annotate`."""

import os
import subprocess
import sys
import time

import pytest

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow.workers import run_tasks

# It has no `__main__` guard, so a worker that imported it would print its first line again.
SCRIPT = """
import os, time
from spacy_crf_ner.workflow.workers import run_tasks

def work(seconds, on_progress):
    on_progress(os.getpid())
    time.sleep(seconds)

print("the script runs", flush=True)
list(run_tasks(work, [0, 0, 100, 100], workers=2, on_progress=lambda pid: print(pid, flush=True)))
"""


def test_two_workers_take_all_tasks_do_not_rerun_the_script_and_die_with_it(tmp_path):
    (path := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, path], stdout=subprocess.PIPE, text=True) as script:
        first, *pids = (script.stdout.readline() for _ in range(5))
        script.kill()
        # The workers inherit the script's output, so it ends only when they have.
        assert script.communicate(timeout=30)[0] == ""
    assert first == "the script runs\n"
    assert len(set(map(int, pids)) - {script.pid}) == 2


@pytest.mark.parametrize(("task", "message"), [("killed", "memory"), ("refused", "no vectors")])
def test_one_that_fails_stops_the_other(tmp_path, task, message):
    def work(task):
        if task == "killed":
            os.kill(os.getpid(), 9)
        if task == "refused":
            raise InputError("no vectors")
        time.sleep(100)
        (tmp_path / "finished").touch()

    with pytest.raises(InputError, match=message):
        list(run_tasks(work, ["slow", task], workers=2))
    assert not (tmp_path / "finished").exists()
