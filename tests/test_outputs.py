"""The rule for outputs: what may be replaced or deleted, and what a kill leaves."""

import itertools
import os
import stat
from pathlib import Path

import pytest

from spacy_crf_ner.outputs import (
    locked,
    output_entries,
    output_folder,
    remove_written,
    write_files,
)
from spacy_crf_ner.runtime.errors import InputError

OLD = {"model/weights": "old", "model/part/old": "old", "old.whl": "old", "scores": "old"}
NEW = {"model/weights": "new", "model/new": "new", "new.whl": "new", "scores": "new"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def visible(folder):
    files = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.as_posix(): Path(folder, path).read_text()
        for path in files
        if not any(part.startswith(".") for part in path.parts)
    }


def save_folder(path, files, force=False):
    with output_folder(Path(path), force=force) as draft:
        fill(draft, files)


def save_entries(path, files, force=False):
    with output_entries(Path(path), force=force, last="scores") as draft:
        fill(draft, files)


either_way = pytest.mark.parametrize("save", [save_folder, save_entries])


def test_one_file_that_exists_stops_them_all_until_forced():
    fill(".", {"b": "mine"})
    contents = {Path("a"): b"new", Path("b"): b"new"}
    with pytest.raises(InputError, match=r"b: it exists.*force=True"):
        write_files(contents, force=False)
    assert (list(Path().iterdir()), visible(".")) == ([Path("b")], {"b": "mine"})
    write_files(contents, force=True)
    write_files(contents, force=False)  # The same again.
    assert (len(list(Path().iterdir())), visible(".")) == (2, {"a": "new", "b": "new"})


@either_way
def test_force_deletes_only_what_was_written_and_not_changed_since(save):
    save("out", {**OLD, "model/edited": "old"})
    mine = dict.fromkeys(
        ["notes", "mine.whl", "model/LICENSE", "model/docs/a", "model/edited"], "me"
    )
    fill("out", mine)
    Path("out/model/link").symlink_to("nowhere")
    with pytest.raises(InputError, match="force=True"):
        save("out", NEW)
    assert visible("out") == OLD | mine
    save("out", NEW, force=True)
    save("out", NEW)
    assert visible("out") == NEW | mine
    assert Path("out/model/link").is_symlink()
    assert not Path("out/model/part").exists()
    remove_written(Path("out"))
    assert visible("out") == mine


@either_way
def test_adding_to_a_folder_replaces_nothing(save):
    fill("out", {"model/LICENSE": "mine"})
    save("out", NEW)
    assert visible("out") == {**NEW, "model/LICENSE": "mine"}


@either_way
@pytest.mark.parametrize("link", ["", "model", "model/weights", "scores"])
def test_the_target_of_a_link_is_never_replaced(save, link):
    save("real", OLD)
    Path("out", link).parent.mkdir(parents=True, exist_ok=True)
    Path("out", link).symlink_to(Path("real", link).absolute())
    with pytest.raises(InputError, match="symbolic link"):
        save("out", NEW, force=True)
    assert visible("real") == OLD
    assert Path("out", link).is_symlink()


@either_way
def test_a_link_to_an_empty_folder_can_be_filled(save):
    Path("scratch").mkdir()
    Path("out").symlink_to("scratch")
    save("out", NEW)
    assert visible("scratch") == NEW


@either_way
def test_a_replaced_folder_and_its_files_keep_their_modes(save):
    save("out", OLD)
    modes = {Path("out/model"): 0o700, Path("out/model/weights"): 0o600, Path("out/scores"): 0o640}
    for path, mode in modes.items():
        path.chmod(mode)
    save("out", NEW, force=True)
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes


@either_way
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_moment_mixes_no_runs_and_loses_no_file_of_the_user(save):
    mine = {"model/LICENSE": "mine"}
    for moves in itertools.count():
        out = f"out{moves}"
        save(out, OLD)
        fill(out, mine)
        if not (child := os.fork()):
            die_after(moves, lambda out=out: save(out, NEW, force=True))
        was_killed = os.waitpid(child, 0)[1]
        left = visible(out)
        assert not {"old", "new"} <= set(left.values())
        assert "scores" not in left or left in (OLD | mine, NEW | mine)
        save(out, NEW, force=True)
        assert visible(out) == NEW | mine
        if not was_killed:
            break
    assert moves > 1


def die_after(moves, run):
    counter, rename = itertools.count(), Path.rename
    Path.rename = lambda *paths: os._exit(1) if next(counter) == moves else rename(*paths)
    try:
        run()
    finally:
        os._exit(0)


def test_an_error_while_saving_puts_the_old_outputs_back():
    save_entries("out", OLD)
    Path("out/new.whl").mkdir()
    with pytest.raises(InputError, match="a file and a folder"):
        save_entries("out", NEW, force=True)
    assert visible("out") == OLD


def test_a_second_run_is_locked_out():
    with locked(Path("out")), pytest.raises(InputError, match="another run"), locked(Path("out")):
        pass
