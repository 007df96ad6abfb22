import re
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.evaluation.label_errors import rank_label_errors
from tests import nested, toy


def test_each_fault_is_found(cli):
    nlp = spacy.blank("en")
    marked = ["[Lyon|LOC] won", "[Lyon|ORG] won", "in Lyon", "[Ada\n|PER]left", "Fine text"]
    docs = [example.reference for example in toy.examples(nlp, marked)]
    docs.append(Doc(nlp.vocab, ["Os", "lo"], [False, False], ents=["B-LOC", "O"]))
    docs.append(
        Doc(nlp.vocab, ["Ben", "Rao"], [True, False], ents=["B-PER", "I-PER"], sent_starts=[1, 1])
    )
    DocBin(docs=docs).to_disk("train.spacy")
    toy.save("dev.spacy", ["fine  text", "a [cat|PET]"])
    output = cli("check", "train.spacy", "--lang", "en", "--dev", "dev.spacy")
    for pattern in [
        r"7 documents, 15 tokens, 5 entities",
        r"Rare labels: 3",
        r"Misaligned spans: 1.*\n  doc 6: LOC: \[Os\]lo",
        r"whitespace at an edge: 1.*\n  doc 4: PER: \[Ada\\n\]left",
        r"sentence start: 1.*\n  doc 7: PER: \[Ben Rao\]",
        r"Duplicate texts: 1.*\n  2 times, labelled differently: doc 1, doc 2",
        r"different ways: 1.*\n  Lyon: LOC 1, ORG 1, no label 1",
        r"leakage: 1.*\n  dev doc 1 is doc 5",
        r"only in the dev data: 1.*\n  PET: 1",
    ]:
        assert re.search(pattern, output), pattern


def test_clean_data_has_no_findings(cli, model_path):
    toy.save("train.spacy", toy.MARKED)
    output = cli("check", "train.spacy", "--model", model_path)
    assert output.count(": none") == 6
    assert "Likely label errors: none" in output


def test_planted_errors_are_ranked_by_the_probability_of_the_gold_reading(trained, cli, model_path):
    wrong = [
        "[Chloe|LOC] moved to [Lyon|LOC] .",
        "Chloe moved to [Oslo|LOC] .",
        "[Ada|PER] Brook moved",
    ]
    docs = [example.reference for example in toy.examples(trained, toy.MARKED + wrong)]
    label_errors = rank_label_errors(trained, docs)
    assert {(s.doc, s.span.text) for s in label_errors} == {
        (48, "Chloe"),
        (49, "Chloe"),
        (50, "Ada Brook"),
    }
    for error in label_errors:
        readings = trained.get_pipe("crf_ner").nbest(trained.make_doc(docs[error.doc].text), 5000)
        wanted = [(span.text, span.label_) for span in error.gold]
        share = sum(
            probability
            for spans, probability in readings
            if [(s.text, s.label_) for s in spans if s.start < error.span.end] == wanted
        )
        assert error.probability == pytest.approx(share, rel=1e-3)
    assert label_errors == sorted(label_errors, key=lambda error: error.probability)
    output = cli("check", toy.save("data.spacy", wrong), "--model", model_path)
    assert "yours: 'Chloe' LOC; model: 'Chloe' PER" in output


def save_spans(path, key):
    doc = spacy.blank("en")("Ada moved to Lyon")
    doc.spans[key] = [Span(doc, 0, 1, "PER"), Span(doc, 3, 4, "LOC")]
    set_annotated_labels(doc, ["PER", "LOC", "ORG"])
    DocBin(docs=[doc]).to_disk(path)
    return path


def test_it_stops_if_the_annotation_is_only_in_span_groups(cli):
    spans, gold = save_spans("spans.spacy", "sc"), toy.save("gold.spacy", toy.MARKED)
    for data in ([spans], [gold, "--dev", spans]):
        output = cli("check", *data, "--lang", "en", status=1)
        assert 'spans.spacy: its 2 annotated spans are only in doc.spans["sc"]' in output
        assert "crf_spans learns from that group: pass --spans-key sc" in output


