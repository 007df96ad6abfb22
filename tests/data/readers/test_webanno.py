import pytest

from spacy_crf_ner.runtime.errors import InputError

NER = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value"
POS = "de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue"


def export(layers, *rows):
    header = "".join(f"#T_SP={layer}\n" for layer in layers)
    body = "".join(row.replace(" ", "\t") + "\t\n" for row in rows)
    return (
        f"#FORMAT=WebAnno TSV 3.3\n{header}#T_RL=webanno.custom.Link|kind|BT_x\n\n\n#Text=\n{body}"
    )


TWO_SENTENCES = export(
    [POS, NER],
    "1-1 0-2 😀 SYM _ _ _",
    "1-2 3-7 Oslo NNP ORG[1]|LOC _ _",
    "1-3 8-12 Bank NNP ORG[1] _ _",
    "1-4 12-13 \\_ SYM _ _ _",
    "2-1 14-17 Ada NNP GIVEN\\_NAME _ _",
    "2-2 18-20 Bo NNP GIVEN\\_NAME _ _",
    "2-3 21-26 Lyons NNP _ _ _",
    "2-3.1 21-25 Lyon _ LOC _ _",
    "2-4 27-29 it PRP * _ _",
)
ENTITIES = [("Oslo Bank", "ORG"), ("Ada", "GIVEN_NAME"), ("Bo", "GIVEN_NAME"), ("Lyon", "LOC")]


def test_a_file_is_a_document_with_its_sentences(convert):
    result = convert(TWO_SENTENCES)
    sentences = ["😀 Oslo Bank_", "Ada Bo Lyons it"]
    assert [sentence.text for sentence in result.docs[0].sents] == sentences
    assert (result.entities, result.unknown) == (ENTITIES, ["it"])
    apart = convert(TWO_SENTENCES, by_sentence=True)
    assert (apart.texts, apart.entities, apart.unknown) == (sentences, ENTITIES, ["it"])


def test_an_entity_over_a_sentence_break_joins_the_sentences(convert):
    content = export([NER], "1-1 0-3 St. LOC[1]", "2-1 4-8 Ives LOC[1]")
    result = convert(content)
    assert result.entities == [("St. Ives", "LOC")]
    assert [sentence.text for sentence in result.docs[0].sents] == ["St. Ives"]


@pytest.mark.parametrize(
    ("layers", "cells", "label"),
    [
        ([NER, "webanno.custom.Drug|kind"], "_ BRAND", "BRAND"),
        (["webanno.custom.Drug|dose|label"], "5 BRAND", "BRAND"),
        (["webanno.custom.Drug|"], "*", "Drug"),
    ],
)
def test_a_custom_layer(convert, layers, cells, label):
    assert convert(export(layers, f"1-1 0-3 Zab {cells}")).entities == [("Zab", label)]


def test_two_custom_layers_need_a_choice(convert):
    content = export(["webanno.custom.A|x", "webanno.custom.B|y"], "1-1 0-3 Zab ONE TWO")
    with pytest.raises(InputError, match=r"4 \(A x\) or 5 \(B y\).*--tag-column"):
        convert(content)
    assert convert(content, tag_column=5).entities == [("Zab", "TWO")]


def test_members_who_marked_nothing_teach_nothing(convert):
    result = convert(
        {
            "doc/INITIAL_CAS.tsv": export([], "1-1 0-3 Ada"),
            "doc/ann.tsv": export([NER], "1-1 0-3 Ada _"),
            "doc/bob.tsv": export([NER], "1-1 0-3 Ada PER"),
        }
    )
    assert (result.texts, result.entities) == (["Ada"], [("Ada", "PER")])


@pytest.mark.parametrize(
    ("row", "message"), [("1-1 0-3 Ada", "expected 4 columns"), ("Ada PER", "not a WebAnno line")]
)
def test_a_bad_line_is_named(convert, row, message):
    with pytest.raises(InputError, match=f"data:7: .*{message}"):
        convert(export([NER], row))
