import json
import threading
from contextlib import ExitStack

import pytest

from spacy_crf_ner.labelling import correcting, learner, session
from spacy_crf_ner.labelling.settings import Settings
from spacy_crf_ner.labelling.start import make_session
from tests.labelling.harness import InlineWorker


@pytest.fixture
def out(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.fixture
def inline_workers(monkeypatch):
    monkeypatch.setattr(session, "BackgroundWorker", InlineWorker)


@pytest.fixture
def learning(monkeypatch):
    """The learner really trains, for a few steps."""
    monkeypatch.setattr(InlineWorker, "learns", True)
    for preset in learner._SCHEDULES:
        monkeypatch.setitem(learner._SCHEDULES, preset, learner.Schedule(1, 30, 30, 100))


@pytest.fixture
def slow_copy(monkeypatch):
    """The copy of a corpus pauses after it has read the input, until this event is set."""
    may_go_on, import_corpus = threading.Event(), correcting.import_corpus

    def paused(*arguments):
        lines = list(import_corpus(*arguments))
        assert may_go_on.wait(60)
        yield from lines

    monkeypatch.setattr(correcting, "import_corpus", paused)
    return may_go_on


@pytest.fixture
def start(tmp_path, out, inline_workers):
    """Starts a session on a path or a list of texts, after it has closed the previous one."""
    with ExitStack() as stack:

        def start(texts, labels=("PER", "LOC"), lang="en", preset="default", **settings):
            stack.close()
            if isinstance(texts, list):
                records = (json.dumps({"text": text}) + "\n" for text in texts)
                (texts := tmp_path / "texts.jsonl").write_text("".join(records))
            settings = Settings(texts, out, lang, labels, preset=preset, **settings)
            started = stack.enter_context(make_session(settings, start.log.append))
            started.wait_until_ready(60)
            return started

        start.log, start.stop = [], stack.close
        yield start


@pytest.fixture
def serve():
    """Serves a session, and gives its address."""
    pytest.importorskip("starlette")
    pytest.importorskip("uvicorn")
    from spacy_crf_ner.labelling.server import serve

    with ExitStack() as stack:
        yield lambda session: stack.enter_context(serve(session, 0, lambda: "the train command"))
