"""project.yml, run by spaCy's own runner, with each command called in this process."""

import runpy
import shutil
import sys
from pathlib import Path

import pytest
import spacy
from weasel.cli import run as weasel

from spacy_crf_ner.data import read_docs

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(cli, monkeypatch):
    """Returns the text of the config that training was given, if it was started."""
    shutil.copy(ROOT / "project.yml", ".")
    shutil.copytree(ROOT / "assets/sample", "assets/sample")
    configs = []

    def call(command, capture):
        if command[1].endswith(".py"):
            monkeypatch.setattr(sys, "argv", command[1:])
            runpy.run_path(str(ROOT / command[1]), run_name="__main__")
            return
        assert command[1:3] == ["-m", "spacy"]
        arguments = command[3:]
        if arguments[0] == "train":
            configs.append(Path(arguments[1]).read_text())
        else:
            print(cli(*arguments[1:]))

    def run(step, **variables):
        overrides = {f"vars.{name}": value for name, value in variables.items()}
        weasel.project_run(Path.cwd(), step, overrides=overrides)
        return configs.pop() if configs else None

    monkeypatch.setattr(weasel, "run_command", call)
    return run


def write(name, count):
    Path(name).write_text("".join(f"{name}{i}\tB-PER\nleft\tO\n\n" for i in range(count)))
    return name


def texts(split):
    docs = read_docs(Path(f"corpus/sample/{split}.spacy"), spacy.blank("xx").vocab)
    return [doc.ents[0].text for doc in docs]


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        (["train"], [40, 5, 5]),
        (["train", "dev"], [45, 50, 5]),
        (["train", "test"], [45, 5, 50]),
        (["train", "dev", "test"], [50, 50, 50]),
    ],
)
def test_splits_that_are_not_given_come_from_the_users_data(run, given, sizes):
    run("convert", **{split: write(f"my {split}", 50) for split in given})
    splits = list(map(texts, ("train", "dev", "test")))
    assert list(map(len, splits)) == sizes
    everything = [f"my {split}{i}" for split in given for i in range(50)]
    assert sorted(text for split in splits for text in split) == sorted(everything)


def test_a_test_text_is_left_out_of_the_training_file(run, capsys):
    Path("test").write_text(Path(write("mine", 3)).read_text())
    run("convert", train=write("mine", 20), test="test")
    assert not {*texts("test")} & {*texts("train"), *texts("dev")}
    assert "is in test.spacy too" in capsys.readouterr().out


def test_too_little_data_is_an_error(run):
    with pytest.raises(AssertionError, match="too few different documents"):
        run("convert", train=write("mine", 2))


def test_it_trains_what_init_writes_or_the_config_that_is_named(run, cli):
    cli("init", "ja.cfg", "--lang", "ja")
    japanese = {"corpus": "gsd", "lang": "ja", "train": write("mine", 20)}
    run("convert", **japanese)
    run("convert", train="mine")
    assert run("train", **japanese) == Path("ja.cfg").read_text()
    assert run("train", **japanese) is None  # Nothing changed.
    for edit in ("# mine", "# edited"):
        Path("my.cfg").write_text(edit)
        assert run("train", **japanese, config="my.cfg") == edit


def test_the_tutorials_raw_text_is_all_but_its_test_data(run):
    Path("assets/downloads/wikigold").mkdir(parents=True)
    Path(write("Name", 20)).rename("assets/downloads/wikigold/wikigold.conll.txt")
    run("tutorial")
    raw = [file.read_text().strip() for file in Path("tutorial/articles").iterdir()]
    test = [doc.text for doc in read_docs(Path("tutorial/test.spacy"), spacy.blank("xx").vocab)]
    assert len(test) == 4 and sorted(raw + test) == sorted(f"Name{i} left" for i in range(20))
