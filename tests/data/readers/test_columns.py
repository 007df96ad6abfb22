import pytest

from spacy_crf_ner.runtime.errors import InputError

WORDS = ["Ada", "King", "Lovelace", "left", "Lyon"]
ENTITIES = [("Ada King Lovelace", "PER"), ("Lyon", "LOC")]
CLEAN = "Ada B-PER\nKing I-PER\nleft O\n\nLyon B-LOC\nslept O\n"


def column_file(tags, row="{word} {tag}"):
    pairs = enumerate(zip(WORDS, tags.split(), strict=True), 1)
    return "".join(row.format(index=i, word=word, tag=tag) + "\n" for i, (word, tag) in pairs)


@pytest.mark.parametrize(
    "tags",
    [
        "I-PER I-PER I-PER O I-LOC",
        "B-PER I-PER I-PER O B-LOC",
        "B-PER I-PER E-PER O S-LOC",
        "B-PER I-PER L-PER O U-LOC",
        "B-PER M-PER E-PER O S-LOC",
        "b-PER i-PER i-PER o b-LOC",
        "B_PER I_PER I_PER O B_LOC",
    ],
)
def test_every_scheme_gives_the_same_entities(convert, tags):
    result = convert(column_file(tags), strict=True)
    assert result.entities == ENTITIES
    assert result.texts == ["Ada King Lovelace left Lyon"]
    assert result.unknown == []
    assert not result.docs[0].has_unknown_spaces


@pytest.mark.parametrize(
    "row",
    [
        "{word}\t{tag}",
        "{word}    {tag}  ",
        "{tag} {word}",
        "{word} NNP B-NP {tag}",
        "{index}\t{word}\t{tag}\t-\tannotator",
        "{index} {word} {tag} O",
        "story7 {index} {word} NNP {tag}",
    ],
)
def test_token_and_tag_columns_are_found(convert, row):
    result = convert(column_file("B-PER I-PER I-PER O B-LOC", row), strict=True)
    assert (result.words, result.entities) == ([WORDS], ENTITIES)


def test_a_second_tag_column_is_reported_and_can_be_chosen(convert):
    nested = "Lyon B-ORG B-LOC\nMetro I-ORG O\n"
    assert convert(nested).entities == [("Lyon Metro", "ORG")]
    assert "--tag-column" in convert(nested).notes
    assert convert(nested, tag_column=3, strict=True).entities == [("Lyon", "LOC")]
    assert convert("B-LOC Lyon\n", token_column=2, tag_column=1).entities == [("Lyon", "LOC")]


def test_tags_with_no_prefix_or_no_name_need_an_option(convert):
    assert convert(column_file("PER PER PER O LOC"), scheme="io").entities == ENTITIES
    names = ["O", "B-PER", "I-PER", "B-LOC"]
    assert convert(column_file("1 2 2 0 3"), tag_names=names).entities == ENTITIES


def test_labels_that_look_alike_are_reported(convert):
    assert "PER and Per" in convert("Ada B-PER\nBo B-Per\n").notes


def test_a_token_that_looks_like_a_header_or_json_is_a_token(convert):
    assert convert("[ ( O\nText NE O\n").texts == ["[ Text"]


def test_a_dash_is_a_missing_tag(convert):
    assert convert(column_file("B-PER I-PER - O B-LOC")).unknown == ["Lovelace"]


@pytest.mark.parametrize("marker", ["-DOCSTART- -X- -X- O", "-DOCSTART-", "# newdoc id = d"])
def test_marked_documents_hold_their_sentences(convert, marker):
    result = convert(f"First O\n{marker}\n\n{CLEAN}\n{marker}\n")
    sentences = [[sentence.text for sentence in doc.sents] for doc in result.docs]
    assert sentences == [["First"], ["Ada King left", "Lyon slept"]]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n\n", "\n\t \n\n"),
        CLEAN.replace("\n\n", "\n\n\ufeff"),
        "\n\n" + CLEAN.rstrip(),
        "# Made by hand\n# v2\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it(convert, saved):
    result = convert(saved, strict=True)
    assert result.texts == ["Ada King left", "Lyon slept"]
    assert result.entities == [("Ada King", "PER"), ("Lyon", "LOC")]


