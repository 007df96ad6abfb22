"""Choosing the kernels: Numba's where they are available, and otherwise NumPy's.

Compiling takes many seconds, once for each machine, and no prediction waits for it. NumPy answers
meanwhile. Once a process has done more than a short script's work, it starts a compiler beside it.
"""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from . import numpy_kernels
from .compiler import Compiler
from .interface import Kernels

_TOKENS_BEFORE_COMPILING = 20_000


class _Choice:
    def __init__(self) -> None:
        self.kernels: Any = numpy_kernels
        self.is_final = False
        self.start_again()

    def start_again(self) -> None:
        """A forked child cannot wait for its parent's compiler, or for a lock held at the fork."""
        self.tokens = 0
        self.compiler: Compiler | None = None
        self.lock = threading.Lock()


_choice = _Choice()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_choice.start_again)


def choose_kernels(tokens: int = 0) -> Kernels:
    """The kernels for work on this many more tokens."""
    # A thread that finds another one loading them goes on with NumPy.
    if tokens and not _choice.is_final and _choice.lock.acquire(blocking=False):
        try:
            with _or_numpy():
                _advance(tokens)
        finally:
            _choice.lock.release()
    return _choice.kernels


def warm_up() -> bool:
    """Compile the CPU kernels now and cache them on disk. Returns False if Numba cannot be used."""
    with _or_numpy():
        _load_numba(may_compile=True)
    return _choice.kernels is not numpy_kernels


def _advance(tokens: int) -> None:
    is_first, _choice.tokens = not _choice.tokens, _choice.tokens + tokens
    if is_first:
        _load_numba(may_compile=False)
    if _choice.is_final or _choice.tokens <= _TOKENS_BEFORE_COMPILING:
        return
    if _choice.compiler is None:
        _choice.compiler = Compiler()
    elif not _choice.compiler.is_running():
        from .numba_kernels.cache import spare_folders

        spare_folders.append(_choice.compiler.spare_folder)
        _load_numba(may_compile=False)
        spare_folders.remove(_choice.compiler.spare_folder)
        if not _choice.is_final:
            raise OSError("the process that compiles its kernels failed. Call warm_up() first.")


def _load_numba(*, may_compile: bool) -> None:
    if find_spec("numba") is not None:
        from . import numba_kernels
        from .numba_kernels.warm_up import load_every_kernel

        if not load_every_kernel(may_compile=may_compile):
            return
        _choice.kernels = numba_kernels
    _settle()


def _settle() -> None:
    _choice.is_final = True
    if _choice.compiler is not None:
        _choice.compiler.close()


@contextmanager
def _or_numpy() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Another package may have brought a Numba of any version.
        _settle()
        warnings.warn(
            f"crf_ner cannot use this Numba, and runs on NumPy: {type(error).__name__}: {error}",
            stacklevel=3,
        )
