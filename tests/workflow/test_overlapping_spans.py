"""`annotate` and `suggest` with pipelines that write a span group."""

import json
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.teachers.entity_reader import EntityReader
from tests import nested

TEXTS = [text for text, _ in nested.SENTENCES[::3]]


@pytest.fixture(scope="module")
def spans_path(trained_spans, tmp_path_factory):
    trained_spans.to_disk(path := tmp_path_factory.mktemp("spans"))
    return path


@pytest.fixture(autouse=True)
def texts(cli):
    Path("in.txt").write_text("\n".join(TEXTS))


def scored(doc):
    pairs = zip(doc.spans["sc"], doc.spans["sc"].attrs.get("scores", ()), strict=True)
    return {(span.start_char, span.end_char, span.label_): float(score) for span, score in pairs}


def written(folder):
    lines = [line for part in sorted(Path(folder).glob("part-*")) for line in part.open()]
    return [
        {(e["start"], e["end"], e["label"]): e["confidence"] for e in json.loads(line)["entities"]}
        for line in lines
    ]


def close_to(nlp):
    return [pytest.approx(scored(nlp(text)), abs=1e-3) for text in TEXTS]


@pytest.mark.filterwarnings("error::UserWarning")
def test_each_format_holds_every_span_with_its_confidence(cli, spans_path, trained_spans):
    command = "annotate", spans_path, "in.txt", "out", "--part-size", 4
    cli(*command)
    Path("out/part-00000.jsonl").unlink()
    assert "written now: 1 of" in cli(*command)
    assert written("out") == close_to(trained_spans)
    assert list(map(len, written("out"))) == [2, 3, 2, 2, 2, 0]
    cli("annotate", spans_path, "in.txt", "docs", "--format", "spacy")
    docs = list(read_docs(Path("docs"), spacy.vocab.Vocab()))
    assert list(map(scored, docs)) == close_to(trained_spans)
    assert all("crf_ner_predicted" in doc.spans for doc in docs)
    assert docs[1].spans["sc"][2]._.crf_confidence == docs[1].spans["sc"].attrs["scores"][2]


def test_a_group_gives_its_own_score_for_a_span_that_crf_ner_found_too(trained, trained_spans):
    doc = trained_spans(trained("We saw Oslo with Chloe ."))
    doc.spans["sc"] = [doc.ents[0]]
    doc.spans["sc"].attrs["scores"] = [0.25]
    assert EntityReader(trained_spans).scored_spans(doc)[0] == (doc.ents[0], 0.25)


def test_spancat_gives_its_scores_unless_a_component_sets_entities(cli):
    nlp = spacy.blank("en")
    nlp.add_pipe("spancat", config={"threshold": 0.0}).add_label("A")
    nlp.initialize()
    nlp.to_disk("spancat")
    cli("annotate", "spancat", "in.txt", "out")
    assert written("out") == close_to(nlp) != [{}] * len(TEXTS)
    nlp.add_pipe("span_ruler")
    assert EntityReader(nlp).key == "sc"
    nlp.remove_pipe("span_ruler")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "B", "pattern": "The"}])
    nlp.to_disk("both")
    with pytest.warns(UserWarning, match=r"taken from doc.ents, and not from doc.spans\['sc'\]"):
        cli("annotate", "both", "in.txt", "flat")
    assert written("flat")[0] == {(0, 3, "B"): None}


@pytest.mark.parametrize(
    ("tool", "advice"), [("prodigy", "spans.manual"), ("doccano", "allows"), ("label-studio", "")]
)
def test_suggested_spans_come_back_through_convert(cli, spans_path, tool, advice):
    Path("in.txt").write_text("\n".join([*TEXTS, odd := "Zq of Oslo North Xx Bank"]))
    assert advice in cli("suggest", spans_path, "in.txt", "tasks.json", "--format", tool)
    if tool == "label-studio":
        tasks = json.loads(Path("tasks.json").read_text("utf-8"))
        submitted = [{**task, "annotations": task["predictions"]} for task in tasks]
        Path("tasks.json").write_text(json.dumps(submitted))
    checked = {"prodigy": ["--fields", "spans=spans"], "doccano": ["--fields", "spans=label"]}
    options = ["--lang", "en", "--spans-key", "sc", *checked.get(tool, [])]
    cli("convert", "tasks.json", "out.spacy", *options)
    first, *docs = read_docs(Path("out.spacy"), spacy.vocab.Vocab())
    assert first.text == odd
    expected = {text: sorted(spans) for text, spans in nested.SENTENCES[::3]}
    assert {doc.text: nested.spans(doc) for doc in docs} == expected
