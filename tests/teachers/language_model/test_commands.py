"""Each command that takes a teacher, with a language model."""

import json
import re
from pathlib import Path
from unittest.mock import Mock

import pytest
import spacy

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow.train import run as trainer
from tests import toy
from tests.teachers.language_model.stand_in import FAULTS, correct, error

KEY = "sk-not-a-real-key"
BAD_MARKED = ["[Chloe|PER] refused [Lyon|LOC] .", "[Oslo|LOC] was invented ."]
BAD = ["Chloe refused Lyon .", "Oslo was invented ."]
COMMANDS = {
    "annotate": ["annotate", "openai:toy", "raw.txt", "out"],
    "suggest": ["suggest", "openai:toy", "raw.txt", "out.jsonl"],
    "report": ["report", "openai:toy", "gold.spacy", "out.html"],
    "distil": ["distil", "openai:toy", "raw.txt", "out", "--steps", 1],
    "train": ["train", "gold.spacy", "out", "--teacher", "openai:toy", "--text", "raw.txt"],
}


@pytest.fixture
def run(cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    # Building a wheel is slow.
    monkeypatch.setattr(trainer, "export", Mock(side_effect=InputError("Not in this test.")))
    Path("raw.txt").write_text("\n".join([*BAD, *toy.TEXTS[:12]]))
    toy.save("gold.spacy", [*toy.MARKED[24:], *BAD_MARKED])

    def run(command, *options, labels=("--labels", "PER,LOC"), status=0):
        arguments = *COMMANDS[command], "--lang", "en", "--base-url", server.url, *labels, *options
        return cli(*arguments, status=status)

    return run


def announced(output):
    return int(re.search(r"(\d+) requests, about [\d,]+ input tokens", output)[1])


def lines(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("annotate", 401, "does not accept the key"),
        ("suggest", 404, 'has no model "toy"'),
        ("report", 403, "denies access"),
        ("distil", 404, 'has no model "toy"'),
    ],
)
def test_a_wrong_key_or_model_costs_one_request(run, server, command, status, message):
    server.respond = lambda request: error(status, f"Not for {KEY}")
    output = run(command, status=1)
    assert output.index("requests, about") < output.index(message)
    assert len(server.requests) == 1 and KEY not in output
    assert not list(Path().rglob("failures.jsonl"))


def test_annotate_and_suggest_export_no_unlabelled_text_and_pay_once(run, server):
    assert announced(run("annotate", "--workers", 2, status=3)) == len(server.requests) == 14
    records = lines(next(Path("out").glob("part-*.jsonl")))
    assert [record["text"] for record in records] == toy.TEXTS[:12]
    assert [(e["start"], e["end"], e["label"]) for e in records[0]["entities"]] == [
        (0, 9, "PER"),
        (19, 23, "LOC"),
    ]
    failures = Path("out/failures.jsonl").read_text()
    assert "refused to label" in failures and "not in the text" in failures

    assert announced(run("suggest", status=3)) == 1  # Only the refusal is asked again.
    assert sorted(task["text"] for task in lines("out.jsonl")) == sorted(toy.TEXTS[:12])
    assert server.texts[14:] == BAD[:1]
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}


def test_unlabelled_text_is_not_passed_off_as_redacted(run):
    run("annotate", "--format", "redacted", status=3)
    written = next(Path("out").glob("part-*")).read_text()
    assert written.count("[PER]") == 12 and "Chloe" not in written


def test_report_does_not_score_unlabelled_text(run, server):
    toy.save("train.spacy", toy.MARKED[:2])
    output = run("report", "--train", "train.spacy", labels=())
    assert "F1 100.0" in output and "in 2 documents, which the model could not label" in output
    assert "could not label" in Path("out.html").read_text()
    assert announced(output) == len(server.requests)
    assert toy.TEXTS[0] in str(server.requests[0].body)


@pytest.mark.parametrize("preset", ["default", "spans"])
def test_distil_scores_nobody_on_unlabelled_text_and_writes_no_key(run, server, preset):
    # With no dev data, the first passage is the only one held out, and it is unlabelled.
    output = run("distil", "--preset", preset, "--steps", 25)
    assert "leave 2 of 14 texts wholly or partly unlabelled" in output
    doc = spacy.load("out/model")(BAD[0])
    assert doc.ents or doc.spans["sc"]
    assert "The held-out text has no entity" in output
    assert announced(output) == len(server.requests) == 14
    assert not [p for p in Path().rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_second_distil_asks_again_for_an_unusable_reply_and_learns_from_the_answer(run, server):
    Path("raw.txt").write_text("\n".join(toy.TEXTS[:12]))
    server.respond = lambda request: (
        FAULTS["chatty"] if len(server.requests) == 6 else correct(request)
    )
    assert "leave 1 of 12 texts" in run("distil", "--concurrency", 1)
    output = run("distil", "--force")
    assert announced(output) == 1 and server.texts[12:] == [toy.TEXTS[5]]
    assert "unlabelled" not in output and "student is reused" not in output


def test_train_prompts_once_for_both_students_with_no_scored_example(run, server):
    faulty = [marked.replace(" .", " but refused .") for marked in toy.MARKED[17::2]]
    toy.save("gold.spacy", [*toy.MARKED[16::2], *faulty])
    output = run("train", "--steps", 1, labels=())
    assert "own score leaves out" in output
    assert "The final one continues from it" in output
    assert announced(output) == len(server.requests) == len(set(server.texts))
    examples = {
        json.loads(turn["content"])["text"] for turn in server.requests[0].body["messages"][1:-1:2]
    }
    assert examples and not examples.intersection(server.texts)
    teacher = json.loads(Path("out/scores.json").read_text())["teacher"]
    assert teacher["score"]["f"] == 1 and teacher["tokens_per_second"] > 0


def test_labels_may_have_descriptions(run, server):
    Path("raw.txt").write_text("In Lyon")
    labels = "A, PER=people, real or not,LOC=towns of 1,000, B=x=y", "--labels", "C"
    run("annotate", labels=("--labels", *labels))
    expected = "- A\n- B: x=y\n- C\n- LOC: towns of 1,000\n- PER: people, real or not\n"
    assert expected in server.requests[0].body["messages"][0]["content"]


def test_wrong_options_are_refused_before_any_request(run, cli, server):
    assert "--labels PER,DRUG" in run("annotate", labels=(), status=1)
    assert "--labels PER=people" in run("annotate", labels=("--labels", "PER: a person"), status=1)
    assert "--base-url" in cli(*COMMANDS["distil"], "-l", "en", "--labels", "PER", status=1)
    for command in (["train", "gold.spacy", "out"], ["annotate", "raw.txt", "raw.txt", "out"]):
        assert "is for a teacher" in cli(*command, "-l", "en", "--base-url", server.url, status=1)
    assert not server.requests
