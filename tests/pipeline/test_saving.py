import copy
import json
import pickle
import shutil
import subprocess
import sys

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
    tokenizer = nlp.config["nlp"]["tokenizer"]["@tokenizers"]
    from_bytes = toy.blank(tokenizer=tokenizer).from_bytes(nlp.to_bytes())
    for loaded in [*copies, from_pipe_bytes, from_bytes]:
        assert_close(toy.scored(loaded.pipe(toy.TEXTS)), expected)
        assert loaded.get_pipe("crf_ner").labels == ("LOC", "PER")


_UNPICKLE = """
import pickle, sys
nlp = pickle.load(sys.stdin.buffer)
print(nlp("Chloe moved to Oslo .").ents[0]._.crf_confidence)
"""


def test_a_pickled_pipeline_gives_confidences_in_a_new_process(trained):
    command = [sys.executable, "-c", _UNPICKLE]
    confidence = float(subprocess.check_output(command, input=pickle.dumps(trained)))
    assert confidence == pytest.approx(trained("Chloe moved to Oslo .").ents[0]._.crf_confidence)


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
        ("cfg", with_fields(format_version=3), "format version 3.* Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_error(model_path, tmp_path, file, change, message):
    path = shutil.copytree(model_path, tmp_path / "model") / "crf_ner" / file
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(ValueError, match=f"model.crf_ner: this model .*{message}"):
        spacy.load(tmp_path / "model")


def test_loads_and_goes_on_training_after_inference_mode(model_path):
    with torch.inference_mode():
        nlp = spacy.load(model_path)
        assert toy.entities(nlp(toy.TEXTS[0])) == [("Ada Brook", "PER"), ("Lyon", "LOC")]
    assert toy.fit(nlp, toy.examples(nlp), steps=2)(toy.TEXTS[0]).ents


def test_a_users_keys_in_cfg_are_saved_and_settings_still_come_from_the_config(nlp, tmp_path):
    nlp.get_pipe("crf_ner").cfg["owner"] = {"team": "legal"}
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={"components.crf_ner.threshold": 0.5})
    expected = {
        "threshold": 0.5,
        "incorrect_spans_key": "incorrect_spans",
        "owner": {"team": "legal"},
    }
    assert loaded.get_pipe("crf_ner").cfg == expected


def test_the_heads_that_only_train_are_not_saved(trained):
    saved = trained.get_pipe("crf_ner").to_bytes(exclude=["vocab"])
    assert toy.module(trained).output.weight.detach().numpy().tobytes() in saved
    for head in (toy.module(trained).next_word, toy.module(trained).next_tag):
        assert head.next.weight.detach().numpy().tobytes() not in saved
