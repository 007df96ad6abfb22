"""Outputs that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` for a file or folder. On success it becomes `path`."""
    path = path.resolve()  # A link stays a link, and "." has a name.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        if draft.is_dir() and path.is_dir():
            # No call swaps two folders. In between, the old one is aside but still whole.
            old = path.replace(draft.with_suffix(".old"))
            draft.replace(path)
            shutil.rmtree(old)
        else:
            draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)
