import pytest

from spacy_crf_ner.runtime.errors import InputError

ROWS = [("1", "Ada", "B-PER"), ("1", ",", "O"), ("1", '"', "O"), ("1", "left", "O")]
ROWS += [("2", "NA", "B-LOC"), ("2", "slept", "O")]
KAGGLE = (
    "Sentence #,Word,POS,Tag\n"
    'Sentence: 1,Ada,NNP,B-per\n,",",",",O\n,"""",``,O\n,left,VBD,O\n'
    "Sentence: 2,NA,NNP,B-geo\n,slept,VBD,O\n"
)


def table(delimiter, header=("sentence_id", "word", "tag")):
    def cell(text):
        quoted = delimiter in ",;" and text in (delimiter, '"')
        return '"' + text.replace('"', '""') + '"' if quoted else text

    return "".join(delimiter.join(map(cell, row)) + "\n" for row in [header, *ROWS] if row)


@pytest.mark.parametrize(
    "content",
    [
        KAGGLE,
        *(table(delimiter) for delimiter in ",;\t| "),
        table(",", header=None),
        table(",", header=("id", "token", "label")),
        "\ufeffMy corpus,,\n,,\n" + table(",").replace("\n", ",\r\n"),
        "sep=;\n" + table(";").replace("\n", "\n\n"),
        table(",") + table(",").partition("\n")[0],
    ],
)
def test_sentences_come_from_the_id_column(convert, content):
    result = convert(content, strict=True)
    assert result.texts == ['Ada , " left', "NA slept"]
    assert [words for words, _ in result.entities] == ["Ada", "NA"]


@pytest.mark.parametrize("header", ["", "word,tag\n"])
def test_with_no_ids_an_empty_row_ends_a_sentence(convert, header):
    assert convert(header + "Ada,B-PER\nleft,O\n,\nHi,O\n").texts == ["Ada left", "Hi"]


def test_a_header_in_other_words_is_reported(convert):
    result = convert(table(";", header=("Lause", "Sana", "Luokka")))
    assert result.texts == ['Ada , " left', "NA slept"]
    assert "taken for the header\n    data:1" in result.notes
    assert convert("Ada,PER\nleft,O\n", scheme="io").entities == [("Ada", "PER")]


@pytest.mark.parametrize("row", ['"{}"\t"{}"\t"{}"\n', "{};{};{};-\n"])
def test_a_column_file_saved_by_a_spreadsheet(convert, row):
    rows = row.format(1, "Ada", "B-PER") + row.format(2, "!", "O")
    result = convert(f"# text = Ada!\n{rows}", strict=True)
    assert (result.texts, result.entities) == (["Ada!"], [("Ada", "PER")])


def test_a_header_that_is_wider_than_its_rows_is_named(convert):
    with pytest.raises(InputError, match="data:2: the rows have fewer columns"):
        convert("group,,term,tag\na,Ada,B-PER\nb,l\neft,O\n")


def test_a_row_number_is_no_sentence_id(convert):
    assert convert("id,word,tag\n1,Ada,B-PER\n2,left,O\n3,us,O\n").texts == ["Ada left us"]


def test_a_document_column_joins_sentences(convert):
    result = convert("tag,word,sent_id,doc_id\nO,a,1,x\nO,b,2,x\nO,c,2,y\n")
    assert (result.texts, result.ids) == (["a b", "c"], ["x", "y"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('a,O\n",O\nb,O\n",O\n', "data:3: a quoted cell"),
        ('a,O\n",O\nb,O\n', "data:3: a quoted cell"),
        ("a,O\n,,O\n", "data:3: expected 2 columns but found 3"),
        ("a,O\nb,\n", "data:3: expected 2 columns but found 1"),
    ],
)
def test_a_bad_row_is_named(convert, rows, message):
    with pytest.raises(InputError, match=message):
        convert("word,tag\n" + rows)


@pytest.mark.parametrize(
    "content",
    [
        "Satz-Nr,word,tag\n1,a,O\n1,b,O\n2,c,O\n",
        "word,pos,tag,utterance\na,X,O,u1\nb,X,O,u1\nc,X,O,u2\n",
        "story,line,word,tag\n7,1,a,O\n7,1,b,O\n7,2,c,O\n",
        "key,word,tag\n#1,a,O\n,b,O\n#2,c,O\n",
        "Sentence Number\tWord\tTag\n1\ta\tO\n1\tb\tO\n2\tc\tO\n",
    ],
)
def test_any_name_for_the_sentence_column(convert, content):
    assert convert(content, strict=True).texts == ["a b", "c"]


@pytest.mark.parametrize("values", ["N N N N V V", "1 1 0 0 1 1", "0 1 2 3 4 5"])
def test_other_columns_do_not_cut_sentences_unless_chosen(convert, values):
    content = "word,extra,tag\n" + "".join(f"a,{value},O\n" for value in values.split())
    assert len(convert(content).docs) == 1
    assert len(convert(content, sentence_column=2).docs) > 1


@pytest.mark.parametrize(
    "content",
    [
        "Sana\tLuokka\nAda\tB-PER\n!\tO\n",
        "# Made by hand\nWORD ENTITY\nAda B-PER\n! O\n",
        "TOKEN\tNE-COARSE\tNE-FINE\n# a remark\nAda\tB-PER\tB-PER.author\n!\tO\tO\n",
        "word,tag,entity\nAda,NNP,B-PER\n!,.,O\n",
        "word,predicted,gold\nAda,O,B-PER\n!,B-LOC,O\n",
        "word,chunk,ner\nAda,B-X,B-PER\n!,I-X,O\n",
    ],
)
def test_the_tags_under_a_header_are_found_by_name_and_content(convert, content):
    result = convert(content)
    assert (result.texts, result.entities) == (["Ada !"], [("Ada", "PER")])


def test_a_sentence_id_is_the_same_in_full_width_digits(convert):
    result = convert("sentence_id,word,tag\n1,Ada,B-PER\n１,King,I-PER\n２,Hello,O\n")
    assert (result.texts, result.entities) == (["Ada King", "Hello"], [("Ada King", "PER")])
