import json
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.corpus import read_docs
from tests import toy

ODD = "Zq Lyon Ada 😀 Delhi Xx Brook"


@pytest.fixture
def pool(cli):
    texts = [" ".join(toy.TEXTS), *toy.TEXTS, ODD, ODD.replace(" ", "  "), ODD, "   "]
    Path("pool.jsonl").write_text(
        "".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in enumerate(texts))
    )
    return "pool.jsonl"


@pytest.mark.parametrize("tool", ["prodigy", "doccano", "label-studio"])
def test_picks_the_doubtful_text_once_and_convert_reads_it_back(
    cli, pool, model_path, trained, tool
):
    cli("suggest", model_path, pool, "tasks.json", "--n", 3, "--format", tool)
    if tool == "label-studio":
        assert "every token unknown" in cli("convert", "tasks.json", "raw.spacy", "--lang", "en")
        tasks = json.loads(Path("tasks.json").read_text("utf-8"))
        Path("tasks.json").write_text(
            json.dumps([{**t, "annotations": t["predictions"]} for t in tasks])
        )
    cli("convert", "tasks.json", "out.spacy", "--lang", "en")
    docs = list(read_docs(Path("out.spacy"), spacy.blank("en").vocab))
    assert [doc.text.split() == ODD.split() for doc in docs] == [True, False, False]
    assert docs[0].user_data["id"] in (49, 50)
    assert list(map(toy.entities, docs)) == [toy.entities(trained(doc.text)) for doc in docs]


def test_labelled_texts_are_left_out_and_bad_lines_are_named(cli, pool, model_path):
    with Path(pool).open("a") as file:
        file.write("{oops\n")
    labelled = toy.save("done.spacy", [ODD])
    output = cli("suggest", model_path, pool, "tasks.jsonl", "--exclude", labelled, status=3)
    assert "pool.jsonl:54: this line is not one whole JSON value" in output
    assert len(Path("tasks.jsonl").read_text("utf-8").splitlines()) == 49


def test_no_input_is_overwritten(cli, pool, model_path):
    Path("texts").mkdir()
    inside, gold = Path(pool).rename("texts/pool.jsonl"), toy.save(Path("gold.spacy"), toy.MARKED)
    before = inside.read_bytes(), gold.read_bytes()
    assert "would be overwritten" in cli("suggest", model_path, "texts", inside, status=1)
    assert "another name" in cli("suggest", model_path, "texts", gold, status=1)
    assert "another name" in cli("report", model_path, gold, gold, status=1)
    assert (inside.read_bytes(), gold.read_bytes()) == before
