import pytest
import spacy

from spacy_crf_ner.data.docs import make_doc
from spacy_crf_ner.data.notes import Notes
from spacy_crf_ner.data.records import Record
from spacy_crf_ner.data.source import ReadOptions
from spacy_crf_ner.runtime.errors import InputError


def record(text, *spans):
    return [{"text": text, "label": list(spans)}]


@pytest.mark.parametrize(
    ("align", "entities", "unknown"),
    [
        ("unknown", [], ["New", "Yorkers"]),
        ("expand", [("New Yorkers", "LOC")], []),
        ("contract", [("New", "LOC")], ["Yorkers"]),
    ],
)
def test_an_edge_inside_a_token_never_teaches_o(convert, align, entities, unknown):
    result = convert(record("Two New Yorkers met", [4, 12, "LOC"]), align=align)
    assert (result.entities, result.unknown) == (entities, unknown)
    assert 'data:1: LOC "New York"' in result.notes


def test_whitespace_at_an_edge_is_trimmed_and_counted(convert):
    result = convert(record("Ask  Ada\n now", [3, 9, "PER"], [8, 10, "PER"]))
    assert (result.entities, result.unknown) == ([("Ada", "PER")], [])
    assert "1 x span with whitespace at its edge" in result.notes
    assert "1 x span with no text" in result.notes


def test_the_longest_of_overlapping_spans_wins(convert):
    spans = [[8, 19, "LOC"], [0, 14, "ORG"], [0, 14, "ORG"], [5, 7, "LOC"]]
    result = convert(record("Bank of Avalon City grew", *spans))
    assert (result.entities, result.unknown) == ([("Bank of Avalon", "ORG")], ["City"])
    assert "2 x span that overlaps" in result.notes
    assert "1 x span given twice" in result.notes


@pytest.mark.parametrize(
    "spans", [[[0, 2, "A"]], [[0, 4, "A"]], [[0, 3, "A"], [0, 3, "B"]]], ids=str
)
def test_strict_refuses_what_would_be_mended(convert, spans):
    with pytest.raises(InputError, match=r"data:1: .*--strict forbids"):
        convert(record("Ada left", *spans), strict=True)


@pytest.mark.parametrize("run", ["!" * 50_000, "a:" * 30_000], ids=["marks", "interleaved"])
def test_a_run_that_would_stall_spacys_tokenizer_is_refused(run):
    with pytest.raises(InputError, match=r"here: .*stall"):
        make_doc(Record("here", run), spacy.blank("en"), ReadOptions(), Notes())
