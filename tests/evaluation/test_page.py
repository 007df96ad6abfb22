import re
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.cli.evaluate import evaluate
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_crf_ner.evaluation import analysis
from tests import nested, toy

pytest.importorskip("matplotlib")
WRONG = ["[Chloe|LOC] moved to Lyon .", "[Ada|PER] Brook [moved|LOC] to [Oslo|LOC] ."]


def test_scores_equal_spacy_evaluate(cli, model_path):
    data = toy.save(Path("dev.spacy"), toy.MARKED + WRONG)
    cli("report", model_path, data, "out.html", "--train", toy.save("train.spacy", toy.MARKED[:1]))
    text = " ".join(re.sub("<[^>]+>", " ", Path("out.html").read_text("utf-8")).split())
    scores = evaluate(str(model_path), data, silent=True)
    rows = {"All": {key: scores[f"ents_{key}"] for key in "prf"}, **scores["ents_per_type"]}
    for name, row in rows.items():
        assert re.search(rf"{name} \d+ " + " ".join(f"{100 * row[key]:.2f}" for key in "prf"), text)
    assert "Missed 1 Spurious 1 Wrong edge 1 Wrong label 1" in text
    assert re.search(r"Seen 24 .* Unseen 76 ", text)


def test_an_excerpt_shows_whole_words_and_where_it_is_cut(cli, model_path):
    filler = "abcdefg " * 30
    data = toy.save(Path("dev.spacy"), [f"{filler}. [Chloe|LOC] moved to Lyon . {filler}."])
    cli("report", model_path, data, "out.html")
    text = " ".join(re.sub("<[^>]+>", " ", Path("out.html").read_text("utf-8")).split())
    assert re.search(r"… (abcdefg )+\. Chloe LOC moved to Lyon \. (abcdefg )+…", text)


def test_users_text_and_labels_stay_text(cli, tmp_path):
    nlp, evil = toy.blank(), '<script>alert("x")</script>'
    docs = [
        Doc(nlp.vocab, [evil, "<img>"], [True, False], ents=[f"B-{evil}", "O"]) for _ in range(2)
    ]
    data = [Example(nlp.make_doc(doc.text), doc) for doc in docs]
    nlp.initialize(lambda: data)
    toy.fit(nlp, data, steps=20).to_disk("model")
    docs[0].ents, docs[0].user_data["id"] = [], "<iframe>"
    DocBin(docs=docs, store_user_data=True).to_disk("<b>.spacy")
    cli("report", "model", "<b>.spacy", "out.html")
    page = Path("out.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "&lt;iframe&gt;" in page
    assert not re.search("<script|<img|<iframe|<b>.spacy|&amp;lt;|src=", page)


def test_a_term_list_is_scored_on_an_export_without_the_sections_of_a_recogniser(cli):
    Path("terms.csv").write_text("term,label\nLyon,LOC\nAda,LOC\n")
    Path("dev.conll").write_text("Ada B-PER\nleft O\n\nin O\nLyon B-LOC\n")
    assert "F1 50.0" in cli("report", "terms.csv", "dev.conll", "out.html", "--lang", "en")
    page = Path("out.html").read_text("utf-8")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "What to do next",
        "Scores by label",
        "Mistakes",
        "Errors by kind",
        "Confusion matrix",
    ]
    assert "dev.conll:1</td>" in page


def test_any_pipeline_is_scored_on_the_group_that_it_writes(cli):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("span_ruler")
    ruler.add_patterns(
        [{"label": "ORG", "pattern": "Bank of CD4"}, {"label": "X", "pattern": "CD4"}]
    )
    nlp.to_disk("model")
    Path("dev.txt").write_text("<ORG>Bank of <X>CD</X>4</ORG> opened")
    assert "F1 50.0" in cli("report", "model", "dev.txt", "out.html", "--train", "dev.txt")
    page = Path("out.html").read_text("utf-8")
    assert "Missed 0 Spurious 0 Wrong edge 1" in " ".join(re.sub("<[^>]+>", " ", page).split())
    assert "Seen against unseen" in page


