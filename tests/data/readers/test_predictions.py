"""A token is O, or an entity, only where a person said so."""

import json
from types import SimpleNamespace

import pytest

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.workflow.suggest.selection import Suggestion
from spacy_crf_ner.workflow.suggest.tasks import tasks_file

ADA = {"start": 0, "end": 3, "label": "PER", "text": "Ada", "confidence": 0.9}
LYON = {"start": 9, "end": 13, "label": "LOC", "text": "Lyon", "confidence": None}
PREDICTED = {"Ada left Lyon": [ADA, LYON], "Bob left": [], "Ada 😀 sang": [ADA]}
# As version 0.1.0 wrote them.
RELEASED = {
    "prodigy": '{"id": "in:1", "text": "Ada left Lyon", "spans": [{"start": 0, "end": 3, "l'
    'abel": "PER"}, {"start": 9, "end": 13, "label": "LOC"}], "meta": {"doubt": '
    '0.5}, "_suggest_checksum": "f7fb7a99"}',
    "doccano": '{"id": "in:1", "text": "Ada left Lyon", "label": [[0, 3, "PER"], [9, 13, "L'
    'OC"]], "_suggest_checksum": "8e4cf94e"}',
}


def suggested(tool):
    suggestions = [
        Suggestion(0.5, SimpleNamespace(text=text, fields={}, file="in", line=1), entities)
        for text, entities in PREDICTED.items()
    ]
    content = tasks_file(suggestions, tool)
    if tool == "label-studio":
        return json.loads(content)
    return [json.loads(line) for line in content.splitlines()]


def exported_by_doccano(tasks):
    return [
        {**task, "id": number, "label": task["label"][::-1], "Comments": []}
        for number, task in enumerate(tasks)
    ]


def project(pattern):
    """A doccano export. x is an annotated text, ? an unopened one, and . one with no entity."""
    records = {
        "x": {"text": "Ada left", "label": [[0, 3, "PER"]]},
        "?": {"text": "Then Ada left", "label": []},
        ".": {"text": "Adamant to the last", "label": []},
    }
    return [{"id": number, **records[mark]} for number, mark in enumerate(pattern)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("tool", ["prodigy", "doccano", "label-studio"])
def test_an_untouched_file_holds_no_annotation(convert, tool):
    result = convert(suggested(tool))
    assert (result.texts, result.entities, result.outside) == (list(PREDICTED), [], [])
    with pytest.raises(InputError, match="kept with every token unknown"):
        convert(suggested(tool), strict=True)


@pytest.mark.parametrize("tool", RELEASED)
def test_a_released_versions_task_is_gold_only_once_it_is_corrected(convert, tool):
    task = json.loads(RELEASED[tool])
    corrected = json.loads(RELEASED[tool].replace("LOC", "ORG"))
    result = convert([task, {**task, "Comments": []}, {**corrected, "id": 2}])
    assert result.entities == [("Ada", "PER"), ("Lyon", "ORG")]


def test_a_task_accepted_unchanged_is_gold(convert):
    prodigy, studio = suggested("prodigy"), suggested("label-studio")
    for task in prodigy[:2]:
        task["answer"] = "accept"
    prodigy[2]["_input_hash"] = 5
    for task in studio[:2]:
        task["annotations"] = task["predictions"]
    for result in map(convert, (prodigy, studio)):
        assert result.entities == [("Ada", "PER"), ("Lyon", "LOC")]
        assert result.outside == ["left", "Bob", "left"]


def test_only_corrected_tasks_come_back_from_doccano(convert):
    tasks = exported_by_doccano(suggested("doccano"))
    tasks[1]["label"] = [[0, 3, "PER"]]
    tasks[2]["label"] = []
    result = convert(tasks)
    assert (result.entities, result.unknown) == ([("Bob", "PER")], [])
    assert result.texts == ["Bob left", "Ada 😀 sang"]
    assert len(convert(tasks, fields={"spans": "label"}, strict=True).entities) == 3


def test_the_importers_copy_adds_no_suggestions_to_a_members(convert):
    admin = exported_by_doccano(suggested("doccano"))
    member = [{**task, "label": []} for task in admin]
    member[0]["label"] = [[0, 3, "PER"]]
    for files in ({"admin": lines(admin), "bo": lines(member)}, {"bo": lines(member)}):
        result = convert(files)
        assert (result.texts, result.entities) == (["Ada left Lyon"], [("Ada", "PER")])


def test_the_output_of_annotate_is_gold_only_on_request(convert):
    records = [{"text": text, "entities": entities} for text, entities in PREDICTED.items()]
    result = convert(records)
    assert (result.entities, result.outside) == ([], [])
    assert len(convert(records, fields={"spans": "entities"}).entities) == 3


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("x.x...", [0, 1, 2]),
        ("..x.", [0, 1, 2]),
        ("xxxx" + "." * 20 + "x", [0, 1, 2, 3, 24]),
        ("x?x.x", [0, 2, 4]),
    ],
)
def test_texts_that_nobody_reached_in_doccano_are_skipped(convert, pattern, kept):
    assert convert(project(pattern)).ids == kept


