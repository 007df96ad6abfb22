import errno
import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import spacy
from spacy.language import Language

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.workflow.annotate import stream_runner
from spacy_crf_ner.workflow.annotate.formats import JsonLines
from tests import toy
from tests.forking import ForkedPopen


def jsonl(count, first=0):
    records = ({"id": i, "text": toy.TEXTS[i % 48]} for i in range(first, first + count))
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def read(folder, pattern="part-*.jsonl"):
    files = sorted(Path(folder).glob(pattern))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def without_confidence(records):
    """Its last digit may differ with the other texts in a batch."""
    return [{**r, "entities": [{**e, "confidence": 0} for e in r["entities"]]} for r in records]


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_records_keep_their_fields_and_gain_entities(cli, model_path, trained):
    line = (
        '\ufeff{"body": "😀 Ada Brook moved to Lyon .", "id": 12345678901234567890, "x": 1.10}\r\n'
    )
    Path("in.jsonl").write_text(line, "utf-8")
    cli("annotate", model_path, "in.jsonl", "out", "--text-key", "body")
    (record,) = read("out")
    assert '"id": 12345678901234567890, "x": 1.10' in Path("out/part-00000.jsonl").read_text(
        "utf-8"
    )
    assert (
        [
            (record["body"][e["start"] : e["end"]], e["label"], e["confidence"])
            for e in record["entities"]
        ]
        == [
            (e.text, e.label_, pytest.approx(e._.crf_confidence, abs=1e-4))
            for e in trained(record["body"]).ents
        ]
        != []
    )


def test_a_folder_comes_out_in_order_in_parts_from_spawned_workers(cli, model_path):
    Path("in/b").mkdir(parents=True)
    Path("in/a.jsonl.gz").write_bytes(gzip.compress(jsonl(25)))
    Path("in/b/c.jsonl").write_bytes(b"\n" + jsonl(7, first=25).rstrip())
    Path("in/d.txt").write_text("Chloe moved\n\nto Lyon\n")
    Path("in/picture.png").write_bytes(b"")
    options = "--part-size 10 --document-per line --workers 2"
    output = cli("annotate", model_path, "in", "in/out", *options.split())
    assert "34 texts. The results are in 4 files" in output
    assert "picture.png" in output
    assert [record["id"] for record in read("in/out")] == [*range(32), "d.txt:1", "d.txt:3"]
    assert len(read("in/out", "part-00002.jsonl")) == 10


def test_docbins_in_memory_zones(cli, trained, monkeypatch):
    monkeypatch.setattr(stream_runner, "_NEW_STRINGS", -1)
    trained.to_disk("model")
    Path("in.jsonl").write_bytes(jsonl(5) + b'{"id": 5, "text": "Quillon moved to Lyon ."}')
    cli("annotate", "model", "in.jsonl", "out", "--format", "spacy", "--part-size", 4)
    docs = list(read_docs(Path("out"), spacy.blank("en").vocab))
    docs.sort(key=lambda doc: doc.user_data["id"])
    assert docs[5].text == "Quillon moved to Lyon ."
    assert toy.scored(docs)[0].keys() == toy.scored([trained(docs[0].text)])[0].keys() != set()


@Language.component("fails_on_poison")
def fails_on_poison(doc):
    if "poison" in doc.text:
        raise RuntimeError("cannot digest")
    return doc


