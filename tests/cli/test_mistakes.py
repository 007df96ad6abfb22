"""What a newcomer is told after a slip."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests import toy


@pytest.fixture(autouse=True)
def files(cli, model_path):
    shutil.copytree(model_path, "run/model")
    Path("raw.txt").write_text("Ada went to Lyon.\nThen she and Ben came home again.\nThe end\n")
    Path("raw.csv").write_text("id,text\n1,Ada went to Lyon.\n")
    Path("body.jsonl").write_text('{"body": "Ada went to Lyon."}\n')
    toy.save("gold.spacy", toy.MARKED[:3])


@pytest.mark.parametrize(
    ("command", "status", "advice"),
    [
        ("annotate raw.txt run/model out", 2, "Check the order"),
        ("report gold.spacy en_crf_web out.html", 2, "Check the order"),
        ("train out gold.spacy --lang en", 1, "Check the order"),
        ("train gold.spacy out", 2, "such as en"),
        ("train raw.txt out --lang en", 1, "spacy crf-ner label"),
        ("check raw.csv --lang en", 1, "spacy crf-ner label"),
        ("annotate run/model gold.spacy out", 1, "spacy crf-ner report"),
        ("annotate run/model body.jsonl out", 3, "--text-key"),
        ("annotate en-crf-web raw.txt out", 1, "Did you mean en_crf_web?"),
        ("export en_crf_wb out --name a", 1, "Did you mean en_crf_web?"),
        ("report run gold.spacy out.html", 1, f"{Path('run/model')}?"),
        ("suggest sl_core_news_sm raw.txt out.jsonl", 1, "spacy download sl_core_news_sm"),
        ("init de", 1, "--lang de"),
    ],
)
def test_the_message_says_what_to_do(cli, command, status, advice):
    assert advice in " ".join(cli(*command.split(), status=status).replace("│", " ").split())


def test_ctrl_c_says_how_to_resume(cli, monkeypatch):
    stop = Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr("spacy_crf_ner.workflow.annotate.run.finish_part", stop)
    assert "again to resume" in cli("annotate", "run/model", "raw.txt", "out", status=130)
