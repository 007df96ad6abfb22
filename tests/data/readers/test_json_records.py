import json

import pytest

from spacy_crf_ner.runtime.errors import InputError

TEXT = "Ada left Lyon"
V2 = [TEXT, {"entities": [[0, 3, "PER"]], "id": 7}]
STUDIO_SPAN = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}
RECORDS = [
    V2,
    {"id": 7, "tokens": TEXT.split(), "ner_tags": ["B-PER", "O", "O"]},
    {"id": 7, "words": TEXT.split(), "tags": [1, 0, 0]},
    {"id": 7, "text": TEXT, "label": [[0, 3, "PER"]]},
    {"id": 7, "data": TEXT, "label": [[0.0, "3", "PER"]]},
    {"id": 7, "text": TEXT, "labels": [[0, 3, "PER"]]},
    {"id": 7, "text": TEXT, "entities": [{"start_offset": 0, "end_offset": 3, "label": "PER"}]},
    {"meta": {"id": 7}, "text": TEXT, "spans": [{"start": 0, "end": 3, "label": "PER"}]},
    {"id": 7, "body": TEXT, "names": [STUDIO_SPAN], "annotation_id": 1},
]


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize(
    "write",
    [
        lambda record: f"\ufeff{json.dumps(record)}\r\n\r\nnull\r\n{json.dumps(record)}",
        lambda record: json.dumps([None, record, record], indent=2),
        lambda record: json.dumps({"classes": ["PER"], "annotations": [record, None, record]}),
        lambda record: json.dumps({"corpus": {"examples": [record, None, record]}}),
    ],
    ids=["lines", "list", "wrapper", "nested wrapper"],
)
def test_each_shape_in_each_container(convert, record, write):
    result = convert(write(record), tag_names=["O", "B-PER"], strict=True)
    assert (result.texts, result.ids) == ([TEXT] * 2, [7, 7])
    assert (result.entities, result.unknown) == ([("Ada", "PER")] * 2, [])
    assert "1 x null or empty record" in result.notes


def test_ids_stay_with_their_records_when_only_some_have_one(convert):
    records = [{"text": "a", "label": [], "id": one} for one in (None, "x", None, 0, 10**30, None)]
    assert convert(records).ids == [None, "x", None, 0, str(10**30), None]


def test_missing_tags_are_unknown_and_a_text_gives_the_spacing(convert):
    result = convert([{"text": "Hi, you", "tokens": ["Hi", ",", "you"], "tags": [None, -100, "O"]}])
    assert (result.texts, result.unknown) == (["Hi, you"], ["Hi", ","])


def test_a_text_that_was_never_annotated_is_not_taught_as_empty(convert):
    result = convert([V2, {"text": "Bo left"}, ["Cy left", {"cats": {}}], ["", V2[1]]])
    assert result.texts == [TEXT]
    assert "2 x record with no field for spans, skipped\n    data:2\n    data:3" in result.notes


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ('{"text": "Ada", "label": [[0, 3', "not valid JSON"),
        ('{"text": "Ada", "label": [[0, 9, "PER"]]}', "span 0-9 does not lie within"),
        ('{"text": "Ada", "label": [[2, 1, "PER"]]}', "span 2-1 does not lie within"),
        ('{"text": "Ada", "label": [[-1, 3, "PER"]]}', "a span needs"),
        ('{"text": "Ada", "label": [[0, 2.5, "PER"]]}', "a span needs"),
        ('{"text": "Ada", "label": [[0, 3, ""]]}', "a span needs"),
        ('{"text": "Ada", "label": ["positive"]}', "a span needs"),
        ('{"text": "\\ud83d", "label": []}', "half of an emoji"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens but 1 tags"),
        ('{"tokens": [null], "tags": ["O"]}', "null is not a string"),
        ('{"title": "Ada"}', "in no known format.*--fields"),
        (json.dumps({"train": [V2], "test": [V2]}), "all hold records"),
        ("[" + json.dumps(V2), "ends before its list does"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested more than 100"),
        ('{"a":' * 100_000, "nested more than 100"),
        (json.dumps({"text": "a " * 500_001, "label": []}), "limit is 1,000,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_record_is_named(convert, second_line, message):
    with pytest.raises(InputError, match=f"data:2: .*{message}"):
        convert(f"{json.dumps(V2)}\n{second_line}\n")


def test_a_named_format_is_enforced(convert):
    with pytest.raises(InputError, match="data:1: a Prodigy record needs"):
        convert([V2], format="prodigy")
