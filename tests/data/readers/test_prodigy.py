TEXT = "Bank of Avalon Trust grew"


def record(answer, view, *ends, text=TEXT):
    spans = [{"start": 0, "end": end, "label": "ORG"} for end in ends]
    return {"text": text, "spans": spans, "answer": answer, "_view_id": view, "_input_hash": -5}


def rejected(doc):
    return [(span.text, span.label_) for span in doc.spans["incorrect_spans"]]


def test_an_accepted_manual_record_is_complete_and_others_are_skipped(convert):
    answers = ["accept", "reject", "ignore"]
    result = convert([record(answer, "ner_manual", 20) for answer in answers])
    assert (result.entities, result.unknown) == ([("Bank of Avalon Trust", "ORG")], [])
    assert result.ids == [-5]
    assert "names no single wrong span, skipped\n    data:2" in result.notes
    assert "ignored record, skipped\n    data:3" in result.notes


def test_binary_answers_on_one_text_are_merged_and_say_nothing_of_the_rest(convert):
    result = convert([record("reject", "ner", 14), record("accept", "ner", 20)], strict=True)
    (doc,) = result.docs
    assert rejected(doc) == [("Bank of Avalon", "ORG")]
    assert (result.entities, result.unknown) == ([("Bank of Avalon Trust", "ORG")], ["grew"])


def test_a_span_may_have_its_own_answer(convert):
    merged = record("accept", None, 14, 20)
    merged["spans"][0]["answer"] = "reject"
    result = convert([merged])
    assert rejected(result.docs[0]) == [("Bank of Avalon", "ORG")]
    assert result.entities == [("Bank of Avalon Trust", "ORG")]


def test_the_records_own_tokens_are_kept(convert):
    own = record("accept", "ner_manual", 4, text="Bankers  won't\n")
    own["tokens"] = [{"text": word} for word in ("Bank", "ers", "won't")]
    result = convert([own], strict=True)
    assert result.words == [["Bank", "ers", " ", "won't", "\n"]]
    assert (result.texts, result.entities) == ([own["text"]], [("Bank", "ORG")])


def test_tokens_that_are_not_the_text_are_replaced(convert):
    pieces = {**record("accept", "ner_manual", 4), "tokens": [{"text": "[CLS]"}]}
    result = convert([pieces])
    assert result.words == [TEXT.split()]
    assert "tokenized again" in result.notes


def test_spans_that_were_only_shown_are_not_gold(convert):
    shown = record("accept", "classification", 4, text="Bank shut")
    assert convert([shown, record("accept", "ner_manual", 20)]).texts == [TEXT]
