import base64
import random

import pytest
import spacy

from spacy_crf_ner.pipeline.tokenizer_limit import stall_cause
from spacy_crf_ner.runtime.text.tokenizers import CharacterTokenizer

STALLING = {
    "marks": "!" * 10_000,
    "emoji": "😀" * 3000,
    "prefixes": "(" * 3000 + "a",
    "suffixes with letters": "'s" * 3000,
    "colons": "a:" * 3000,
    "colons and a host": "a:" * 1500 + "@" + "a." * 1500,
    "dots inside": "a" + "." * 20_000 + "a",
}
HARMLESS = {
    "a shout": "Wow" + "!" * 1000,
    "no spaces": "他在北京，学习历史。" * 10_000,
    "base64": base64.b64encode(random.Random(0).randbytes(75_000)).decode(),
    "a long address": "https://example.org/?" + "key=value&" * 1000,
    "ruled text": ("Ada Brook moved to Lyon. " * 20 + "=" * 79 + "\n") * 1000,
    "spaced marks": "! " * 100_000,
}


@pytest.fixture(scope="module")
def english():
    return spacy.blank("en")


@pytest.mark.parametrize("name", [*STALLING, *HARMLESS])
def test_only_texts_past_the_limit_are_named(english, name):
    assert (stall_cause(english.tokenizer, (STALLING | HARMLESS)[name]) is not None) == (
        name in STALLING
    )


def test_other_tokenizers_have_no_limit():
    nlp = spacy.blank("xx")
    nlp.tokenizer = CharacterTokenizer(nlp.vocab)
    assert stall_cause(nlp.tokenizer, STALLING["marks"]) is None
