"""The command, its server and the guard, over HTTP on loopback."""

import json
import shlex
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.forking import ForkedPopen
from tests.labelling.harness import fields_for, gold, varied_texts, wait_for

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

LABELS = ["PER", "LOC"]


def request(address, path="", body=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=60)
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    connection.request("GET" if data is None else "POST", url.path + path, data, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    is_json = response.headers["content-type"] == "application/json"
    return response, json.loads(content) if is_json else content


def test_only_the_printed_address_is_let_in(start, serve, out):
    session = start(varied_texts(2))
    address = serve(session)
    url = urlsplit(address)
    root, fields = f"http://{url.netloc}", fields_for(session.next_passage(), LABELS)
    assert url.hostname == "127.0.0.1" and len(url.path) > 30
    assert urlsplit(serve(session)).path != url.path
    for target, headers in [
        (f"{root}/", {}),
        (f"{root}/wrong/", {}),
        (f"{address[:-2]}/", {}),
        (f"{root}/%C3%A9/", {}),
        (address, {"Host": f"other.example:{url.port}"}),
        (address, {"Origin": "http://other.example"}),
        (address, {"Origin": "http://127.0.0.1:1"}),
        (address, {"Origin": "null"}),
    ]:
        for path, body in [("", None), ("api/passage", None), ("api/answer", fields)]:
            assert request(target, path, body, **headers)[0].status == 403, (target, headers)
    assert not out.exists()
    assert request(address, "api/answer", fields, Origin=root)[0].status == 200
    page, _ = request(address, Host=f"localhost:{url.port}")
    assert page.status == 200 and "default-src 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("api/answer", b"{"),
        ("api/answer", [1]),
        ("api/label", {"name": " "}),
        ("api/label", {"name": "O"}),
        ("api/passage?key=none", None),
    ],
)
def test_a_bad_request_gets_a_reason(start, serve, path, body):
    response, reply = request(serve(start(varied_texts(2))), path, body)
    assert response.status == 400 and reply["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.txt out.jsonl", "no such file"),
        ("blank.txt out.jsonl", "no text to label"),
        ("table.csv out.jsonl", "--text-key"),
        ("texts.jsonl out.txt", "ends in .jsonl"),
        ("texts.jsonl texts.jsonl", "part of the input"),
        (". out.jsonl", "part of the input"),
        ("table.csv texts.jsonl", "`label` did not write it"),
        ("texts.jsonl out.jsonl --labels O", "O cannot be a label"),
        ("texts.jsonl out.jsonl --model none", "no such pipeline"),
        ("texts.jsonl out.jsonl --map A=B", "need --model"),
        ("texts.jsonl out.jsonl --port {}", "another --port"),
    ],
)
def test_bad_input_is_reported_and_no_file_changes(
    cli, tmp_path, inline_workers, arguments, message
):
    files = {"blank.txt": "\n", "table.csv": "body\nChloe\n", "texts.jsonl": '{"text": "Chloe"}\n'}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = arguments.format(taken.getsockname()[1]).split()
        output = cli("label", *arguments, "--lang", "en", "--preset", "default", status=1)
    assert message in output and "http" not in output
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == files


def test_a_killed_command_loses_nothing_and_ends_with_a_train_command_that_works(
    cli, tmp_path, monkeypatch
):
    (tmp_path / "texts.txt").write_text("\n".join(varied_texts(12)))
    arguments = ["label", "texts.txt", "my answers.jsonl", "--lang", "en", "--preset", "default"]
    command = [sys.executable, "-m", "spacy", "crf-ner", *arguments, "--labels", "PER,LOC"]

    def label(address, count):
        passage = wait_for(lambda: request(address, "api/passage")[1]["passage"])
        for _ in range(count):
            passage = request(address, "api/answer", fields_for(passage, LABELS))[1]["passage"]
        return passage

    def address_of(process):
        return next(line for line in process.stdout if line.startswith("http")).strip()

    with ForkedPopen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            label(address := address_of(process), 2)
            wait_for(lambda: request(address, "api/state")[1]["state"]["learned_from"])
            label(address, 3)
        finally:
            process.kill()
        process.communicate(timeout=60)  # The learner's process holds the pipe until it ends too.
    assert len(gold(tmp_path / "my answers.jsonl")) == 5

    with ForkedPopen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert label(address_of(process), 7) is None
            process.send_signal(signal.SIGINT)
            train = shlex.split(process.communicate(timeout=60)[0].splitlines()[-1])
        finally:
            process.kill()
    assert process.returncode == 0
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)  # The charts are slow to draw.
    assert "12 documents" in cli(*train[4:], "--steps", 2, "--folds", 0, "--workers", 1)