def test_bad_records_are_listed_and_the_rest_go_on(cli, nlp):
    nlp.add_pipe("fails_on_poison")
    nlp.to_disk("model")
    bad = [
        b"{oops",
        b'{"text": 3}',
        b'{"text": "\xff"}',
        b'{"text": "poison"}',
        b'{"text": "\\ud800"}',
    ]
    bad += [b'{"text": "a", "entities": []}', b"[" * 100_000]
    Path("in").mkdir()
    Path("in/a.jsonl").write_bytes(jsonl(2) + b"\n".join(bad) + b"\n" + jsonl(2, first=2))
    Path("in/b.jsonl.gz").write_bytes(gzip.compress(jsonl(3, first=4))[:-8])
    for _ in ("first", "resumed"):
        assert "Annotated 7 texts" in cli("annotate", "model", "in", "out", status=3)
    assert [record["id"] for record in read("out")] == list(range(7))
    failures = read("out", "failures.jsonl")
    places = [(failure["file"], failure["line"]) for failure in failures]
    assert places == [*(("a.jsonl", line) for line in range(3, 10)), ("b.jsonl.gz", 4)]
    assert failures[3]["cause"] == "RuntimeError: cannot digest"
    assert "half of a surrogate pair, '\\ud800', at offset 0" in failures[4]["cause"]


def test_refuses_to_resume_something_else(cli, model_path, nlp):
    Path("in.jsonl").write_bytes(jsonl(5))
    cli("annotate", model_path, "in.jsonl", "out")
    toy.fit(nlp, toy.examples(nlp), steps=1).to_disk("other")
    assert "another model" in cli("annotate", "other", "in.jsonl", "out", status=1)
    assert "--part-size (10000)" in cli(
        "annotate", model_path, "in.jsonl", "out", "--part-size", 2, status=1
    )
    Path("in.jsonl").write_bytes(jsonl(5).replace(b"Lyon", b"Oslo"))
    assert "another input" in cli("annotate", model_path, "in.jsonl", "out", status=1)


def test_a_full_disk_spoils_nothing(cli, model_path, monkeypatch):
    Path("in.jsonl").write_bytes(jsonl(30))
    command, sync = ("annotate", model_path, "in.jsonl", "out", "--part-size", 10), os.fsync

    def sync_until_full(descriptor):
        if Path("out/part-00000.jsonl").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        assert "No space left on device" in cli(*command, status=1)
    assert [path.name for path in Path("out").glob("*part*")] == ["part-00000.jsonl"]
    assert "written now: 2 of 3" in cli(*command)
    assert [record["id"] for record in read("out")] == list(range(30))


def test_killed_and_run_again_it_does_only_the_missing_parts(cli, model_path):
    Path("in.jsonl").write_bytes(jsonl(20_000))
    command = ["annotate", str(model_path), "in.jsonl", "out", "--part-size", "500"]
    with subprocess.Popen([sys.executable, "-m", "spacy", "crf-ner", *command]) as run:
        wait_for(lambda: Path("out/part-00002.jsonl").exists() or run.poll() is not None)
        run.send_signal(signal.SIGSTOP)
        try:
            assert "another run is writing" in cli(*command, status=1)
        finally:
            run.kill()
    kept = {path: path.stat().st_ino for path in Path("out").glob("part-*")}
    assert 3 <= len(kept) < 40
    assert f"written now: {40 - len(kept)} of 40" in cli(*command)
    assert {path: path.stat().st_ino for path in kept} == kept
    assert [record["id"] for record in read("out")] == list(range(20_000))
    assert not list(Path("out").rglob("*.tmp"))


