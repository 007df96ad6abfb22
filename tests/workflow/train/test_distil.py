import gzip
import inspect
import json
import re
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin, Span
from typer.main import get_command

from spacy_crf_ner.cli import app
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.pipeline import ner
from spacy_crf_ner.training import word_counts
from spacy_crf_ner.workflow import presets
from spacy_crf_ner.workflow.annotate import stream_runner
from spacy_crf_ner.workflow.distil import distil
from spacy_crf_ner.workflow.presets import render_config
from spacy_crf_ner.workflow.saving import save_pipeline
from spacy_crf_ner.workflow.train.distillation import student
from tests import nested, toy
from tests.model.test_subwords import save_model
from tests.workflow.test_export import wheel_metadata
from tests.workflow.test_saving import SECRETS, files_with
from tests.workflow.train.test_train import page_text

ASKED = []
NAMES = {**dict.fromkeys(toy.PEOPLE, "PERSON"), **dict.fromkeys(toy.PLACES, "LOC"), "nobody": "X"}


@Language.component("a_service", assigns=["doc.ents"])
def a_service(doc):
    """It does not say what labels it has."""
    ASKED.append(doc.text)
    if "boom" in doc.text:
        raise RuntimeError("boom")
    found = re.finditer("|".join(NAMES), doc.text)
    doc.ents = [doc.char_span(*match.span(), NAMES[match[0]]) for match in found]
    return doc


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    def small(*arguments, **options):
        config = render_config(*arguments, **options)
        return re.sub(r"(hidden|word)_width = \d+", r"\1_width = 20", config)

    monkeypatch.setattr(presets, "render_config", small)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)  # The charts are slow to draw.
    nlp = spacy.blank("xx")
    nlp.add_pipe("a_service")
    nlp.to_disk("service")
    Path("raw.txt").write_text("\n".join(toy.TEXTS))
    toy.save("dev.spacy", toy.MARKED[::5])
    ASKED.clear()


@pytest.fixture
def run(cli):
    def run(teacher, *options, text="raw.txt", steps=1, status=0):
        arguments = teacher, text, "out", "--lang", "en", "--steps", steps, *options
        return cli("distil", *arguments, status=status)

    return run


def entities(text):
    return toy.entities(spacy.load("out/model")(text))


def test_the_student_matches_its_teacher_on_dev_texts_that_it_never_saw(run, model_path):
    Path("raw.txt.gz").write_bytes(gzip.compress(Path("raw.txt").read_bytes()))
    # Two of the twenty labels are wrong, so a confident student needs a higher temperature.
    toy.save(
        "dev.spacy",
        [
            toy.MARKED[0].replace("|PER", "|LOC"),
            toy.MARKED[5].replace("|LOC", "|PER"),
            *toy.MARKED[10::5],
        ],
    )
    output = run(model_path, "--dev", "dev.spacy", text="raw.txt.gz", steps=50)
    assert "held-out text: 10\n" in output
    assert re.search(r"Dev F1 +90.0 +90.0", output)
    assert re.search(r"Tokens a second +[1-9][\d,]+ +[1-9][\d,]+", output)
    pipe = spacy.load("out/model").get_pipe("crf_ner")
    assert f"on 20 predictions in the dev data (temperature {pipe.decoder.temperature})" in output
    assert pipe.decoder.temperature > 1
    assert "F1 90.00 (dev)" in page_text(Path("out/report.html"))
    assert "on the dev split" in wheel_metadata(next(Path("out").glob("en_out-*.whl")))


def test_with_no_dev_it_reports_agreement_and_maps_and_drops_labels(run):
    output = run("service", "--map", "PERSON=PER", "--drop", "X", steps=50)
    assert re.search(
        r"F1 100.0 .*\n  Measured on 6 entities, from agreement .* not accuracy", output
    )
    assert "Dev" not in output
    assert "there is no dev data: 3\n" in output
    assert "held-out text: 3\n" in output
    assert "which is not accuracy" in page_text(Path("out/report.html"))
    assert "which is not accuracy" in wheel_metadata(next(Path("out").glob("*.whl")))
    assert entities("In Oslo , nobody knew Chloe well .") == [("Oslo", "LOC"), ("Chloe", "PER")]


