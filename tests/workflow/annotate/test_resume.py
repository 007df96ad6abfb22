import json
import pickle
import re
from pathlib import Path

import pytest
from spacy.language import Language

from tests import toy


def texts(folder):
    lines = b"".join(path.read_bytes() for path in sorted(Path(folder).glob("part-*")))
    return [json.loads(line)["text"] for line in lines.splitlines()]


@pytest.fixture
def command(cli, model_path):
    Path("in.txt").write_text("\n".join(toy.TEXTS[:9]))
    return "annotate", model_path, "in.txt", "out", "--part-size", 3


@pytest.mark.parametrize("suffix", ["jsonl", "spacy"])
def test_a_damaged_part_is_written_again_with_force(cli, command, suffix):
    cli(*command, "--format", suffix)
    part = Path(f"out/part-00001.{suffix}")
    whole = part.read_bytes()
    part.write_bytes(whole[:-1])
    assert "is damaged, or was edited" in cli(*command, "--format", suffix, status=1)
    assert "written now: 1 of 3" in cli(*command, "--format", suffix, "--force")
    assert part.read_bytes() == whole


def test_one_changed_label_or_a_damaged_receipt_is_noticed(cli, command):
    cli(*command)
    part = Path("out/part-00000.jsonl")
    part.write_bytes(part.read_bytes().replace(b"PER", b"LOC", 1))
    Path("out/.state/receipt-00002.json").write_text("")
    assert "written now: 2 of 3" in cli(*command, "--force")
    assert "written now: 0 of 3" in cli(*command)


def test_files_that_a_desktop_leaves_are_ignored(cli, nlp):
    nlp.to_disk("model")
    Path("in").mkdir()
    Path("in/a.txt").write_text("Chloe moved")
    cli("annotate", "model", "in", "out")
    for folder in ("model", "model/vocab", "in", "out", "out/.state"):
        for name in (".DS_Store", "._a.txt", "._part-00000.jsonl", "Thumbs.db", "desktop.ini"):
            Path(folder, name).write_bytes(b"\0\5")
    assert cli("annotate", "model", "in", "out").endswith("written now: 0 of 1\n")
    assert "not read" not in cli("annotate", "model", "in", "out")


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


def test_failed_records_are_tried_again(cli, fragile):
    FAULTS.update(huge=MemoryError(), bad=ValueError("never"))
    assert re.search("Annotated 4 texts.*\n2 texts failed.*MemoryError", cli(*fragile, status=3))
    del FAULTS["huge"]
    SEEN.clear()
    assert re.search("5 texts.*\n.*written now: 1 of 2\n1 text failed", cli(*fragile, status=3))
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
    assert not list(Path("out").glob("[!.]*"))
    FAULTS.clear()
    assert re.fullmatch("Annotated 6 texts. The results are in 2 files.*\n", cli(*fragile))
