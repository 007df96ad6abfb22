import csv
import json
import sys
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.language import Language

from spacy_crf_ner.workflow.annotate.entities import find_entities
from tests import toy

COLUMNS = ["id", "start", "end", "label", "text", "confidence"]


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def everything_in(folder):
    return "".join(p.read_text("utf-8") for p in Path(folder).rglob("*") if p.is_file())


def test_tables_hold_the_entities_of_jsonl(cli, model_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    records = [{"id": 7, "text": toy.TEXTS[0], "tags": ["a"]}, {"text": toy.TEXTS[20]}]
    srsly.write_jsonl("in.jsonl", [*records, {"text": ""}])
    for name in ("jsonl", "csv", "parquet"):
        cli(
            "annotate",
            model_path,
            "in.jsonl",
            name,
            "--format",
            name,
            "--part-size",
            2,
            "--keep",
            "tags",
        )
    expected = [
        {"id": record_id, **entity, "tags": tags}
        for record_id, tags, record in zip(
            ["7", "in.jsonl:2"],
            ['["a"]', None],
            srsly.read_jsonl("jsonl/part-00000.jsonl"),
            strict=True,
        )
        for entity in record["entities"]
    ]
    assert len(expected) == 4
    table = parquet.read_table("parquet")  # The second part has no row.
    assert table.column_names == [*COLUMNS, "tags"]
    assert table.to_pylist() == [pytest.approx(row, abs=1e-3) for row in expected]
    numbers = {"start": int, "end": int, "confidence": float}
    rows = [
        {key: numbers.get(key, str)(cell) if cell else None for key, cell in row.items()}
        for row in read_csv("csv/part-00000.csv")
    ]
    assert rows == [pytest.approx(row, abs=1e-3) for row in expected]
    assert Path("csv/part-00001.csv").read_bytes().startswith(b"\xef\xbb\xbfid,start,")
    assert "Error" in cli("convert", "csv", "gold.spacy", "--lang", "en", status=1)


def test_no_cell_of_a_csv_file_is_a_formula(cli):
    terms = ["=1+2", "@ada", "+44 20", 'Zoë, "the"\nfirst']
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "-X", "pattern": t} for t in terms])
    nlp.to_disk("model")
    srsly.write_jsonl("in.jsonl", [{"ID": " =A1", "text": f"see {term} now"} for term in terms])
    cli("annotate", "model", "in.jsonl", "out", "--format", "csv")
    rows = read_csv("out/part-00000.csv")
    assert [row["text"] for row in rows] == ["'=1+2", "'@ada", "'+44 20", terms[-1]]
    assert {(row["id"], row["label"], row["confidence"]) for row in rows} == {("' =A1", "'-X", "")}


@pytest.mark.parametrize("name", ["trained", "trained_spans"])
def test_a_lone_component_extracts_what_its_docs_would_hold(name, request, monkeypatch):
    nlp, texts = request.getfixturevalue(name), [toy.TEXTS[0], "", "The Bank of Lyon opened ."]
    with_more = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    with_more.add_pipe("span_ruler", config={"spans_key": "other"}).add_patterns(
        [{"label": "X", "pattern": "x"}]
    )
    expected = find_entities(with_more, texts)
    monkeypatch.setattr(nlp, "pipe", None)
    close = [[pytest.approx(entity, abs=1e-3) for entity in row] for row in expected]
    assert find_entities(nlp, texts) == close
    assert any(expected)


@Language.component("quotes_what_it_fails_on")
def quotes_what_it_fails_on(doc):
    if "poison" in doc.text:
        raise RuntimeError(doc.text)
    return doc


