"""Saves the files that later versions must go on reading. Run it once, with a release installed:

python tests/released/make.py tests/released/v2
"""

import json
import pickle
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

SAMPLE = Path(__file__).parents[2] / "assets/sample"
TINY = {"hidden_width": 12, "word_width": 4}
OWN_EMBEDDER = {"@architectures": "spacy_crf_ner.BiLstmCrf.v2", **TINY}
ON_TOK2VEC = {
    "@architectures": "spacy_crf_ner.Tok2VecCrf.v1",
    "hidden_width": 8,
    "tok2vec": {
        "@architectures": "spacy.HashEmbedCNN.v2",
        "width": 16,
        "depth": 1,
        "embed_size": 200,
        "window_size": 1,
        "maxout_pieces": 2,
        "subword_features": True,
        "pretrained_vectors": None,
    },
}
# Each feature of a word's spelling, each kind of gap, markup, and a Doc of several windows.
ODD = [
    "Zoë McCoy-2000 met ÅSA Ödegaard-Lindqvistsson in  São Paulo,\nnear 東京 カタカナ ひらがな.",
    "The Lisbon-based firm (Brightwater Labs) paid 1,250.75 to\tİpek Yıldız!",
    "<p>**Marta Kowalczyk** met <b>Ada</b> &amp; [Ben](https://example.org/a) in Porto.</p>",
    "| Marta Kowalczyk | Lisbon |\n## Brightwater Labs sold the QRX1 to ada@example.org",
    "marta kowalczyk left brightwater labs on May 5, 2020.",
    "Lisbon",
    "",
]


def run(*arguments):
    subprocess.run([sys.executable, "-m", "spacy", *map(str, arguments)], check=True)


def trained(tokenizer, corpus, factory="crf_ner", vectors=False, **settings):
    fix_random_seed(0)
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": tokenizer}})
    gold = list(DocBin().from_disk(corpus).get_docs(nlp.vocab))[:200]
    if vectors:
        for word in sorted({token.lower_ for doc in gold for token in doc})[::2]:
            nlp.vocab.set_vector(word, np.random.normal(size=5).astype("f"))
    nlp.add_pipe(factory, config={"model": OWN_EMBEDDER, **settings})
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in gold]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.02)
    for _ in range(250):
        nlp.update(random.sample(examples, 8), drop=0.1, sgd=optimizer)
    return nlp


def prediction(doc: Doc):
    spans = doc.spans.get("sc", doc.ents)
    entities = [[e.start_char, e.end_char, e.label_, e._.crf_confidence] for e in spans]
    return {"words": "|".join(token.text for token in doc), "entities": entities}


def main(folder, work):
    for split in ("train", "dev"):
        files = SAMPLE / f"{split}.conll", work / f"{split}.spacy"
        run("crf-ner", "convert", *files, "--lang=en", "--spans-key=sc")
    run("crf-ner", "init", folder / "config.cfg", "--lang", "en")
    words = spacy.util.load_config(folder / "config.cfg")["nlp"]["tokenizer"]
    characters, corpus = {**words, "characters": True}, work / "train.spacy"
    spacys = {"@tokenizers": "spacy.Tokenizer.v1"}
    pipelines = {
        "words": trained(words, corpus),
        "characters": trained(
            characters, corpus, scheme="BILUO", model={**OWN_EMBEDDER, "bigrams": True}
        ),
        "vectors": trained(
            words, corpus, vectors=True, model={**OWN_EMBEDDER, "static_vectors": True}
        ),
        "segmenter": trained(characters, corpus, "crf_segmenter"),
        "spans": trained(words, corpus, "crf_spans"),
        "factory-default": trained(spacys, corpus, model=TINY),
        "spacy-tokenizer": trained(spacys, corpus),
        "tok2vec": trained(words, corpus, model=ON_TOK2VEC),
    }
    for name, nlp in pipelines.items():
        nlp.to_disk(work / name)
    run("crf-ner", "calibrate", work / "words", work / "dev.spacy", work / "words", "--force")
    run("crf-ner", "export", work / "words", work, "--name", "released")

    lines = (SAMPLE / "unlabelled.txt").read_text("utf-8").splitlines()
    texts = [*lines[:6], *ODD, " ".join(lines)]
    expected = {
        name: list(map(prediction, spacy.load(work / name).pipe(texts))) for name in pipelines
    }
    (folder / "expected.json").write_text(json.dumps({"texts": texts, **expected}) + "\n")
    docs = list(spacy.load(work / "words").pipe(texts))
    DocBin(docs=docs).to_disk(work / "docs.spacy")
    DocBin(docs=docs, store_user_data=True).to_disk(work / "docs-with-user-data.spacy")
    (work / "docs.pickle").write_bytes(pickle.dumps(docs))
    as_json = [doc.to_json(underscore=["crf_confidence"]) for doc in docs]
    (work / "docs.json").write_text(json.dumps(as_json))
    DocBin(docs=spacy.load(work / "spans").pipe(texts)).to_disk(work / "spans.spacy")

    shutil.copy(SAMPLE / "unlabelled.txt", work)
    whole, half = work / "annotated", work / "half-annotated"
    run("crf-ner", "annotate", work / "words", work / "unlabelled.txt", whole, "--part-size", 5)
    shutil.copytree(whole, half, ignore=shutil.ignore_patterns("*-00001.*", "*-00003.*"))
    for split in ("train", "dev"):
        (work / f"{split}.spacy").unlink()
    shutil.make_archive(str(folder / "saved"), "xztar", work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).absolute(), Path(temporary))
