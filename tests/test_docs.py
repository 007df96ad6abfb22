"""The docs' `bash`, `python` and `pycon` blocks run as written, but with shorter training."""

import contextlib
import doctest
import itertools
import math
import re
import shlex
import shutil
from pathlib import Path

import pytest
import spacy.cli.train
from spacy.cli import app
from typer.main import get_command
from typer.testing import CliRunner
from weasel.util import load_project_config

from spacy_crf_ner.cli import app as our_app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run(command, steps=20):
    program, arguments = shlex.split(command)[:3], shlex.split(command)[3:]
    assert program == ["python", "-m", "spacy"]
    if arguments[0] == "train":
        arguments += ["--training.max_steps", str(steps), "--training.eval_frequency", str(steps)]
    elif "--steps" in arguments:
        arguments += ["--steps", str(steps), "--workers", "1"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{command}\n{result.output}"


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shutil.copytree(ROOT / "assets/sample", folder / "assets/sample")
    shutil.copytree(ROOT / "configs", folder / "configs")
    shutil.copy(ROOT / "project.yml", folder)
    with contextlib.chdir(folder):
        for step in load_project_config(folder)["commands"]:
            if step["name"] == "tutorial":  # It needs a download.
                continue
            assert all((folder / path).exists() for path in step["deps"]), step["deps"]
            for command in step["script"] if step["name"] != "package" else ():
                run(command, steps=100)
            assert all((folder / path).exists() for path in step.get("outputs", ()))
    return folder


def test_samples_run(after_the_demo, monkeypatch):
    monkeypatch.chdir(after_the_demo)
    for page in PAGES:
        names = {}
        for language, code in BLOCK.findall(page.read_text("utf-8")):
            if language == "bash":
                for command in code.splitlines():
                    run(command)
            elif language == "python":
                exec(compile(code, page.name, "exec"), names)
            elif language == "pycon":
                sample = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
                assert not doctest.DocTestRunner().run(sample).failed
    assert spacy.load("training/dates/model-best").get_pipe("crf_ner").labels[0] == "DATE"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_that_are_too_slow_to_run_have_valid_options(page):
    blocks = [code for language, code in BLOCK.findall(page.read_text("utf-8")) if language == "sh"]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    for line in lines:
        if line.startswith("python -m spacy crf-ner "):
            name, *arguments = shlex.split(line, comments=True)[4:]
            get_command(our_app).commands[name].make_context(name, arguments)


def test_the_worked_example_is_what_enumeration_gives():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = [re.search(rf"\| {word} \| (.*) \|", page)[1] for word in ("New", "York")]
    new, york = (dict(zip("OBI", map(int, row.split("|")), strict=True)) for row in rows)
    scores = {
        (a, b): new[a] + york[b] + (a + b == "BI")
        for a, b in itertools.product("OB", "OBI")
        if a + b != "OI"
    }
    total = sum(map(math.exp, scores.values()))
    for (a, b), score in scores.items():
        assert f"| {a} {b} | {score} | {math.exp(score) / total:.3f} |" in page
    assert f"log Z = {math.log(total):.3f}" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_is_documented():
    manual = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("reference.md", "formats.md")
    )
    for name, command in get_command(our_app).commands.items():
        assert f"`{name} " in manual
        for option in command.params:
            assert option.help, (name, option.name)
            assert not option.opts[0].startswith("--") or f"`{option.opts[0]}" in manual
