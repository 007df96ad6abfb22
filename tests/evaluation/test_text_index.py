import random

from spacy_crf_ner.evaluation.text_index import TELLING_CHARACTERS, TextIndex


def test_it_finds_what_a_plain_search_finds():
    chance = random.Random(0)
    texts = ["".join(chance.choices("ab", [9, 1], k=chance.randrange(1, 90))) for _ in range(60)]
    index = TextIndex(" ".join(text.upper()) for text in texts)
    for text in texts:
        for key in (text, text[chance.randrange(40) :][: chance.randrange(28, 40)], text + "b"):
            telling = len(key) >= TELLING_CHARACTERS
            expected = {other for other in texts if key == other or (telling and key in other)}
            assert set(index.holders(key)) == expected
            assert (key in index) == bool(expected)
