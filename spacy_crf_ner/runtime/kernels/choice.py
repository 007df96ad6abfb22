"""Choosing the kernels: Numba's where they are available, and otherwise NumPy's.

Compiling takes many seconds, once for each machine. Until that has happened, NumPy answers short
work, and only a process that goes on to longer work stops to compile.
"""

import threading
import warnings
from importlib.util import find_spec
from typing import Any

from . import numpy_kernels
from .interface import Kernels

_TOKENS_BEFORE_COMPILING = 20_000


class _Choice:
    def __init__(self) -> None:
        self.kernels: Any = numpy_kernels
        self.is_final = False
        self.tokens = 0
        self.lock = threading.Lock()


_choice = _Choice()


def choose_kernels(tokens: int = 0) -> Kernels:
    """The kernels for work on this many more tokens."""
    # A thread that finds another one compiling goes on with NumPy.
    if tokens and not _choice.is_final and _choice.lock.acquire(blocking=False):
        try:
            is_first, _choice.tokens = not _choice.tokens, _choice.tokens + tokens
            if is_first or _choice.tokens > _TOKENS_BEFORE_COMPILING:
                _load_numba(may_compile=_choice.tokens > _TOKENS_BEFORE_COMPILING)
        finally:
            _choice.lock.release()
    return _choice.kernels


def warm_up() -> bool:
    """Compile the CPU kernels now and cache them on disk. Returns False if Numba cannot be used."""
    _load_numba(may_compile=True)
    return _choice.kernels is not numpy_kernels


def _load_numba(*, may_compile: bool) -> None:
    try:
        if find_spec("numba") is not None:
            from . import numba_kernels
            from .numba_kernels.warm_up import load_every_kernel

            if not load_every_kernel(may_compile=may_compile):
                return
            _choice.kernels = numba_kernels
    except MemoryError:
        raise
    except Exception as error:  # Another package may have brought a Numba of any version.
        warnings.warn(
            f"crf_ner cannot use this Numba, and runs on NumPy: {type(error).__name__}: {error}",
            stacklevel=2,
        )
    _choice.is_final = True