def test_each_side_teaches_the_labels_that_the_other_lacks(run):
    """The gold has places unmarked, and the teacher has people unmarked."""
    people = [re.sub(r"\[([^|]*)\|LOC]", r"\1", marked) for marked in toy.MARKED]
    gold, dev = toy.save("gold.spacy", people[::3]), toy.save("dev.spacy", people[1::9])
    options = "--drop", "PERSON", "--drop", "X", "--train", gold, "--dev", dev
    output = run("service", *options, steps=100)
    assert "Only the teacher has LOC, and only the annotated data has PER" in output
    assert re.search(r"Dev F1 +0.0 +100.0", output)
    nlp = spacy.load("out/model")
    for example in toy.examples(nlp):
        assert toy.entities(nlp(example.text)) == toy.entities(example.reference)


def test_a_term_list_teaches_names_that_it_lacks(run):
    names = ["".join(letters) for letters in product("BDKLMT", "aeiou", ["ria", "nto"])]
    frames = ["We flew to {} today .", "It rains in {} a lot ."]
    Path("raw.txt").write_text("\n".join(f.format(name) for f in frames for name in names))
    Path("terms.csv").write_text("".join(f"{name},LOC\n" for name in names[::3]))
    output = run("terms.csv", "--coverage", 0.3, steps=60)
    assert "not calibrated" in output
    nlp = spacy.load("out/model")
    right = [toy.entities(nlp(frames[0].format(name))) == [(name, "LOC")] for name in names[1::3]]
    assert sum(right) >= 18
    assert "assumed to find 50%" in run("terms.csv", "--force")
    assert spacy.load("out/model").get_pipe("crf_ner").coverage == pytest.approx(0.5)


@pytest.mark.parametrize(("teacher", "opened"), [("terms.csv", 18), ("service", 0)])
def test_only_terms_may_grow_and_not_from_the_first_step(run, monkeypatch, teacher, opened):
    Path("terms.csv").write_text("Lyon,LOC")
    calls, open_edges = [], ner.with_open_edges
    monkeypatch.setattr(ner, "with_open_edges", lambda *a: calls.append(a) or open_edges(*a))
    run(teacher, "--coverage", 0.5, steps=20)
    assert len(calls) == opened


def save_nested(path, places):
    """Gold for these places, and raw text for others."""
    nlp = blank_pipeline("en")
    frames = [(text, spans) for text, spans in nested.SENTENCES if "Lyon" in text or not spans]
    gold = [
        nested.example(nlp, text.replace("Lyon", place), spans).reference
        for (text, spans), place in product(frames, places)
    ]
    DocBin(docs=gold).to_disk(path)
    Path("raw.txt").write_text("\n".join(text for text, _ in nested.SENTENCES))
    return path


def test_a_teacher_of_spans_gives_a_student_of_spans(run, trained_spans):
    trained_spans.to_disk("teacher")
    nlp = blank_pipeline("en")
    dev = nested.example(nlp, "The Bank of Oslo opened", [(1, 4, "ORG"), (3, 4, "LOC")])
    DocBin(docs=[dev.reference]).to_disk("dev.spacy")
    Path("raw.txt").write_text("\n".join(text for text, _ in nested.SENTENCES))
    assert re.search(r"Dev F1 +100.0 +100.0", run("teacher", "--dev", "dev.spacy", steps=90))
    nlp = spacy.load("out/model")
    for text, spans in nested.SENTENCES:
        assert nested.spans(nlp(text)) == sorted(spans)


@Language.component("outermost_only", assigns=["doc.ents"])
def outermost_only(doc):
    spans = [Span(doc, *span) for span in dict(nested.SENTENCES).get(doc.text, ())]
    doc.ents = spacy.util.filter_spans(spans)
    return doc


def test_a_flat_teacher_does_not_unteach_the_inner_spans_of_the_gold(run):
    teacher = spacy.blank("en")
    teacher.add_pipe("outermost_only")
    teacher.to_disk("teacher")
    gold = save_nested("gold.spacy", ["Riga", "Bern"])
    run("teacher", "--preset", "spans", "--train", gold, steps=90)
    nlp = spacy.load("out/model")
    found = nested.spans(nlp("The Bank of Porto opened ."))
    assert found == [(1, 4, "ORG"), (3, 4, "LOC")]


