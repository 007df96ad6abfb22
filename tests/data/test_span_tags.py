"""Labels such as B-PER and O are tags, in any shape of record."""

import pytest

TEXT = "Ada King left Oslo Rome"
TAGGED = [(0, 3, "B-PER"), (4, 8, "I-PER"), (9, 13, "O"), (14, 18, "B-LOC"), (19, 23, "B-LOC")]
ENTITIES = [("Ada King", "PER"), ("Oslo", "LOC"), ("Rome", "LOC")]
OBJECTS = [{"start": start, "end": end, "label": tag} for start, end, tag in TAGGED]
RESULTS = [{"type": "labels", "value": {**one, "labels": [one["label"]]}} for one in OBJECTS]
SHAPES = {
    "doccano": [{"id": 1, "text": TEXT, "label": TAGGED[::-1]}],
    "prodigy": [{"text": TEXT, "spans": OBJECTS, "answer": "accept"}],
    "label-studio": [{"data": {"text": TEXT}, "annotations": [{"result": RESULTS}]}],
    "a span a row": [{"text": TEXT, **one} for one in OBJECTS],
    "csv": "text,start,end,label\n" + "".join(f"{TEXT},{s},{e},{tag}\n" for s, e, tag in TAGGED),
    "strings": [{"text": TEXT, "entities": [[TEXT[s:e], tag] for s, e, tag in TAGGED]}],
    "token spans": [
        {"tokenized_text": TEXT.split(), "ner": [[n, n, one[2]] for n, one in enumerate(TAGGED)]}
    ],
    "inline": " ".join(f"<{tag}>{TEXT[s:e]}</{tag}>" for s, e, tag in TAGGED),
    "brat": {"a.txt": TEXT, "a.ann": "".join(f"T{s}\t{tag} {s} {e}\n" for s, e, tag in TAGGED)},
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_tags_as_labels(convert, content):
    result = convert(content)
    assert (result.entities, result.outside) == (ENTITIES, ["left"])


@pytest.mark.parametrize("labels", [["E-MAIL"], ["B-cell", "protein"]])
def test_a_label_may_only_look_like_a_tag(convert, labels):
    result = convert([{"text": TEXT, "label": [[0, 3, label]]} for label in labels])
    assert [label for _, label in result.entities] == labels


@pytest.mark.parametrize(
    "fields",
    [
        {"ner_tags": ["O", "O"], "labels": ["B-PER", "O"]},
        {"ner_tags": [0, 0], "tags": "B-PER O"},
        {"ner_tags": ["O", "O"], "entities": [[0, 3, "PER"]]},
        {
            "tokens": [
                {"text": w, "ner": "O", "tag": t} for w, t in (("Ada", "B-PER"), ("left", "O"))
            ]
        },
    ],
)
def test_a_field_of_only_o_hides_no_entities(convert, fields):
    record = {"text": "Ada left", "tokens": ["Ada", "left"], **fields}
    assert convert([record]).entities == [("Ada", "PER")]
