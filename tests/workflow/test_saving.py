"""What a saved pipeline and a wheel hold: no text of the data, and users' `$` as it was given."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from spacy.cli.train import train as spacy_train
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.tokens import Doc

from spacy_crf_ner.workflow.export import export
from spacy_crf_ner.workflow.saving import save_pipeline
from tests import toy

SECRETS = ["Zyxwvut", "4111111111111111", "qwertzuiop"]
PRIVATE = "[Zyxwvut|PER] paid with 4111111111111111 at qwertzuiop ."
ODD_NAME = "US$ a$$b ${x} ${"


def files_with(secrets, path):
    """The files in or below `path`, and in its wheels, that hold any of the secrets."""
    contents = {}
    for file in filter(Path.is_file, [Path(path), *Path(path).rglob("*")]):
        if file.suffix == ".whl":
            with zipfile.ZipFile(file) as wheel:
                contents |= {name: wheel.read(name) for name in wheel.namelist()}
        else:
            contents[str(file)] = file.read_bytes()
    assert contents
    forms = [text.lower().encode(code) for text in secrets for code in ("utf-8", "utf-32-le")]
    return [name for name, data in contents.items() if any(form in data.lower() for form in forms)]


def test_calibrate_and_export_drop_the_words_that_a_pipeline_has_met(cli, nlp, tmp_path):
    nlp(" ".join(SECRETS[:2]))
    nlp.config["paths"]["train"] = str(tmp_path / "train.spacy")
    nlp.to_disk("model")
    assert len(files_with([*SECRETS, str(tmp_path)], "model")) == 2
    gold = toy.save("gold.spacy", [*toy.MARKED[:5], PRIVATE])
    cli("calibrate", "model", gold, "out/model")
    cli("export", "model", "out", "--name", "toy", "--test", gold)
    assert files_with([*SECRETS, str(tmp_path)], "out") == []


def test_spacy_train_goes_on_from_an_oddly_named_source_and_saves_no_text(cli, nlp, tmp_path):
    source = tmp_path / ODD_NAME
    nlp.to_disk(source)
    cli("init", "config.cfg", "--source", source)
    gold = str(toy.save(tmp_path / "gold.spacy", [*toy.MARKED, PRIVATE]))
    settings = {"training.max_steps": 4, "training.eval_frequency": 2}
    spacy_train("config.cfg", "out", overrides={"paths.train": gold, "paths.dev": gold, **settings})
    assert files_with([*SECRETS, str(tmp_path)], "out") == []
    trained = spacy.load("out/model-last")
    assert toy.entities(trained(toy.TEXTS[0])) == [("Ada Brook", "PER"), ("Lyon", "LOC")]
    assert trained.meta["version"].startswith("0.1.0+")


@Language.factory("keeps_a_hash", default_config={"unit": ""})
class KeepsAHash:
    def __init__(self, nlp, name, unit):
        self.vocab, self.unit, self.key = nlp.vocab, unit, None

    def __call__(self, doc):
        return doc

    def to_disk(self, path, exclude=()):
        srsly.write_msgpack(path, self.key)

    def from_disk(self, path, exclude=()):
        self.key = srsly.read_msgpack(path)


def test_strings_that_components_and_vectors_need_stay(nlp, tmp_path):
    nlp.vocab.set_vector("pelican", np.ones(4, "f"))
    nlp.add_pipe("keeps_a_hash").key = nlp.vocab.strings.add("heron")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "BIRD", "pattern": "ibis", "id": "one"}])
    knowledge = InMemoryLookupKB(nlp.vocab, entity_vector_length=2)
    knowledge.add_entity("Q456", 1, [0, 0])
    knowledge.add_alias("Lyon", ["Q456"], [1.0])
    linker = nlp.add_pipe("entity_linker", config={"entity_vector_length": 2})
    linker.set_kb(lambda vocab: knowledge)
    linker.initialize(lambda: toy.examples(nlp, toy.MARKED[:1]), nlp=nlp)
    nlp.make_doc(" ".join(SECRETS))
    save_pipeline(nlp, tmp_path)
    assert files_with(SECRETS, tmp_path) == []
    assert Doc(nlp.vocab, SECRETS).text.split() == SECRETS
    loaded = spacy.load(tmp_path)
    assert loaded.vocab.strings[loaded.get_pipe("keeps_a_hash").key] == "heron"
    assert [loaded.vocab.strings[key] for key in loaded.vocab.vectors] == ["pelican"]
    assert loaded.get_pipe("entity_linker").kb.get_entity_strings() == ["Q456"]
    assert loaded.get_pipe("entity_ruler")(loaded.make_doc("ibis")).ents[0].id_ == "one"


def test_a_dollar_in_a_setting_survives_saving_again_and_again(nlp, tmp_path):
    nlp.add_pipe("keeps_a_hash", config={"unit": "US$ or $$"})
    for name in "ab":
        save_pipeline(nlp, tmp_path / name)
        nlp = spacy.load(tmp_path / name)
    assert nlp.get_pipe("keeps_a_hash").unit == "US$ or $$"
    with zipfile.ZipFile(export(tmp_path / "b", tmp_path, name="toy")) as wheel:
        name = next(name for name in wheel.namelist() if name.endswith("config.cfg"))
        config = spacy.util.load_config_from_str(wheel.read(name).decode())
    assert config.interpolate()["components"]["keeps_a_hash"]["unit"] == "US$ or $$"


def test_plain_pip_install_replaces_one_model_with_another(nlp, tmp_path):
    wheels = {}
    for label in ("OLD", "NEW"):
        nlp.get_pipe("crf_ner").add_label(label)
        nlp.to_disk(tmp_path / label)
        wheels[export(tmp_path / label, tmp_path, name="toy")] = label
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env", "install", "-q"]
    # The lower version last, which is the harder case.
    for wheel in sorted(wheels, reverse=True):
        subprocess.run([*pip, "--no-deps", "--no-index", "--no-compile", wheel], check=True)
        (meta,) = map(srsly.read_json, (tmp_path / "env").glob("lib/*/*/en_toy/meta.json"))
        assert ("NEW" in meta["labels"]["crf_ner"]) == (wheels[wheel] == "NEW")
    assert len(wheels) == 2


@pytest.mark.parametrize("error_after", [0.05, 0.2])
def test_a_temperature_that_makes_the_error_worse_is_not_saved(
    cli, model_path, monkeypatch, error_after
):
    class Errors:
        values = iter([0.1, error_after])
        error = property(lambda self: next(self.values))

    monkeypatch.setattr("spacy_crf_ner.training.calibration.reliability", lambda *_: Errors())
    output = cli("calibrate", model_path, toy.save("dev.spacy", toy.MARKED[:5]), "out")
    before, after = (spacy.load(path)(toy.TEXTS[0]).ents[0] for path in (model_path, "out"))
    is_kept = before._.crf_confidence == after._.crf_confidence
    assert is_kept == ("needs no change" in output) == (error_after > 0.1)
    assert f"0.1000 before, {min(error_after, 0.1):.4f} after" in output
