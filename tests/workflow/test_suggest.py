import json
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.data import read_docs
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
def test_picks_the_uncertain_text_once_and_convert_reads_it_back(
    cli, pool, model_path, trained, tool
):
    cli("suggest", model_path, pool, "tasks.json", "--n", 3, "--format", tool)
    assert "every token unknown" in cli("convert", "tasks.json", "raw.spacy", "--lang", "en")
    checked = {"prodigy": ["--fields", "spans=spans"], "doccano": ["--fields", "spans=label"]}
    if tool == "label-studio":
        tasks = json.loads(Path("tasks.json").read_text("utf-8"))
        Path("tasks.json").write_text(
            json.dumps([{**t, "annotations": t["predictions"]} for t in tasks])
        )
    cli("convert", "tasks.json", "out.spacy", "--lang", "en", *checked.get(tool, []))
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


def test_labelled_texts_may_be_in_any_format_and_the_pool_a_folder_or_a_table(cli, model_path):
    Path("letters").mkdir()
    for name, text in {"a.txt": "Ada\nmoved", "b.md": "Chloe\nleft"}.items():
        Path("letters", name).write_text(text)
    Path("done.jsonl").write_text(json.dumps({"text": "Ada moved", "label": [[0, 3, "PER"]]}))
    Path("pool.csv").write_text("id;body\n1;Ada moved\n2;Chloe left\n")

    def suggested(*arguments):
        cli("suggest", model_path, *arguments, "tasks", "--exclude", "done.jsonl", "--force")
        return sorted(json.loads(line)["id"] for line in Path("tasks").read_bytes().splitlines())

    assert suggested("letters") == ["b.md"]
    assert suggested("--document-per", "line", "letters") == [
        "a.txt:1",
        "a.txt:2",
        "b.md:1",
        "b.md:2",
    ]
    assert suggested("--text-key", "body", "pool.csv") == ["2"]
    assert "with --text-key" in cli("suggest", model_path, "pool.csv", "other", status=1)


def test_no_input_is_overwritten(cli, pool, model_path):
    Path("texts").mkdir()
    inside, gold = Path(pool).rename("texts/pool.jsonl"), toy.save(Path("gold.spacy"), toy.MARKED)
    before = inside.read_bytes(), gold.read_bytes()
    assert "would be overwritten" in cli("suggest", model_path, "texts", inside, status=1)
    assert "another name" in cli("suggest", model_path, "texts", gold, status=1)
    assert "another name" in cli("report", model_path, gold, gold, status=1)
    assert (inside.read_bytes(), gold.read_bytes()) == before


def test_offsets_are_counted_as_each_tool_does(cli, model_path):
    text = "😀\r\n𠮷 . Ada Brook moved to Lyon ."
    Path("in.jsonl").write_text(json.dumps({"text": text}))
    for tool in ("prodigy", "doccano", "label-studio"):
        cli("suggest", model_path, "in.jsonl", tool, "--format", tool)
    prodigy, doccano, (studio,) = (
        json.loads(Path(tool).read_bytes()) for tool in ("prodigy", "doccano", "label-studio")
    )
    assert prodigy["spans"][-1] == {"start": 26, "end": 30, "label": "LOC"}
    value = studio["predictions"][0]["result"][-1]["value"]
    assert (value["start"], value["end"], text[26:30]) == (26, 30, "Lyon")
    assert doccano["label"][-1] == [28, 32, "LOC"]
    assert text.encode("utf-16-le")[2 * 28 : 2 * 32].decode("utf-16-le") == "Lyon"


@pytest.mark.parametrize("tool", ["prodigy", "doccano", "label-studio"])
def test_a_file_of_tasks_is_replaced_only_with_force(cli, pool, model_path, tool):
    command, tasks = (
        ("suggest", model_path, pool, "tasks.json", "--format", tool),
        Path("tasks.json"),
    )
    cli(*command, "--n", 3)
    assert "--force" in cli(*command, "--n", 9, status=1)
    assert "Wrote 9 texts" in cli(*command, "--n", 9, "--force")
    tasks.write_bytes(corrected := b'"ORG"'.join(tasks.read_bytes().rsplit(b'"LOC"', 1)))
    assert "--force" in cli(*command, status=1)
    assert tasks.read_bytes() == corrected
    cli(*command, "--force")
    assert b'"ORG"' not in tasks.read_bytes()


@pytest.mark.parametrize(
    "labels", [b"Ada\tB-PER\n", b'{"text": "Ada", "label": [[0, 3, "PER"]]}', b'[["Ada"]]', b"\xff"]
)
def test_no_other_file_is_replaced(cli, pool, model_path, labels):
    Path("labels").write_bytes(labels)
    assert "--force" in cli("suggest", model_path, pool, "labels", status=1)
    gold = toy.save("gold.spacy", toy.MARKED)
    assert "not an HTML page" in cli("report", model_path, gold, "labels", status=1)
    assert Path("labels").read_bytes() == labels


@pytest.mark.parametrize("tool", ["prodigy", "doccano", "label-studio"])
def test_an_id_with_a_lone_surrogate_is_kept(cli, model_path, tool):
    Path("in.jsonl").write_text(json.dumps({"id": "é\\\ud83d", "text": "Chloe moved"}))
    cli("suggest", model_path, "in.jsonl", "tasks", "--format", tool)
    task = json.loads(Path("tasks").read_text("utf-8"))
    assert (task[0]["data"] if tool == "label-studio" else task)["id"] == "é\\\ud83d"
