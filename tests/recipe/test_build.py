import gzip
import itertools
import json

import pytest
import spacy
import torch

from recipe import batches, fitting
from recipe import build as recipe
from spacy_crf_ner.runtime.errors import InputError
from tests import toy
from tests.model.test_subwords import save_model

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")

PEOPLE, PLACES = ["Ada Brook", "Marta", "Tom Hill"], ["Lyon", "New York", "Porto"]
TEXTS = [
    f"Then {person} moved to {place}. It rained.\n\nWe saw {place} with {person}."
    for person, place in itertools.product(PEOPLE, PLACES)
] * 6


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "_BATCH_TOKENS", 256)
    monkeypatch.setattr(batches, "_POOL_TOKENS", 2000)
    monkeypatch.setattr(fitting, "_WARM_UP_STEPS", 2)
    # Muon works in bfloat16, which most CPUs emulate slowly.
    monkeypatch.setattr(fitting, "_HIDDEN_MATRICES", ("hidden.weight",))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").mkdir()
    (tmp_path / "text/a.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    terms = [f"{name},PERSON" for name in PEOPLE] + [f"{name},GPE" for name in PLACES]
    (tmp_path / "terms.csv").write_text("\n".join(["term,label", *terms]))
    subwords = str(save_model(tmp_path / "encoder"))

    def run(output="out", log=lambda _: None, **options):
        folders = tmp_path / "text", tmp_path / "text/entities", tmp_path / output
        recipe.build(*folders, subwords=subwords, log=log, **options)
        return spacy.load(output)

    return run


def test_it_learns_from_a_teacher_and_saves_none_of_the_text(build, tmp_path):
    nlp = build(teacher="terms.csv", steps=30)
    assert toy.entities(nlp("We saw Porto with Ada Brook.")) == [
        ("Porto", "GPE"),
        ("Ada Brook", "PERSON"),
    ]
    saved = gzip.decompress((tmp_path / "text/entities/a.jsonl.jsonl.gz").read_bytes())
    found = [TEXTS[0][start:end] for start, end, _ in json.loads(saved.splitlines()[0])]
    assert found == ["Ada Brook", "Lyon", "Lyon", "Ada Brook"]
    files = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    for secret in (b"moved", b"Brook", bytes(tmp_path)):
        assert not any(secret in content for content in (*files, nlp.to_bytes(exclude=["vocab"])))
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_stopped_run_goes_on_from_the_saved_entities_to_the_same_weights(build, monkeypatch):
    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 8)
    whole = build("whole", teacher="terms.csv", steps=12)

    def stop(line):
        if line.startswith("Step 8 "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(steps=12, log=stop)
    lines = []
    resumed = build(steps=12, log=lines.append)
    assert [line.split()[1] for line in lines if line.startswith("Step")] == ["12"]
    torch.testing.assert_close(toy.weights(resumed), toy.weights(whole), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (None, "Name a teacher to label a.jsonl"),
        (["[]"], "it has 1 lines, for 54 texts"),
        (["[]", '[[0, 999, "GPE"]]'] * 27, r"gz:2: expected a list of \[start, end, label\]"),
        (["[]"] * 54, "too few texts have entities"),
    ],
)
def test_entities_that_do_not_fit_the_text_are_refused(build, tmp_path, lines, message):
    if lines is not None:
        (tmp_path / "text/entities").mkdir()
        saved = gzip.compress("\n".join(lines).encode())
        (tmp_path / "text/entities/a.jsonl.jsonl.gz").write_bytes(saved)
    with pytest.raises(InputError, match=message):
        build()
