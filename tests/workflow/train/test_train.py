"""`train`, with a small network and few steps. Scores are checked against sets of offsets."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli.train import train as spacy_train

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow import presets
from spacy_crf_ner.workflow.train import job, steps, train
from tests import toy
from tests.model.test_encoders import tiny_transformer_pipeline
from tests.workflow.test_export import wheel_metadata
from tests.workflow.test_saving import ODD_NAME, PRIVATE, SECRETS, files_with

QUICK = {"lang": "en", "steps": 30, "workers": 1}
ONE = "--workers", 1


def record(marked):
    gold = toy.example(spacy.blank("xx"), marked).reference
    return {"text": gold.text, "label": [[e.start_char, e.end_char, e.label_] for e in gold.ents]}


def write(path, records):
    srsly.write_jsonl(path, records)
    return path


def offsets(texts, spans):
    pairs = zip(texts, spans, strict=True)
    return {(n, text, *span) for n, (text, found) in enumerate(pairs) for span in found}


def predicted(model, texts):
    docs = spacy.load(model).pipe(texts)
    return [[(e.start_char, e.end_char, e.label_) for e in d.spans.get("sc", d.ents)] for d in docs]


def f1(found, records):
    texts = [one["text"] for one in records]
    found, gold = offsets(texts, found), offsets(texts, [one["label"] for one in records])
    return 2 * len(found & gold) / (len(found) + len(gold))


def texts_of(path):
    return [doc.text for doc in read_docs(path, spacy.blank("xx").vocab)]


def page_text(path):
    return " ".join(re.sub("<[^>]+>", " ", path.read_text("utf-8")).split())


@pytest.fixture(scope="module")
def records():
    found = list(map(record, toy.MARKED))
    found[0]["label"][0][1] -= 1  # It ends inside a token.
    found[1]["label"].append([0, 3, "NAME"])  # It lies inside another.
    found[2]["label"][1][2] = "PER"  # It is wrong.
    return [*found, {**found[5], "text": found[5]["text"].upper()}, found[6]]


@pytest.fixture(scope="module", autouse=True)
def small_network():
    def render(*arguments, **options):
        config = render_config(*arguments, **options)
        config = re.sub(r"(?m)^(hidden|word)_width = [1-9]\d+", r"\1_width = 16", config)
        config = re.sub(r"(?m)^(dropout|peak_rate) = 0.(4|011)$", r"\1 = 0.04", config)
        return re.sub(
            "batch_words = [56]00", "batch_words = 100", config.replace("0.00005", "0.002")
        )

    render_config = presets.render_config
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(presets, "render_config", render)
        patch.setattr("spacy_crf_ner.workflow.train.run._HEAD_START_TOKENS", 0)
        # The toy corpus is three templates, and so few steps cannot learn one from the others.
        patch.setattr("spacy_crf_ner.data.grouping.near_duplicate_pairs", lambda *_, **__: ())
        patch.setitem(sys.modules, "matplotlib.figure", None)
        yield


@pytest.fixture
def stop_after(monkeypatch):
    """Allows so many more models to be trained."""
    allowed, run_job = [], job.run_job

    def counted(*arguments, **options):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()
        run_job(*arguments, **options)

    monkeypatch.setattr(job, "run_job", counted)
    return lambda models: allowed.extend(range(models))


@pytest.fixture(scope="module")
def finished(records, tmp_path_factory):
    parent, lines = tmp_path_factory.mktemp("train"), []
    data = write(parent / "data.jsonl", records)
    return train(data, parent / "my out", **QUICK, log=lines.append), data, "\n".join(lines)


def test_each_text_is_scored_by_a_model_that_never_saw_it_or_a_copy(finished, records):
    result, _, log = finished
    files = result.model.parent.glob(".steps/*/train.spacy")
    seen = {path.with_name("model"): set(map(str.lower, texts_of(path))) for path in files}
    assert sorted(map(len, seen.values())) == pytest.approx([32, 32, 32, 48], abs=1)
    found = [None] * len(records)
    for model, texts in seen.items():
        unseen = [n for n, one in enumerate(records) if one["text"].lower() not in texts]
        for n, spans in zip(
            unseen, predicted(model, [records[n]["text"] for n in unseen]), strict=True
        ):
            assert found[n] is None
            found[n] = spans
    scores = json.loads(result.model.with_name("scores.json").read_text())
    low, high = scores["ents_f_interval"]
    assert 0.5 < low < scores["ents_f"] == pytest.approx(f1(found, records))
    assert scores["ents_f"] < high <= 1
    assert (scores["split"], scores["ents_gold"]) == ("cross-validation", 101)
    assert 'pass `preset="spans"`' in log
    assert not any("preset" in caveat for caveat in scores["caveats"])


def test_the_report_the_model_and_the_wheel_name_the_same_score(finished):
    result = finished[0]
    page, score = page_text(result.report), result.scores["ents_f"]
    assert f"F1 {100 * score:.2f} (cross-validation)" in page
    assert re.search(r"Likely label errors .*? data.jsonl:3 Ada Brook moved to New Delhi PER", page)
    assert "pip install matplotlib" in page
    nlp = spacy.load(result.model)
    temperature = result.scores["calibration"]["temperature"]
    assert nlp.get_pipe("crf_ner").decoder.temperature == pytest.approx(temperature) != 1
    fields = wheel_metadata(result.wheel)
    assert f"`ents_f` by cross-validation: {100 * score:.1f} (95% interval" in fields


def test_plain_spacy_train_carries_on_with_the_config_and_splits(finished, tmp_path):
    out = finished[0].model.parent
    assert not {*texts_of(out / "corpus/train.spacy")} & {*texts_of(out / "corpus/dev.spacy")}
    spacy_train(out / "config.cfg", tmp_path)
    meta = srsly.read_json(tmp_path / "model-last/meta.json")
    assert meta["performance"]["ents_f"] > 0.5
    assert meta["performance_split"] == "dev"


def test_a_finished_or_foreign_folder_is_left_alone(finished, tmp_path):
    result, data, _ = finished
    (tmp_path / "config.cfg").write_text("mine")
    for source, out, force, message in (
        (data, result.model.parent, False, "finished run"),
        (data, tmp_path, False, "exists already"),
        (result.model.with_name("corpus") / "all.spacy", result.model.parent, True, "replace it"),
        (tmp_path, tmp_path / "out", True, "part of the input"),
    ):
        with pytest.raises(InputError, match=message):
            train(source, out, **QUICK, force=force)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_it_resumes_but_reuses_nothing_that_has_changed(records, tmp_path, stop_after, monkeypatch):
    data, out = write(tmp_path / "data.jsonl", records[3:9]), tmp_path / "out"
    options = {**QUICK, "steps": 1, "folds": 2}
    stop_after(2)
    with pytest.raises(KeyboardInterrupt):
        train(data, out, **options)
    assert not (out / "scores.json").exists()
    (out / "corpus").mkdir()
    (mine := out / "corpus/NOTES").write_text("mine")
    stop_after(1)
    train(data, out, **options, name="old")
    train(data, out, **options, name="new", force=True)
    assert [path.name.partition("-")[0] for path in out.glob("*.whl")] == ["en_new"]
    assert mine.read_text() == "mine"
    with pytest.raises(KeyboardInterrupt):
        train(data, out, **{**options, "steps": 2}, force=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(steps, "source_digest", lambda: "other code")
        train(data, out, **options, force=True)
    changed = [{**records[3], "label": records[3]["label"][:1]}, *records[4:9]]
    with pytest.raises(KeyboardInterrupt):
        train(write(data, changed), out, **options, force=True)
    assert (out / "scores.json").exists()


def test_any_change_of_the_source_changes_its_digest(tmp_path):
    for name in "ab":
        (tmp_path / name / "network").mkdir(parents=True)
        (tmp_path / name / "network/module.py").write_text(name)
    assert steps.source_digest(tmp_path / "a") != steps.source_digest(tmp_path / "b")


def test_a_run_that_finishes_first_is_not_replaced_by_a_slower_one(finished, tmp_path, stop_after):
    def finish_meanwhile(line):
        if "Splitting" in line:
            shutil.copytree(finished[0].model.parent, tmp_path / "out")

    with pytest.raises(InputError, match="finished run"):
        train(finished[1], tmp_path / "out", **QUICK, log=finish_meanwhile)


@pytest.mark.parametrize("link", ["out", "out/model"])
def test_force_does_not_follow_a_link(finished, tmp_path, stop_after, link):
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(finished[0].model.parent / Path(link).relative_to("out"))
    with pytest.raises(InputError, match="symbolic link"):
        train(finished[1], tmp_path / "out", **QUICK, force=True)


@pytest.fixture(scope="module")
def held_out_run(records, tmp_path_factory):
    """With a held-out split, private words, and dollar signs in its labels and its paths."""
    parent = tmp_path_factory.mktemp("train") / ODD_NAME
    parent.mkdir()
    names = {"PER": "US$", "LOC": "${x}", "NAME": "$$"}
    data = [
        {**one, "label": [[start, end, names[label]] for start, end, label in one["label"]]}
        for one in [*records[:20], record(PRIVATE)]
    ]
    write(parent / "data.jsonl", data)
    return train(parent / "data.jsonl", parent / "out", **QUICK, folds=0, preset="spans"), data


def test_the_model_learns_from_all_of_a_small_corpus_and_another_gives_the_score(held_out_run):
    result, data = held_out_run
    out = result.model.parent
    test = [one for one in data if one["text"] in texts_of(out / "corpus/test.spacy")]
    texts = [one["text"] for one in test]
    partial, whole = sorted(out.glob(".steps/*/train.spacy"), key=lambda path: len(texts_of(path)))
    assert (len(texts_of(whole)), set(texts) & set(texts_of(partial))) == (len(data), set())
    weights = [path / "crf_spans/model" for path in (result.model, whole.with_name("model"))]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    found = predicted(partial.with_name("model"), texts)
    assert result.scores["ents_f"] == pytest.approx(f1(found, test))
    origin = f"held out of a model that learned from {len(texts_of(partial))} of the 21 documents"
    assert origin in result.scores["scored_on"]
    assert origin in page_text(result.report)


def test_dollar_signs_in_labels_and_paths_stay_as_they_are(held_out_run):
    model = held_out_run[0].model
    assert set(spacy.load(model).get_pipe("crf_spans").labels) == {"US$", "${x}", "$$"}
    config = spacy.util.load_config(model.with_name("config.cfg")).interpolate()
    assert config["corpora"]["train"]["path"] == str(model.with_name("corpus") / "train.spacy")


def test_the_model_and_the_wheel_hold_no_word_of_the_data_and_no_path(held_out_run):
    result, _ = held_out_run
    secrets = [*SECRETS, "Okafor", str(result.model.parents[2])]
    assert files_with(secrets, result.model) == files_with(secrets, result.wheel) == []


@pytest.mark.parametrize("preset", ["default", "spans"])
@pytest.mark.parametrize("marked", ["[{}|PER]", "[{}|PER] , [Bo|PER] ."])
def test_a_list_of_names_is_refused(cli, marked, preset):
    data = write(Path("data.jsonl"), [record(marked.format(name)) for name in toy.PEOPLE])
    output = cli("train", data, "out", "--lang", "en", "--preset", preset, status=1)
    assert "distil names.csv" in output


def test_a_test_file_gives_the_headline_and_is_kept_out_of_training(cli, records):
    test = [*records[:4], *records[-6:]]
    files = {"data": records[2:], "dev": records[20:24], "test": test}
    data, dev, _ = (write(Path(f"{name}.jsonl"), part) for name, part in files.items())
    options = "--lang en --steps 20 --workers 1 --curve --test test.jsonl --dev"
    output = cli("train", data, "out", *options.split(), dev)
    scores = srsly.read_json("out/scores.json")
    score = f1(predicted("out/model", [one["text"] for one in test]), test)
    assert (scores["split"], scores["ents_f"]) == ("test", pytest.approx(score))
    for said in (output, " ".join(scores["caveats"]), page_text(Path("out/report.html"))):
        assert "10 training documents are in the test data too" in said
        assert "test documents have near-duplicates in the training data" in said
    assert re.search(
        rf"F1 {100 * score:.1f} \(95% interval .*\n  Measured .* 10 test documents", output
    )
    kept_out = {one["text"].lower() for one in [*test, *files["dev"]]}
    for path in Path("out").rglob("train.spacy"):
        assert not kept_out.intersection(map(str.lower, texts_of(path)))
    assert [point["documents"] for point in scores["learning_curve"]] == pytest.approx(
        [8.5, 17, 34], abs=1
    )
    assert "Learning curve" in page_text(Path("out/report.html"))


@pytest.mark.parametrize("options", ["", "--spans-key sc"])
def test_every_annotated_span_counts_after_convert_too(cli, finished, records, options):
    data = write(Path("data.jsonl"), records)
    cli("convert", data, "data.spacy", "--lang", "en", *options.split())
    other = write(Path("other.jsonl"), [record(f"[Eve|PER] came {n} times .") for n in range(9)])
    output = cli(*f"train {other} out -l en --steps 1 --folds 0 --test data.spacy".split(), *ONE)
    assert srsly.read_json("out/scores.json")["ents_gold"] == 101
    assert "Only the dev or test data has LOC" in output
    if not options:
        model = finished[0].model
        score = 100 * f1(predicted(model, [one["text"] for one in records]), records)
        assert f"F1 {score:.1f} (" in cli("report", model, "data.spacy", "report.html")
        cli("export", model, "dist", "--name", "toy", "--test", "data.spacy")
        fields = wheel_metadata(next(Path("dist").iterdir()))
        assert f"test split: {score:.1f} (" in fields


def test_a_model_that_finds_nothing_is_not_calibrated_or_praised(cli, records, monkeypatch):
    monkeypatch.setattr("spacy_crf_ner.pipeline.ner.CrfNer.set_annotations", lambda *_: None)
    data = write(Path("data.jsonl"), records[3:9])
    output = cli(*f"train {data} out -l en --steps 20 --folds 2 --workers 1".split())
    assert "got nothing right" in output
    assert "Wheel:" not in output
    assert srsly.read_json("out/scores.json")["calibration"] is None


def test_distil_does_not_replace_the_model_of_a_finished_run(cli, finished):
    result, data, _ = finished
    Path("terms.csv").write_text("Lyon,LOC\n")
    output = cli("distil", "terms.csv", data, result.model.parent, "--lang", "en", status=1)
    assert "holds a run of `train`" in output


def test_the_spans_preset_learns_what_nests(records, tmp_path):
    nested = [
        {**one, "label": [*one["label"], *([m.start(), m.end(), "NAME"] for m in found)]}
        for one in records[3:]
        for found in [re.finditer("Ada|Ben|Dev", one["text"])]
    ]
    data, test = write(tmp_path / "a.jsonl", nested[::2]), write(tmp_path / "b.jsonl", nested[1::2])
    result = train(data, tmp_path / "out", **QUICK, test=test, folds=0, preset="spans")
    score = f1(predicted(result.model, [one["text"] for one in nested[1::2]]), nested[1::2])
    assert result.scores["ents_f"] == result.scores["spans_sc_f"] == pytest.approx(score)
    assert result.scores["ents_inner_r"] > 0.5
    assert result.wheel.exists()


def test_one_japanese_document_is_cut_into_passages(tmp_path):
    text = "".join(f"{day}日に東京へ行った。" for day in range(1, 7))
    spans = [[found.start(), found.end(), "LOC"] for found in re.finditer("東京", text)]
    data, lines = write(tmp_path / "a.jsonl", [{"text": text, "label": spans}]), []
    result = train(data, tmp_path / "out", lang="ja", steps=1, workers=1, log=lines.append)
    assert "".join(texts_of(tmp_path / "out/corpus/all.spacy")) == text
    assert result.scores["ents_gold"] == 6
    assert any("cut into 6 passages" in line for line in lines)


@pytest.mark.parametrize(
    ("marked", "options", "message"),
    [
        (["No one came ."] * 2, "", "holds no entity"),
        (["[Ada|PER] came ."] * 2, "", "one short text"),
        (toy.MARKED[:3], "--folds 4", "at most 3 parts"),
        (toy.MARKED[:3], "--folds 1", "2 or more"),
        (toy.MARKED[:3], "--curve", "too few documents"),
        (toy.MARKED[:3], "--test data.jsonl", "is in the dev or test data"),
        (toy.MARKED[:3], "--dev none.jsonl", "no such file"),
        (toy.MARKED[:3], "--preset vectors --lang sl", "spacy download sl_core_news_lg"),
        (toy.MARKED[:3], "--name a-b", "--name takes"),
        (toy.MARKED[:3], "--teacher terms.csv", "needs raw text"),
        (toy.MARKED[:3], "--preset vectors --encoder a", "--encoder is for --preset encoder"),
        (toy.MARKED[:3], "--text none.txt --teacher none.csv", "none.txt: no such file"),
        (toy.MARKED[:3], "--text data.jsonl --teacher none.csv", "none.csv: no such pipeline"),
    ],
)
def test_bad_input_stops_it_before_anything_is_written(cli, marked, options, message):
    data = write(Path("data.jsonl"), map(record, marked))
    assert message in cli("train", data, "out", "--lang", "en", *options.split(), status=1)
    assert not Path("out").exists()


def test_a_label_that_only_the_teacher_has_is_not_scored(records, tmp_path):
    (terms := tmp_path / "terms.csv").write_text("moved,VERB\nLyon,LOC\n")
    raw = write(tmp_path / "raw.jsonl", [{"body": f"Cy moved to Lyon {n} ."} for n in range(9)])
    data, test = (
        write(tmp_path / "a.jsonl", records[3:9]),
        write(tmp_path / "b.jsonl", records[9:15]),
    )
    options = {"test": test, "text": raw, "text_key": "body", "teacher": terms}
    result = train(data, tmp_path / "out", **QUICK, **options)
    assert any("was made from these documents" in line for line in result.scores["caveats"])
    found = predicted(result.model, [one["text"] for one in records[9:15]])
    judged = [[span for span in spans if span[2] != "VERB"] for spans in found]
    assert found != judged
    assert result.scores["ents_f"] == pytest.approx(f1(judged, records[9:15])) != 0
    lyons = [
        [[*m.span(), "LOC"] for m in re.finditer("Lyon", one["text"])] for one in records[9:15]
    ]
    assert result.scores["teacher"]["score"]["f"] == pytest.approx(f1(lyons, records[9:15])) != 0


def test_a_model_that_no_wheel_can_hold_is_still_saved_and_scored(records, tmp_path, monkeypatch):
    tiny_transformer_pipeline(tmp_path / "encoder", 0)
    monkeypatch.setattr(
        "spacy_crf_ner.workflow.presets._TRANSFORMERS", {"en": tmp_path / "encoder"}
    )
    data, lines = write(tmp_path / "data.jsonl", records[:5]), []
    result = train(
        data,
        tmp_path / "out",
        lang="en",
        steps=1,
        workers=1,
        preset="transformer",
        log=lines.append,
    )
    assert (result.wheel, result.scores["split"]) == (None, "test")
    assert any("No wheel" in line for line in lines)


def test_near_duplicates_of_training_texts_are_kept_out_of_the_score(cli, records):
    names = [f"[{name}|PER]" for name in toy.PEOPLE]
    ticket = "Ticket {}: the account of {} is locked , please reset the password ."
    tickets = [record(ticket.format(n, names[n % 4])) for n in range(12)]
    others = [record(f"{a} saw {b}") for a in names for b in names]
    write("data.jsonl", [*records[3:9], *tickets[:8]])
    write("test.jsonl", test := [*others, *tickets[8:]])
    output = cli(
        *[
            "train",
            "data.jsonl",
            "out",
            "-l",
            "en",
            "--test",
            "test.jsonl",
            "--steps",
            "20",
            "--folds",
            "0",
        ],
        *ONE,
    )
    scores = srsly.read_json("out/scores.json")
    found = predicted("out/model", [one["text"] for one in test])
    assert scores["ents_f"] == pytest.approx(f1(found[: len(others)], others))
    assert scores["with_near_duplicates"]["f"] == pytest.approx(f1(found, test))
    assert (scores["ents_gold"], scores["with_near_duplicates"]["gold"]) == (32, 36)
    assert f"near-duplicates of training texts, F1 is {100 * f1(found, test):.1f}" in output
    assert len(texts_of(Path("out/corpus/test.spacy"))) == len(test)


def test_workers_train_the_same_models_as_one_process(finished, tmp_path):
    result, data, _ = finished
    in_workers = train(data, tmp_path / "out", **{**QUICK, "workers": 2})
    assert in_workers.scores["ents_f"] == result.scores["ents_f"]
    weights = [run.model / "crf_ner/model" for run in (result, in_workers)]
    assert weights[0].read_bytes() == weights[1].read_bytes()