def test_a_redacted_folder_holds_no_name(cli, nlp):
    nlp.add_pipe("quotes_what_it_fails_on")
    nlp.to_disk("model")
    text = "Ben Okafor moved to Lyon ."
    records = [
        {"id": 1, "text": text, "words": text.split(), "year": 2020},
        {"text": f"poison {text}"},
        {"text": "Okafor" + "!" * 5000},
        {"text": ["Okafor"]},
        {"id": "b.okafor@example.org", "text": text},
        {"id": {"about": "Ben Okafor"}, "text": text},
        {"id": "note-7", "text": text},
    ]
    Path("in").mkdir()
    Path("in/a_okafor.jsonl").write_text("\n".join([*map(json.dumps, records), '{"text": "Okafor']))
    Path("in/b_okafor.txt").write_text("We saw")
    Path("in/c_okafor.txt").write_bytes(b"\xff")
    Path("in/d_okafor.txt.gz").write_bytes(b"damaged")
    command = ["annotate", "model", "in", "out", "--format", "redacted", "--keep", "year"]
    assert "file-3 is" in (said := cli(*command, status=3))
    assert "c_okafor.txt" in said
    assert "file-3 is" in cli(*command, status=3)  # Also when nothing is written again.
    first, *others = srsly.read_jsonl("out/part-00000.jsonl")
    assert first == {"id": 1, "year": 2020, "text": "[PER] moved to [LOC] ."}
    assert [record["id"] for record in others] == ["file-1:5", "file-1:6", "note-7", "file-2"]
    failed = [f"{f['file']}:{f['line']}" for f in srsly.read_jsonl("out/failures.jsonl")]
    assert failed == ["file-1:2", "file-1:3", "file-1:4", "file-1:8", "file-3:1", "file-4:1"]
    assert "okafor" not in everything_in("out").lower()

    cli(*command, "--keep", "id", "--force", status=3)
    ids = [record["id"] for record in srsly.read_jsonl("out/part-00000.jsonl")]
    assert ids == [1, *(record["id"] for record in records[4:]), "b_okafor.txt"]


def test_a_masked_number_is_no_id_unless_it_is_short(cli):
    Path("NUMBER.txt").write_text("12\n483920\n")
    srsly.write_jsonl("in.jsonl", [{"id": n, "text": f"Case {n}"} for n in (12, 483920)])
    cli("annotate", "NUMBER.txt", "in.jsonl", "out", "--format", "redacted")
    assert [record["id"] for record in srsly.read_jsonl("out/part-00000.jsonl")] == [12, "file-1:2"]


def test_the_user_chooses_labels_and_threshold_and_a_run_keeps_to_them(cli, model_path):
    Path("in.txt").write_text("Chloe moved to Lyon .")
    command = ["annotate", model_path, "in.txt", "out", "--format", "redacted"]
    assert "no label PERSON" in cli(*command, "--labels", "PERSON", status=1)
    assert not Path("out").exists()
    cli(*command, "--labels", "PER", "--threshold", 0.5)
    assert next(srsly.read_jsonl("out/part-00000.jsonl"))["text"] == "[PER] moved to Lyon ."
    assert "another --labels" in cli(*command, "--threshold", 0.5, status=1)
    assert "another --threshold" in cli(*command, "--labels", "PER", status=1)
    cli(*command, "--threshold", 1e-12, "--force")
    assert "moved" not in everything_in("out")


def test_a_term_list_redacts_too(cli):
    Path("PER.txt").write_text("Ada Byron\nByron King\n")
    Path("in.txt").write_text("<b>Ada</b> Byron King wrote. Byron left.")
    cli("annotate", "PER.txt", "in.txt", "out", "--format", "redacted", "--labels", "PER")
    assert next(srsly.read_jsonl("out/part-00000.jsonl"))["text"] == "<b>[PER] wrote. [PER] left."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--threshold 0.5", "are for --format redacted"),
        ("--format csv --labels PER", "are for --format redacted"),
        ("--format redacted --keep text", "the text that is redacted"),
        ("--format redacted --threshold 0", "--threshold must be above 0"),
        ("--format csv --keep label", "a column of the entities"),
        ("--format parquet", "spacy-crf-ner[parquet]"),
    ],
)
def test_options_that_cannot_work_stop_it_at_once(cli, model_path, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    Path("in.txt").write_text("Chloe")
    assert message in cli("annotate", model_path, "in.txt", "out", *options.split(), status=1)
    assert not Path("out").exists()