def test_odd_tokens_are_tokens(convert):
    words = ["[", "#", "#tbt", "#a=b", "New York", '"', "\ufeff", "a\u2028b", "O"]
    assert convert("".join(f"{word}\tO\n" for word in words)).words == [words]


def test_text_comments_give_the_spacing_and_ids_are_kept(convert):
    result = convert("# sent_id = s1\n# text = Go, Ada!\nGo O\n, O\nAda B-PER\n! O\n")
    assert (result.texts, result.ids) == (["Go, Ada!"], ["s1"])
    other_text = convert("# text = Stop\nGo O\n! O\n")
    assert other_text.texts == ["Go !"]
    assert "differs from its tokens" in other_text.notes


@pytest.mark.parametrize(
    ("lang", "words", "text"),
    [
        ("zh", "I B M 2 0", "IBM20"),
        ("ja", "東京 へ 行く 。", "東京へ行く。"),
        ("xx", "2 0 0 8 年 I B M", "2008年IBM"),
        ("en", "we saw 北 京 last week", "we saw 北京 last week"),
        ("ko", "서울 에 간다", "서울 에 간다"),
    ],
)
def test_no_space_is_invented_in_chinese_or_japanese(convert, lang, words, text):
    assert convert("".join(f"{word} O\n" for word in words.split()), lang).texts == [text]


def test_a_space_may_be_a_token(convert):
    assert convert("北 O\n  O\n\u3000 O\n京 O\n", "zh").texts == ["北 \u3000京"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Ada B-PER\nKing PER\n", 'data:2: tag "PER" has no prefix.*--scheme io'),
        ("Ada B-PER\nleft\nLyon O\n", "data:2: expected 2 columns but found 1"),
        ("in O\nNew York B-LOC\nnow O\n", "data:2: expected 2 columns but found 3"),
        ("in O\n#tbt\nnow O\n", "data:2: expected 2 columns"),
        pytest.param("Ada " + "B-X|" * 100 + "O\n", "data:1: .*more than 100 levels", id="deep"),
        ("Ada B-\n", "data:1: .* names no label"),
        ("Ada 1\n", "data:1: .*--tag-names"),
        ("a\tO\n\tO\n", "data:2: the token is empty"),
        ("a O\ncafé O\n".encode("cp1252"), "data:2: this is not utf-8.*--encoding"),
        ("a O\n".encode("utf-16-le"), "--encoding utf-16"),
        ("\n \n", "found no annotated text"),
    ],
)
def test_a_bad_line_is_named(convert, content, message):
    with pytest.raises(InputError, match=message):
        convert(content)


@pytest.mark.parametrize(
    "content",
    [
        "Bank O B-ORG\nof O I-ORG\nLyon B-LOC I-ORG\nfell O O\n",
        "O B-ORG Bank\nO I-ORG of\nB-LOC I-ORG Lyon\nO O fell\n",
        "Bank B-ORG\nof I-ORG\nLyon I-ORG B-LOC\nfell O\n",
        *(f"Bank\tB-ORG\nof\tI-ORG\nLyon\tB-LOC{sep}I-ORG\nfell\tO\n" for sep in "|;,+/"),
        "Bank\tB-ORG|O\nof\tI-ORG|O\nLyon\tI-ORG|B-LOC\nfell\tO|O\n",
    ],
)
def test_every_layer_is_read_and_the_doc_takes_the_longest(convert, content):
    (doc,) = convert(content, spans_key="sc").docs
    assert [span.text for span in doc.spans["sc"]] == ["Bank of Lyon", "Lyon"]
    result = convert(content)
    assert result.entities == [("Bank of Lyon", "ORG")]
    assert 'overlaps a longer or earlier one, dropped\n    data:1: LOC "Lyon"' in result.notes