def test_a_project_that_was_annotated_in_random_order_gives_no_false_outside(convert):
    records = project("x?x.xx??x." * 4 + "x")
    result = convert(records)
    assert result.ids == [record["id"] for record in records if record["label"]]
    assert "convert with --fields spans=label." in result.notes
    assert len(convert(records, fields={"spans": "label"}, strict=True).docs) == len(records)


def test_a_finished_project_keeps_its_texts_with_no_entities(convert):
    records = project("x..xx.x.x" * 4)
    assert len(convert(records, strict=True).docs) == len(records)


def test_scattered_empty_texts_are_skipped_if_no_name_recurs_to_tell(convert):
    records = project("x..x...x.x")
    for number, name in {3: "Bob", 7: "Cyd", 9: "Dov"}.items():
        records[number]["text"] = f"{name} left"
    assert convert(records).ids == [0, 3, 7, 9]


def test_a_name_that_is_also_a_common_word_is_no_sign_of_unfinished_work(convert):
    records = project("x.xx.x" * 4)
    for record in records:
        record["text"] += " in May"
    records[0]["label"] = [[0, 3, "PER"], [12, 15, "DATE"]]
    assert len(convert(records, strict=True).docs) == len(records)


def test_unmarked_names_are_found_in_a_script_with_no_spaces(convert):
    spans = [[[1, 3, "LOC"]], [], [[1, 3, "LOC"]]]
    records = [{"id": n, "text": "在北京住", "label": label} for n, label in enumerate(spans)]
    records[1]["text"] = "去北京了"
    assert convert(records, "zh").ids == [0, 2]


def test_the_note_names_the_field_that_holds_the_spans(convert):
    assert "--fields spans=entities." in convert([{"text": "Ada left", "entities": [ADA]}]).notes
    assert "--fields spans=spans." in convert(suggested("prodigy")).notes
    assert len(convert(suggested("prodigy"), fields={"spans": "spans"}).entities) == 3


def test_an_approved_text_with_no_spans_is_outside(convert):
    records = project("x..")
    records[1]["annotation_approver"] = "bo"
    assert convert(records).ids == [0, 1]


def test_texts_that_nobody_reached_in_brat_are_skipped(convert):
    annotations = ["", "T1\tPER 0 3\tAda\n", "#\tchecked\n", "", ""]
    files = {f"{n}.ann": content for n, content in enumerate(annotations)}
    files |= {f"{n}.txt": "Ada left" for n in range(len(annotations))}
    assert convert(files).ids == ["1", "2"]
    assert convert(files | {"0.txt": "Nobody left"}).ids == ["0", "1", "2"]


def answer(*spans, view="ner_manual", verdict="accept", text="Ada left Lyon"):
    spans = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return {"text": text, "spans": spans, "answer": verdict, "_view_id": view, "_input_hash": 1}


def review(decision, *versions):
    return {**decision, "_view_id": "review", "view_id": decision["_view_id"], "versions": versions}


PERSON, WRONG, PLACE = (0, 3, "PER"), (4, 8, "ORG"), (9, 13, "LOC")


@pytest.mark.parametrize("order", [1, -1])
def test_a_review_overrules_the_labels_that_it_saw(convert, order):
    first = answer(PERSON, WRONG)
    result = convert([first, answer(PLACE), review(answer(PERSON), first)][::order])
    assert (result.entities, result.outside) == ([("Ada", "PER"), ("Lyon", "LOC")], ["left"])
    assert convert([first, review(answer())][::order]).entities == []


def test_a_binary_review_overrules_its_one_span(convert):
    answers = [answer(span, view="ner") for span in ((0, 3, "ORG"), WRONG)]
    result = convert([*answers, review(answer(WRONG, view="ner", verdict="reject"))])
    assert (result.entities, result.outside) == ([("Ada", "ORG")], [])


@pytest.mark.parametrize("verdict", ["reject", "ignore"])
def test_a_text_that_a_review_turned_down_is_skipped(convert, verdict):
    records = [answer(WRONG), review(answer(WRONG, verdict=verdict)), answer(text="Fine")]
    assert convert(records).texts == ["Fine"]


@pytest.mark.parametrize(
    "verdict", [{"last_action": "rejected"}, {"reviews": [{"accepted": False}]}]
)
def test_an_annotation_that_a_label_studio_review_rejected_is_skipped(convert, verdict):
    tasks = [{**task, "annotations": task["predictions"]} for task in suggested("label-studio")]
    tasks[0]["annotations"][0] |= verdict
    assert convert(tasks).texts == list(PREDICTED)[1:]
