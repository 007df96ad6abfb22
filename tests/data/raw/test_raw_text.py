import gzip
import json
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.data.raw import Failure, input_digest, lines, plan_input, read_records
from spacy_crf_ner.runtime.errors import InputError

TABLE = 'id,text,lang\n1,"Ada said ""hi"",\n\nand left",en\n2,Zoë; 東京,ja\n3,,\n'
ROWS = [
    {"id": "1", "text": 'Ada said "hi",\n\nand left', "lang": "en"},
    {"id": "2", "text": "Zoë; 東京", "lang": "ja"},
    {"id": "3", "text": "", "lang": ""},
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    data = content if isinstance(content, bytes) else content.encode()
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def plan(source, **options):
    return plan_input(source, outside=Path("out"), **options)


def read(source, text_key="text", **options):
    """Fields and failures. They must be the same however the parts are cut and read."""
    whole = list(read_records(plan(source, text_key=text_key, **options)[0], text_key))
    for part_size in (1, 2):
        parts, _ = plan(source, part_size=part_size, text_key=text_key, **options)
        assert max(part.records for part in parts) <= part_size
        assert list(read_records(parts, text_key)) == whole
        apart = [list(read_records([pickle.loads(pickle.dumps(p))], text_key)) for p in parts]
        assert [item for part in apart for item in part] == whole
        backwards = list(read_records(parts[::-1], text_key))
        assert backwards == [item for part in apart[::-1] for item in part]
    return [str(item) if isinstance(item, Failure) else item.fields for item in whole]


def test_a_folder_is_a_document_a_file_and_a_single_file_a_document_a_line():
    write("in/a.txt", "\ufeffDear Ada,\r\n\r\nhello\r\n")
    write("in/b/c.md.gz", "# Lyon")
    write("in/empty.TXT", "")
    assert read("in") == [
        {"id": "a.txt", "text": "Dear Ada,\r\n\r\nhello\r\n"},
        {"id": "b/c.md.gz", "text": "# Lyon"},
        {"id": "empty.TXT", "text": ""},
    ]
    by_line = [{"id": "a.txt:1", "text": "Dear Ada,"}, {"id": "a.txt:3", "text": "hello"}]
    assert read("in/a.txt") == by_line == read("in", document_per="line")[:2]
    assert read("in/a.txt", document_per="file") == read("in")[:1]
    digests = {input_digest(plan("in/b", document_per=unit)[0]) for unit in ("file", "line")}
    assert len(digests) == 2


def test_a_file_that_cannot_be_read_fails_alone(monkeypatch):
    monkeypatch.setattr(lines, "MAX_DOCUMENT_BYTES", 20)
    write("in/a.txt", "Zoë".encode("cp1252"))
    write("in/b.txt", "a line\n" * 9)
    write("in/c.txt", "Ada")
    encoding, size, good = read("in")
    assert "a.txt:1: byte 3 is not UTF-8" in encoding
    assert 'pass `document_per="line"`' in size
    assert good["text"] == "Ada"


def test_a_file_too_long_for_the_model_may_be_a_document_a_line(cli):
    write("in/corpus.txt", "Ada moved\n" * 100_001)
    write("in/letter.txt", "Ada moved")
    output = cli("suggest", write("PER.txt", "Ada"), "in", "tasks.jsonl", status=3)
    assert "corpus.txt:1: this text has 1,000,010 characters" in output
    assert "pass --document-per line" in output


def test_a_readme_beside_data_and_an_index_beside_letters_are_named_and_not_read():
    write("data/README.md", "About")
    write("data/train.csv", TABLE)
    assert (read("data"), plan("data")[1]) == (ROWS, [Path("data/README.md")])
    with pytest.raises(InputError, match='Its columns are: "id", "text", "lang"'):
        plan("data", text_key="body")
    write("letters/a.txt", "Ada")
    write("letters/index.csv", "file,year\na.txt,1843\n")
    assert (len(read("letters")), plan("letters")[1]) == (1, [Path("letters/index.csv")])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", TABLE),
        ("t.csv.gz", TABLE),
        ("t.csv", "\ufeff" + TABLE.replace("id,text", '"id", "Text"')),
        (
            "t.csv",
            'sep=;\r\nid;text;lang\r\n1;"Ada said ""hi"",\n\nand left";en\r\n2;"Zoë; 東京";ja\r3;',
        ),
        ("t.tsv", TABLE.replace(",", "\t").replace('""\t', '"",')),
        ("t.csv", "Our letters,,\n,,\n" + TABLE.replace("lang\n", "lang,,\n") + ",,\n\n"),
        ("t.csv", TABLE.replace("2,Zo", "\ufeffid,text,lang\n2,Zo")),
    ],
    ids=["plain", "gzip", "typed", "semicolons", "tabs", "title", "joined"],
)
def test_a_table_as_people_save_it(name, content):
    assert read(write(name, content)) == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('text\nYes, Ada; no\n"a\nb"\n"Hi", she said', ["Yes, Ada; no", "a\nb", '"Hi", she said']),
        (
            'n\ttext\n1\t"Hi," she said\n2\t"open\n3\t 5" long',
            ['"Hi," she said', '"open', ' 5" long'],
        ),
        ('n\ttext\n1\t"I went.\n2\tIt was good."', ['"I went.', 'It was good."']),
        ("n,text\n1,  indented", ["  indented"]),
        (f"n,text\n1,{'a' * 200_000}", ["a" * 200_000]),
    ],
    ids=["one column", "unquoted tabs", "quotation over rows", "spaces", "long"],
)
def test_a_text_is_never_cut(content, expected):
    assert [fields["text"] for fields in read(write("t.csv", content))] == expected


