"""The `pretrained` preset, on a tiny model made on the spot."""

import json
import shutil

import numpy as np
import pytest
import spacy
import torch
from safetensors.torch import save_file

from spacy_crf_ner.model.subwords import make_subword_table
from spacy_crf_ner.runtime.errors import InputError
from tests import toy

WORDS = ["".join(np.random.default_rng(seed).choice(list("abcdefgh"), 6)) for seed in range(120)]


def save_model(folder, vocabulary="wordpiece"):
    """Its embeddings say whether a word's index is odd."""
    pieces = [*WORDS, "Ly", "##on", "##o", "Oslo"]
    embeddings = torch.randn(len(pieces), 8, generator=torch.manual_seed(0))
    embeddings[:, 0] = 8 * (torch.arange(len(pieces)) % 2)
    model = {"continuing_subword_prefix": "##", "vocab": {p: row for row, p in enumerate(pieces)}}
    if vocabulary == "sentencepiece":
        model = {"vocab": [[p[2:] if p[0] == "#" else f"▁{p}", -1.0] for p in pieces]}
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    save_file({"bert.embeddings.word_embeddings.weight": embeddings}, folder / "model.safetensors")
    return str(folder)


def pretrained_pipeline(folder):
    return toy.blank(tokenizer=toy.OURS, model={**toy.SMALL, "subwords": save_model(folder)})


def test_it_tells_apart_words_that_training_never_saw_and_loads_without_the_model(tmp_path):
    marked = [f"see [{word}|{'AB'[index % 2]}] now" for index, word in enumerate(WORDS)]
    toy.train(pretrained_pipeline(tmp_path / "model"), marked[:100]).to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    nlp = spacy.load(tmp_path / "saved")
    assert nlp.evaluate(toy.examples(nlp, marked[100:]))["ents_f"] == 1


@pytest.mark.parametrize("vocabulary", ["wordpiece", "sentencepiece"])
def test_a_word_is_the_sum_of_its_longest_pieces_in_any_case(tmp_path, vocabulary):
    table = make_subword_table(save_model(tmp_path / "model", vocabulary))
    start, on, _, oslo = table.vectors[-4:].astype(float)
    expected = [start + on, start + on, oslo, oslo, 0 * oslo]
    np.testing.assert_array_equal(table(["Lyon", "LYON", "Oslo", "oslo", "東"]), expected)


def test_with_no_hub_it_names_the_way_round(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"not in the Hugging Face cache.*model's `subwords`"):
        make_subword_table("example/not-cached")


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_missing_or_damaged_file_is_named(tmp_path, name):
    folder = save_model(tmp_path / "model")
    (tmp_path / "model" / name).write_text("{")
    with pytest.raises(InputError, match=f"{name}: damaged"):
        make_subword_table(folder)
    (tmp_path / "model" / name).unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        make_subword_table(folder)
