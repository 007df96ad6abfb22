"""Progress is shown by a clock that the tests move."""

import io
import re
import sys
from pathlib import Path

import pytest

from spacy_crf_ner import progress
from spacy_crf_ner.progress import Progress, track
from tests import toy


class Clock:
    def __init__(self):
        self.now, self.tick = 0.0, 0.0

    def __call__(self):
        self.now += self.tick
        return self.now


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in ("progress", "workflow.train.progress", "workflow.annotate.worker"):
        monkeypatch.setattr(f"spacy_crf_ner.{module}.monotonic", clock)
    return clock


def test_a_pipe_gets_a_few_lines_with_the_true_time_left(clock, capsys):
    for _ in track(range(3600), "Working", "texts"):
        clock.now += 1
    out, err = capsys.readouterr()
    lines = err.splitlines()
    assert lines[0] == "  Working: 0% (15 of 3,600 texts), about 1 h 0 min left"
    assert 8 < len(lines) < 20 and not out and "\r" not in err
    for line in lines[4:-1]:
        done, minutes = re.search(r"\(([\d,]+) of.* about (\d+) min", line).groups()
        assert int(minutes) == round((3600 - int(done.replace(",", ""))) / 60)


def test_quick_work_shows_nothing(clock, capsys):
    for _ in track(range(10), "Working"):
        clock.now += 1
    assert capsys.readouterr() == ("", "")


def test_starting_up_and_resumed_work_do_not_count_as_speed(clock, capsys):
    stage = Progress("Working", 1000)
    clock.now += 100
    stage.update(0)
    stage.skip(900)
    clock.now += 20
    stage.advance(50)
    assert capsys.readouterr().err == "  Working: 95%, about 20 s left\n"


def test_a_terminal_gets_a_bar_that_is_wiped(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    for _ in track(range(10), "Working"):
        clock.now += 10
    *frames, wiped, rest = terminal.getvalue().split("\r")
    assert any(re.fullmatch(r"  Working \|.{15}\| 50%, about 50 s left *", f) for f in frames)
    assert not (wiped + rest).strip() and "\n" not in terminal.getvalue()


@pytest.mark.parametrize(
    ("command", "stage"),
    [
        ("annotate MODEL raw.txt out", "Annotating"),
        ("suggest MODEL raw.txt out.jsonl", "Running the model"),
        ("calibrate MODEL gold.spacy out", "Running the model"),
        ("convert gold.conll out.spacy --lang en", "Reading"),
        ("convert gold.jsonl out.spacy --lang en", "Converting"),
    ],
)
def test_commands_show_it_in_a_pipe(cli, model_path, clock, command, stage):
    Path("raw.txt").write_text("\n".join(toy.TEXTS))
    Path("gold.conll").write_text("".join(f"Ada B-PER\nis O\n{n} O\n\n" for n in range(40)))
    records = (f'{{"text": "Ada is {n}", "label": [[0, 3, "PER"]]}}\n' for n in range(40))
    Path("gold.jsonl").write_text("".join(records))
    toy.save("gold.spacy", toy.MARKED)
    clock.tick = progress._MIN_LINE_SECONDS / 5
    output = cli(*(model_path if word == "MODEL" else word for word in command.split()))
    percents = [int(n) for n in re.findall(rf"{stage}: (\d+)%.*, about .* left", output)]
    assert len(set(percents)) > 2 and percents == sorted(percents)