def test_no_column_is_lost_for_its_name():
    (fields,) = read(write("t.csv", ",a,a,Text,text\n0,1,2,3,4"))
    assert fields == {"column_1": "0", "a": "1", "a_3": "2", "Text": "3", "text": "4"}


def test_a_bad_row_names_its_line_and_spoils_no_other():
    content = b'id,text\n1,"a\nb"\n2,"open\n3,c\n4,d,e\n5\n6,\xff\n7,"f"\n8,"cut off\n'
    results = [
        item if isinstance(item, str) else item["text"] for item in read(write("t.csv", content))
    ]
    assert [result[:31] for result in results] == [
        "a\nb",
        "t.csv:4: a quoted cell does not",
        "c",
        "t.csv:6: this row has 3 cells, ",
        "t.csv:7: this row has 1 cells, ",
        "t.csv:8: byte 3 is not UTF-8. S",
        "f",
        "t.csv:10: a quoted cell does no",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Letters\nid;body\n1;Ada", 'no column is named "text". Its columns are: "id", "body"'),
        ("id,kind\n1,image\n2,text\n3,text", 'Its columns are: "id", "kind"'),
        (TABLE.encode("utf-16"), "t.csv:1: byte 1 is not UTF-8"),
        ("", "Its columns are: none"),
    ],
)
def test_a_table_without_the_column_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        plan(write("t.csv", content))


def write_parquet(columns, **options):
    table = pytest.importorskip("pyarrow").table(columns)
    pytest.importorskip("pyarrow.parquet").write_table(table, "t.parquet", **options)
    return "t.parquet"


def test_parquet_rows_are_read_across_row_groups():
    texts = ["a", "b\nc", None, "d", "e"]
    rows = read(write_parquet({"n": range(5), "body": texts}, row_group_size=3), "body")
    assert rows.pop(2).startswith('t.parquet:3: expected a string in "body"')
    assert rows == [{"n": n, "body": texts[n]} for n in (0, 1, 3, 4)]
    with pytest.raises(InputError, match='Its columns are: "n", "body"'):
        plan("t.parquet")
    with pytest.raises(InputError, match="damaged, or not a Parquet file"):
        plan(write("t.parquet", TABLE))


@pytest.mark.parametrize(
    "save",
    [lambda t: write("t.csv", f"text\n{t}"), lambda t: write_parquet({"text": [t]})],
    ids=["csv", "parquet"],
)
def test_a_file_that_changes_after_planning_is_refused(save):
    parts, _ = plan(save("Ada"))
    save("Bob")
    with pytest.raises(InputError, match="changed while it was being read"):
        list(read_records(parts))


def test_parquet_values_survive_in_both_outputs(cli, model_path):
    pyarrow = pytest.importorskip("pyarrow")
    nanoseconds = pyarrow.list_(pyarrow.struct([("at", pyarrow.timestamp("ns"))]))
    values = {
        "day": ([date(2024, 2, 29)], "2024-02-29"),
        "time": ([datetime(2024, 1, 2, 3, 4, tzinfo=UTC)], "2024-01-02 03:04:00.000000Z"),
        "nested": (
            pyarrow.array([[{"at": 1}]], nanoseconds),
            [{"at": "1970-01-01 00:00:00.000000001"}],
        ),
        "price": ([Decimal("12345678901234567890.10")], "12345678901234567890.10"),
        "bytes": ([b"\xff\x00"], "/wA="),
        "wait": ([timedelta(minutes=1.5)], 90.0),
        "missing": ([float("nan")], None),
        "category": (pyarrow.array(["a"]).dictionary_encode(), "a"),
    }
    write_parquet({"text": ["Ada moved"], **{name: value for name, (value, _) in values.items()}})
    expected = {name: written for name, (_, written) in values.items()}
    cli("annotate", model_path, "t.parquet", "lines")
    record = json.loads(Path("lines/part-00000.jsonl").read_bytes())
    assert {name: record[name] for name in values} == expected
    cli("annotate", model_path, "t.parquet", "docs", "--format", "spacy")
    (doc,) = read_docs(Path("docs"), spacy.vocab.Vocab())
    assert json.loads(json.dumps(doc.user_data)) == expected
