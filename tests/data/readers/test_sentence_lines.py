import pytest

from spacy_crf_ner.runtime.errors import InputError


@pytest.mark.parametrize("item", ["{}|{}", "{}|X|{}", "{}|{}|O", "{}|O|{}", "{}|X|B-NP|{}"])
def test_word_tag_lines(convert, item):
    pairs = [("[", "O"), ("Ada", "B-PER"), ("|", "O"), ("a|b", "O")]
    line = " ".join(item.format(*pair) for pair in pairs)
    result = convert(f"{line}\n\n{line}\n")
    assert result.texts == ["[ Ada | a|b"] * 2
    assert result.entities == [("Ada", "PER")] * 2


def test_each_field_of_tags_is_a_layer_and_one_can_be_chosen(convert):
    line = "Bank|B-ORG|O of|I-ORG|O Oslo|I-ORG|B-LOC opened|O|O\n"
    assert len(convert(line, spans_key="sc").docs[0].spans["sc"]) == 2
    assert convert(line, tag_column=3).entities == [("Oslo", "LOC")]


def test_an_item_that_lacks_a_field_does_not_change_how_the_others_are_read(convert):
    result = convert("Ada|B-PER|O left|O|O\n" * 3 + "Bo|B-PER left|O|O\n")
    assert result.entities == [("Ada", "PER")] * 3
    assert 'data:4: expected 3 fields, but found "Bo|B-PER"' in result.notes


def test_an_item_with_no_tag_is_named(convert):
    with pytest.raises(InputError, match='data:2: "New" has no tag'):
        convert("a|O b|O\nin|O New York|B-LOC\n")


def test_segmented_text_has_words_and_no_entity_annotation(convert):
    result = convert("我  爱 北京 。\n\n他\u3000买 了 iPhone 15 。\n", "zh")
    assert result.texts == ["我爱北京。", "他买了iPhone15。"]
    assert result.words[1] == ["他", "买", "了", "iPhone", "15", "。"]
    assert not any(doc.has_annotation("ENT_IOB") for doc in result.docs)


@pytest.mark.parametrize(
    "content",
    [
        "北 LOC\n京 LOC\n",
        "北 B-LOC\n京\n很 好 O\n大 的 地 方\n",
        "北京 名词 地名\n很 副词 无\n大 形容词 无\n",
        "北京 地名\n很\n大 无\n",
        "北京/ns 很/d 大/a\n是/v 的/u\n",
        "北\n京\n",
    ],
)
def test_a_malformed_column_file_is_never_taken_for_segmented_text(convert, content):
    with pytest.raises(InputError, match=r"data:\d"):
        convert(content, "zh")


def test_segmented_text_in_doubt_needs_the_format_named(convert):
    content = "我 爱 北京\n好\n"
    with pytest.raises(InputError, match="--format segmented"):
        convert(content, "xx")
    assert convert(content, "xx", format="segmented").texts == ["我爱北京", "好"]


def test_a_slash_may_part_word_and_tag(convert):
    result = convert("Ada/B-PER and/or/O Bo/B-PER\n")
    assert (result.texts, len(result.entities)) == (["Ada and/or Bo"], 2)