@Language.component("a_service_of_spans")
def a_service_of_spans(doc):
    doc.spans["mine"] = [Span(doc, 0, 2, "A"), Span(doc, 1, 3, "B")]
    return doc


@pytest.mark.filterwarnings("ignore:.*says that it sets")
@pytest.mark.parametrize(("factory", "key"), [("a_service_of_spans", "mine"), ("spancat", "sc")])
def test_the_student_writes_the_group_of_any_teacher(run, factory, key):
    teacher = spacy.blank("en")
    # It marks every span of seven tokens, which only one text has.
    config = {"threshold": 0.0, "suggester": {"@misc": "spacy.ngram_suggester.v1", "sizes": [7]}}
    pipe = teacher.add_pipe(factory, config=config if factory == "spancat" else {})
    if factory == "spancat":
        list(map(pipe.add_label, "AB"))
        teacher.initialize()
    teacher.to_disk("teacher")
    Path("raw.txt").write_text("\n".join(toy.TEXTS[:3]))
    # The one text that is held out has an entity only for the service.
    scored = "There is no score" if factory == "spancat" else "agreement with the teacher"
    assert scored in run("teacher")
    pipe = spacy.load("out/model").get_pipe("crf_spans")
    assert (pipe.spans_key, pipe.labels) == (key, ("A", "B"))


def test_answers_are_paid_for_once_and_never_outlive_a_change(run):
    options = "--dev", "dev.spacy", "--part-size", 20

    def asked():
        ASKED.clear()
        run("service", "--force", *options)
        return set(ASKED)

    assert asked() == set(toy.TEXTS)
    assert asked() == set()
    next(Path("out/answers").glob("*/part-00002.jsonl")).write_text("cut")
    assert asked() == set(toy.TEXTS[40:])
    Path("raw.txt").write_text("\n".join(toy.TEXTS[1:]))
    assert asked() == set(toy.TEXTS[1:])
    Path("service/notes").write_text("retrained")
    assert asked() == set(toy.TEXTS)


def test_a_changed_list_is_read_again(run):
    for label in ("CITY", "TOWN"):
        Path("terms.csv").write_text(f"Lyon,{label}")
        assert f"found: {label} 12" in run("terms.csv", "--part-size", 20, "-F")


def test_texts_that_fail_are_listed_and_the_student_is_still_made(run):
    Path("raw.txt").write_text("\n".join(["boom", *toy.TEXTS]))
    output = run("service", status=3)
    (failures,) = map(Path, re.findall(r"\S+failures.jsonl", output))
    assert str(failures) in output.partition("Training the student for")[0]
    assert json.loads(failures.read_text())["line"] == 1
    assert spacy.load("out/model").get_pipe("crf_ner").labels == ("LOC", "PERSON", "X")


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("in.txt", " \n", "service in.txt out", "in.txt: it holds no text"),
        ("in.jsonl", '{"body": "Lyon"}', "service in.jsonl out", "in.jsonl:1: expected an object"),
        ("in.txt", "No name.", "service in.txt out", "the teacher finds no entity"),
        ("in.txt", "boom", "service in.txt out", "fails on every text"),
        ("t.jsonl", '{"label": "A"}', "t.jsonl raw.txt out", "t.jsonl:1: expected"),
        ("t.csv", "Lyon,LOC", "t.csv raw.txt out --map GPE=LOC", "the teacher's labels are LOC"),
        ("t.csv", "Lyon,LOC", "t.csv raw.txt out --map LOC=O", "pass it as --drop"),
        ("t.csv", "Lyon,LOC", "t.csv raw.txt out --drop LOC", "leaves none"),
        ("t.csv", "Lyon,LOC", "t.csv raw.txt out --coverage 60", "below 1"),
        ("t.csv", "Lyon,LOC", "t.csv raw.txt out --preset spans", "marks only some"),
        ("a", "", "service raw.txt out --spans-key a --coverage .5", "takes no --coverage"),
        ("g.spacy", "", "service raw.txt out --train g.spacy", "g.spacy: damaged"),
        ("out/model/mine", "", "service raw.txt out", "pass --force"),
        ("out/model/t.csv", "Lyon,LOC", "out/model/t.csv raw.txt out", "this run would replace it"),
        ("in/a.txt", "Lyon", "service in in/out", "part of the input"),
        ("a", "", "service raw.txt service", "inside the model's folder"),
        ("a", "", "service raw.txt out --preset vectors", "no word vectors for xx"),
    ],
)
def test_bad_input_stops_it_before_the_teachers_pass(cli, name, content, arguments, message):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    assert message in cli("distil", *arguments.split(), "--lang", "xx", status=1)
    assert not list(Path().rglob("part-*"))


