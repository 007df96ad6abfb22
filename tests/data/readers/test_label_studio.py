import pytest

from spacy_crf_ner.runtime.errors import InputError


def annotation(label, **fields):
    value = {"start": 0, "end": 3, "text": "Ada", "labels": [label]}
    results = [{"type": "labels", "value": value}, {"type": "choices", "value": {}}]
    return {"result": results, **fields}


def task(*annotations, data=None, **fields):
    return {"data": data or {"text": "Ada left"}, "annotations": list(annotations), **fields}


def test_only_submitted_annotations_are_gold(convert):
    guesses = {"predictions": [annotation("GUESS")], "drafts": [annotation("DRAFT")]}
    cancelled = annotation("CANCELLED", was_cancelled=True)
    result = convert([task(annotation("PER"), **guesses), task(cancelled, **guesses)])
    assert (result.texts, result.entities) == (["Ada left"], [("Ada", "PER")])
    for note in ("2 x prediction", "2 x draft", "1 x cancelled", "1 x result", "1 x task with no"):
        assert note in result.notes


def test_a_file_of_predictions_alone_gives_unknown_tokens(convert):
    result = convert([{"data": {"text": "Ada left"}, "predictions": [annotation("PER")]}])
    assert [token.ent_iob_ for token in result.docs[0]] == ["", ""]
    assert "kept with every token unknown" in result.notes


def test_the_ground_truth_wins_and_then_the_latest(convert):
    new, old = annotation("NEW", updated_at="2024-05"), annotation("OLD", updated_at="2023-01")
    result = convert([task(new, old), task({**old, "ground_truth": True}, new)])
    assert [label for _, label in result.entities] == ["NEW", "OLD"]
    assert "2 x further annotation" in result.notes


def test_the_annotated_field_is_the_one_quoted_or_else_the_longest(convert):
    data = {"source": "The Times of Avalon", "body": "Ada left"}
    assert convert([task(annotation("PER"), data=data)], strict=True).texts == ["Ada left"]
    unquoted = convert([task({"result": []}, data={"source": "web", "body": "All left"})])
    assert unquoted.texts == ["All left"]
    assert 'longest was read\n    data:1: "body"' in unquoted.notes


def test_a_region_with_no_label_is_unknown_unless_another_result_labels_it(convert):
    comment = {"type": "textarea", "value": {"start": 0, "end": 3, "text": ["Sure?"]}}
    bare = {"type": "labels", "value": {"start": 4, "end": 8, "text": "left", "labels": []}}
    labelled = annotation("PER")
    labelled["result"] += [comment, bare]
    result = convert([task(labelled)])
    assert (result.entities, result.unknown) == ([("Ada", "PER")], ["left"])


@pytest.mark.parametrize(
    "classified",
    [
        task({"result": [{"type": "choices", "value": {"choices": ["news"]}}]}),
        {"id": 1, "text": "Ada left", "topic": "news", "annotation_id": 1},
    ],
)
def test_a_class_means_no_entities_only_in_a_project_that_has_some(convert, classified):
    with pytest.raises(InputError, match="classification"):
        convert([classified])
    assert convert([classified, task(annotation("PER"))]).outside == ["Ada", "left", "left"]
