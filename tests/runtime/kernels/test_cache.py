"""The choice of kernels, and their cache, each in a new process on a copy of the runtime."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spacy_crf_ner import runtime

PROBE = """
from .simd import kernel
from .probe_helper import helper

@kernel
def probe(x):
    return helper(x)
"""
HELPER = "from .simd import inlined\n\n@inlined\ndef helper(x):\n    return x + {}\n"
RUN = """
from runtime.kernels.numba_kernels.probe import probe
print(probe(1), len(probe.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    folder = shutil.copytree(Path(runtime.__file__).parent, tmp_path / "runtime", ignore=ignore)
    (folder / "kernels/numba_kernels/__init__.py").write_text(
        ""
    )  # So that neither spaCy nor torch loads.
    (folder / "kernels/numba_kernels/probe.py").write_text(PROBE)
    (folder / "kernels/numba_kernels/probe_helper.py").write_text(HELPER.format(1))

    def run(cache=tmp_path / "cache"):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_the_cache_follows_a_helper_in_another_file(run, tmp_path):
    assert [run(), run()] == [["2", "0"], ["2", "1"]]
    (tmp_path / "runtime/kernels/numba_kernels/probe_helper.py").write_text(HELPER.format(5))
    assert run() == ["6", "0"]


def test_a_damaged_entry_is_compiled_again(run, tmp_path):
    run()
    (entry,) = (tmp_path / "cache").iterdir()
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)
    assert [run(), run()] == [["2", "0"], ["2", "1"]]


def test_a_cache_that_cannot_be_written_stops_nothing(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(cache=tmp_path / "file/cache") == ["2", "0"]


FIRST_USE = """
import multiprocessing, os, sys, warnings
import spacy, torch

def first_use(environment):
    assert not {"numba", "spacy_crf_ner"} & sys.modules.keys()
    os.environ.update(environment)
    with warnings.catch_warnings(record=True) as caught:
        entities = spacy.load(sys.argv[1])("Ada Brook moved to Lyon .").ents
    from spacy_crf_ner.runtime.kernels import choice
    warned = any("cannot use this Numba" in str(warning.message) for warning in caught)
    print(*entities, choice.choose_kernels().__name__.rpartition(".")[2], warned)

for environment in {}, {"NUMBA_CACHE_DIR": sys.argv[2]}, {"NUMBA_DISABLE_JIT": "1"}:
    child = multiprocessing.get_context("fork").Process(target=first_use, args=[environment])
    child.start()
    child.join()
"""


def test_short_work_waits_for_no_compiler_and_needs_no_usable_numba(model_path, tmp_path):
    command = [sys.executable, "-c", FIRST_USE, model_path, tmp_path]
    warm, cold, unusable = subprocess.check_output(command, text=True).splitlines()
    assert warm == "Ada Brook Lyon numba_kernels False"
    assert cold == "Ada Brook Lyon numpy_kernels False"
    assert not any(tmp_path.iterdir())
    assert unusable == "Ada Brook Lyon numpy_kernels True"
