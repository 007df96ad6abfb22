import csv
import io
import json

import pytest

from spacy_crf_ner.runtime.errors import InputError

TEXT = "Ada left Lyon"
ENTITIES = [("Ada", "PER"), ("Lyon", "LOC")]
TAGS = ["B-PER", "O", "B-LOC"]


def table(*rows, delimiter=","):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "rows",
    [
        [("sentence", "word_labels"), (TEXT, ",".join(TAGS))],
        [("My corpus",), (), ("Tags", "Text", ""), (" ".join(TAGS), TEXT, "")],
        [(TEXT, " ".join(TAGS))],
        [("Nr", "Satz", "Klassen"), (1, TEXT, " ".join(TAGS))],
        [("", "tokens", "ner_tags"), (0, TEXT.split(), TAGS)],
        [("tokens", "ner_tags"), ("['Ada' 'left'\n 'Lyon']", "['B-PER' 'O' 'B-LOC']")],
        [("text", "entities"), (TEXT, [(0, 3, "PER"), (9, 13, "LOC")])],
        [("text", "annotation"), (TEXT, {"entities": [(0, 3, "PER"), (9, 13, "LOC")]})],
        [("text", "start", "end", "label"), (TEXT, 0, 3, "PER"), (TEXT, 9, 13, "LOC")],
    ],
    ids=str,
)
def test_a_text_a_row(convert, rows, delimiter):
    result = convert(table(*rows, delimiter=delimiter), strict=True)
    assert (result.texts, result.entities) == ([TEXT], ENTITIES)


@pytest.mark.parametrize("row", ["北京大\tB-LOC I-LOC O\n", "北\2京\2大\tB-LOC\2I-LOC\2O\n"])
def test_chinese_has_a_tag_for_each_character(convert, row):
    assert convert(row, "zh").entities == [("北京", "LOC")]


def test_label_studios_rows_are_chosen_as_in_its_json(convert):
    def spans(label):
        return json.dumps([{"start": 1, "end": 4, "text": "Ada", "labels": [label]}])

    result = convert(
        table(
            ("annotation_id", "annotator", "id", "label", "text", "updated_at"),
            ("", "", 1, "", "Unseen", ""),
            (1, 1, 2, spans("NEW"), " Ada\nleft", "2025-02"),
            (2, 2, 2, spans("OLD"), " Ada\nleft", "2025-01"),
            (3, 1, 3, "", "[1]", "2025-01"),
        )
    )
    assert (result.texts, result.ids) == ([" Ada\nleft", "[1]"], [2, 3])
    assert (result.entities, result.unknown) == ([("Ada", "NEW")], [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('Ada left,"[[0, 3, ""PE"', "is not valid JSON"),
        ("Ada, Bo,[]", "expected 2 columns but found 3"),
        ("Ada left,B-PER O O", "2 tokens but 3 tags"),
    ],
)
def test_a_bad_row_is_named(convert, row, message):
    with pytest.raises(InputError, match=f"data:3: .*{message}"):
        convert(f"text,labels\nAda left,B-PER O\n{row}\n")
