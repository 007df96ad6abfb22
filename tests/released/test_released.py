"""What a released version saved still loads, and gives what it gave. `make.py` saved it."""

import json
import pickle
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin

from spacy_crf_ner.runtime.kernels.numba_kernels.simd import PAIRED_PRODUCT
from tests import toy

# The readings were made with 16-bit products. A CPU without AVX2 multiplies floats instead.
TOLERANCE = 1e-4 if PAIRED_PRODUCT else 1e-3
RELEASES = sorted(Path(__file__).parent.glob("v*"))
since_format_2 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def saved(release, tmp_path):
    with tarfile.open(release / "saved.tar.xz") as archive:
        archive.extractall(tmp_path / "saved", filter="data")
    return tmp_path / "saved"


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def plain(text):
    return "<" not in text and "##" not in text


def assert_reads_as(docs, readings):
    for doc, reading in zip(docs, readings, strict=True):
        assert "|".join(token.text for token in doc) == reading["words"]
        spans = doc.spans.get("sc", doc.ents)
        found = [[e.start_char, e.end_char, e.label_, e._.crf_confidence] for e in spans]
        assert found == [pytest.approx(entity, abs=TOLERANCE) for entity in reading["entities"]]


def test_each_pipeline_predicts_the_same(saved, expected):
    all_texts = expected.pop("texts")
    for name, predictions in expected.items():
        nlp, texts = spacy.load(saved / name), all_texts
        if name == "spacy-tokenizer":  # It wrongly read the tokens of "<p>" as words.
            predictions = [p for p, text in zip(predictions, texts, strict=True) if plain(text)]
            texts = list(filter(plain, texts))
        assert_reads_as(nlp.pipe(texts), predictions)
        nlp.to_disk(saved / f"{name}-again")
        assert_reads_as(map(spacy.load(saved / f"{name}-again"), texts), predictions)


def test_a_pipeline_goes_on_training(saved):
    nlp = spacy.load(saved / "words")
    before = toy.loss(nlp, toy.examples(nlp))
    assert toy.loss(toy.fit(nlp, toy.examples(nlp), steps=20), toy.examples(nlp)) < before / 4


def test_a_docbin_keeps_its_confidences(saved, expected):
    docs = DocBin().from_disk(saved / "docs.spacy").get_docs(spacy.blank("en").vocab)
    assert_reads_as(docs, expected["words"])


@since_format_2
def test_docs_keep_their_confidences_however_they_were_saved(saved, expected):
    vocab = spacy.blank("en").vocab
    for docs in (
        DocBin().from_disk(saved / "docs-with-user-data.spacy").get_docs(vocab),
        pickle.loads((saved / "docs.pickle").read_bytes()),
        (Doc(vocab).from_json(fields) for fields in srsly.read_json(saved / "docs.json")),
    ):
        assert_reads_as(docs, expected["words"])
    assert_reads_as(DocBin().from_disk(saved / "spans.spacy").get_docs(vocab), expected["spans"])


_BESIDE_THE_WHEEL = """
import json, sys, spacy
ours = spacy.load("words")
import en_released
found = [
    [[[e.start_char, e.end_char, e.label_, e._.crf_confidence] for e in doc.ents] for doc in docs]
    for texts in [json.load(sys.stdin)]
    for docs in (ours.pipe(texts), en_released.load().pipe(texts))
]
print(json.dumps(found))
"""


@since_format_2
def test_a_wheel_and_this_version_share_a_process(saved, expected):
    with zipfile.ZipFile(next(saved.glob("*.whl"))) as wheel:
        wheel.extractall(saved)
    command, texts = [sys.executable, "-c", _BESIDE_THE_WHEEL], json.dumps(expected["texts"])
    run = subprocess.run(command, input=texts, cwd=saved, capture_output=True, text=True)
    assert not run.returncode, run.stderr
    wanted = [[pytest.approx(e, abs=1e-3) for e in doc["entities"]] for doc in expected["words"]]
    assert json.loads(run.stdout) == [wanted, wanted]


def test_a_config_trains(release, tmp_path):
    data = str(toy.save(tmp_path / "toy.spacy", toy.MARKED))
    settings = {"paths.train": data, "paths.dev": data, "training.max_steps": 60}
    train(release / "config.cfg", tmp_path, overrides=settings)
    assert spacy.load(tmp_path / "model-best").meta["performance"]["ents_f"] > 0.95


@pytest.mark.parametrize("release", RELEASES[:1], ids=lambda folder: folder.name)
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_half_finished_annotate_folder_with_no_checksums_is_left_alone(saved, cli, force):
    half = saved / "half-annotated"
    before = set(half.rglob("*"))
    command = "annotate", saved / "words", saved / "unlabelled.txt", half, "--part-size", 5
    assert "the first release" in cli(*command, *force, status=1)
    assert set(half.rglob("*")) == before


@since_format_2
def test_a_half_finished_annotate_folder_is_finished(saved, cli):
    half = saved / "half-annotated"
    output = cli("annotate", saved / "words", saved / "unlabelled.txt", half, "--part-size", 5)
    assert "Annotated 20 texts" in output and "written now: 2 of 4" in output
    for part in sorted((saved / "annotated").glob("part-*")):
        pairs = zip(srsly.read_jsonl(half / part.name), srsly.read_jsonl(part), strict=True)
        for found, wanted in pairs:
            entities = [pytest.approx(entity, abs=TOLERANCE) for entity in wanted["entities"]]
            assert found == {**wanted, "entities": entities}
