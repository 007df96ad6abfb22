"""The one rule by which every command writes its outputs.

- Nothing that exists is replaced without `force`. Writing the same content again replaces nothing.
- Nothing is deleted that a command did not write. A folder's manifest lists what it did write.
- The target of a symbolic link is never replaced.
- Outputs that belong together are replaced together: all the old ones leave before a new one comes.
"""

import json
import os
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

from filelock import FileLock, Timeout

from .atomic import copy_permissions, draft_for, flush_to_disk, remove
from .runtime.errors import InputError

MANIFEST = ".crf-ner-manifest.json"
_LOCK = ".lock"


def check_replaceable(path: Path, *, force: bool) -> None:
    """Raise unless `path` is free, or is an empty folder, or `force` allows replacing it."""
    if path.is_symlink():
        raise InputError(
            f"{path}: this is a symbolic link to {path.readlink()}, which will not be replaced. "
            "Remove the link, or give another name."
        )
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: a device or a pipe cannot be replaced. Name a file.")
    if not force and (path.is_file() or (path.is_dir() and any(path.iterdir()))):
        raise InputError(
            f"{path}: it exists already. Give another name, or pass `force=True` to replace it."
        )


def check_entries_replaceable(folder: Path, names: Sequence[str], *, force: bool) -> None:
    """Check these entries of `folder`. If it is a link, they may be added but not replaced."""
    for name in names:
        if folder.is_symlink() and (folder / name).exists():
            check_replaceable(folder, force=force)
        check_replaceable(folder / name, force=force)


def write_files(contents: Mapping[Path, bytes], *, force: bool) -> None:
    """Write all of these files, or none."""
    with ExitStack() as stack:
        drafts = {}
        for path, content in contents.items():
            drafts[path] = stack.enter_context(draft_for(path))
            # A private file's text must not lie open while it is written.
            drafts[path].touch(0o600 if path.is_file() else 0o666)
            drafts[path].write_bytes(content)
        _publish(drafts, force=force)


