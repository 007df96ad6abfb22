"""The workflows with --gpu-id, on a simulated device."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy
import srsly
import torch
from thinc.api import get_current_ops, require_cpu
from torch.testing import assert_close

from spacy_crf_ner.workflow import presets
from spacy_crf_ner.workflow.annotate import run as annotate_run
from tests import toy
from tests.shadow_device import ShadowMode

COMMANDS = {
    "train": "train gold.spacy {} --lang en --steps 2 --dev dev.spacy --test test.spacy"
    " --preset default",
    "distil": "distil terms.csv raw.txt {} --lang en --steps 2 --train gold.spacy",
    "annotate": "annotate model raw.txt {}",
}


@pytest.fixture(autouse=True)
def inputs(cli, model_path, monkeypatch):
    def small(*arguments, **options):
        """With the CPU's plan, since a GPU's larger batches would give another model."""
        config = render_config(*arguments, **options)
        config = re.sub(r"(hidden|word)_width = \d+", r"\1_width = 8", config)
        return re.sub(r"batch_words = \d+", 'batch_words = 30\ndevice = "cpu"', config)

    render_config = presets.render_config
    monkeypatch.setattr(presets, "render_config", small)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    Path("model").symlink_to(model_path)
    Path("terms.csv").write_text("Lyon,LOC\nChloe,PER")
    Path("raw.txt").write_text("\n".join(toy.TEXTS[::4]))
    for index, name in enumerate(["gold", "dev", "test"]):
        toy.save(f"{name}.spacy", toy.MARKED[index + 1 :: 16])


@pytest.mark.parametrize("name", ["train", "distil"])
def test_training_on_the_device_gives_the_cpus_weights(cli, second_device, monkeypatch, name):
    cli(*COMMANDS[name].format("cpu").split())
    assert second_device.operations == 0
    devices, update = [], spacy.Language.update

    def spy(nlp, *arguments, **options):
        devices.append(toy.module(nlp).transitions.device.type)
        return update(nlp, *arguments, **options)

    monkeypatch.setattr(spacy.Language, "update", spy)
    cli(*COMMANDS[name].format("gpu").split(), "--gpu-id", 0)
    assert second_device.operations > 0
    assert set(devices) == {"meta"}
    require_cpu()
    on_cpu, on_gpu = (toy.weights(spacy.load(f"{out}/model")) for out in ("cpu", "gpu"))
    assert_close(on_gpu, on_cpu, atol=1e-3, rtol=0)


def test_annotating_on_the_device_gives_the_cpus_entities(cli, second_device):
    cli(*COMMANDS["annotate"].format("cpu").split())
    assert second_device.operations == 0
    cli(*COMMANDS["annotate"].format("gpu").split(), "--gpu-id", 0)
    assert second_device.operations > 0
    on_cpu, on_gpu = (
        [e for record in srsly.read_jsonl(f"{out}/part-00000.jsonl") for e in record["entities"]]
        for out in ("cpu", "gpu")
    )
    assert on_gpu == [pytest.approx(entity, abs=0.01) for entity in on_cpu] != []


def test_each_task_selects_its_gpu_in_whichever_thread_runs_it(cli, second_device, monkeypatch):
    devices = []

    def in_new_threads(function, tasks, **_):
        def work(task):
            with ShadowMode():
                outcome = function(task)
            devices.append(get_current_ops().device_type)
            return outcome

        for task in tasks:
            with ThreadPoolExecutor(1) as thread:
                yield thread.submit(work, task).result()

    monkeypatch.setattr(annotate_run, "run_tasks", in_new_threads)
    cli(*COMMANDS["annotate"].format("out").split(), "--gpu-id", 0, "--part-size", 6)
    assert devices == ["gpu", "gpu"]


@pytest.mark.skipif(torch.cuda.device_count() > 7, reason="GPU 7 exists")
@pytest.mark.parametrize("name", COMMANDS)
def test_a_missing_gpu_stops_it_before_any_work(cli, name):
    output = cli(*COMMANDS[name].format("out").split(), "--gpu-id", 7, status=1)
    assert output.startswith("Error: cannot use GPU 7")
    assert not Path("out").exists()