def test_a_column_of_predictions_is_not_a_layer(convert):
    result = convert("Ada B-PER B-PER\nleft O O\nus O B-ORG\n")
    assert (result.entities, "same entities again" in result.notes) == ([("Ada", "PER")], True)


@pytest.mark.parametrize("gap", " \t")
@pytest.mark.parametrize(
    ("tag", "label"),
    [
        ("B-First Name", "First Name"),
        ("B-PER # sure?", "PER"),
        ("B-PER // O", "PER"),
        ("PER_B", "PER"),
    ],
)
def test_what_follows_the_prefix_is_examined(convert, gap, tag, label):
    assert convert(f"Ada{gap}{tag}\nleft{gap}O\n").entities == [("Ada", label)]


@pytest.mark.parametrize(
    "tag",
    ["B-PER,", "B-PER?", "B-PER#fix", "B-PER ; fix", "B-B-PER", "B-PER|x", "B-PER 0.98", 'B-PER"'],
)
def test_a_tag_with_more_than_a_label_is_refused(convert, tag):
    with pytest.raises(InputError, match=r"data:3: .*more in it than a label"):
        convert(f"So\tO\nthen\tO\nAda\t{tag}\n")


def test_a_stray_word_after_a_known_label_is_not_part_of_it(convert):
    with pytest.raises(InputError, match="data:3: expected 2 columns"):
        convert("Bo B-PER\nand O\nAda B-PER check\n")


def test_digits_are_positions_only_if_they_run_like_them(convert):
    assert convert("青0 O\n岛1 O\n10 O\n号0 O\n", "zh").texts == ["青岛1号"]
    assert convert("青5 O\n岛3 O\n", "zh").texts == ["青5岛3"]


def test_quotation_marks_of_a_tokens_own_are_kept(convert):
    for words in (['"hi"', "a"], ['","', '"', "a"]):
        assert convert("".join(f"{word}\tO\n" for word in words), format="columns").words == [words]


def test_numbers_before_a_word_class_are_tokens_unless_they_count_the_rows(convert):
    assert convert("1990 num B-DATE\n2001 num B-DATE\n").texts == ["1990 2001"]
    assert convert("1 IBM B-ORG\n2 NATO B-ORG\n").texts == ["IBM NATO"]


def test_one_clause_in_label_studios_export_is_refused(convert):
    rows = "Hi -X- _ O\nall -X- _ O\nnow -X- _ O\n\n山田は京都に住む。 -X- _ B-PER\n"
    with pytest.raises(InputError, match=r"data:6: .*whole clause"):
        convert(f"-DOCSTART- -X- O\n{rows}")


def test_clauses_may_be_declared_tokens(convert):
    assert convert("中华人民共和国 B-LOC\n", "zh", format="columns").words == [["中华人民共和国"]]


def test_with_no_o_the_rest_of_a_label_is_not_dropped_in_silence(convert):
    assert 'between columns)\n    data:1: "Title"' in convert("Nurse B-Job Title\n").notes
    assert convert("Nurse\tB-Job Title\n", strict=True).entities == [("Nurse", "Job Title")]


@pytest.mark.parametrize("delimiter", ["\t", " ", ","])
@pytest.mark.parametrize("title", ["Notes\n", "Harbour notes{0}\n{0}\n", "Notes of May\nBy Bo\n\n"])
def test_a_title_above_the_columns_is_passed_over(convert, title, delimiter):
    result = convert((title + "Ada{0}B-PER\nleft{0}O\nOslo{0}B-LOC\n").format(delimiter))
    assert (result.texts, len(result.entities)) == (["Ada left Oslo"], 2)
    assert "data:1" in result.notes


@pytest.mark.parametrize(
    "text",
    [
        "Then I left.\n\nNobody saw me go, or heard the door.\n",
        "Send an e-mail today.\n",
        "Vimos o mar.\nChove.\nA noite caiu cedo.\nFomos para casa.\nNada mais a dizer.\n",
    ],
)
def test_a_word_of_prose_is_not_taken_for_a_tag(convert, text):
    with pytest.raises(InputError, match=r"data:1: this looks like raw text"):
        convert(text)
