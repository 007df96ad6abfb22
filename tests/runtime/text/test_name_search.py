import pytest

from spacy_crf_ner.runtime.text.name_search import NameSearch


def covered(names, text):
    """The text with # over every match."""
    characters = list(text)
    for start, end, _ in NameSearch(dict.fromkeys(names, "X"), {"may", "of", "us"}).find(text):
        characters[start:end] = "#" * (end - start)
    return "".join(characters)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Ada Byron", "ADA\n BYRON, ada byron", "##########, #########"),
        ("Ada Byron", "Byron's Canada, not Byronic", "#####'s Canada, not Byronic"),
        ("Ada Byron", "x.org/ada_byron, @AdaByron", "x.org/#########, @########"),
        ("Ada Byron", "a.byron@x.org, byron77", "a.#####@x.org, #####77"),
        ("Ada Byron", "Ada", "###"),
        ("Ada Byron", "abyron@x.org, AdaByronCV", "######@x.org, ########CV"),
        ("Ada Byron", r"left.\nByron, ProByronic", r"left.\n#####, ProByronic"),
        ("Ada Lone", "alone", "alone"),
        ("Ann O'Brien", "obrien@x.org", "######@x.org"),
        ("Bo Xu", "Xu, not xu or Xue", "##, not xu or Xue"),
        ("Ada Brook", "a brook. Brook🙂", "a brook. #####🙂"),
        ("ada brook", "a brook", "a #####"),
        ("Bank of Oslo", "Of Oslo's bank", "Of ####'s bank"),
        ("Ludwig van Dam", "a van, a Van", "a van, a Van"),
        ("May", "May may", "### may"),
        ("US", "US and us", "## and us"),
        ("Zoë", "Zoe\u0308, ZOE, Ｚｏｅ", "####, ###, ###"),
        ("555-0142", "555 0142, 555, 1555-0142", "########, 555, 1555-0142"),
        ("王芳", "我见了王芳和王明", "我见了##和王明"),
        ("김철수", "김철수는", "###는"),
        ("สมชาย", "คุณสมชายมา", "คุณ#####มา"),
        ("राम", "राम रोम रामायण", "### रोम रामायण"),
        ("A", "A cat", "A cat"),
        ("--", "a -- b", "a -- b"),
    ],
)
def test_what_counts_as_a_repeat(name, text, expected):
    assert covered([name], text) == expected
