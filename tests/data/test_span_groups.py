"""`convert --spans-key`: one nested text, in every format that can hold it."""

import json

import pytest
import spacy
from spacy.tokens import DocBin, Span

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.training.annotated_labels import partly_annotated_segments, set_annotated_labels

TEXT = "Bank of Lyon Council met"
WORDS = TEXT.split()
OFFSETS = [(0, 20, "ORG"), (8, 20, "ORG"), (8, 12, "LOC")]
EXPECTED = [(TEXT[start:end], label) for start, end, label in OFFSETS]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in OFFSETS]
LAYERS = ["B-ORG I-ORG I-ORG I-ORG O", "O O B-ORG I-ORG O", "O O B-LOC O O"]
ROWS = list(zip(WORDS, *map(str.split, LAYERS), strict=True))
REGIONS = [
    {"type": "labels", "value": {"start": start, "end": end, "labels": [label]}}
    for start, end, label in OFFSETS
]
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value
#T_SP=webanno.custom.Place|label

1-1 0-4 Bank ORG[1] _
1-2 5-7 of ORG[1] _
1-3 8-12 Lyon ORG[1]|ORG[2] LOC
1-4 13-20 Council ORG[1]|ORG[2] _
1-5 21-24 met _ _
"""
FORMATS = {
    "doccano": [{"text": TEXT, "label": [*OFFSETS[::-1], OFFSETS[1]]}],
    "prodigy": [{"text": TEXT, "spans": OBJECTS, "answer": "accept", "_view_id": "spans_manual"}],
    "label-studio": [{"data": {"text": TEXT}, "annotations": [{"result": REGIONS}]}],
    "brat": {
        "a.txt": TEXT,
        "a.ann": "".join(
            f"T{n}\t{label} {start} {end}\t{TEXT[start:end]}\r\n"
            for n, (start, end, label) in enumerate(OFFSETS)
        )
        + "R1\tIN Arg1:T1 Arg2:T2\t\r\nN1\tReference T2 Wikidata:Q456\tLyon\r\n",
    },
    "columns": "".join(" ".join(row) + "\n" for row in ROWS),
    "numbered columns": "".join("\t".join([str(n), *row]) + "\n" for n, row in enumerate(ROWS, 1)),
    "one cell": "".join(f"{word}\t{'|'.join(tags)}\n" for word, *tags in ROWS),
    "conllu": "".join(
        "\t".join([str(n), word, *"_" * 7, "|".join(f"NE={tag}" for tag in tags)]) + "\n"
        for n, (word, *tags) in enumerate(ROWS, 1)
    ),
    "tokens": [{"tokens": WORDS, "ner_tags": LAYERS[0], "nested": LAYERS[1], "tags_3": LAYERS[2]}],
    "elements": "<ORG>Bank of <ORG><LOC>Lyon</LOC> Council</ORG></ORG> met",
    "links": "[Bank of [[Lyon](LOC) Council](ORG)](ORG) met",
    "brackets": "[ORG Bank of [ORG [LOC Lyon ] Council]] met",
    "webanno": "\n".join(
        line if line.startswith("#") else line.replace(" ", "\t") for line in WEBANNO.splitlines()
    ),
}


def group(doc):
    return [(span.text, span.label_) for span in doc.spans["sc"]]


@pytest.mark.parametrize("name", FORMATS)
def test_every_span_is_kept_and_a_flat_conversion_says_how(convert, name):
    result = convert(FORMATS[name], spans_key="sc", strict=True)
    assert result.texts == [TEXT]
    assert group(result.docs[0]) == EXPECTED
    assert (result.entities, result.outside) == (EXPECTED[:1], ["met"])
    assert "--spans-key" not in result.notes
    flat = convert(FORMATS[name])
    assert (flat.entities, dict(flat.docs[0].spans)) == (EXPECTED[:1], {})
    assert "--spans-key sc" in flat.notes
    assert "init --preset spans" in flat.notes


def test_spans_may_cross_or_share_their_bounds(convert):
    spans = [[0, 12, "A"], [8, 20, "B"], [0, 12, "C"]]
    result = convert([{"text": TEXT, "label": spans}], spans_key="sc", strict=True)
    assert group(result.docs[0]) == [
        ("Bank of Lyon", "A"),
        ("Bank of Lyon", "C"),
        ("Lyon Council", "B"),
    ]
    assert (result.entities, result.outside) == ([("Bank of Lyon", "A")], ["met"])


def test_each_sentence_has_its_group_if_only_an_empty_one(convert):
    content = f"-DOCSTART- O O O\n\nNothing O O O\nhere O O O\n\n{FORMATS['columns']}"
    docs = convert(content, spans_key="sc", by_sentence=True).docs
    assert list(map(group, docs)) == [[], EXPECTED]


def test_a_discontinuous_span_is_noted(convert):
    files = {"a.txt": TEXT, "a.ann": "T1\tORG 0 4;13 20\tBank Council\nT2\tLOC 8 12\tLyon\n"}
    result = convert(files, spans_key="sc")
    assert (group(result.docs[0]), result.unknown) == ([("Lyon", "LOC")], ["Bank", "Council"])
    assert "discontinuous span, its tokens left unknown\n    a.ann:1" in result.notes


def test_a_misplaced_span_inside_another_is_not_taught_as_none(convert):
    spans = [[0, 12, "ORG"], [8, 11, "LOC"]]
    (doc,) = convert([{"text": TEXT, "label": spans}], spans_key="sc").docs
    assert group(doc) == [("Bank of Lyon", "ORG")]
    assert partly_annotated_segments(doc) == {(2, 3): set()}


def test_a_binary_answer_is_silent_on_the_other_tokens(convert):
    answers = [
        {"text": TEXT, "spans": OBJECTS[2:], "answer": "accept", "_view_id": view}
        for view in ("ner", "ner_manual")
    ]
    docs = convert(answers, spans_key="sc").docs
    assert list(map(partly_annotated_segments, docs)) == [{(0, 5): set()}, {}]


@pytest.fixture
def spancat_gold():
    """Two sentences. The outermost span is an entity, and the others are in the group."""
    doc = spacy.blank("en")(f"Hello there {TEXT}")
    doc[2].is_sent_start = True
    doc.set_ents([Span(doc, 2, 6, "ORG")], default="missing")
    doc.spans["sc"] = [Span(doc, 4, 6, "ORG"), Span(doc, 4, 5, "LOC")]
    return doc


def test_a_spacy_file_gives_its_entities_and_its_group(convert, spancat_gold):
    set_annotated_labels(spancat_gold, ["LOC"])
    spancat_gold.spans["other"] = [Span(spancat_gold, 0, 1, "HI")]
    files = {"in.spacy": DocBin(docs=[spancat_gold]).to_bytes(), "b.spacy": DocBin().to_bytes()}
    result = convert(files, spans_key="sc", by_sentence=True)
    assert list(map(group, result.docs)) == [[], EXPECTED]
    assert result.outside == ["Hello", "there", "met"]
    stretches = list(map(partly_annotated_segments, result.docs))
    assert stretches == [{(0, 2): {"LOC"}}, {(0, 5): {"LOC"}}]
    assert 'span group "other", not read' in result.notes
    renamed = convert(files, spans_key="sc", fields={"spans": "other"})
    assert group(renamed.docs[0]) == [("Hello", "HI"), EXPECTED[0]]


def test_a_doc_as_json_gives_its_entities_and_its_group(convert, spancat_gold):
    result = convert(json.dumps(spancat_gold.to_json()), spans_key="sc", strict=True)
    assert group(result.docs[0]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "key", "message"),
    [
        ("Ada B-PER", "incorrect_spans", "cannot name the group"),
        ([{"tokens": ["a"], "tags": ["O"], "tags2": ["O", "O"]}], "sc", "has 2 tags, not 1"),
        ("In " + "[" * 101 + "a" + "](X)" * 101, "sc", "data:1: .* nested more than 100"),
    ],
    ids=["key", "layer", "nesting"],
)
def test_bad_input_is_named(convert, content, key, message):
    with pytest.raises(InputError, match=message):
        convert(content, spans_key=key)
