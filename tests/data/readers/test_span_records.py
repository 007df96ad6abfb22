import json

import pytest

from spacy_crf_ner.runtime.errors import InputError

TEXT = "Mira Holt left Oslo."
WORDS = ["Mira", "Holt", "left", "Oslo", "."]
ENTITIES = [("Mira Holt", "PER"), ("Oslo", "LOC")]
PLACES = [(0, 9, "PER", "Mira Holt"), (15, 19, "LOC", "Oslo")]
TRIPLES = [[start, end, label] for start, end, label, _ in PLACES]
SHAPES = {
    "quadruple": lambda s, e, k, q: [s, e, k, q],
    "quote before label": lambda s, e, k, q: [s, e, q, k],
    "label first": lambda s, e, k, q: [k, s, e],
    "offsets last": lambda s, e, k, q: [q, k, s, e],
    "offsets inside": lambda s, e, k, q: [q, s, e, k],
    "pair first": lambda s, e, k, q: [[s, e], k],
    "string and label": lambda s, e, k, q: [q, k],
    "label and string": lambda s, e, k, q: [k, q],
    "capitals": lambda s, e, k, q: {"BeginOffset": s, "EndOffset": e, "Type": k, "Text": q},
    "length": lambda s, e, k, q: {"offset": s, "length": e - s, "category": k},
    "entity is the label": lambda s, e, k, q: {"start": s, "end": e, "entity": k, "value": "n/a"},
    "entity is the quote": lambda s, e, k, q: {
        "start_idx": s,
        "end_idx": e - 1,
        "type": k,
        "entity": q,
    },
    "list of places": lambda s, e, k, q: {"offsets": [[s, e]], "type": k, "text": [q]},
    "nested place": lambda s, e, k, q: {"position": {"start": s, "end": e}, "label": k},
    "no end": lambda s, e, k, q: {"offset": s, "text": q, "type": k},
    "list of strings": lambda s, e, k, q: {"type": k, "mentions": [q]},
    "no offsets": lambda s, e, k, q: {"entity": q, "type": k},
    "null offsets": lambda s, e, k, q: {"entity_group": k, "word": q, "start": None, "end": None},
    "uncased": lambda s, e, k, q: {"entity_group": k, "word": q.lower(), "start": s, "end": e},
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_shapes_of_a_span(convert, shape):
    result = convert([{"sentence": TEXT, "entities": [shape(*place) for place in PLACES]}])
    assert (result.entities, result.unknown) == (ENTITIES, [])


@pytest.mark.parametrize(
    "fields",
    [
        {"entities": {"PER": ["Mira Holt"], "LOC": "Oslo", "ORG": [], "DATE": None}},
        {"entities": {"Mira Holt": "PER", "Oslo": "LOC"}},
        {"entities": {"PER": [[0, 9]], "LOC": [15, 19]}},
        {"entities": {"PER": [{"start": 0, "end": 9}], "LOC": [{"start": 15, "end": 19}]}},
        {"annotations": {"entities": TRIPLES}},
        {"output": f"```json\n{json.dumps(TRIPLES)}\n```"},
        {"gold": TRIPLES},
        {"label": ["news"], "entities": TRIPLES},
        {"label": None, "labels": [], "spans": [], "entities": TRIPLES},
        {"label": TRIPLES, "entities": TRIPLES},
        {"spans": {"sc": [{"start": s, "end": e, "label": k} for s, e, k in TRIPLES]}},
        {"tokens": WORDS, "tags": ["news"], "entities": TRIPLES},
        {"tokens": WORDS, "ner_tags": [], "tags": ["B-PER", "I-PER", "O", "B-LOC", "O"]},
        {"tokens": WORDS, "tags": [["B-PER"], ["I-PER", "B-X"], ["O"], ["B-LOC"], ["O"]]},
        {
            "tokens": [
                {"text": w, "ner": t}
                for w, t in zip(WORDS, ["B-PER", "E-PER", "O", "S-LOC", "O"], strict=True)
            ]
        },
    ],
    ids=lambda fields: json.dumps(fields)[:50],
)
def test_where_the_spans_are(convert, fields):
    result = convert([{"text": TEXT, **fields}])
    assert (result.texts, result.entities, result.unknown) == ([TEXT], ENTITIES, [])


@pytest.mark.parametrize(
    "record",
    [
        {"tokenized_text": WORDS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
        {"sentences": [WORDS[:3], WORDS[3:]], "ner": [[[0, 1, "PER"]], [[3, 3, "LOC"]]]},
        {
            "tokens": WORDS,
            "entities": [
                {"start": 0, "end": 2, "type": "PER"},
                {"start": 3, "end": 4, "type": "LOC"},
            ],
            "relations": [],
        },
    ],
    ids=["gliner", "dygie", "spert"],
)
def test_known_layouts_with_token_offsets(convert, record):
    result = convert([record], strict=True)
    assert (result.words, result.entities) == ([WORDS], ENTITIES)


def test_sentences_that_share_a_span_are_not_cut_apart(convert):
    record = {"sentences": [["St."], [" Ives "], ["Fin"]], "ner": [[[0, 1, "LOC"]], [], []]}
    result = convert([record], by_sentence=True)
    assert (result.texts, result.entities) == (["St. Ives", "Fin"], [("St. Ives", "LOC")])


def test_a_sentence_with_no_token_spans_is_outside(convert):
    assert convert([{"tokenized_text": ["Hi", "all"], "ner": [], "label": ["PER"]}]).outside == [
        "Hi",
        "all",
    ]


def test_word_pieces_from_a_pipeline_are_joined(convert):
    pieces = [("B-PER", "Mi", 0), ("B-PER", "##ra", 2), ("I-PER", "Holt", 5), ("O", "left", 10)]
    entities = [
        {"entity": tag, "score": 0.9, "word": word, "start": at, "end": at + len(word.strip("#"))}
        for tag, word, at in [*pieces, ("B-LOC", "Oslo", 15)]
    ]
    assert convert([{"text": TEXT, "entities": entities}], strict=True).entities == ENTITIES


def test_two_filled_fields_need_a_choice(convert):
    content = [{"text": TEXT, "entities": TRIPLES[:1], "label": TRIPLES[1:]}]
    with pytest.raises(InputError, match=r'data:1: \["label", "entities"\] .*--fields spans='):
        convert(content)
    assert convert(content, fields={"spans": "entities"}, strict=True).entities == ENTITIES[:1]


def test_a_person_who_deleted_the_predictions_wins_too(convert):
    guess = [{"start": 0, "end": 9, "label": "ORG", "confidence": 0.5}]
    result = convert([{"id": 1, "text": TEXT, "entities": guess, "label": [], "Comments": []}])
    assert result.entities == []
    assert '"label" was read, and not its "entities"' in result.notes


def test_the_last_tool_to_write_a_record_is_believed(convert):
    stale = {"spans": [{"start": 0, "end": 4, "label": "X"}], "_view_id": "ner", "answer": "accept"}
    in_doccano = {"label": TRIPLES, "Comments": []}
    assert convert([{"text": TEXT, **stale, **in_doccano}]).entities == ENTITIES
    assert convert([{"text": TEXT, **in_doccano, **stale}]).entities == [("Mira", "X")]


def test_a_null_for_spans_is_not_an_annotation(convert):
    result = convert([{"content": "Bo left", "annotation": None}, {"text": TEXT, "label": TRIPLES}])
    assert result.texts == [TEXT]
    assert "no field for spans, skipped\n    data:1" in result.notes


def test_a_span_with_no_label_is_unknown(convert):
    span = {"label": [], "points": [{"start": 0, "end": 3, "text": "Mira"}]}
    assert convert([{"content": TEXT, "annotation": [span]}]).unknown == ["Mira"]


def test_a_malformed_field_is_not_hidden_by_an_empty_one(convert):
    with pytest.raises(InputError, match="data:1: a span needs"):
        convert([{"text": TEXT, "entities": [], "label": [[0, "x", "PER"]]}])


def test_a_fenced_answer_is_read(convert):
    fenced = f"```json\n{json.dumps({'text': TEXT, 'entities': TRIPLES}, indent=1)}\n```\n"
    assert convert(fenced, strict=True).entities == ENTITIES
