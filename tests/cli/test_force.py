"""Every command follows the rule for outputs. `train` and `distil` have their own tests of it."""

from pathlib import Path

import pytest
import spacy

from tests import toy

COMMANDS = {
    "init": ("init out.cfg", "out.cfg"),
    "convert": ("convert in.conll out.spacy --lang en --dev-fraction 0.3", "out.dev.spacy"),
    "calibrate": ("calibrate model gold.spacy out", "out/meta.json"),
    "export": ("export model out --name a --version 1", "out/en_a-1-py3-none-any.whl"),
    "report": ("report model gold.spacy out.html", "out.html"),
    "suggest": ("suggest model raw.txt out.jsonl", "out.jsonl"),
    "annotate": ("annotate model raw.txt out", "out/part-00000.jsonl"),
}


@pytest.fixture(autouse=True)
def inputs(cli, model_path):
    Path("model").symlink_to(model_path)
    Path("in.conll").write_text("".join(f"Ada{n} B-PER\nleft O\n\n" for n in range(5)))
    Path("raw.txt").write_text("\n".join(toy.TEXTS[:5]))
    toy.save("gold.spacy", toy.MARKED[:5])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_is_replaced_only_with_force_and_never_through_a_link(cli, name):
    command, output = COMMANDS[name][0].split(), Path(COMMANDS[name][1])
    cli(*command)
    written = output.read_bytes()
    cli(*command)  # The same content replaces nothing.
    output.write_text("mine")
    assert "--force" in cli(*command, status=1)
    assert output.read_text() == "mine"
    output.rename("kept")
    output.symlink_to(Path("kept").absolute())
    assert "symbolic link" in cli(*command, "--force", status=1)
    assert Path("kept").read_text() == "mine"
    Path("kept").replace(output)
    cli(*command, "--force")
    assert output.read_bytes() == written


def test_calibrating_in_place_needs_force_and_keeps_the_users_files(cli, nlp):
    nlp.to_disk("mine")
    Path("mine/vocab/NOTES").write_text("mine")
    assert "--force" in cli("calibrate", "mine", "gold.spacy", "mine", status=1)
    cli("calibrate", "mine", "gold.spacy", "mine", "--force", "--version", "2.1")
    assert Path("mine/vocab/NOTES").read_text() == "mine"
    assert spacy.load("mine").meta["version"] == "2.1"


def test_annotate_starts_again_with_force_but_deletes_no_part_that_was_edited(cli):
    command = "annotate", "model", "raw.txt", "out"
    cli(*command, "--part-size", 1)
    Path("out/notes").write_text("mine")
    assert "--force" in cli(*command, status=1)
    Path("out/part-00003.jsonl").write_text("corrected")
    assert "will not be deleted" in cli(*command, "--force", status=1)
    assert len(list(Path("out").glob("part-*"))) == 5
    Path("out/part-00003.jsonl").unlink()
    assert "Annotated 5 texts" in cli(*command, "--force")
    assert {path.name for path in Path("out").glob("[!.]*")} == {"notes", "part-00000.jsonl"}
