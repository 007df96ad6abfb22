import json
import pickle
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest
from spacy.language import Language

from tests import toy

DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "zeroed": lambda data: bytes(len(data)),
}
LINE_DAMAGE = {
    "last line lost": lambda data: b"".join(data.splitlines(keepends=True)[:-1]),
    "lines swapped": lambda data: b"".join(reversed(data.splitlines(keepends=True))),
}


def texts(folder):
    lines = b"".join(path.read_bytes() for path in sorted(Path(folder).glob("part-*")))
    return [json.loads(line)["text"] for line in lines.splitlines()]


def as_version_010(folder):
    """It kept each part's failures, and no checksum."""
    for receipt in Path(folder).glob(".state/receipt-*"):
        failures = json.loads(receipt.read_text())["failures"]
        rows = (dict(zip(("file", "line", "cause"), row, strict=True)) for row in failures)
        old = receipt.with_name(receipt.name.replace("receipt", "failures") + "l")
        old.write_text("".join(json.dumps(row) + "\n" for row in rows))
        receipt.unlink()


@pytest.fixture
def command(cli, model_path):
    Path("in.txt").write_text("\n".join(toy.TEXTS[:9]))
    return "annotate", model_path, "in.txt", "out", "--part-size", 3


@pytest.fixture
def released(cli):
    with tarfile.open(Path(__file__).parents[1] / "released/v1/saved.tar.xz") as archive:
        archive.extractall(filter="data")
    return "annotate", "words", "unlabelled.txt", "half-annotated", "--part-size", 5


@pytest.mark.parametrize("old", [False, True], ids=["checksum", "no checksum"])
@pytest.mark.parametrize("suffix", ["jsonl", "spacy"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_part_is_written_again_with_force(cli, command, damage, suffix, old):
    cli(*command, "--format", suffix)
    if old:
        as_version_010("out")
    part = Path(f"out/part-00001.{suffix}")
    whole = part.read_bytes()
    part.write_bytes(DAMAGE[damage](whole))
    assert "is damaged, or was edited" in cli(*command, "--format", suffix, status=1)
    assert "9 records in 3 parts (1 written now)" in cli(*command, "--format", suffix, "--force")
    assert part.read_bytes() == whole


def test_one_changed_label_or_a_damaged_receipt_is_noticed(cli, command):
    cli(*command)
    part = Path("out/part-00000.jsonl")
    part.write_bytes(part.read_bytes().replace(b"PER", b"LOC", 1))
    Path("out/.state/receipt-00002.json").write_text("")
    assert "(2 written now)" in cli(*command, "--force")
    assert "(0 written now)" in cli(*command)


@pytest.mark.parametrize("damage", [*DAMAGE, *LINE_DAMAGE])
def test_the_parts_of_a_released_folder_are_verified(cli, released, damage):
    part = Path("half-annotated/part-00002.jsonl")
    part.write_bytes((DAMAGE | LINE_DAMAGE)[damage](part.read_bytes()))
    assert "20 records in 4 parts (3 written now)" in cli(*released, "--force")
    assert texts("half-annotated") == texts("annotated")


def test_files_that_a_desktop_leaves_are_ignored(cli, nlp):
    nlp.to_disk("model")
    Path("in").mkdir()
    Path("in/a.txt").write_text("Chloe moved")
    cli("annotate", "model", "in", "out")
    for folder in ("model", "model/vocab", "in", "out", "out/.state"):
        for name in (".DS_Store", "._a.txt", "._part-00000.jsonl", "Thumbs.db", "desktop.ini"):
            Path(folder, name).write_bytes(b"\0\5")
    assert cli("annotate", "model", "in", "out").endswith("(0 written now), 0 failed\n")
    assert "not read" not in cli("annotate", "model", "in", "out")


def test_a_released_run_that_counted_such_a_file_resumes(cli, released):
    Path("words/.DS_Store").write_bytes(b"\0\5")
    files = filter(Path.is_file, sorted(Path("words").rglob("*")))
    digest = sha256(b"".join(sha256(path.read_bytes()).digest() for path in files)).hexdigest()
    run = Path("half-annotated/.state/run.json")
    run.write_text(json.dumps({**json.loads(run.read_text()), "model": digest}))
    assert "(2 written now)" in cli(*released)


def test_a_released_run_over_a_stray_cr_goes_on_as_it_began(cli, released):
    lines = [b"Ada\rleft\n", b"Chloe\n"]
    Path("in.txt").write_bytes(b"".join(lines))
    segments = json.dumps([("in.txt", sha256(line).hexdigest()) for line in lines])
    run = json.loads(Path("half-annotated/.state/run.json").read_text())
    run |= {"part-size": 1, "input": sha256(segments.encode()).hexdigest()}
    Path("out/.state").mkdir(parents=True)
    Path("out/.state/run.json").write_text(json.dumps(run))
    cli("annotate", "words", "in.txt", "out", "--part-size", 1)
    assert texts("out") == ["Ada\rleft", "Chloe"]


FAULTS, SEEN = {}, []


@Language.component("fails_for_now")
def fails_for_now(doc):
    SEEN.append(doc.text)
    for word, error in FAULTS.items():
        if word in doc.text:
            raise error
    return doc


@pytest.fixture
def fragile(cli, nlp):
    nlp.add_pipe("fails_for_now")
    nlp.to_disk("model")
    Path("in.txt").write_text("a\nhuge\nb\nc\nbad\nd")
    yield "annotate", "model", "in.txt", "out", "--part-size", 3
    FAULTS.clear()


@pytest.mark.parametrize("old", [False, True], ids=["checksum", "no checksum"])
def test_failed_records_are_tried_again(cli, fragile, old):
    FAULTS.update(huge=MemoryError(), bad=ValueError("never"))
    assert "4 records in 2 parts (2 written now), 2 failed" in cli(*fragile, status=3)
    if old:
        as_version_010("out")
    del FAULTS["huge"]
    SEEN.clear()
    assert "5 records in 2 parts (1 written now), 1 failed" in cli(*fragile, status=3)
    assert texts("out") == ["a", "huge", "b", "c", "d"]
    assert "bad" in SEEN
    assert "c" not in SEEN  # A record that is bad for good does not cost its part again.
    assert json.loads(Path("out/failures.jsonl").read_text())["line"] == 5
    FAULTS.clear()
    cli(*fragile)
    assert not Path("out/failures.jsonl").exists()


def test_a_broken_machine_stops_the_run_and_blames_no_record(cli, fragile):
    FAULTS[""] = pickle.UnpicklingError("pickle data was truncated")
    assert "UnpicklingError: pickle data was truncated" in cli(*fragile, status=1)
    assert [path.name for path in Path("out").iterdir()] == [".state"]
    FAULTS.clear()
    assert "6 records in 2 parts (2 written now), 0 failed" in cli(*fragile)
