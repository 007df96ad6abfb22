import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin, Span

from spacy_crf_ner.data import read_annotated
from spacy_crf_ner.data.annotated import CONVERT_FIRST
from spacy_crf_ner.languages import TOKENIZER
from spacy_crf_ner.runtime.errors import InputError


@pytest.fixture
def blank():
    return spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}})


def doccano(folder, *records):
    path = folder / "in.jsonl"
    path.write_text("".join(json.dumps({"text": t, "label": s}) + "\n" for t, s in records))
    return path


def saved(folder, docs):
    DocBin(docs=docs, store_user_data=True).to_disk(folder / "in.spacy")
    return folder / "in.spacy"


def annotated(nlp, text, **groups):
    doc = nlp(text)
    doc.set_ents([Span(doc, 0, 1, "PER")])
    for key, bounds in groups.items():
        doc.spans[key] = [Span(doc, start, end, "LOC") for start, end in bounds]
    return doc


def test_an_export_is_read_with_its_lines_and_the_notes_of_convert(blank, tmp_path):
    path = doccano(tmp_path, ("Ada left", [[0, 3, "PER"]]), ("Benny left", [[0, 3, "PER"]]))
    data = read_annotated(str(path), blank)
    assert [[span.text for span in doc.ents] for doc in data.docs] == [["Ada"], []]
    assert data.places == ["in.jsonl:1", "in.jsonl:2"]
    assert data.notes[-1] == CONVERT_FIRST
    assert data.caveats == [
        "in.jsonl: 1 x span with an edge inside a token, its tokens left unknown"
    ]


def test_a_span_inside_a_word_that_the_model_keeps_whole_is_kept(blank, tmp_path):
    data = read_annotated(doccano(tmp_path, ("See CD4 now", [[4, 6, "GENE"]])), blank)
    assert [span.text for span in data.docs[0].ents] == ["CD"]
    assert data.docs[0].vocab is blank.vocab
    assert [token.text for token in blank("See CD4")] == ["See", "CD4"]


def test_docs_keep_their_numbers_when_some_are_left_out(blank, tmp_path):
    docs = [blank(""), annotated(blank, "Ada " + "!" * 2000), annotated(blank, "Ada left")]
    docs[2].user_data["id"] = "x"
    data = read_annotated(saved(tmp_path, docs), spacy.blank("en"))
    assert data.places == ["in.spacy: doc 3 (id x)"]
    assert data.notes[0].startswith("doc 2 is left out: this text would stall")


def test_a_span_group_is_joined_by_the_entities_that_it_lacks(blank, tmp_path):
    docs = [annotated(blank, "Ada left Oslo", sc=[(2, 3)]), annotated(blank, "Ben left")]
    data = read_annotated(saved(tmp_path, docs), blank, "sc")
    assert [[span.text for span in d.spans["sc"]] for d in data.docs] == [["Ada", "Oslo"], ["Ben"]]
    assert data.caveats == ['in.spacy: 2 entities of doc.ents are added to doc.spans["sc"].']


def test_a_folder_of_spacy_files_may_have_a_readme(blank, tmp_path):
    saved(tmp_path, [annotated(blank, "Ada left")])
    (tmp_path / "README.md").write_text("The dev set.")
    assert [doc.text for doc in read_annotated(tmp_path, blank).docs] == ["Ada left"]
    (tmp_path / "notes.txt").write_text("Made in May")
    with pytest.raises(InputError, match="move its other files out"):
        read_annotated(tmp_path, blank)


@pytest.mark.parametrize("spans_key", [None, "sc"])
def test_predictions_are_not_gold_until_a_person_has_checked_them(blank, tmp_path, cli, spans_key):
    predicted = annotated(blank, "Ben left", crf_ner_predicted=[])
    path = saved(tmp_path, [predicted, annotated(blank, "Ada left")])
    data = read_annotated(path, blank, spans_key)
    assert [doc.text for doc in data.docs] == ["Ada left"]
    assert "no person is known to have annotated, skipped" in data.notes[0]

    (doc,) = read_annotated(saved(tmp_path, [predicted]), blank, spans_key).docs
    assert [token.ent_iob_ for token in doc] == ["", ""]

    cli("convert", path, "checked.spacy", "--lang", "en", "--fields", "spans=ents")
    (doc,) = read_annotated("checked.spacy", blank, spans_key).docs
    assert [token.ent_iob_ for token in doc] == ["B", "O"]


def test_the_folder_that_annotate_writes_is_read_as_predictions(blank, cli):
    Path("terms.csv").write_text("term,label\nAda,PER\n")
    Path("texts.jsonl").write_text('{"text": "Ada left"}\n{"title": "No text"}\n')
    cli("annotate", "terms.csv", "texts.jsonl", "out", "--format", "spacy", status=3)
    data = read_annotated("out", blank)
    assert [doc.ents for doc in data.docs] == [()]
    assert "--fields spans=ents" in cli("check", "out", "--lang", "en")
    cli("convert", "out", "checked.spacy", "--lang", "en", "--fields", "spans=ents")
    assert read_annotated("checked.spacy", blank).docs[0].ents[0].text == "Ada"


def test_an_error_that_names_a_setting_of_convert_says_to_run_it(blank, tmp_path):
    (tmp_path / "in.conll").write_text("Ada PER\nleft O\n")
    with pytest.raises(InputError, match="run `spacy crf-ner convert` first"):
        read_annotated(tmp_path / "in.conll", blank)
