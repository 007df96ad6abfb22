"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write a file to. On success it becomes `path`.

    The file that it replaces hands on its permissions. The target of a symbolic link is never
    changed. Commands write their outputs through `outputs`, which decides what may be replaced.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise OSError(f"{path}: a device or a pipe cannot be replaced. Name a file.")
    with draft_for(path) as draft:
        if path.is_file():
            draft.touch(0o600)  # A private file's text must not lie open while it is written.
        yield draft
        flush_to_disk(draft)
        copy_permissions(path, draft)
        draft.replace(path)


@contextmanager
def draft_for(path: Path) -> Iterator[Path]:
    """Yield an unused hidden path beside `path`, and remove whatever is left there afterwards."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow a link)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield draft
    finally:
        remove(draft)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def flush_to_disk(file: Path) -> None:
    with file.open("r+b") as written:
        os.fsync(written.fileno())


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode and the owner of `old`, and likewise everything inside it."""
    if not old.exists() or new.is_symlink() or old.is_dir() != new.is_dir():
        return
    for child in new.iterdir() if new.is_dir() else ():
        copy_permissions(old / child.name, child)
    if hasattr(os, "chown"):
        status = old.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # Only a member may give the group, and only root the user.
                os.chown(new, *owner)
    with suppress(PermissionError):  # Some mounts, such as FAT, have one mode for all files.
        shutil.copymode(old, new)
