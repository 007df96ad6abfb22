import random
import re
from pathlib import Path

import numpy as np
import pytest
import spacy

from spacy_crf_ner.training.calibration import reliability
from tests import toy


def test_the_calibration_error_of_a_worked_case():
    confidence, right = np.array([0.95, 0.95, 0.95, 1.0, 0.25]), np.array([1, 1, 0, 0, 1])
    assert reliability(confidence, right).error == pytest.approx(0.8 * (0.9625 - 0.5) + 0.2 * 0.75)


def test_calibrate_matches_confidence_to_precision_and_changes_no_entity(cli, model_path, trained):
    chooser = random.Random(0)
    noisy = [
        re.sub("PER|LOC", lambda m: m[0] if chooser.random() < 0.7 else "X", t)
        for t in toy.MARKED * 4
    ]
    output = cli("calibrate", model_path, toy.save("dev.spacy", noisy), "out")
    before, after = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", output).groups())
    assert after < before / 2
    nlp = spacy.load("out")
    docs = list(nlp.pipe(toy.TEXTS))
    assert list(map(toy.entities, docs)) == [toy.entities(doc) for doc in trained.pipe(toy.TEXTS)]
    assert np.mean([e._.crf_confidence for doc in docs for e in doc.ents]) == pytest.approx(
        0.7, abs=0.1
    )
    Path("out/LICENSE").write_text("mine")
    Path("link").symlink_to("out")
    again = cli("calibrate", "out", "dev.spacy", "link")
    assert Path("link").is_symlink()
    assert Path("out/LICENSE").read_text() == "mine"
    assert again.splitlines()[0] == output.splitlines()[0]


def test_calibrate_names_what_is_wrong(cli, model_path):
    toy.save("dev.spacy", toy.MARKED)
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert "is not a pipeline" in cli("calibrate", model_path, "dev.spacy", "mine", status=1)
    assert "nowhere: no such" in cli("calibrate", "nowhere", "dev.spacy", "out", status=1)
    spacy.blank("en").to_disk("blank")
    assert "no crf_ner" in cli("calibrate", "blank", "dev.spacy", "out", status=1)
    toy.blank().to_disk("untrained")
    assert "has not been trained" in cli("calibrate", "untrained", "dev.spacy", "out", status=1)
    assert not Path("out").exists()
