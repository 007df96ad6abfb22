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
