import json
import re
import shlex
import statistics
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import spacy
from spacy.language import Language

from spacy_crf_ner.model.frozen import checkpoint
from spacy_crf_ner.model.frozen import encoder as encoder_module
from spacy_crf_ner.workflow import encoders
from spacy_crf_ner.workflow.train import train
from spacy_crf_ner.workflow.train.distillation.selection import select_passages
from tests import toy
from tests.tiny_encoder import save_encoder
from tests.workflow.train.test_train import ODD_NAME, f1, record, texts_of, write

RECORDS = list(map(record, toy.MARKED))


@pytest.fixture
def encoded(monkeypatch):
    """How often each text is given to the encoder."""
    counts, encode = Counter(), encoder_module.Encoder.encode

    def spy(self, docs, device):
        counts.update(doc.text for doc in docs)
        return encode(self, docs, device)

    monkeypatch.setattr(encoder_module.Encoder, "encode", spy)
    monkeypatch.setattr(encoder_module, "_live", {})
    return counts


def test_the_advice_runs_as_printed_and_encodes_each_text_once(cli, encoded, monkeypatch):
    monkeypatch.setattr(encoders, "_ENGLISH", save_encoder(Path(ODD_NAME).absolute()))
    data, test = write(Path("my data.jsonl"), RECORDS[::3]), write(Path("t.jsonl"), RECORDS[1::9])
    quick = "--steps", 1, "--workers", 1, "--folds", 2
    printed = cli("train", data, "out", "--lang", "en", "--test", test, *quick)
    command = shlex.split(printed.splitlines()[-1])
    assert command[:4] == ["python", "-m", "spacy", "crf-ner"]
    cli(*command[4:])
    scores = json.loads(Path("out-encoder/scores.json").read_text())
    assert (scores["split"], scores["folds"]) == ("test", 3)
    assert scores["ents_f"] > 0.8
    assert {encoded[one["text"]] for one in RECORDS[::3] + RECORDS[1::9]} == {1}
    # The folds name the encoder, and only the final model holds it.
    final = Path("out-encoder/model/crf_ner/model").stat().st_size
    folds = [file.stat().st_size for file in Path("out-encoder").glob(".steps/*/*/crf_ner/model")]
    assert len(folds) == 4
    assert max(folds) < final / 4


def test_a_missing_extra_and_a_download_are_announced_before_training(cli, monkeypatch):
    data = write(Path("data.jsonl"), RECORDS[:9])
    arguments = "train", data, "out", "--lang", "de", "--preset", "encoder"
    with monkeypatch.context() as patch:
        patch.setattr("spacy_crf_ner.model.hugging_face.find_spec", lambda name: None)
        assert "pip install transformers" in cli(*arguments, status=1)

    def interrupted(name, revision, layers):
        assert re.fullmatch("[0-9a-f]{40}", revision)
        raise checkpoint.InputError("interrupted")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    metadata = SimpleNamespace(size=1_115_567_652)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: metadata)
    monkeypatch.setattr(checkpoint, "fetch", interrupted)
    printed = cli(*arguments, status=1)
    assert re.search(r"(?s)xlm-roberta-base.*1,116 MB.*interrupted", printed)
    assert not Path("out").exists()


def test_raw_text_needs_no_teacher_and_the_scored_pair_never_sees_the_test_text(
    tmp_path, encoded, monkeypatch
):
    read, update, lines = defaultdict(set), Language.update, []

    def spy(nlp, examples, *arguments, **options):
        read[nlp].update(example.text for example in examples)
        return update(nlp, examples, *arguments, **options)

    monkeypatch.setattr(Language, "update", spy)
    raw = write(tmp_path / "raw.jsonl", [*({"text": text} for text in toy.TEXTS), {"body": "?"}])
    gold = RECORDS[::2][:20]
    data, out = write(tmp_path / "data.jsonl", gold), tmp_path / "out"
    options = {"text": raw, "encoder": save_encoder(tmp_path / ODD_NAME), "log": lines.append}
    result = train(data, out, lang="en", steps=40, **options)

    held_out = {*texts_of(out / "corpus/test.spacy"), *texts_of(out / "corpus/dev.spacy")}
    teacher, student, final_teacher, final_student = read.values()
    assert not (teacher | student) & held_out
    assert student - teacher
    assert final_teacher == {one["text"] for one in gold} < final_student
    # Once for the passes of both teachers. A few texts also time the encoder.
    assert statistics.mode(encoded[text] for text in student - teacher) == 1
    test = [one for one in gold if one["text"] in texts_of(out / "corpus/test.spacy")]
    reported = result.scores["teacher"]["score"]["f"], result.scores["ents_f"]
    for nlp, score in zip(read, reported, strict=False):
        docs = nlp.pipe(one["text"] for one in test)
        found = [[[e.start_char, e.end_char, e.label_] for e in doc.ents] for doc in docs]
        assert score == pytest.approx(f1(found, test)) != 0
    assert any("1 raw texts cannot be read" in caveat for caveat in result.scores["caveats"])
    stages = [
        line.split()[0] for line in lines if re.search("will take|Training the teacher", line)
    ]
    assert stages == ["This", "Training", "Training"]
    assert result.wheel.exists()
    for folder in (out / "teacher", out / "model"):
        assert toy.entities(spacy.load(folder)(toy.TEXTS[0])) == [
            ("Ada Brook", "PER"),
            ("Lyon", "LOC"),
        ]

    train(data, out, lang="en", steps=1, folds=2, workers=1, force=True)
    assert not (out / "teacher").exists()


def test_distil_trains_a_plain_encoder_on_the_gold(cli):
    raw = write(Path("raw.jsonl"), [{"text": text} for text in toy.TEXTS])
    arguments = "distil", save_encoder(Path("encoder")), raw, "out", "--lang", "en"
    assert "Give annotated data" in cli(*arguments, status=1)
    data = write(Path("data.jsonl"), RECORDS[::3])
    printed = cli(*arguments, "--train", data, "--steps", 15, "--raw-words", 100)
    assert re.search(r"most useful 10\d of the \d+ words", printed)
    assert spacy.load("out/teacher")(toy.TEXTS[1]).ents


def test_selection_prefers_new_names_and_stops_when_the_rest_adds_nothing():
    gold = [example.reference for example in toy.examples(spacy.blank("en"))]
    names = [f"we met {a}{b}o there" for a in "BCDFG" for b in "aeiu"]
    fillers = [f"we met {a}{b}o there" for a in "hjklm" for b in "aeiu"]
    chosen = select_passages([*fillers, *names, *names], gold, None, max_words=80)
    assert (sorted(chosen.passages), chosen.words, chosen.all_words) == (names, 80, 240)

    tickets = [f"Ada locked account{' again' * (n // 20)}{' now' * (n % 20)}" for n in range(400)]
    chosen = select_passages([*tickets, "Zoe wrote"], gold, None, max_words=10_000)
    assert "Zoe wrote" in chosen.passages
    assert len(chosen.passages) < 20


def test_selection_counts_whole_visible_words():
    image = f"![logo](data:image/png;base64,{'Qk+Zm/Aa' * 2000})"
    texts = [f"Ada left. {image} Bo came.", "राम दिल्ली में रहता है"]
    chosen = select_passages(texts, [], None, max_words=100)
    assert chosen.words == chosen.all_words == 10
    assert any(image in passage for passage in chosen.passages)


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(cli, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", None)
    Path("models").mkdir()
    arguments = "train", write(Path("data.jsonl"), RECORDS[:9]), "out", "--lang", "en"
    assert "no such folder" in cli(*arguments, "--encoder", "models/client-bert", status=1)
