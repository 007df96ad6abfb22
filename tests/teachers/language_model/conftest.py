import sys

import pytest

from spacy_crf_ner.teachers import LanguageModelOptions, find_teacher
from tests.teachers.language_model.stand_in import StandIn


@pytest.fixture
def server(tmp_path, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)  # The charts are slow to draw.
    with StandIn() as stand_in:
        # So that a fault in the code under test cannot send anything to the client's default host.
        monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
        yield stand_in


@pytest.fixture
def teacher(server):
    def find(lang="xx", labels=("PER", "LOC"), base_url=server.url, concurrency=None):
        options = LanguageModelOptions(base_url, labels, concurrency)
        return find_teacher("openai:toy", lang, language_model=options)

    return find
