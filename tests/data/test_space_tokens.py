"""Spacing that a file states with tokens is kept, and none is added."""

import json

import pytest

TAGS = ["B-PS", "I-PS", "I-PS", "I-PS", "O", "O", "O", "O"]
TEXT = "하린 루는 산다"


def rows(pattern, words):
    return "".join(pattern.format(*pair) for pair in zip(words, TAGS, strict=True))


WRITERS = {
    "tabs": lambda words: rows("{}\t{}\n", words),
    "spaces": lambda words: rows("{} {}\n", words),
    "header": lambda words: "token\ttag\n" + rows("{}\t{}\n", words),
    "csv": lambda words: "token,tag\n" + rows("{},{}\n", words),
    "tokens": lambda words: json.dumps({"tokens": words, "tags": TAGS}),
    "token spans": lambda words: json.dumps({"tokenized_text": words, "ner": [[0, 3, "PS"]]}),
    "text": lambda words: json.dumps({"text": "".join(words), "tags": TAGS}),
}


@pytest.mark.parametrize(
    ("writer", "space"),
    [(writer, " ") for writer in WRITERS] + [(writer, "_") for writer in list(WRITERS)[:-1]],
)
def test_a_token_for_each_space(convert, writer, space):
    result = convert(WRITERS[writer](list(TEXT.replace(" ", space))), "xx")
    assert (result.texts, result.entities) == ([TEXT], [("하린 루", "PS")])


@pytest.mark.parametrize(("pos", "text"), [("_", "Ada King left."), ("SYM", "Ada _ King _ left .")])
def test_a_row_of_underscores_is_a_space_in_any_script(convert, pos, text):
    content = f"Ada NNP B-PER\n_ {pos} I-PER\nKing NNP I-PER\n_ {pos} O\nleft VB O\n. . O\n"
    assert convert(content).texts == [text]


def test_the_whole_file_decides(convert):
    result = convert(WRITERS["tabs"](list(TEXT)) + "\n솔\tB-LC\n내\tI-LC\n", "xx")
    assert result.texts == [TEXT, "솔내"]
    assert " " not in result.words[0]


@pytest.mark.parametrize(
    "words", [["set", "user", "_", "id", "_", "list"], ["один", "_", *["слово"] * 30, "_", "два"]]
)
def test_real_underscores_stay(convert, words):
    assert convert("".join(f"{word} O\n" for word in words)).words == [words]