def test_a_file_that_is_cut_short_stops_it_before_the_teachers_pass(run):
    whole = gzip.compress(Path("raw.txt").read_bytes())
    Path("cut.txt.gz").write_bytes(whole[: len(whole) * 3 // 4])
    output = run("service", text="cut.txt.gz", status=1)
    assert re.search(r"cut.txt.gz:\d+: the file cannot be read from here on", output)
    assert not ASKED


def test_it_warns_of_gold_with_no_outside_and_of_a_student_that_finds_nothing(run):
    doc = blank_pipeline("en")("Zed met Yan")
    doc.set_ents([Span(doc, 0, 1, "OTHER")], default="missing")
    DocBin(docs=[doc]).to_disk("marked.spacy")
    output = run("service", "--dev", "marked.spacy")
    assert "marked.spacy marks almost no word as outside" in output
    assert "the student finds none of the entities" in output
    assert "no word as outside" not in run("service", "--dev", "dev.spacy", "--force")


def test_it_stops_if_there_is_nothing_to_learn(run):
    Path("terms.csv").write_text("Atlantis,LOC")
    assert "finds no entity" in run("terms.csv", status=1)
    gold = toy.save("all.spacy", toy.MARKED)
    assert "no entity is left" in run("service", "--dev", gold, status=1)
    assert not Path("out/model").exists()


def test_neither_the_vocabulary_nor_the_lexicon_grows_with_the_text(run, monkeypatch):
    monkeypatch.setattr(stream_runner, "_NEW_STRINGS", 10)
    monkeypatch.setattr(student, "_INITIAL_TOKENS", 100)
    monkeypatch.setattr(word_counts, "LEXICON_KEYS", 50)
    monkeypatch.setattr("spacy_crf_ner.pipeline.inference._BATCH_CHARACTERS", 500)
    words = map("".join, product("abcde", repeat=4))
    Path("raw.txt").write_text("".join(f"Chloe saw {word} .\n" for word in words))
    strings = []

    def spy(nlp, folder):
        strings.extend(nlp.vocab.strings)
        save_pipeline(nlp, folder)

    monkeypatch.setattr("spacy_crf_ner.workflow.train.distillation.distiller.save_pipeline", spy)
    run("service", "--dev", "dev.spacy", steps=30)
    nlp = spacy.load("out/model")
    assert 0 < sum(bool(re.fullmatch("[a-e]{4}", string)) for string in strings) < 200
    assert len(toy.module(nlp).embedder.lexicon.weight) == 51
    assert toy.entities(nlp("Chloe saw edcba .")) == [("Chloe", "PERSON")]


@pytest.mark.parametrize(
    ("lang", "preset"), [("zh", "default"), ("en", "pretrained"), ("en", "vectors")]
)
def test_other_students(cli, monkeypatch, lang, preset):
    vectors = spacy.blank("en")
    vectors.vocab.set_vector("Lyon", np.ones(4, np.float32))
    vectors.to_disk("vectors")
    config = render_config(lang, preset).replace("en_core_web_lg", "vectors")
    config = re.sub('subwords = ".*"', f'subwords = "{save_model(Path("subwords"))}"', config)
    monkeypatch.setattr(presets, "render_config", lambda *_, **__: config)
    Path("raw.txt").write_text("\n".join(f"第{n}天去Lyon" for n in range(40)), "utf-8")
    Path("terms.csv").write_text(
        "Lyon,LOC\n" + "".join(f"第{n}天去Lyon,LOC\n" for n in range(9)), "utf-8"
    )
    cli("distil", "terms.csv", "raw.txt", "out", "--lang", lang, "--preset", preset, "--steps", 2)
    sizes = toy.module(spacy.load("out/model")).config
    assert bool(sizes.bigram_width) == (lang == "zh")
    assert sizes.vector_width == {"default": 0, "pretrained": 8, "vectors": 4}[preset]


def test_the_function_has_the_commands_options():
    options = {
        p.opts[0].strip("-").replace("-", "_") for p in get_command(app).commands["distil"].params
    }
    assert options == set(inspect.signature(distil).parameters) - {"log", "exclude"}


def test_a_student_holds_no_word_of_its_text_and_is_replaced_only_with_force(run):
    Path("raw.txt").write_text("\n".join([*toy.TEXTS, " ".join(SECRETS)]))
    run("service")
    assert files_with(SECRETS, "out/model") == []
    Path("out/model/LICENSE").write_text("mine")
    weights = Path("out/model/crf_ner/model").read_bytes()
    assert "--force" in run("service", steps=2, status=1)
    assert Path("out/model/crf_ner/model").read_bytes() == weights
    run("service", "--force", steps=2)
    assert Path("out/model/crf_ner/model").read_bytes() != weights
    assert Path("out/model/LICENSE").read_text() == "mine"


@pytest.mark.parametrize(("teacher", "label"), [("service", "NEW"), ("terms.csv", "LOC")])
def test_a_list_of_names_is_refused_as_gold_where_no_teacher_limits_it(run, teacher, label):
    Path("terms.csv").write_text("Lyon,LOC\n")
    gold = toy.save("gold.spacy", [f"[{name}|{label}]" for name in ("Rome", "La Paz")])
    assert "distil names.csv" in run(teacher, "--train", gold, status=1)


def test_a_killed_run_resumes_with_its_student_but_only_for_the_same_options(monkeypatch):
    class Killed(Exception):
        pass

    def kill_before_scoring(line):
        if "Calibrating" in line:
            raise Killed

    options = {"lang": "en", "steps": 2, "drop": ["X"]}
    with pytest.raises(Killed):
        distil("service", "raw.txt", "out", **options, log=kill_before_scoring)
    monkeypatch.setattr(Language, "update", Mock(side_effect=Killed))
    result = distil(Path("service"), Path("raw.txt"), Path("out"), **options)
    assert spacy.load(result.model).get_pipe("crf_ner").labels == ("LOC", "PERSON")
    assert (result.teacher_score, result.temperature) == (None, None)
    assert min(result.teacher_speed, result.student_speed) > 0
    for change in ({"drop": []}, {"map": {"LOC": "GPE"}}, {"exclude": toy.TEXTS[1:2]}):
        with pytest.raises(Killed):
            distil("service", "raw.txt", "out", **options | change, force=True)


def test_gold_in_any_format_is_mixed_in_by_its_share_and_excluded_texts_are_not(monkeypatch):
    read = Counter()
    monkeypatch.setattr(
        Language, "update", lambda _, batch, **__: read.update(e.text for e in batch)
    )
    Path("gold.conll").write_text("Zoe B-PERSON\nflew O\nto O\nBern B-LOC\n")
    Path("out/texts").mkdir(parents=True)
    Path("raw.txt").rename("out/texts/raw.txt")
    options = {"train": "gold.conll", "exclude": toy.TEXTS[1:2], "document_per": "line"}
    distil("service", "out/texts", "out", lang="en", steps=20, **options)
    (gold,) = (text for text in read if "Zoe" in text)
    assert toy.TEXTS[1] not in read
    assert len(read) == 1 + len(toy.TEXTS) - 1 - 3  # Three are held out.
    assert read[gold] == pytest.approx(read[toy.TEXTS[2]], abs=2)


def test_a_student_is_saved_even_if_the_held_out_text_has_no_entity(run):
    Path("raw.txt").write_text("Nothing here .\nWe saw Lyon .")
    Path("terms.csv").write_text("Lyon,LOC")
    with patch("spacy_crf_ner.pipeline.ner.CrfNer.set_annotations"):
        assert "no score and no report" in run("terms.csv")
    assert spacy.load("out/model").get_pipe("crf_ner").labels == ("LOC",)
