import pytest

from spacy_crf_ner.runtime.errors import InputError


def record(text, *spans):
    return [{"text": text, "label": list(spans)}]


def quoted(text, start, end, quote):
    return record(text, {"start": start, "end": end, "label": "PER", "text": quote})


@pytest.mark.parametrize(
    ("text", "start", "counting"),
    [
        ("😀😀 met Ada today", 7, None),
        ("😀😀 met Ada today", 9, "UTF-16 units"),
        ("😀😀 met Ada", 9, "UTF-16 units"),
        ("Hi\r\nwe\r\nmet Ada today", 12, None),
        ("Hi\r\nwe\r\nmet Ada today", 10, "characters with CRLF as one"),
        ("😀😀😀😀\r\n\r\nmet Ada today", 14, "UTF-16 units with CRLF as one"),
    ],
)
def test_offsets_as_a_browser_counts_them(convert, text, start, counting):
    for content in (record(text, [start, start + 3, "PER"]), quoted(text, start, start + 3, "Ada")):
        result = convert(content)
        assert result.entities == [("Ada", "PER")]
        assert f"count {counting}, realigned" in result.notes if counting else not result.notes


def test_offsets_that_were_counted_before_crlf_became_lf(convert):
    text = "Hi\nwe\nmet Ada and Bo today"
    assert convert(quoted(text, 12, 15, "Ada")).entities == [("Ada", "PER")]
    assert len(convert(record(text, [12, 15, "PER"], [20, 22, "PER"])).entities) == 2
    assert convert(record(text, [12, 15, "PER"])).entities == []


def test_offsets_that_fit_either_way_are_refused_and_can_be_named(convert):
    content = record("😀北京很大", [2, 4, "LOC"])
    with pytest.raises(InputError, match=r'data:1: .*"京很".*characters.*"北京".*--offsets utf-16'):
        convert(content, "zh")
    assert convert(content, "zh", offsets="utf-16", strict=True).entities == [("北京", "LOC")]
    assert convert(content, "zh", offsets="characters", strict=True).entities == [("京很", "LOC")]


def test_a_record_whose_quote_is_elsewhere_is_skipped(convert):
    result = convert(quoted("Bob met Ada", 0, 3, "Ada") + record("Fine"))
    assert result.texts == ["Fine"]
    assert 'data:1: PER "Bob" is not "Ada"' in result.notes


def test_one_misplaced_span_does_not_cost_those_that_their_quotes_confirm(convert):
    spans = ["T1\tPER 0 3\tAda", "T2\tPER 4 7\tBob", "T3\tLOC 15 19\tOslo"]
    result = convert({"a.txt": "Ada met Bob in Oslo", "a.ann": "\n".join(spans)})
    assert result.entities == [("Ada", "PER"), ("Oslo", "LOC")]
    assert (result.unknown, result.outside) == (["met", "Bob"], ["in"])
    assert 'PER "met" is not "Bob"' in result.notes


def test_the_rest_of_the_file_settles_a_tie(convert):
    tie = record("😀北京很大", [2, 4, "LOC"])
    assert convert(tie + record("😀去上海", [3, 5, "LOC"]), "zh").entities[0] == ("北京", "LOC")
    assert convert(tie + record("😀上海大", [1, 3, "LOC"]), "zh").entities[0] == ("京很", "LOC")


def test_the_tool_settles_a_tie_with_a_note(convert):
    result = convert([{"id": 1, "text": "😀北京很大", "label": [[2, 4, "LOC"]]}], "zh")
    assert result.entities == [("北京", "LOC")]
    assert "though characters fit too" in result.notes
    assert (
        convert([["😀北京很大", {"entities": [[1, 3, "LOC"]]}]], "zh").entities == result.entities
    )


def test_a_tie_over_line_ends_is_refused_and_can_be_named(convert):
    content = record("好\r\n在北京住了", [3, 5, "LOC"])
    with pytest.raises(InputError, match="--offsets characters or --offsets crlf-as-one"):
        convert(content, "zh")
    assert convert(content, "zh", offsets="crlf-as-one").entities == [("北京", "LOC")]
    assert convert(content, "zh", offsets="characters").entities == [("在北", "LOC")]


@pytest.mark.parametrize(
    ("text", "spans", "counting"),
    [
        ("Mira left Oslo today", [(0, 3), (10, 13)], "the end inclusive"),
        ("Zoë é é Mira left Oslo today", [(11, 15), (21, 25)], "UTF-8 bytes"),
        ("👍🏽 Mira 👩‍🎨 left Oslo today", [(2, 6), (14, 18)], "graphemes"),
        ("दिल्ली Mira left Oslo today", [(4, 8), (14, 18)], "graphemes"),
        ("दिल्ली Mira left Oslo today", [(3, 7), (13, 17)], "graphemes with whole conjuncts"),
        ("\ufeffMira left Oslo today", [(0, 4), (10, 14)], "no byte-order mark"),
    ],
)
def test_rarer_countings_are_told_by_token_edges(convert, text, spans, counting):
    result = convert(record(text, *([*span, "X"] for span in spans)))
    assert result.entities == [("Mira", "X"), ("Oslo", "X")]
    assert f"{counting}, realigned" in result.notes


