"""Where requests go, how many there are, and when they stop."""

import socket
import threading
import time

import pytest

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers.failures import TeacherUnavailableError
from tests import toy
from tests.teachers.language_model.stand_in import FAULTS, StandIn, correct, error


def label(teacher, texts=toy.TEXTS[:12]):
    return [len(doc.ents) for doc in teacher.load().pipe(texts)]


def test_text_goes_only_to_the_named_server(teacher, server, monkeypatch):
    with pytest.raises(InputError, match="no default server"):
        teacher(base_url=None)
    with StandIn() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert label(teacher(), ["In Lyon"]) == [1]
        server.respond = lambda request: error(307, headers=[("location", other.url)])
        with pytest.raises(TeacherUnavailableError, match="redirects"):
            label(teacher())
    assert not other.requests


def test_a_password_in_the_address_is_refused_and_not_repeated(teacher, server):
    for url in (server.url.replace("//", "//me:hunter2@"), f"{server.url}?key=hunter2", "hunter2"):
        with pytest.raises(InputError, match="base_url") as raised:
            teacher(base_url=url)
        assert "hunter2" not in str(raised.value)


def test_a_server_that_is_not_running_is_named(teacher):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(TeacherUnavailableError, match="Is it running"):
            label(teacher(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1"))


def test_concurrency_is_used_and_bounded(teacher, server):
    lock, active, counts = threading.Lock(), [], []

    def slow(request):
        with lock:
            active.append(request)
            counts.append(len(active))
        time.sleep(0.1)
        active.pop()
        return correct(request)

    server.respond = slow
    assert label(teacher(concurrency=3)) == [2] * 12
    assert 1 < max(counts) <= 3


def test_a_rate_limit_holds_back_every_request(teacher, server):
    def limited(request):
        if request is server.requests[2]:
            return error(429, headers=[("retry-after", "1")])
        time.sleep(0.2 * (len(server.requests) < 4))
        return correct(request)

    server.respond = limited
    assert label(teacher(concurrency=2)) == [2] * 12
    assert sum(request.time < server.requests[2].time + 1 for request in server.requests) < 6


def test_a_busy_server_is_waited_for(teacher, server):
    statuses = [429] * 5 + [503]
    server.respond = lambda request: error(statuses.pop(0)) if statuses else correct(request)
    assert label(teacher()) == [2] * 12


def test_a_setting_that_the_model_rejects_is_dropped(teacher, server):
    def reasoning_model(request):
        rejected = request.body.keys() & {"temperature", "max_tokens"}
        return error(400, param=min(rejected)) if rejected else correct(request)

    server.respond = reasoning_model
    assert label(teacher()) == [2] * 12
    assert len(server.requests) == 14


def test_a_model_that_never_gives_json_stops_the_run_and_leaves_nothing_cached(teacher, server):
    server.respond = lambda request: FAULTS["chatty"]
    with pytest.raises(TeacherUnavailableError, match="structured output"):
        label(teacher(), toy.TEXTS)
    assert len(server.requests) < 25
    server.respond = correct
    assert label(teacher(), toy.TEXTS) == [2] * len(toy.TEXTS)


def test_replies_outlast_a_failed_run_but_not_a_change_of_prompt(teacher, server):
    server.respond = lambda request: correct(request) if len(server.requests) <= 5 else error(429)
    with pytest.raises(TeacherUnavailableError, match="run the same command again"):
        label(teacher(concurrency=1))
    server.requests, server.respond = [], correct
    assert label(teacher(labels=["LOC", "PER"]), toy.TEXTS[:12] * 2) == [2] * 24
    assert sorted(server.texts) == sorted(toy.TEXTS[5:12])
    label(teacher(labels={"LOC": "a city", "PER": ""}))
    assert len(server.requests) == 7 + 12
