"""Each benchmark runs once, on a toy corpus, with its spaCy commands in this process or a fork."""

import gzip
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from spacy.cli import app
from typer.testing import CliRunner

from tests import toy
from tests.forking import ForkedPopen
from tests.tiny_encoder import save_encoder

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
pytestmark = pytest.mark.xdist_group("benchmarks")  # They share what they train.


def columns():
    sentences = [*toy.MARKED, "[Acme Mills|ORG] sells [Danish|MISC] rye ."] * 2
    docs = [example.reference for example in toy.examples(toy.blank(), sentences)]
    rows = [
        "".join(f"{t} {t.ent_iob_}-{t.ent_type_}".rstrip("-") + "\n" for t in doc) for doc in docs
    ]
    return "".join(
        ("-DOCSTART- O\n\n" if n % 7 == 0 else "") + f"{row}\n" for n, row in enumerate(rows)
    )


def run_spacy(*arguments, python=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The toy corpora and the work folder lie in it."""
    folder = tmp_path_factory.mktemp("benchmarks")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHMARKS)
        patch.setattr(os, "environ", os.environ.copy())
        import common

        patch.setattr(common, "run_spacy", run_spacy)
        for corpus, (_, *files) in common.CORPORA.items():
            corpus = common.FOLDERS.get(corpus, corpus)
            (folder / corpus).mkdir(exist_ok=True)
            for name in files:
                # Training refuses text that is in the dev data too.
                data = columns().replace(". O", ". O" if name == files[0] else "! O").encode()
                (folder / corpus / name).write_bytes(
                    gzip.compress(data) if name.endswith(".gz") else data
                )
        yield folder


@pytest.fixture
def benchmark(folder, monkeypatch, capsys):
    monkeypatch.setattr(subprocess, "Popen", ForkedPopen)

    def run(name, *options):
        monkeypatch.setattr(sys, "argv", [name, *map(str, options)])
        runpy.run_path(str(BENCHMARKS / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "options", "last_row"),
    [
        (
            "accuracy.py",
            "--seeds 1 --peer 0 --only conll2003 documents",
            r"NFD \| ",
        ),
        ("annotate.py", "", "10,000"),
        ("confidence.py", "--among conll2003", "redact, threshold 0.001"),
        ("distil.py", "--lists 2", "terms-1"),
        ("interval.py", "--trials 1 --sizes 3", "30"),
        ("label.py", "--preset default --only start learning", "50"),
        ("ready_made.py", "--peer en_crf_web --only accuracy", "wnut17, sentences"),
        ("segmenter.py", "--peer 0", "crf_segmenter"),
        ("spans.py", "", "crf_spans"),
        ("speed.py", "--only english split peak layer threads", "`nlp.pipe`"),
        ("standalone.py", "", "Documents, over ner"),
        ("update_loop.py", "--seeds 1", "crf_ner"),
    ],
    ids=lambda value: value if value.endswith(".py") else "",
)
def test_it_runs_to_its_last_row(benchmark, folder, name, options, last_row):
    common = folder, "--work", folder / "work", "--scale", 0.01
    output = benchmark(name, *common, *options.format(folder).split())
    assert re.match(rf"\| {last_row} \| -?[\d.]+", output.splitlines()[-1]), output


def test_the_fast_peer_learns_the_toy_corpus(benchmark, folder):
    pytest.importorskip("pycrfsuite")
    options = "--work", folder / "work", "--scale", 0.01, "--only", "crfsuite"
    assert "| CRFsuite | 100.00 |" in benchmark("speed.py", folder, *options)


def test_few_labels(benchmark, folder):
    options = "--seeds", 1, "--presets", "default,encoder"
    options += "--encoder", save_encoder(folder / "frozen")
    output = benchmark(
        "few_labels.py", folder, "--work", folder / "work", "--scale", 0.01, *options
    )
    assert re.search(
        r"(?s)60 documents \| \d.*waiting_list \| \d.*\| encoder \| \d.*\n\| 0 \| \d", output
    )


def test_the_chart_has_a_point_for_each_pipeline(benchmark, tmp_path, monkeypatch):
    names = []
    monkeypatch.setattr("matplotlib.axes.Axes.annotate", lambda _, n, *a, **k: names.append(n))
    benchmark("chart.py", tmp_path / "chart.png")
    expected = ["ner", "CRFsuite", "crf_ner", "crf_ner.extract", "BERT"]
    assert [name.split(",")[0] for name in names] == expected
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_gpu_check_in_quick_mode(benchmark, monkeypatch):
    pytest.importorskip("transformers")
    run = subprocess.run

    def without_pytest(command, **options):
        return None if "pytest" in command else run(command, **options)

    monkeypatch.setattr(subprocess, "run", without_pytest)
    assert benchmark("gpu.py", "--quick").endswith("% |\n")
