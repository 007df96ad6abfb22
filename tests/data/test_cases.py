"""Small files as tools and people write them, each with its right result and the reason.

The files under cases/ are model-written and model-labelled.
"""

import json
from pathlib import Path

import pytest

from spacy_crf_ner.runtime.errors import InputError

FOLDER = Path(__file__).parent / "cases"
CASES = list(map(json.loads, (FOLDER / "expected.jsonl").read_text("utf-8").splitlines()))
REFUSED = {
    "drifted-offsets.jsonl": "jsonl:1: the offsets have drifted",
    "label-studio-min-hypertext.json": "not in HTML",
    "prodigy-text-classification.jsonl": "such as classification",
    "sentence-as-token.conll": "conll:2: the token .* is a whole clause",
    "python-tuples.txt": "txt:1: this is Python's notation",
    "spacy-v2-json.json": "spacy convert",
    "tags-joined-by-caret.bmes": "bmes:4: .* holds several tags",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(convert, case):
    path = FOLDER / "files" / case["name"]
    files = {file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])}
    if path.name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[path.name]):
            convert(files, case["lang"])
        return
    result = convert(files, case["lang"])
    entities = [[" ".join(words.split()), label] for words, label in result.entities]
    assert (len(result.docs), entities) == (case["documents"], case["entities"]), case["why"]
    if "text" in case:
        assert " ".join(word for words in result.words for word in words) == case["text"]
