import pytest

from spacy_crf_ner.runtime.errors import InputError


def test_a_folder_of_texts_and_annotations(convert):
    result = convert(
        {
            "a.txt": "Ada\nKing has lung or skin cancer",
            "a.ann": "T1\tPER 0 3;4 8\tAda King\nA1\tSure T1\nT2\tILL 13 17;26 32\tlung cancer\n",
            "b.txt": "Nothing here",
            "b.ann": "",
            "c.txt": "Not annotated yet",
            "annotation.conf": "[entities]",
            ".stats_cache": b"\x80",
        }
    )
    assert result.ids == ["a", "b"]
    assert (result.entities, result.unknown) == ([("Ada\nKing", "PER")], ["lung", "cancer"])
    for place in ("a.ann:2", "a.ann:3", "c.txt", "annotation.conf"):
        assert place in result.notes


@pytest.mark.parametrize("start", [6, 7])
def test_crlf_may_be_counted_as_one_or_two(convert, start):
    files = {"a.txt": "Hello\r\nAda!", "a.ann": f"T1\tPER {start} {start + 3}\tAda\r\n"}
    assert convert(files).entities == [("Ada", "PER")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.ann": ""}, "a.txt, is not beside it"),
        ({"a.txt": "Ada", "a.ann": "\nT1\tPER zero 3\tAda"}, "a.ann:2: .* is not a brat line"),
    ],
)
def test_bad_input_is_named(convert, files, message):
    with pytest.raises(InputError, match=message):
        convert(files)
