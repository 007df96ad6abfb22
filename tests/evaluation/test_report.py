"""The comparison, the lists and the advice. Term lists are the models, so mistakes are known."""

import re
import shutil
from html import unescape
from pathlib import Path

import pytest
import spacy
from spacy.scorer import PRFScore
from spacy.tokens import DocBin

from spacy_crf_ner.evaluation import listings
from spacy_crf_ner.evaluation.advice import advise
from spacy_crf_ner.evaluation.analysis import Row
from spacy_crf_ner.evaluation.renaming import rename_entities
from tests import nested, toy

GOLD = [
    "[Ada|PER] left [Lyon|LOC] .",
    "[Ben Okafor|PER] saw rain .",
    "[Chloe|PER] likes [Oslo|LOC] .",
    "We met [Dev|PER] today .",
]
NEW = {"Ada": "PER", "Ben Okafor": "PER", "Lyon": "PER", "Chloe": "LOC", "today": "LOC"}
OLD = {"Ben": "PER", "Lyon": "LOC", "rain": "LOC", "today": "PER", "Oslo": "LOC"}


def text_of(html):
    return " ".join(unescape(re.sub("(?s)<style>.*?</style>|<[^>]+>", " ", html)).split())


def rows_of(page, listing):
    body = re.search(rf'(?s)id="{listing}".*?<tbody>(.*?)</tbody>', page)[1]
    return [
        list(map(text_of, re.findall("(?s)<td.*?</td>", row))) for row in body.split("</tr>")[:-1]
    ]


@pytest.fixture
def report(cli):
    def run(new=NEW, old=None, gold=GOLD, more=()):
        for name, terms in {"new.csv": new, "old.csv": old or {}}.items():
            Path(name).write_text("".join(f"{term},{label}\n" for term, label in terms.items()))
        options = ["--lang", "en", "--force", *more, *(["--against", "old.csv"] if old else [])]
        output = cli("report", "new.csv", toy.save("dev.spacy", gold), "out.html", *options)
        return output, Path("out.html").read_text("utf-8")

    return run


def test_it_lists_what_was_fixed_and_broken_and_not_what_both_get_wrong(report):
    output, page = report(old=OLD)
    assert [row[0] for row in rows_of(page, "changes")] == [
        "Fixed before: missed doc 1",
        "Broken now: wrong label doc 1",
        "Fixed before: wrong edge doc 2",
        "Fixed before: spurious doc 2",
        "Broken now: missed doc 3",
    ]
    assert rows_of(page, "changes")[2][1:] == [
        "Ben Okafor PER saw rain .",
        "Ben PER Okafor saw rain LOC .",
        "Ben Okafor PER saw rain .",
    ]
    assert re.search(
        r"with old.csv: \+0.0 F1 .*, no clear difference\n  It fixes 3 .* breaks 2", output
    )
    # PER goes from 0 right of 2 predicted to 2 of 3, and LOC from 2 of 3 to 0 of 2.
    assert re.search(r"PER 0.00 57.14 \+57.14 .* LOC 80.00 0.00 -80.00 ", text_of(page))
    assert "cannot show which is better" in page


def test_a_clear_gain_names_the_label_that_lost(report):
    gold = [f"[Ada|PER] and [Dev|PER] left [Lyon|LOC] on day {day} ." for day in range(8)]
    output, page = report({"Ada": "PER", "Dev": "PER"}, {"Lyon": "LOC"}, gold)
    assert "+30.0 F1" in output
    assert re.search(
        "is better than old.csv: .* fixes 16 entities and breaks 8. It is worse on LOC", page
    )
    assert "get the same entities right and wrong" in report(OLD, OLD)[1]


def test_a_flat_model_and_a_nested_one_are_scored_on_the_same_spans(cli, trained_spans):
    trained_spans.to_disk("spans")
    Path("ORG.txt").write_text("Bank of Lyon\n")
    gold = nested.example(
        trained_spans, "The Bank of Lyon opened .", [(1, 4, "ORG"), (3, 4, "LOC")]
    )
    DocBin(docs=[gold.reference]).to_disk("dev.spacy")
    assert "+33.3 F1" in cli("report", "spans", "dev.spacy", "a.html", "--against", "ORG.txt")
    assert "-33.3 F1" in cli("report", "ORG.txt", "dev.spacy", "b.html", "--against", "spans")
    assert "inside the model's" in cli(
        "report", "ORG.txt", "dev.spacy", "spans/c.html", "--against", "spans", status=1
    )


