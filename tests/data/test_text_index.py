import random

from spacy_crf_ner.data.text_index import TELLING_CHARACTERS, TextFinder, TextIndex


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


def test_the_finder_finds_what_a_plain_search_finds():
    chance = random.Random(0)
    long = "".join(chance.choices("ab", [9, 1], k=2000))
    texts = {long[chance.randrange(2000) :][: chance.randrange(25, 45)] for _ in range(60)}
    finder = TextFinder()
    for text in texts:
        finder.add(" ".join(text.upper()))
    assert set(finder.find(long)) == {
        (start, start + len(text))
        for text in texts
        for start in range(len(long))
        if len(text) >= TELLING_CHARACTERS and long.startswith(text, start)
    }