def save_nested(sentences, key="sc"):
    nlp = spacy.blank("en")
    docs = [nested.example(nlp, text, spans, key).reference for text, spans in sentences]
    DocBin(docs=[*docs, nlp("Not annotated")]).to_disk("train.spacy")
    return "train.spacy"


def test_nesting_is_counted_and_what_cannot_be_learned_is_listed(cli):
    data = save_nested([*nested.SENTENCES[::3], ("Back in Lyon", [])], "all")
    nested.blank(spans_key="all", max_depth=1).config.to_disk("my.cfg")
    output = cli("check", data, "--config", "my.cfg")
    for pattern in [
        r"8 documents, 55 tokens, 11 entities",
        r"4 spans \(36.4%\) lie inside a longer one",
        r"1 spans .* lie inside one of their own label",
        r"2 spans .* share their bounds",
        r"2 spans .* cross another",
        r"2 tokens are not annotated",
        r"too deep: 1.*\n  doc 2: ORG: Friends of the \[Bank of Lyon\] met",
        r'no doc.spans\["all"\]: 1.*\n  doc 8',
        r"different ways: 1.*\n  Lyon: LOC 3, LOC\+ORG 1, no label 1",
    ]:
        assert re.search(pattern, output), pattern
    assert "Warning" not in output
    assert "too deep: none" in cli("check", data, "--lang", "en", "--spans-key", "all")
    output = cli("check", data, "--lang", "en", "--spans-key", "sc", status=1)
    assert "or pass --spans-key all" in output


def test_a_model_of_spans_finds_a_missing_inner_span(cli, trained_spans):
    trained_spans.to_disk("model")
    data = save_nested([("The Bank of Oslo opened .", [(1, 4, "ORG")])])
    assert "yours: no entity; model: 'Oslo' LOC" in cli("check", data, "--model", "model")


def test_a_check_of_the_entities_points_to_a_fuller_group(cli):
    Path("in.txt").write_text("<ORG>Bank of <LOC>Oslo</LOC></ORG> opened")
    cli("convert", "in.txt", "in.spacy", "--lang", "en", "--spans-key", "sc")
    assert "holds 2 spans: check those with --spans-key" in cli("check", "in.spacy", "--lang", "en")


def test_groups_that_training_reads_do_not_stop_it(cli):
    assert "0 entities" in cli("check", save_spans("a.spacy", "incorrect_spans"), "--lang", "en")
    toy.blank(incorrect_spans_key="no").config.to_disk("my.cfg")
    assert "0 entities" in cli("check", save_spans("b.spacy", "no"), "--config", "my.cfg")


@pytest.mark.parametrize(
    ("text", "default", "coverage", "refused"),
    [
        ("Ada moved", "outside", None, False),
        ("Ada moved", "missing", None, True),
        ("Ada moved", "missing", 0.5, False),
        ("Ada ,", "outside", 0.5, True),
    ],
)
def test_it_warns_of_data_that_train_refuses_for_want_of_o(cli, text, default, coverage, refused):
    doc = spacy.blank("en")(text)
    doc.set_ents([Span(doc, 0, 1, "PER")], default=default)
    DocBin(docs=[doc]).to_disk("train.spacy")
    toy.blank(coverage=coverage).config.to_disk("my.cfg")
    output = cli("check", "train.spacy", "--config", "my.cfg")
    assert ("0 words marked as outside (O)" in output) == refused


def test_it_reads_what_convert_reads_and_names_lines(cli):
    Path("train.txt").write_text("<LOC>Lyon</LOC> won\n<ORG>Lyon</ORG> won\n")
    Path("dev.jsonl").write_text('{"text": "Lyon won", "label": [[0, 2, "LOC"]]}')
    output = cli("check", "train.txt", "--lang", "en", "--dev", "dev.jsonl")
    assert "labelled differently: train.txt:1, train.txt:2" in output
    assert "dev dev.jsonl:1 is train.txt:2" in output
    assert "left unknown (see --align)" in output
    assert "run `spacy crf-ner convert` first" in output