def test_one_span_is_too_little_for_a_rare_counting_but_the_note_names_it(convert):
    content = record("Mira left", [0, 3, "PER"])
    result = convert(content)
    assert (result.entities, result.unknown) == ([], ["Mira"])
    assert "may count characters with the end inclusive" in result.notes
    assert convert(content, ends="inclusive", strict=True).entities == [("Mira", "PER")]


def test_half_a_grapheme_is_evidence_unless_the_file_says_otherwise(convert):
    family = "👨\u200d👩\u200d👧 Ada left"
    assert convert(record(family, [2, 5, "PER"])).entities == [("Ada", "PER")]
    sound = record("เขาอยู่ที่กรุงเทพ", [10, 17, "LOC"]) * 2
    assert "realigned" not in convert(sound + record("กรุงเทพใหญ่", [0, 2, "LOC"]), "th").notes


def test_plain_characters_in_doccanos_layout_need_no_note(convert):
    content = [{"id": 1, "text": "😀 Ada left", "label": [[2, 5, "PER"]]}]
    assert convert(content, strict=True).entities == [("Ada", "PER")]


def test_offsets_that_an_llm_made_up_can_be_set_aside(convert):
    result = convert(quoted("Bob met Ada", 0, 3, "Ada"), fields={"start": "none", "end": "none"})
    assert result.entities == [("Ada", "PER")]


def test_a_slip_in_a_sound_file_is_not_taken_for_another_counting(convert):
    result = convert(record("Ada left", [0, 3, "PER"]) * 3 + record("Mira left.", [0, 3, "PER"]))
    assert (result.unknown, "may count" in result.notes) == (["Mira"], False)


def test_a_file_with_inclusive_ends_carries_its_doubtful_records(convert):
    sure = record("Mira left Oslo today", [0, 3, "PER"], [10, 13, "LOC"])
    result = convert(sure + record("Go to Rome now", [6, 9, "LOC"]))
    assert result.entities[-1] == ("Rome", "LOC")


def test_token_offsets_whose_ends_fit_either_way_are_refused(convert):
    content = [{"tokens": ["Mira", "Holt", "left"], "entities": [[0, 1, "PER"]]}]
    with pytest.raises(InputError, match=r'"Mira".*"Mira Holt".*--ends exclusive or --ends incl'):
        convert(content)
    assert convert(content, ends="inclusive").entities == [("Mira Holt", "PER")]
    single = [{"tokens": ["Oslo", "fell"], "entities": [[0, 0, "LOC"]]}]
    assert convert(content + single).entities == [("Mira Holt", "PER"), ("Oslo", "LOC")]


def test_offsets_beside_a_text_and_its_tokens_may_count_either(convert):
    both = {
        "text": "Yes, Mira Holt left Oslo",
        "tokens": ["Yes", ",", "Mira", "Holt", "left", "Oslo"],
    }
    for spans in ([[2, 4, "PER"], [5, 6, "LOC"]], [[5, 14, "PER"], [20, 24, "LOC"]]):
        result = convert([{**both, "entities": spans}])
        assert result.entities == [("Mira Holt", "PER"), ("Oslo", "LOC")]
    with pytest.raises(InputError, match="data:1: --offsets tokens needs"):
        convert(record("Ada", [0, 1, "PER"]), offsets="tokens")


def test_a_stale_quote_gives_way_only_to_offsets_on_token_edges(convert):
    assert "out of date" in convert(quoted("Ada King left", 0, 8, "Ada")).notes
    assert convert(quoted("Ada King left", 0, 6, "Ada") + record("Fine")).texts == ["Fine"]


def strings(text, *pairs):
    return record(text, *({"text": quote, "label": label} for quote, label in pairs))


def test_strings_are_found_across_case_and_line_breaks(convert):
    result = convert(
        strings("MIRA\nHOLT met Bill, not bill", ("Mira Holt", "PER"), ("Bill", "PER"))
    )
    assert (result.entities, result.unknown) == ([("MIRA\nHOLT", "PER"), ("Bill", "PER")], [])


@pytest.mark.parametrize(
    ("pairs", "unknown", "note"),
    [
        ([("Bergen", "LOC")], ["Paris", "Osloites"], "not in its text"),
        ([("Oslo", "LOC")], ["Osloites"], "only part of a token"),
        ([("Paris", "LOC"), ("Paris", "PER")], ["Paris"], "several labels"),
    ],
)
def test_a_string_that_cannot_be_placed_never_teaches_o(convert, pairs, unknown, note):
    result = convert(strings("Paris Osloites", *pairs))
    assert (result.entities, result.unknown) == ([], unknown)
    assert note in result.notes
