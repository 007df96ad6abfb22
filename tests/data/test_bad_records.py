"""A few bad records are skipped with their cause, and many refuse the file."""

import json

import pytest

from spacy_crf_ner.runtime.errors import InputError

GOOD_JSON = '{"text": "Ada left", "label": [[0, 3, "PER"]]}\n'
CONLLU_ROW = "{}\t{}\t_\t_\t_\t_\t_\t_\t_\tNE={}\n"
GOOD_CONLLU = CONLLU_ROW.format(1, "Ada", "B-PER") + CONLLU_ROW.format(2, "left", "O") + "\n"
# A file's name, its header, a good record, a bad one, and the cause.
FILES = [
    ("a.jsonl", "", GOOD_JSON, '{"text": "Bo", "label": [[0, 2\n', "not valid JSON"),
    ("a.jsonl", "", GOOD_JSON, '["Bo", {"entities": [[0, 2\n', "not valid JSON"),
    ("a.jsonl", "", GOOD_JSON, "Exported on Monday\n", "not valid JSON"),
    ("a.jsonl", "", GOOD_JSON, '{\n "text": "Bo" oops,\n "label": [\n {}]\n}\n', "not valid JSON"),
    ("a.jsonl", "", GOOD_JSON, '{"text": "\\ud83d", "label": []}\n', "half of an emoji"),
    ("a.jsonl", "", GOOD_JSON, '{"text": "Bo", "label": [[0, 9, "X"]]}\n', "of 2 characters."),
    ("a.jsonl", "", GOOD_JSON, '{"tokens": ["a", "b"], "tags": ["O"]}\n', "2 tokens but 1 tags"),
    ("a.conll", "", "Ada B-PER\nleft O\n\n", "Bo\nsang O\n\n", "expected 2 columns"),
    ("a.conll", "", "Ada B-PER\nleft O\n\n", "Bo oops\n\n", "like the file's other tags"),
    ("a.conll", "", "Ada B-PER\nleft O\n\n", "Bo 0\n\n", "as the letter O"),
    ("a.conll", "", "Ada B-PER\nleft O\n\n", "Bo S-PER^O\n\n", "several tags"),
    ("a.conllu", "", GOOD_CONLLU, "1\tBo\n\n", "a CoNLL-U line has"),
    ("a.csv", "word,tag\n", "Ada,B-PER\nleft,O\n,\n", "Bo,B-\n,\n", "names no label"),
    ("a.csv", "text,tags\n", "Ada left,B-PER O\n", "Bo, sang,B-PER O\n", "expected 2 columns"),
    ("a.csv", "text,tags\n", '"Ada left",B-PER O\n', '"Bo sang,B-PER O\n', "a quoted cell"),
    ("a.txt", "", "Ada|B-PER left|O\n", "Bo sang|O\n", "has no tag"),
    ("a.txt", "", "<PER>Ada</PER> left\n", "<PER>Bo sang\n", "never closed"),
    ("a.txt", "", "<PER>Ada</PER> left\n", "<LOC>Oslo fell\n", "never closed"),
    ("a.txt", "", "<PER>Ada</PER> left\n", "Bo</PER> sang\n", "does not close"),
    ("a.txt", "", "[PER Ada] left\n", "[PER Bo sang\n", "other bracket"),
    ("a.txt", "", "[Ada](PER) left\n", "Bo](PER) sang\n", "other bracket"),
]


@pytest.mark.parametrize(("name", "header", "good", "bad", "cause"), FILES)
def test_one_bad_record_is_skipped_and_many_are_refused(convert, name, header, good, bad, cause):
    files = {name: header + good + bad + good}
    result = convert(files)
    assert (result.texts, result.entities) == (["Ada left"] * 2, [("Ada", "PER")] * 2)
    line = (header + good).count("\n") + 1
    assert f"1 x bad record, sentence or line, skipped\n    {name}:{line}: " in result.notes
    assert cause in result.notes
    with pytest.raises(InputError, match=cause):
        convert(files, strict=True)
    with pytest.raises(InputError, match=f"(?s){cause}.*too many to skip"):
        convert({name: header + good * 6 + (bad + good) * 2 + bad * 2})


def test_a_notation_that_spoils_every_entity_is_refused_however_rare(convert):
    with pytest.raises(InputError, match="--scheme io"):
        convert("Nobody O\ncame O\n\n" * 20 + "Ada PER\nleft O\n")


