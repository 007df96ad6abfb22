"""The workers' loop in real processes, around a job that needs no torch to start."""

import inspect

import pytest

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow.train import job
from spacy_crf_ner.workflow.train.workers import run_jobs

STAND_IN = f"""
import json, os, sys
from pathlib import Path

READY, PROGRESS, FAULT, InputError = *{(job.READY, job.PROGRESS, job.FAULT)!r}, ValueError

def run_job(step, gpu_id, on_progress):
    on_progress(0.5)
    if step.name == "killed":
        os.kill(os.getpid(), 9)
    if step.name == "refused":
        raise InputError("no such\\nvectors")
    while step.name == "endless":
        on_progress(0.5)
    print("a library's own words", end="", flush=True)
    (step / "model").write_text(str(os.getpid()))

{inspect.getsource(job.main)}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "stand_in.py").write_text(STAND_IN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(job, "__name__", "stand_in")

    def run(*names):
        for name in names:
            (tmp_path / name).mkdir()
        run_jobs([tmp_path / name for name in names], workers=2, gpu_id=-1, log=print)
        return [(tmp_path / name / "model").read_text() for name in names]

    return run


def test_two_processes_take_all_the_jobs(run):
    assert len(set(run("a", "b", "c", "d", "東京"))) <= 2


@pytest.mark.parametrize(("name", "message"), [("killed", "memory"), ("refused", "such\nvectors")])
def test_one_that_fails_stops_the_other(run, name, message):
    with pytest.raises(InputError, match=message):
        run("endless", name)