@contextmanager
def output_folder(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield an empty folder that becomes `path`. Files that the user has put there stay."""
    is_link_to_empty_folder = path.is_symlink() and path.is_dir() and not any(path.iterdir())
    if is_link_to_empty_folder or path.name in ("", ".."):
        path = path.resolve()
    with draft_for(path) as draft:
        draft.mkdir()
        yield draft
        _publish({path: draft}, force=force)


@contextmanager
def output_entries(folder: Path, *, force: bool, last: str | None = None) -> Iterator[Path]:
    """Yield an empty folder whose entries then replace those of the previous run in `folder`.

    The entry named `last` leaves first and arrives last, so it marks a complete set.
    """
    with draft_for(folder / "outputs") as staging:
        staging.mkdir()
        yield staging
        entries = sorted(staging.iterdir(), key=lambda entry: (entry.name == last, entry.name))
        replaced = [entry.name for entry in entries if _replaces(folder / entry.name, entry)]
        obsolete = [file for file in _written_files(folder) if not (staging / file.name).exists()]
        check_entries_replaceable(folder, replaced + [file.name for file in obsolete], force=force)
        _write_manifest(staging, [entry for entry in entries if entry.is_file()])
        drafts = {folder / entry.name: entry for entry in (staging / MANIFEST, *entries)}
        _publish(drafts, force=True, obsolete=obsolete)


def remove_written(folder: Path) -> None:
    """Delete what commands wrote in and below `folder`, and the folders that this leaves empty."""
    if folder.is_symlink() or not folder.is_dir():
        return
    for file in (*_written_files(folder), folder / MANIFEST, folder / _LOCK):
        file.unlink(missing_ok=True)
    for child in folder.iterdir():
        remove_written(child)
    with suppress(OSError):
        folder.rmdir()


def locked(folder: Path) -> AbstractContextManager[None]:
    """Keep other runs out of `folder`. The operating system frees the lock if the process dies."""
    return _holding(folder / _LOCK, folder, "folder")


def locked_file(file: Path) -> AbstractContextManager[None]:
    """As `locked`, for one file. The lock lies beside it, so the file may be replaced."""
    return _holding(file.with_name(f".{file.name}{_LOCK}"), file, "file")


@contextmanager
def _holding(lock_file: Path, output: Path, kind: str) -> Iterator[None]:
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{output}: another run is writing to this {kind}. "
            f"Wait for it to end, or use another {kind}."
        ) from None
    except NotImplementedError:
        warnings.warn(f"{output}: no locks here, so start no second run.", stacklevel=1)
    try:
        yield
    finally:
        lock.release()


def check_not_locked(folder: Path) -> None:
    """Fail early if another run is writing to `folder`. It creates nothing."""
    if (folder / _LOCK).exists():
        with locked(folder):
            pass


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()


def _publish(drafts: Mapping[Path, Path], *, force: bool, obsolete: Sequence[Path] = ()) -> None:
    """Move each draft to its path, in order, after moving the old outputs away in reverse order."""
    existing = [path for path in drafts if path.exists() and not path.is_symlink()]
    changed = [path for path, draft in drafts.items() if not _is_current(path, draft)]
    if not changed and not obsolete:
        return
    for path in changed:
        check_replaceable(path, force=force or not _replaces(path, drafts[path]))
        if path.exists() and path.is_dir() != drafts[path].is_dir():
            raise InputError(f"{path}: a file and a folder cannot replace each other. Move it.")
    # A link that is left has the right content already.
    drafts = {path: draft for path, draft in drafts.items() if not path.is_symlink()}
    for path, draft in drafts.items():
        _complete_draft(path, draft)

    if len(drafts) == 1 and existing and existing[0].is_file() and not obsolete:
        drafts[existing[0]].replace(existing[0])
        return
    # The first draft may be a manifest, which must outlast the files that it lists.
    leaving = [*reversed(existing[1:]), *obsolete, *existing[:1]]
    with ExitStack() as undo:
        for path in leaving:
            remove(_backup_of(path))
            path.rename(_backup_of(path))
            undo.callback(_backup_of(path).rename, path)
        for path, draft in drafts.items():
            _move_to_free_path(draft, path)
            undo.callback(path.rename, draft)
        undo.pop_all()
    for path in (*drafts, *obsolete):
        remove(_backup_of(path))


def _complete_draft(path: Path, draft: Path) -> None:
    """Give a draft its manifest, the user's own files, and the permissions of what it replaces."""
    files = _files_in(draft)
    for file in files:
        flush_to_disk(file)
    # After a kill in the middle of a replacement, the user's files are in the backup.
    previous = path if path.exists() else _backup_of(path)
    copy_permissions(previous, draft)
    if draft.is_dir():
        _write_manifest(draft, files)
        if previous.is_dir():
            _keep_user_files(previous, draft, {*_written_files(previous), previous / MANIFEST})


def _keep_user_files(old: Path, draft: Path, written: set[Path]) -> None:
    for entry in old.iterdir():
        kept = draft / entry.name
        if entry in written:
            continue
        if kept.exists():
            check_replaceable(entry, force=True)
            if entry.is_dir() != kept.is_dir():
                raise InputError(f"{entry}: a file and a folder cannot replace each other.")
        if entry.is_symlink():
            kept.symlink_to(entry.readlink())
        elif entry.is_dir():
            is_new = not kept.exists()
            kept.mkdir(exist_ok=True)
            _keep_user_files(entry, kept, written)
            shutil.copymode(entry, kept)
            if is_new and any(entry.iterdir()) and not any(kept.iterdir()):
                kept.rmdir()
        elif not kept.exists():
            try:
                kept.hardlink_to(entry)
            except OSError:  # Not every file system has hard links.
                shutil.copy2(entry, kept)


def _move_to_free_path(draft: Path, path: Path) -> None:
    """Unlike a rename, a hard link fails if another process has just written `path`."""
    try:
        os.link(draft, path)
    except OSError:  # Also for a folder, and on a file system with no hard links.
        check_replaceable(path, force=False)
        draft.rename(path)
    else:
        draft.unlink()


def _is_current(path: Path, draft: Path) -> bool:
    """Whether `path` holds all that the draft does, and nothing else from an earlier run."""
    is_complete = path.exists() and all(map(Path.is_file, _destinations(path, draft)))
    return is_complete and not _replaces(path, draft)


def _replaces(path: Path, draft: Path) -> bool:
    """Whether publishing the draft would change or delete a file, rather than only add some."""
    destinations = _destinations(path, draft)
    return any(
        old.exists() and not (old.is_file() and checksum(old) == checksum(new))
        for old, new in destinations.items()
    ) or any(file not in destinations for file in _written_files(path))


def _destinations(path: Path, draft: Path) -> dict[Path, Path]:
    return {path / file.relative_to(draft): file for file in _files_in(draft)}


def _written_files(folder: Path) -> list[Path]:
    """The files in the folder's manifest that nobody has changed since."""
    try:
        recorded = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    files = {name: folder / name for name in recorded}
    return [
        file
        for name, file in files.items()
        if file.is_file()
        and file.resolve() == folder.resolve() / name  # Not through a link, and not outside.
        and checksum(file) == recorded[name]
    ]


def _write_manifest(folder: Path, files: Sequence[Path]) -> None:
    recorded = {file.relative_to(folder).as_posix(): checksum(file) for file in files}
    (folder / MANIFEST).write_text(json.dumps(recorded, indent=2), "utf-8")


def _files_in(draft: Path) -> list[Path]:
    return [draft] if draft.is_file() else sorted(p for p in draft.rglob("*") if p.is_file())


def _backup_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.crf-ner-backup")
