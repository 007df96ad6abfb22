from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_crf_ner.labelling.passages import find_cuts, split_document

PIECES = ["word", "Name", " ", "  ", "\n", "\n\n", ". ", "? ", "。", "北京", "👩‍👩‍👧", "x" * 300]
documents = st.lists(st.sampled_from(PIECES), max_size=200).map("".join)


@given(documents)
def test_every_word_is_in_one_passage_of_bounded_length(text):
    passages = list(split_document(text, None))
    assert all(first.end <= second.start for first, second in pairwise(passages))
    assert all(one.text == one.text.strip() and len(one.text) <= 640 for one in passages)
    letters = [char for passage in passages for char in passage.text if char.isalpha()]
    assert letters == [char for char in text if char.isalpha()]


@given(documents, st.integers(0, 1000), st.integers(1, 900))
def test_no_cut_lies_inside_a_span(text, start, length):
    assert not any(
        start < cut < start + length for cut in find_cuts(text, [(start, start + length)])
    )


@pytest.mark.parametrize("name", ["St. Louis", "Dr. Okafor", "U.S. Steel", "J. Rao", "New\nDelhi"])
def test_a_passage_ends_with_a_sentence_and_not_inside_a_name(name):
    sentence = f"{'Many more people came ' * 5}to see {name} on the last day of the season."
    assert [one.text for one in split_document(" ".join([sentence] * 6), None)] == [sentence] * 6


def test_chinese_is_cut_at_its_full_stops():
    sentence = "王小明在北京大学读书" * 15 + "。"
    assert [one.text for one in split_document(sentence * 4, None)] == [sentence] * 4


def test_the_context_is_the_text_around_it():
    sentences = [f"Sentence {number} {'goes on and on ' * 10}to its end." for number in range(7)]
    before, after = list(split_document(" ".join(sentences), None))[3].context
    assert before.startswith("… ") and before.endswith(f"{sentences[2]} ")
    assert after.endswith("…") and after.startswith(f" {sentences[4]}")
