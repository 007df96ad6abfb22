import json
from pathlib import Path

import pytest
import spacy

from spacy_crf_ner.runtime.errors import InputError
from spacy_crf_ner.teachers import find_teacher, finds_only_terms
from spacy_crf_ner.teachers.pseudo_labels import pseudo_label

TEXT = "Breast cancer, as AS and BRCA1 go, is no Ménière’s disease, type 2 or cancer."
FOUND = [
    ("Breast cancer", "ILL"),
    ("AS", "ILL"),
    ("Ménière’s disease, type 2", "RARE"),
    ("cancer", "ILL"),
]
ROWS = 'breast cancer,ILL\ncancer,ILL\nAS,ILL\nBRCA,GENE\n"Ménière\'s disease, type 2",RARE\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(name, content, lang="en"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return find_teacher(name, lang).load()

    return load


def found(nlp, text):
    return [(text[start:end], label) for start, end, label in pseudo_label(nlp, [text])[0].entities]


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        ROWS.replace("\n", "\r"),
        "Our list,\n\nTerm,Label\n" + ROWS.replace("\n", ",\n,,\n"),
        "term,label\n" + ROWS + "term,label\n",
        ROWS.replace(",ILL", " ; ILL").replace(",G", ";G").replace(",R", ";R").replace('"', ""),
        "id\tType\tName\n"
        + "".join(
            f"7\t{label}\t{term.lower() if ' c' in term else term}\n" for term, label in FOUND
        ),
        "Disease,Type\n" + ROWS + "Disease,Type\n",
        "Type\tDisease\n"
        + "".join(f"{label}\t{term.replace('Br', 'br')}\n" for term, label in FOUND),
        "sep=,\r\n" + ROWS,
        ROWS.replace("é", "e\u0301").replace("è", "e\u0300").replace("breast ", "breast\xa0"),
    ],
    ids=["plain", "excel", "cr", "title", "joined", ";", "columns", "own", "swapped", "sep", "nfd"],
)
def test_a_table_as_people_save_it(load, content):
    nlp = load("terms.csv", content)
    assert found(nlp, TEXT) == FOUND
    assert finds_only_terms(nlp)
    assert not found(nlp, "Disease")


def test_a_first_row_that_may_be_a_header_is_kept_with_a_warning(load):
    with pytest.warns(UserWarning, match="t.csv:1: no other term has the label Art"):
        nlp = load("t.csv", "Begriff;Art\na;A\nb;A\nc;A\n")
    assert found(nlp, "Begriff") == [("Begriff", "Art")]
    assert found(load("t.csv", "Widget,CLASS\nrun,METHOD"), "Widget") == [("Widget", "CLASS")]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("<td>cancer</td><td><b>AS</b>, [cancer](a.b)</td>", ["cancer", "AS", "cancer"]),
        ("breast <i>cancer</i>&nbsp;now", ["breast <i>cancer"]),
        *((f"a breast{gap}cancer", [f"breast{gap}cancer"]) for gap in ("\n", "  ", "\xa0")),
        *((f"a breast{gap}cancer", ["cancer"]) for gap in ("\n\n", "\t", "</td><td>", ".</p>")),
        ('<a class=" cancer " href="/a/cancer">no</a> <cancer>no</cancer>', []),
        ('<img alt="breast" title="cancer"> <!-- a breast cancer -->', ["cancer", "breast cancer"]),
        ("saw *NSYNC* live", ["*NSYNC*"]),
        ("R&amp;D of IL_6", ["R&amp;D", "IL_6"]),
    ],
)
def test_terms_are_found_through_markup_and_not_across_cells(load, text, terms):
    nlp = load("terms.csv", ROWS + "R&D,A\nIL_6,A\n*NSYNC*,A\n")
    assert [term for term, _ in found(nlp, text)] == terms


@pytest.mark.parametrize("name", ["DRUG.txt", "phrases.jsonl", "tokens.jsonl"])
def test_a_term_is_found_beside_any_mark_but_not_inside_a_word(load, name):
    pattern = "aspirin" if name == "phrases.jsonl" else [{"LOWER": "aspirin"}]
    content = "aspirin" if name == "DRUG.txt" else json.dumps({"label": "DRUG", "pattern": pattern})
    nlp = load(name, content)
    after = ["[1]", "[1,2].", "(5mg)", "¹", "™", "†", "+codeine", "/2", ".It", ",3", ";b", "'s[1]"]
    for text in [*(f"an aspirin{mark} a day" for mark in after), "1)aspirin", "dose=aspirin"]:
        assert found(nlp, text) == [("aspirin", "DRUG")], text
    for text in (
        "aspirins[1]",
        "aspirin2",
        "aspirin_x",
        "aspirin-2",
        "aspirin.org",
        "aspirin@a.org",
    ):
        assert not found(nlp, text), text


def test_a_term_with_marks_of_its_own_is_found_whole(load):
    nlp = load("X.txt", "U.S.\nAT&T\nIL-6\nC++\nS\nT\nIL\nBrien\n5")
    text = "U.S.[1] AT&T[2] IL-6[3] C++[4] O'Brien 2.5"
    assert [term for term, _ in found(nlp, text)] == ["U.S.", "AT&T", "IL-6", "C++"]


