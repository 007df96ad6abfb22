from pathlib import Path

import pytest
import spacy
from spacy.cli import app
from spacy.training import Corpus
from typer.testing import CliRunner

import spacy_crf_ner.cli  # noqa: F401 (adds the commands to spaCy's app)
from spacy_crf_ner.data import read_docs
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments

TEN_DOCUMENTS = "".join(
    f"# newdoc id = d{n}\nAda B-PER\nleft{'s' * n} O\n\nLyon B-LOC\nslept{'s' * n} O\n\n"
    for n in range(10)
)


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(TEN_DOCUMENTS)


def run(arguments):
    runner = CliRunner()
    runner.mix_stderr = False  # Or the lowest Typer's runner has no `stderr`.
    return runner.invoke(app, f"crf-ner convert {arguments}", catch_exceptions=False)


def docs(path):
    return list(read_docs(Path(path), spacy.vocab.Vocab()))


def ids(path):
    return [doc.user_data["id"] for doc in docs(path)]


def test_prints_a_summary_and_writes_what_spacy_trains_on():
    result = run("in.txt new/out.spacy --lang xx")
    assert result.output.splitlines() == [
        f"Wrote {Path('new/out.spacy')}",
        "  read as    columns",
        "  documents  10",
        "  sentences  20",
        "  tokens     40",
        "  entities   20 (PER 10, LOC 10)",
    ]
    example = next(iter(Corpus("new/out.spacy")(spacy.blank("xx"))))
    assert example.get_aligned_ner() == ["U-PER", "O", "U-LOC", "O"]
    assert example.reference.user_data == {"id": "d0"}


def test_spans_key_keeps_the_group_on_both_sides_of_the_split():
    Path("in.txt").write_text(TEN_DOCUMENTS.replace("PER", "PER|B-NAME"))
    output = run("in.txt a.spacy --lang xx --spans-key all --dev-fraction 0.3").output
    assert "entities   21 (NAME 7, PER 7, LOC 7)" in output
    assert 'all in doc.spans["all"], the 14 outermost in doc.ents' in output
    for doc in docs("a.spacy") + docs("a.dev.spacy"):
        assert [span.label_ for span in doc.spans["all"]] == ["PER", "NAME", "LOC"]
    assert "part of the input" in run("a.spacy a.spacy --lang xx --spans-key all").stderr


def test_dev_split_is_by_document_and_seeded():
    run("in.txt a.spacy --lang xx --by-sentence --dev-fraction 0.3")
    run("in.txt b.spacy --lang xx --dev-fraction 0.3 --dev-output same.spacy")
    run("in.txt c.spacy --lang xx --dev-fraction 0.3 --seed 1")
    assert (len(ids("a.spacy")), len(ids("a.dev.spacy"))) == (14, 6)
    assert not set(ids("a.spacy")) & set(ids("a.dev.spacy"))
    assert ids("a.dev.spacy")[::2] == ids("same.spacy") != ids("c.dev.spacy")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flag", ["", "--by-sentence"])
def test_dev_split_keeps_duplicate_texts_on_one_side(flag, seed):
    shared = TEN_DOCUMENTS.replace("\nAda", "\nNews O\n\nAda")
    Path("in.txt").write_text(shared + shared.replace("Lyon", "LYON"))
    run(f"in.txt a.spacy --lang xx --dev-fraction 0.3 --seed {seed} {flag}")
    train, dev = ({doc.text.lower() for doc in docs(path)} for path in ("a.spacy", "a.dev.spacy"))
    assert not train & dev
    assert len(dev - {"news"}) == (6 if flag else 3)


def test_options_name_the_fields_and_the_counting():
    Path("in.txt").write_text('{"doc": {"raw": "Ada left"}, "marks": [{"a": 0, "z": 2, "k": "X"}]}')
    assert "--fields" in run("in.txt out.spacy --lang xx").stderr
    fields = "text=doc.raw,spans=marks,start=a,end=z,label=k"
    run(f"in.txt out.spacy --lang xx --fields {fields} --ends inclusive --strict")
    assert [entity.text for entity in docs("out.spacy")[0].ents] == ["Ada"]


def test_annotated_labels_are_stored_and_other_labels_reported():
    result = run("in.txt out.spacy --lang xx --annotated-labels PER,ORG")
    assert partly_annotated_segments(docs("out.spacy")[0]) == {(0, 4): {"PER", "ORG"}}
    assert "10 x LOC entity" in result.output
    assert "and 5 more" in result.output
    verbose = run("in.txt out.spacy --lang xx --annotated-labels PER --verbose --force")
    assert verbose.output.count("in.txt:") == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.txt out.spacy", "either --lang"),
        ("in.txt out.spacy --lang xx --config in.txt", "either --lang"),
        ("in.txt out.spacy --lang klingon", 'no language "klingon"'),
        ("in.txt out.spacy --config in.txt", "cannot build this config's tokenizer"),
        ("in.txt in.txt --lang xx", "ends in .spacy"),
        ("absent.txt out.spacy --lang xx", "absent.txt"),
        ("in.txt out.spacy --lang xx --encoding morse", 'no text encoding "morse"'),
        ("in.txt out.spacy --lang xx --dev-fraction 20", "between 0 and 1"),
        ("in.txt out.spacy --lang xx --dev-fraction .2 --dev-output out.spacy", "must differ"),
        ("in.txt out.spacy --lang xx --dev-fraction .2 --dev-output in.txt/d.spacy", "in.txt"),
        ("in.txt out.spacy --lang xx --annotated-labels PER --strict", "in.txt:2: --strict"),
        ("in.txt out.spacy --lang xx --tag-column 3", "only 2 columns"),
        ("in.txt out.spacy --lang xx --sentence-column 3", "only 2 columns"),
        ("in.txt out.spacy --lang xx --fields body", "takes pairs"),
        ("in.txt out.spacy --lang xx --fields body=text", '"body" is none of text'),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_the_old_output(arguments, message):
    Path("out.spacy").write_text("old")
    result = run(arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert Path("out.spacy").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.txt", "out.spacy"]
