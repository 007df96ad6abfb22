"""Exported wheels, installed outside the checkout and run without torch or the plugin."""

import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow.export import export
from tests import nested, toy
from tests.model.test_encoders import CNN, head
from tests.model.test_subwords import pretrained_pipeline

TEXTS = [
    *toy.TEXTS[::9],
    "",
    "<b>ADA BROOK</b> MOVED TO OSLO. Ben\nOkafor|Porto",
    "Oslo Lyon. Porto",
    "Friends of the Bank of Oslo met .",
]
RUN = """
import importlib.metadata, json, multiprocessing, pickle, sys

sys.modules.update(dict.fromkeys(sys.argv[1].split()))  # Importing these now fails.
if "spacy_crf_ner" in sys.argv[1]:
    found = importlib.metadata.Distribution.discover
    importlib.metadata.Distribution.discover = lambda **options: (
        d for d in found(**options) if d.name not in ("spacy-crf-ner", "spacy-transformers")
    )
import spacy

def read(docs):
    return [
        [len(doc), *([e.start_char, e.end_char, e.label_, e._.crf_confidence] for e in found)]
        for doc in docs
        for found in [[*doc.ents, *doc.spans.get("mine", ())]]
    ]

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn" if sys.argv[1] else None)
    texts, results = json.loads(sys.argv[2]), {}
    pipelines = {name: spacy.load(name) for name in sys.argv[3:]}
    for name, nlp in pipelines.items():
        results[name] = read(nlp.pipe(texts))
    for name in ("en_spans", "en_pretrained", "en_words", "en_vectors"):
        rows = pipelines[name].pipeline[-1][1].extract(texts)
        results[f"extract {name}"] = [[[*e[:3], e.confidence] for e in row] for row in rows]
    results["redacted"] = [
        pipelines[f"en_{name}"].get_pipe(pipe).redact(text, threshold=0.5)
        for name, pipe, text in [("ruled", "crf_ner", texts[0]), ("spans", "crf_spans", texts[-1])]
    ]
    name, nlp = next(iter(pipelines.items()))
    nlp.to_disk("again")
    results["copies"] = [
        read(map(pickle.loads(pickle.dumps(nlp)), texts)),
        read(nlp.pipe(texts, n_process=2, batch_size=2)),
        read(spacy.load("again").pipe(texts)),
    ]
    strict = spacy.load(name, config={"components.crf_ner.threshold": 1.0})
    results["strict"] = read(strict.pipe(texts))
    print(json.dumps(results))
"""


def read(docs):
    return [
        [len(doc), *([e.start_char, e.end_char, e.label_, e._.crf_confidence] for e in found)]
        for doc in docs
        for found in [[*doc.ents, *doc.spans.get("mine", ())]]
    ]


def wheel_metadata(path):
    with zipfile.ZipFile(path) as wheel:
        return wheel.read(next(n for n in wheel.namelist() if n.endswith("/METADATA"))).decode()


def close_to(readings):
    return [[pytest.approx(item, abs=0.01) for item in doc] for doc in readings]


@pytest.fixture(scope="module")
def installed(tmp_path_factory, trained_spans):
    """The folder that the wheels are installed in, and what each one's source reads."""
    folder = tmp_path_factory.mktemp("export")
    with tarfile.open(Path(__file__).parents[1] / "released/v1/saved.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    nlp = toy.train(toy.blank(tokenizer=toy.OURS))
    nlp.add_pipe("sentencizer", first=True)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "VERB", "pattern": "moved"}])
    nlp.to_disk(folder / "ruled")
    toy.train(pretrained_pipeline(folder / "encoder")).to_disk(folder / "pretrained")
    spans = nested.blank(spans_key="mine", set_ents=True).from_bytes(trained_spans.to_bytes())
    spans.to_disk(folder / "spans")
    names = ["ruled", "pretrained", "spans", "words", "characters", "vectors", "segmenter"]
    wheels = [
        export(folder / n, folder / "dist", name=n, version=f"{i}.0") for i, n in enumerate(names)
    ]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", folder / "site", *wheels], check=True)
    (folder / "site/run.py").write_text(RUN)
    return folder, {f"en_{name}": read(spacy.load(folder / name).pipe(TEXTS)) for name in names}


@pytest.mark.parametrize("missing", ["torch numba transformers spacy_crf_ner", ""])
def test_wheels_live_side_by_side_and_predict_as_their_sources(installed, missing):
    folder, expected = installed
    command = [sys.executable, "site/run.py", missing, json.dumps(TEXTS), *expected]
    found = json.loads(subprocess.check_output(command, cwd=folder))
    assert sum(map(len, expected["en_ruled"])) > 2 * len(TEXTS)
    assert len(expected["en_spans"][-1][1:]) == 1 + 3
    for name, readings in expected.items():
        assert found[name] == close_to(readings), name
    for name in ("en_pretrained", "en_words", "en_vectors"):
        assert found[f"extract {name}"] == close_to(doc[1:] for doc in found[name]), name
    assert found["extract en_spans"][-1] == close_to(found["en_spans"])[-1][2:]
    assert found["redacted"] == ["[PER] [VERB] to [LOC] .", "[ORG] met ."]
    assert found["copies"] == [close_to(expected["en_ruled"])] * 3
    assert {entity[2] for doc in found["strict"] for entity in doc[1:]} == {"VERB"}


def test_the_wheel_needs_only_spacy_and_names_the_split_of_each_score(cli, nlp, tmp_path):
    nlp.meta["performance"] = {"ents_f": 0.25}
    nlp.to_disk(tmp_path / "model")
    test = toy.save(tmp_path / "test.spacy", toy.MARKED)
    assert 'spacy.load("en_Toy")' in cli("export", "model", "dist", "--name", "Toy", "--test", test)
    (path,) = tmp_path.glob("dist/en_toy-0.1.0+*-py3-none-any.whl")
    fields = wheel_metadata(path).splitlines()
    with zipfile.ZipFile(path) as wheel:
        meta = json.loads(wheel.read("en_Toy/meta.json"))
    (needed,) = [line for line in fields if "Requires-Dist" in line and "extra ==" not in line]
    assert needed.startswith("Requires-Dist: spacy<")
    assert fields[-1].startswith("- `ents_f` on the test split: 100.0 (95% interval")
    assert [meta["scores"][split]["ents_f"] for split in ("dev", "test")] == [0.25, 1]
    assert meta["performance_split"] == "test"


def test_a_pipeline_on_another_encoder_is_pointed_to_distil(tmp_path):
    toy.train(toy.blank(model=head(CNN, 0)), steps=0).to_disk(tmp_path / "model")
    with pytest.raises(InputError, match="crf-ner distil"):
        export(tmp_path / "model", tmp_path / "dist", name="toy")
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(("option", "value"), [("--name", "my-model"), ("--version", "new")])
def test_a_name_or_version_that_pip_would_refuse(cli, model_path, option, value):
    output = cli("export", model_path, "dist", "--name", "toy", option, value, status=1)
    assert f"{option} takes" in output
