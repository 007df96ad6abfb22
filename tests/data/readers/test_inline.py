import pytest

from spacy_crf_ner.runtime.errors import InputError


@pytest.mark.parametrize(
    "line",
    [
        "<PER>Ada King</PER> left <LOC>Lyon</LOC> & all",
        "<ne id=1 type='PER'>Ada King</ne> left <NE TYPE=LOC>Lyon</NE> &amp; all",
        "<START:PER> Ada King <END> left <START:LOC> Lyon <END> & all",
        '<p><span class="PER">Ada King</span> left <b><span class="LOC">Lyon</span></b> & all</p>',
        "<PER>Ada <X>King</X></PER> left <LOC><Y>Lyon</Y></LOC> & all",
        "[Ada King](PER) left [Lyon](LOC) & all",
        "[PER Ada King ] left [LOC Lyon] & all",
        "[PER : Ada King] left [LOC : Lyon] & all",
        "[@Ada King#PER*] left [$Lyon#LOC*] & all",
        "{{PER:Ada King}} left {{LOC:Lyon}} & all",
    ],
)
def test_notations(convert, line):
    result = convert(f"{line}\n\nNo one < 3 came\n")
    assert result.texts == ["Ada King left Lyon & all", "No one < 3 came"]
    assert (result.entities, result.unknown) == ([("Ada King", "PER"), ("Lyon", "LOC")], [])


def test_a_documents_frame_is_not_text_and_an_entity_may_wrap(convert):
    content = "<DOC>\n<DOCNO> 7 </DOCNO>\n<TEXT>\nAsk <PER>Ada\nKing</PER> now\n</TEXT>\n</DOC>\n"
    result = convert(content, strict=True)
    assert (result.texts, result.entities) == (["Ask Ada\nKing now"], [("Ada\nKing", "PER")])


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": 'x1\t"So", <E TYPE="PER">Ada</E>\nx2\tNone\n'},
        {"a.txt": '"""So"", <E TYPE=""PER"">Ada</E>";1\nNone;2\n'},
        {"a.csv": 'id,text\n1,"""So"", <PER>Ada</PER>"\n2,None\n'},
        {"a.txt": '```xml\n"So", <PER>Ada</PER>\nNone\n```\n'},
    ],
)
def test_the_text_may_be_a_column_or_fenced(convert, files):
    result = convert(files, strict=True)
    assert (result.texts, result.entities) == (['"So", Ada', "None"], [("Ada", "PER")])


def test_a_frame_is_known_by_its_place_whatever_its_name(convert):
    result = convert("<data>\n<turn><PER>Ada</PER> left</turn>\n<turn>\nNo\n</turn>\n</data>\n")
    assert (result.texts, result.entities) == (["Ada left", "No"], [("Ada", "PER")])


def test_an_entitys_tags_may_stand_on_lines_of_their_own(convert):
    assert convert("<PER>\nAda\n</PER> left\n").entities == [("Ada", "PER")]


def test_a_tag_that_is_never_closed_is_reported(convert):
    result = convert("<PER>Ada</PER> saw <unk>\n")
    assert result.texts == ["Ada saw <unk>"]
    assert "never closed, kept as text\n    data:1: <unk>" in result.notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<PER>Bo left", '"PER" is never closed'),
        ("Bo</PER> left", "does not close"),
        ("<PER>Bo</LOC>", "does not close"),
        ("<PER>" * 101, "nested more than 100"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(convert, line, message):
    with pytest.raises(InputError, match=f"data:2: .*{message}"):
        convert(f"<PER>Ada</PER> left\n{line}\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "My export\n\n1\tHello\n2\t<PER>Ada</PER> left\n"),
        ("a.csv", "My export\nid,text\n1,Hello\n2,<PER>Ada</PER> left\n"),
        ("a.csv", "My export,\ntext,id\nHello,1\n<PER>Ada</PER> left,2\n"),
    ],
    ids=["no header", "short", "padded"],
)
def test_a_title_above_a_table_is_not_a_text(convert, name, content):
    result = convert({name: content})
    assert (result.texts, result.entities) == (["Hello", "Ada left"], [("Ada", "PER")])
    assert f"title above a table, not read\n    {name}:1" in result.notes
