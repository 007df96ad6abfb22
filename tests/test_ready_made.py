"""en_crf_web. The sentences here were written for these tests."""

import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import spacy
import srsly
from packaging.version import Version
from spacy.util import load_config

import spacy_crf_ner
from spacy_crf_ner.ready_made import locate
from spacy_crf_ner.teachers import find_teacher
from tests import toy

pytestmark = pytest.mark.xdist_group("ready_made")  # They share the pipeline.

ROOT = Path(__file__).parents[1]
TEXT = "Marta Kowalczyk left Microsoft and moved to Lisbon in 2019."
ENTITIES = [
    ("Marta Kowalczyk", "PERSON"),
    ("Microsoft", "ORG"),
    ("Lisbon", "GPE"),
    ("2019", "DATE"),
]
ONTONOTES = (
    "CARDINAL DATE EVENT FAC GPE LANGUAGE LAW LOC MONEY NORP ORDINAL ORG PERCENT PERSON PRODUCT "
    "QUANTITY TIME WORK_OF_ART"
)


@pytest.fixture(scope="module")
def web():
    return spacy_crf_ner.load("en_crf_web")


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.lower,
        str.upper,
        lambda text: f"<p>{text.replace('Lisbon', '<b>Lisbon</b>')}</p>",
        lambda text: f"omg {text[:-1]} lol 😂",
    ],
)
def test_it_finds_the_entities_however_they_are_written(web, change):
    doc = web(change(TEXT))
    assert [(text.lower(), label) for text, label in toy.entities(doc)] == [
        (text.lower(), label) for text, label in ENTITIES
    ]
    assert all(0.5 < entity._.crf_confidence <= 1 for entity in doc.ents)


def test_it_has_the_teachers_labels_and_saves_as_any_pipeline(web, tmp_path):
    assert " ".join(web.get_pipe("crf_ner").labels) == ONTONOTES
    web.to_disk(tmp_path)
    assert toy.scored([spacy.load(tmp_path)(TEXT)]) == toy.scored([web(TEXT)])


def test_the_package_holds_it_in_15_mb_with_no_string_but_its_labels(tmp_path):
    folder = locate("en_crf_web")
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) <= 15_000_000
    assert set(srsly.read_json(folder / "vocab/strings.json")) <= set(ONTONOTES.split())
    shutil.copytree(ROOT / "spacy_crf_ner/ready_made", tmp_path / "spacy_crf_ner/ready_made")
    for name in ("pyproject.toml", "README.md", "spacy_crf_ner/__init__.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    if Version(metadata.version("setuptools")).major < 77:
        pytest.skip("needs the setuptools that pyproject.toml asks for")
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    wanted = {file.relative_to(folder.parents[2]).as_posix() for file in files}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_its_name_is_a_model_for_the_commands(cli):
    Path("in.txt").write_text(TEXT)
    cli("annotate", "en_crf_web", "in.txt", "out")
    (record,) = (row for file in Path("out").glob("*.jsonl") for row in srsly.read_jsonl(file))
    assert [(TEXT[e["start"] : e["end"]], e["label"]) for e in record["entities"]] == ENTITIES
    cli("init", "more.cfg", "--source", "en_crf_web")
    source = load_config("more.cfg")["components"]["crf_ner"]["source"]
    assert spacy.util.get_model_meta(source)["name"] == "crf_web"


def test_a_folder_of_the_same_name_is_reached_by_its_path(model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_path, "en_crf_web")
    assert find_teacher("en_crf_web").name == "en_crf_web"
    for path in ("./en_crf_web", Path("en_crf_web")):
        assert find_teacher(path).load().get_pipe("crf_ner").labels == ("LOC", "PER")


def test_a_small_english_corpus_starts_from_it_under_labels_of_its_own(cli):
    marked = [text.replace("|PER", "|WHO").replace("|LOC", "|WHERE") for text in toy.MARKED]
    toy.save(Path("data.spacy"), marked)
    toy.save(Path("other.spacy"), ["[Olga Petrova|WHO] flew to [Nairobi|WHERE] on Monday."])
    toy.save(Path("dev.spacy"), ["They met [Tom Hill|WHO] near [Leeds|WHERE]."])
    held_out = "--dev", "dev.spacy", "--test", "other.spacy"
    output = cli("train", "data.spacy", "out", "--lang", "en", "--steps", 3, *held_out)
    assert "start from the ready-made pipeline" in output
    nlp = spacy.load("out/model")
    assert nlp.get_pipe("crf_ner").labels == ("WHERE", "WHO")
    found = toy.entities(nlp("We heard that Henrik Larsen arrived in Caracas."))
    assert found == [("Henrik Larsen", "WHO"), ("Caracas", "WHERE")]


def test_export_makes_a_wheel_of_it(cli):
    cli("export", "en_crf_web", "out", "--name", "crf_web")
    (wheel,) = Path("out").glob("en_crf_web-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("METADATA"))
        assert b"WORK_OF_ART" in archive.read(name)
    assert wheel.stat().st_size < 15_000_000


def test_its_preset_is_only_for_english(cli):
    output = cli("init", "de.cfg", "--lang", "de", "--preset", "en_crf_web", status=1)
    assert "is for English" in output
