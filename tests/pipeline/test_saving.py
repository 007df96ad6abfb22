import copy
import json
import pickle
import shutil

import pytest
import spacy
import torch
from torch.testing import assert_close

from tests import toy


def test_round_trips(either_scheme, tmp_path):
    nlp = either_scheme
    expected = toy.scored(nlp.pipe(toy.TEXTS))
    nlp.to_disk(tmp_path)
    from_pipe_bytes = toy.blank()
    from_pipe_bytes.get_pipe("crf_ner").from_bytes(nlp.get_pipe("crf_ner").to_bytes())
    copies = [spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp)), copy.deepcopy(nlp)]
    for loaded in [*copies, from_pipe_bytes, toy.blank().from_bytes(nlp.to_bytes())]:
        assert_close(toy.scored(loaded.pipe(toy.TEXTS)), expected)
        assert loaded.get_pipe("crf_ner").labels == ("LOC", "PER")


def test_loading_replaces_other_labels_and_weights(trained):
    other = toy.train(toy.blank(), ["a [cat|ANIMAL]"], steps=1)
    other("a cat")
    other.from_bytes(trained.to_bytes())
    assert_close(toy.scored(other.pipe(toy.TEXTS)), toy.scored(trained.pipe(toy.TEXTS)))


def test_a_pipe_with_no_weights_round_trips():
    nlp = toy.blank()
    nlp.get_pipe("crf_ner").add_label("X")
    assert toy.train(toy.blank().from_bytes(nlp.to_bytes()), steps=1).pipe_labels["crf_ner"] == [
        "LOC",
        "PER",
        "X",
    ]


def test_loading_unpickles_nothing(model_path, monkeypatch):
    for owner, name in [
        (pickle, "loads"),
        (pickle, "load"),
        (pickle, "Unpickler"),
        (torch, "load"),
    ]:
        monkeypatch.delattr(owner, name)
    assert spacy.load(model_path).pipe_labels == {"crf_ner": ["LOC", "PER"]}


def flip_a_bit(data):
    return data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]


def with_fields(**fields):
    return lambda data: json.dumps({**json.loads(data), **fields}).encode()


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model", lambda data: data[:1000], "damaged: it does not match its checksum"),
        ("model", flip_a_bit, "damaged: it does not match its checksum"),
        ("model", None, "damaged: its 'model' is missing"),
        ("cfg", lambda data: data[:20], "damaged: its header cannot be read"),
        ("cfg", with_fields(labels=["PER"]), "damaged: it does not match its checksum"),
        ("cfg", with_fields(format_version=2), "format version 2.* Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_error(model_path, tmp_path, file, change, message):
    path = shutil.copytree(model_path, tmp_path / "model") / "crf_ner" / file
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(ValueError, match=f"model.crf_ner: this model .*{message}"):
        spacy.load(tmp_path / "model")
