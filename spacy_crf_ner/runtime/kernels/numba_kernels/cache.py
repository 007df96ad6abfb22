"""The kernels' machine code on disk.

Numba's own cache misses a change to a helper in another file, and stops the run on a damaged
entry or a full disk. This one is keyed by all the kernels' source, and any fault is only a miss.
"""

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_HERE = Path(__file__).parent
# The kernels take constants from these.
_IMPORTED = [
    *("kernels/windows.py", "network_config.py"),
    *("text/casing.py", "text/contexts.py", "text/gaps.py", "text/word_features.py"),
]
_SOURCES = [*sorted(_HERE.glob("*.py")), *(_HERE.parents[1] / name for name in _IMPORTED)]
_CODE = sha256(b"".join(map(Path.read_bytes, _SOURCES))).digest()
_CHECKSUM_BYTES = 32
# Tried last. A background compiler leaves its work here if no other folder can be written to.
spare_folders: list[Path] = []
_may_compile = ContextVar("may_compile", default=True)


class ColdKernel(Exception):
    pass


@contextmanager
def only_cached() -> Iterator[None]:
    """Within it, a kernel that would have to be compiled raises `ColdKernel`."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


class KernelCache(NullCache):
    """A file for each kernel, signature and machine. New code overwrites the old one's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        for path in self._paths(sig, target_context):
            with suppress(OSError):
                entry = path.read_bytes()
                if entry[:_CHECKSUM_BYTES] == _checksum(payload := entry[_CHECKSUM_BYTES:]):
                    target_context.refresh()
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        if not _may_compile.get():
            raise ColdKernel(self._name)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        payload = dumps(cres._reduce())
        for path in self._paths(sig, cres.target_context):
            draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(payload) + payload)
                draft.replace(path)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """In order: a folder that cannot be written to may still be read."""
        machine = context.codegen().magic_tuple(), numba.__version__, sys.version_info[:2]
        key = sha256(repr((self._name, signature, machine)).encode()).hexdigest()[:24]
        folders = [_HERE / "__pycache__", Path(user_cache_dir("spacy_crf_ner"))]
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            folders = [Path(chosen)]
        name = f"{self._name.rpartition('.')[2]}-{key}.kernel"
        return [folder / name for folder in (*folders, *spare_folders)]


def _checksum(payload: bytes) -> bytes:
    return sha256(_CODE + payload).digest()