def test_a_text_file_is_a_term_a_line_with_the_label_of_its_name(load):
    nlp = load("ILL.txt", "\ufeffbreast  cancer \r\n\r\nAS\r\nMénière's disease, type 2\r\ncancer")
    assert found(nlp, TEXT) == [(term, "ILL") for term, _ in FOUND]
    Path("OTHER.txt").write_bytes(Path("ILL.txt").read_bytes())
    assert find_teacher("OTHER.txt", "en").digest != find_teacher(Path("ILL.txt"), "en").digest
    assert found(load("table.txt", "cancer\tILL\n"), "cancer") == [("cancer", "ILL")]


def test_patterns_match_as_in_an_entity_ruler(load):
    patterns = [
        {"label": "ILL", "pattern": "cancer", "id": "c"},
        {"label": "ILL", "pattern": "breast cancer"},
        {"label": "GENE", "pattern": [{"TEXT": {"REGEX": "^BRCA\\d$"}}]},
        {"label": "KIND", "pattern": [{"LOWER": "type"}, {"LIKE_NUM": True, "OP": "+"}]},
    ]
    ruler = spacy.blank("en")
    ruler.add_pipe("entity_ruler").add_patterns(patterns)
    nlp = load("terms.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, patterns)))
    assert found(nlp, TEXT) == found(ruler, TEXT)
    assert len(found(nlp, TEXT)) == 4
    assert found(load("terms.json", json.dumps(patterns, indent=2)), TEXT) == found(ruler, TEXT)
    assert finds_only_terms(ruler)
    for helper in ("attribute_ruler", "merge_entities", "sentencizer"):
        ruler.add_pipe(helper)
    assert finds_only_terms(ruler)
    with ruler.select_pipes(disable="entity_ruler"):
        assert not finds_only_terms(ruler)
    ruler.add_pipe("ner")
    assert not finds_only_terms(ruler)


def test_a_term_with_two_labels_is_uncertain_and_chinese_needs_no_spaces(load):
    (labelled,) = pseudo_label(
        load("terms.csv", "北京,LOC\n北京,ORG\n上海,LOC", "zh"), ["从北京到上海"]
    )
    assert [entity[:2] for entity in labelled.entities] == [(1, 3), (4, 6)]
    assert labelled.doubts == [(1, 3, 0.5)]


GOOD = '{"label": "A", "pattern": "a"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,A\nb\n", "t.csv:2: expected a term and its label"),
        ("t.csv", "a,A\nb, c,A\n", "t.csv:2: 3 cells"),
        ("t.csv", 'a,A\nb,"B\nc,A\n', "t.csv:2: this row cannot be read"),
        ("t.csv", "a,A\né,A\n".encode("cp1252"), "t.csv:2: this is not UTF-8"),
        ("t.csv", "a,DRUG\nb,Drug\n", "t.csv:2: the label Drug is written DRUG above"),
        ("t.csv", "term,label\n", "holds no term"),
        ("t.txt", "a\nb\nc\tC", "t.txt:3: expected one term"),
        ("t.json", f"[{GOOD},\n oops]", "t.json:3: this is not valid JSON"),
        ("t.json", f'[{GOOD}, "b"]', 't.json: pattern 2: expected a "label"'),
        ("t.xlsx", "a", "A term list is"),
        ("t.jsonl", GOOD + "{oops\n", "t.jsonl:2: this line is not one whole JSON value"),
        ("t.jsonl", GOOD + '{"text": "a"}', 't.jsonl:2: expected a "label"'),
        ("t.jsonl", GOOD + '{"label": "A", "pattern": [{"LOWR": "a"}]}', "t.jsonl:2: .*LOWR"),
        ("t.jsonl", GOOD + '{"label": "A", "pattern": [{"POS": "X"}]}', "t.jsonl:2: .*tagger"),
        ("t.jsonl", GOOD + '{"label": "A", "pattern": [{"TEXT": {"REGEX": "("}}]}', "t.jsonl:2"),
    ],
)
def test_a_bad_list_names_its_line(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)


def test_suggest_takes_a_list_and_picks_the_text_with_most_different_terms(cli):
    Path("terms.csv").write_text(ROWS, "utf-8")
    Path("in.txt").write_text(f"Nothing.\n{'cancer, ' * 9}\n{TEXT}\n", "utf-8")
    cli("suggest", "terms.csv", "in.txt", "tasks.jsonl", "--n", 1)
    task = json.loads(Path("tasks.jsonl").read_bytes())
    assert [(task["text"][s["start"] : s["end"]], s["label"]) for s in task["spans"]] == FOUND
    Path("terms.csv").write_text("gout,ILL")
    assert "finds no entity" in cli("suggest", "terms.csv", "in.txt", "none.jsonl")


def test_a_text_that_would_stall_the_matchers_tokenizer_fails_alone(cli):
    Path("terms.csv").write_text(ROWS, "utf-8")
    Path("in.txt").write_text(f"No{'!' * 3000}\n{TEXT}\n", "utf-8")
    output = cli("suggest", "terms.csv", "in.txt", "tasks.jsonl", status=3)
    assert "in.txt:1: " in output
    assert "would stall" in output
    assert json.loads(Path("tasks.jsonl").read_bytes())["text"] == TEXT