def test_on_dask_with_a_worker_killed_midway(cli, model_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    Path("in.jsonl").write_bytes(jsonl(400))
    dask, local = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard"]
    shared = [*local, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    worker = [*dask, "worker", "--no-nanny", "--nthreads", "1", *shared]
    write, written = JsonLines.write, []

    def write_until_killed(output, pieces, path):
        write(output, pieces, path)
        written.append(path)
        if len(written) == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(JsonLines, "write", write_until_killed)
        doomed = ForkedPopen(worker, stderr=subprocess.DEVNULL)
    # The other worker is a new process, which has only the job to go by.
    commands = [*dask, "scheduler", "--port", "0", *shared], worker
    others = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with distributed.Client(scheduler_file="scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        cli("annotate", model_path, "in.jsonl", "there", "--part-size", 10, "--scheduler", address)
        assert doomed.wait(60) == -signal.SIGKILL
    finally:
        for process in (doomed, *others):
            process.kill()
            process.wait()
    cli("annotate", model_path, "in.jsonl", "here", "--part-size", 10)
    assert without_confidence(read("there")) == without_confidence(read("here"))
    assert len(read("there")) == 400
    assert not list(Path("there").rglob("*.tmp"))


def test_a_run_that_could_find_nothing_says_so(cli, model_path):
    Path("empty.txt").write_text("\n")
    assert "holds no text" in cli("annotate", model_path, "empty.txt", "out", status=1)
    gold = toy.save("gold.spacy", toy.MARKED)
    assert "this is annotated data" in cli("annotate", model_path, gold, "out", status=1)
    spacy.blank("en").to_disk("blank")
    Path("one.txt").write_text("Ada")
    with pytest.warns(UserWarning, match="sets doc.ents"):
        cli("annotate", "blank", "one.txt", "out")


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("name", ["in.txt", "in.txt.gz", "in.jsonl"])
def test_any_line_end(cli, model_path, name, end):
    texts = ["Zoë moved", "to\x85Lyon\u2028now", "à 東京", "and", "back"]
    lines = [json.dumps({"text": text}) for text in texts] if "json" in name else texts
    data = end.join(line.encode() for line in [*lines[:2], "", *lines[2:]])
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    command = ("annotate", model_path, name, "out", "--part-size", 2)
    cli(*command)
    Path("out/part-00001.jsonl").unlink()  # So that it is sought out of order.
    cli(*command)
    assert [record["text"] for record in read("out")] == texts
    assert "json" in name or read("out")[-1]["id"] == f"{name}:6"


def test_a_file_whose_name_is_not_utf8(cli, model_path):
    name = os.fsdecode(b"caf\xe9.txt")
    Path(name).write_text("Chloe moved")
    cli("annotate", model_path, name, "out")
    assert [record["id"] for record in read("out")] == [f"{name}:1"]


def test_texts_that_would_stall_the_tokenizer_are_set_aside(cli, model_path):
    Path("in.txt").write_text("\n".join(["Chloe", "!" * 10_000, "see " + "a:" * 30_000, "Lyon"]))
    cli("annotate", model_path, "in.txt", "out", status=3)
    assert [record["text"] for record in read("out")] == ["Chloe", "Lyon"]
    first, second = read("out", "failures.jsonl")
    assert (first["line"], second["line"]) == (2, 3)
    assert "stall spaCy's tokenizer" in first["cause"]
    assert re.search("from offset 4 it has 30,000 punctuation marks", second["cause"])
    assert "in.txt:3: this text would stall" in cli("suggest", model_path, "in.txt", "t", status=3)


def test_no_output_goes_into_the_model(cli, nlp):
    nlp.to_disk("model")
    Path("link").symlink_to("model/vocab")
    Path("in.jsonl").write_bytes(jsonl(2))
    gold, before = toy.save("gold.spacy", toy.MARKED), set(Path("model").rglob("*"))
    for command, data in [("annotate", "in.jsonl"), ("suggest", "in.jsonl"), ("report", gold)]:
        for output in ("model/new/out", "link/out"):
            assert "inside the model's folder" in cli(command, "model", data, output, status=1)
    assert set(Path("model").rglob("*")) == before


def test_a_term_list_serves_as_the_model(cli):
    Path("terms.csv").write_text("東京,LOC", "utf-8")
    Path("in.txt").write_text("明日東京へ行く", "utf-8")
    cli("annotate", "terms.csv", "in.txt", "out", "--lang", "ja")
    assert [(e["start"], e["end"], e["label"]) for e in read("out")[0]["entities"]] == [
        (2, 4, "LOC")
    ]
    assert "another model" in cli("annotate", "terms.csv", "in.txt", "out", status=1)