def brat_folder(*annotations):
    files = {f"{n}.ann": content for n, content in enumerate(annotations)}
    return files | {f"{n}.txt": "Ada left Oslo" for n in range(len(annotations))}


def test_a_stray_brat_line_costs_nothing_and_a_damaged_span_teaches_no_o(convert):
    ada = "T1\tPER 0 3\tAda\n"
    result = convert(brat_folder(ada + "see above\n", ada + "T2\tLOC 9\tOslo\n"))
    assert result.entities == [("Ada", "PER")] * 2
    assert result.outside == result.unknown == ["left", "Oslo"]
    assert '0.ann:2: "see above" is not a brat line' in result.notes


def test_a_bad_file_is_a_bad_record_of_its_brat_folder(convert):
    files = brat_folder(*["T1\tPER 0 3\tAda\n"] * 3)
    del files["0.txt"]
    assert convert(files).ids == ["1", "2"]
    del files["1.txt"]
    with pytest.raises(InputError, match=r"0\.txt, is not beside it"):
        convert(files)


def test_a_stray_webanno_line_is_skipped(convert):
    content = "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Name|value\n\n1-1\t0-3\tAda\tPER\noops\n"
    assert convert(content + "1-2\t4-8\tleft\t_\n").texts == ["Ada left"]


TEXT = "Mirela Oakhart sold the old mill at Quarrow Bridge to Tobin Marsh on Monday"
NAMES = ["Mirela Oakhart", "Quarrow Bridge", "Tobin Marsh"]


def shifted(*shifts):
    starts = [TEXT.index(name) + shift for name, shift in zip(NAMES, shifts, strict=True)]
    spans = [[start, start + len(name), "X"] for start, name in zip(starts, NAMES, strict=True)]
    return {"text": TEXT, "label": spans}


@pytest.mark.parametrize("shifts", [(2, 2, 2), (0, -2, -2), (0, 3, 7), (1, 1, 1)])
def test_no_span_of_a_drifted_record_is_gold(convert, shifts):
    result = convert([shifted(0, 0, 0), shifted(*shifts), shifted(0, 0, 0)])
    assert len(result.docs) == 2
    assert "data:2: the offsets have drifted" in result.notes


def test_drift_that_cuts_only_one_word_is_noticed(convert):
    spans = [[0, 9, "PER"], [15, 19, "LOC"], [22, 26, "DATE"]]
    with pytest.raises(InputError, match="drifted"):
        convert([{"text": "Then Zoe Marsh left Oslo in 2019", "label": spans}])


def one_span(shift):
    start = TEXT.index("Quarrow Bridge") + shift
    return {"text": TEXT, "label": [[start, start + len("Quarrow Bridge"), "X"]]}


@pytest.mark.parametrize("shift", [-15, -7, 9, 20])
def test_the_entity_of_a_single_drifted_span_is_not_outside(convert, shift):
    result = convert([one_span(shift)])
    assert (result.entities, result.outside) == ([], [])
    assert "may have drifted" in result.notes


def test_a_drifted_last_span_costs_only_the_text_after_the_others(convert):
    result = convert([shifted(0, 0, 9)])
    assert result.entities == [("Mirela Oakhart", "X"), ("Quarrow Bridge", "X")]
    assert result.outside == ["sold", "the", "old", "mill", "at"]


def test_a_part_of_a_word_is_in_doubt_only_beside_drifted_spans(convert):
    part = {"text": "A Parisian left", "label": [[2, 7, "LOC"]]}
    assert convert([part]).outside == ["A", "left"]
    assert convert([part, one_span(9)]).outside == []


def test_a_file_of_single_drifted_spans_is_refused(convert):
    with pytest.raises(InputError, match=r"data:2: the offsets have drifted.*\n3 records"):
        convert([one_span(0), *map(one_span, [-15, -7, 9])])


def test_spans_inside_words_are_not_drift(convert):
    content = [{"text": "Parisians met New Yorkers", "label": [[0, 5, "LOC"], [14, 22, "LOC"]]}]
    assert len(convert(content, align="expand").entities) == 2
    assert len(convert([shifted(2, 0, 0)]).entities) == 2


@pytest.mark.parametrize(
    "content",
    [
        "TRAIN_DATA = [\n    ('Ada left', {'entities': [(0, 3, 'PER')]}),\n]\n",
        '[("Ada left", {"entities": [(0, 3, "PER")]})]\n',
        str(json.loads(GOOD_JSON)),
    ],
)
def test_pythons_notation_is_named(convert, content):
    with pytest.raises(InputError, match="Python's notation"):
        convert(content)