def test_calibrate_reads_what_convert_reads(cli, model_path):
    Path("dev.txt").write_text(
        "<PER>Chloe</PER> moved to <LOC>Lyon</LOC> .\n<PER>Ada moved\n" + "Fine .\n" * 2
    )
    output = cli("calibrate", model_path, "dev.txt", "out")
    assert 'dev.txt:2: the entity "PER" is never closed' in output
    assert " in dev.txt (temperature" in output


def test_the_interval_is_that_of_resampling_docs():
    span, generator = spacy.blank("en")("a")[:], np.random.default_rng(1)
    right = generator.random(300) < 0.7
    side = [analysis.Mention(doc, span, bool(matched)) for doc, matched in enumerate(right)]
    resampled = [generator.choice(right, 300).mean() for _ in range(2000)]
    expected = np.percentile(resampled, [2.5, 97.5])
    sample = analysis.Sample([], None, range(300), [])
    assert analysis.score_row("", side, side, sample).interval == pytest.approx(expected, abs=0.012)


def test_overlapping_spans_are_reported_and_calibrated(cli, trained_spans):
    trained_spans.to_disk("model")
    sentences = [
        ("Friends of the Bank of Oslo met .", [(0, 6, "ORG"), (3, 6, "ORG"), (5, 6, "<img>")]),
        ("The Bank of Lyon opened .", [(1, 4, "ORG"), (3, 4, "LOC"), (1, 2, "ORG")]),
    ]
    docs = (nested.example(trained_spans, *sentence).reference for sentence in sentences)
    DocBin(docs=docs).to_disk("dev.spacy")
    output = cli("report", "model", "dev.spacy", "out.html", "--train", "dev.spacy")
    assert re.search(r"F1 72.7 \(95% interval .*\) on dev.spacy", output)
    assert "2 documents are in dev.spacy too" in output
    page = Path("out.html").read_text("utf-8")
    text = " ".join(re.sub("<[^>]+>", " ", page).split())
    assert "Outer 2 100.00 Inner 4 50.00" in text
    assert "Missed 1 Spurious 0 Wrong edge 0 Wrong label 1" in text
    assert "Friends ORG of the Bank ORG of Oslo &lt;img&gt; met" in text
    assert 'class="spans"' in page
    assert "<img" not in page
    # With nothing right, a fit must lower the confidence, however the toy model was trained.
    wrong = [(text, [(0, 1, "LOC")]) for text, _ in sentences]
    DocBin(docs=[nested.example(trained_spans, *one).reference for one in wrong]).to_disk("w.spacy")
    assert "confidence on 5 predictions in w.spacy" in cli("calibrate", "model", "w.spacy", "out")


def test_many_labels_give_lists_and_no_grids(cli):
    nlp = toy.blank()
    marked = [f"[Lyon|L{index}] won" for index in [*range(300), 7, 7]]
    nlp.initialize(lambda: toy.examples(nlp, marked))
    toy.fit(nlp, toy.examples(nlp, marked[5:6]), steps=15).to_disk("model")
    cli("report", "model", toy.save("dev.spacy", marked), "out.html")
    page = Path("out.html").read_text("utf-8")
    assert page.count("<td") < 10 * 300
    text = " ".join(re.sub("<[^>]+>", " ", page).split())
    assert re.search(r"40 of 299: .*? Gold Predicted Entities L7 L5 3 L0 L5 1 ", text)
    assert len(re.findall(r"(?:O|[BI]-L\d+) (?:O|[BI]-L\d+) -?\d\.\d", text)) == 40


def test_a_doc_that_would_stall_the_tokenizer_is_named_and_left_out(cli, model_path, trained):
    stalling = Doc(trained.vocab, ["a:" * 5000, "Lyon"], [True, False], ents=["O", "B-ORG"])
    DocBin(docs=[stalling, toy.example(trained, WRONG[0]).reference]).to_disk("dev.spacy")
    checked = cli("check", "dev.spacy", "--model", model_path)
    reported = cli("report", model_path, "dev.spacy", "out.html")
    for text in (checked, reported, page := Path("out.html").read_text("utf-8")):
        assert "doc 1 is left out: this text would stall" in text
        assert "ORG" not in text
    assert "doc 2: [Chloe]" in checked
    assert "dev.spacy: 1 documents" in page
    assert "<br>doc 2</td>" in page