def test_labels_with_other_names_are_warned_of_and_can_be_renamed(report, cli):
    new = {"Ada": "PERSON", "Lyon": "GPE", "today": "DATE"}
    old, gold = {"Ada": "PER", "Lyon": "GPE"}, ["[Ada|PER] left [Lyon|LOC] today ."] * 3
    output, _ = report(new, old, gold)
    assert "new.csv never predicts LOC, PER, and this data never has DATE, GPE, PERSON" in output
    assert "old.csv never predicts LOC, and this data never has GPE" in output
    output, _ = report(
        new, old, gold, ["--map", "PERSON=PER", "--map", "GPE=LOC", "--drop", "DATE"]
    )
    assert "F1 100.0" in output and "+0.0 F1" in output and "Warning" not in output
    assert "names PERSN, but the labels that can be predicted are DATE, GPE, PERSON" in cli(
        "report", "new.csv", "dev.spacy", "b.html", "--lang", "en", "--map", "PERSN=PER", status=1
    )


@pytest.mark.parametrize("spans_key", [None, "sc"])
def test_a_renamed_entity_keeps_its_confidence(spans_key):
    doc = toy.example(spacy.blank("en"), "[Ada|PERSON] left [today|DATE] .").reference
    doc.spans["sc"] = doc.ents
    doc._.crf_confidence = [[0, 3, "PERSON", 0.75], [9, 14, "DATE", 0.5]]
    rename_entities(doc, spans_key, {"PERSON": "PER"}, ["DATE"])
    spans = doc.spans[spans_key] if spans_key else doc.ents
    assert [(one.text, one.label_, one._.crf_confidence) for one in spans] == [("Ada", "PER", 0.75)]


def test_a_list_that_is_cut_keeps_every_label_and_kind(report, monkeypatch):
    monkeypatch.setattr(listings, "_MOST_ROWS", 3)
    _, page = report({"rain": "LOC"}, gold=["[Ada|PER] left ."] * 9 + ["[Oslo|LOC] had rain ."])
    assert [row[0] for row in rows_of(page, "mistakes")] == [
        "Missed doc 1",
        "Missed doc 10",
        "Spurious doc 10",
    ]
    assert "holds 3 of the 11" in page


def test_the_filters_work_in_a_browser(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    report(old=OLD)
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto(Path("out.html").resolve().as_uri())

        def after_choosing(choice, listing="#mistakes"):
            page.locator(f"{listing} label", has_text=choice).first.click()
            cells = page.locator(f"{listing} tbody tr:visible > :first-child").all_inner_texts()
            return [" ".join(cell.split()) for cell in cells]

        assert after_choosing("Missed") == ["Missed doc 3", "Missed doc 4"]
        assert after_choosing("LOC") == ["Missed doc 3"]
        assert len(after_choosing("All")) == 4
        assert len(after_choosing("Broken", "#changes")) == 2


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({"Ada": "PERSON", "Lyon": "LOC"}, "never predicts PER, and this data never has PERSON"),
        (
            {"Ada": "LOC", "Dev": "LOC", "Chloe": "LOC"},
            "50% of the mistakes .* LOC where the gold is PER",
        ),
        (
            {"Ada": "PER", "Lyon": "LOC"},
            "anywhere from .* 100% of the mistakes are entities that the model missed",
        ),
    ],
)
def test_the_page_opens_with_advice(report, terms, expected):
    assert re.search(f"What to do next .*{expected}.* Scores by label", text_of(report(terms)[1]))


def row(name, right, wrong):
    score = PRFScore(tp=right, fp=wrong, fn=wrong)
    return Row(name, score, (score.fscore - 0.02, score.fscore + 0.02))


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ({}, None),
        ({"by_label": [row("A", 500, 50), row("B", 300, 150)]}, "B is the weakest label, at F1 67"),
        ({"by_label": [row("A", 800, 195), row("B", 1, 5)]}, None),
        ({"by_novelty": [row("Seen", 90, 10), row("Unseen", 60, 40)]}, "90 on names .* 60 on new"),
        ({"curve": [row("", 70, 30), row("", 80, 20)]}, r"should pay: .* \+10.0"),
        ({"curve": [row("", 80, 20), row("", 80, 20)]}, "will add little"),
        ({"calibration_error": 0.12}, "off by 12 points"),
        ({"calibration_error": 0.02}, None),
        ({"label_errors": 3}, "likely label errors"),
    ],
)
def test_each_piece_of_advice_needs_its_evidence(evidence, expected):
    advice = advise(row("All", 800, 200), **{"by_label": [], "mistakes": [], **evidence})
    advice = [sentence for sentence in advice if "no mistake" not in sentence]
    assert len(advice) == bool(expected)
    assert all(re.search(expected, sentence) for sentence in advice)


def test_a_weak_models_disagreements_are_not_offered_as_label_errors():
    advice = advise(row("All", 500, 500), [], [], label_errors=3)
    assert not any("label errors" in sentence for sentence in advice)
