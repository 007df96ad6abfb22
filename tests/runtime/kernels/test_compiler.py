"""Compiling beside the caller, on a copy of the runtime that has one small kernel."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spacy_crf_ner import runtime

# Compiling goes on only once the file "go" exists, and leaves the process's id behind.
WARM_UP = """
import os, pathlib, time
from .cache import ColdKernel, only_cached
from .simd import kernel

@kernel
def probe(x):
    return x + 1

def load_every_kernel(*, may_compile):
    if may_compile:
        pathlib.Path(f"compiler-{os.getpid()}").touch()
        while not os.path.exists("go"):
            time.sleep(0.01)
        return probe(1) == 2
    try:
        with only_cached():
            return probe(1) == 2
    except ColdKernel:
        return False
"""
START = """
import glob, os, pathlib, sys, time
from runtime.kernels.choice import choose_kernels

def kind():
    time.sleep(0.01)
    return choose_kernels(30_000).__name__.rpartition(".")[2]

def wait_for(is_done):
    deadline = time.monotonic() + 120
    while not is_done():
        assert time.monotonic() < deadline
"""


@pytest.fixture
def run(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    folder = shutil.copytree(Path(runtime.__file__).parent, tmp_path / "runtime", ignore=ignore)
    for package in ("numba_kernels", "numpy_kernels"):  # So that neither spaCy nor torch loads.
        (folder / "kernels" / package / "__init__.py").write_text("")
    (folder / "kernels/interface.py").write_text("Kernels = None")
    (folder / "kernels/numba_kernels/warm_up.py").write_text(WARM_UP)
    (tmp_path / "tmp").mkdir()

    def run(code, cache=tmp_path / "cache"):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "TMPDIR": str(tmp_path / "tmp")}
        command = [sys.executable, "-B", "-c", START + code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=150
        )
        assert not done.returncode, done.stderr
        return done

    return run


@pytest.mark.parametrize("is_writable", [True, False])
def test_numpy_answers_until_another_process_has_compiled(run, tmp_path, is_writable):
    (tmp_path / "file").touch()
    code = """
wait_for(lambda: kind() and glob.glob("compiler-*"))
print(kind(), os.path.exists(f"compiler-{os.getpid()}"))
pathlib.Path("go").touch()
wait_for(lambda: kind() == "numba_kernels")
"""
    done = run(code, tmp_path / ("cache" if is_writable else "file/cache"))
    assert (done.stdout, done.stderr) == ("numpy_kernels False\n", "")
    assert any(tmp_path.glob("cache/*.kernel")) == is_writable
    assert not any((tmp_path / "tmp").iterdir())


def test_a_script_exits_at_once_and_leaves_no_compiler(run, tmp_path):
    run('wait_for(lambda: kind() and glob.glob("compiler-*"))')
    (compiler,) = tmp_path.glob("compiler-*")
    assert not Path("/proc", compiler.name.removeprefix("compiler-")).exists()
    assert not any((tmp_path / "tmp").iterdir())


def test_the_compiler_ends_with_a_parent_that_runs_no_exit_handler(run, tmp_path):
    run('wait_for(lambda: kind() and glob.glob("compiler-*")); os._exit(0)')
    deadline = time.monotonic() + 60
    while any((tmp_path / "tmp").iterdir()):  # Its last act is to remove its folder.
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_program_with_no_python_executable_says_so_and_goes_on(run):
    done = run('sys.executable = "uwsgi"; print(kind(), kind())')
    assert done.stdout == "numpy_kernels numpy_kernels\n"
    assert "no Python executable" in done.stderr
