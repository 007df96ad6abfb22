"""The recipe that `init` writes, cut short, on names that training never saw."""

from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train
from spacy.training import Example

from spacy_crf_ner.data import read_docs

SAMPLE = Path(__file__).parents[2] / "assets/sample"
RELEASED_CONFIG = Path(__file__).parents[1] / "released/v1/config.cfg"
# Seeds score from 0.65 to 0.69.
FLOOR = 0.6
CRIPPLED = {"training.optimizer.learn_rate.peak_rate": 0.0005}


@pytest.mark.parametrize(
    ("config", "fault"),
    [("new.cfg", {}), (RELEASED_CONFIG, {}), ("new.cfg", CRIPPLED)],
    ids=["v2", "v1", "crippled"],
)
def test_f1_on_unseen_names(cli, config, fault):
    cli("init", "new.cfg", "--lang", "en")
    for split in ("train", "dev", "test"):
        cli("convert", SAMPLE / f"{split}.conll", f"{split}.spacy", "--lang", "en")
    settings = {"training.max_steps": 400, "training.eval_frequency": 400, **fault}
    train(
        config,
        "run",
        overrides={"paths.train": "train.spacy", "paths.dev": "dev.spacy", **settings},
    )
    nlp = spacy.load("run/model-last")

    def docs(*splits):
        return [doc for split in splits for doc in read_docs(Path(f"{split}.spacy"), nlp.vocab)]

    seen = {entity.text for doc in docs("train") for entity in doc.ents}
    unseen = [doc for doc in docs("dev", "test") if not seen.intersection(e.text for e in doc.ents)]
    assert len(unseen) > 150
    scores = nlp.evaluate([Example(nlp.make_doc(doc.text), doc) for doc in unseen])
    assert (scores["ents_f"] > FLOOR) == (not fault), scores["ents_f"]
