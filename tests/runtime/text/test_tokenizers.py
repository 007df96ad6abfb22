import re
import unicodedata
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.attrs import IDS
from spacy.training import Example

import spacy_crf_ner
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.network_config import NetworkConfig
from spacy_crf_ner.runtime.text.batch import read_batch
from spacy_crf_ner.runtime.text.tokens import Tokens
from tests import toy

WORDS, CHARACTERS, SPACY = blank_pipeline("en"), blank_pipeline("ja"), spacy.blank("xx")
PIECES = [
    *"aB1é東 \n.,-'<>/=[]()|*&;:#\"≠が한",
    "http://",
    "www.",
    "<b>",
    "</b>",
    "<x>",
    "</x>",
    "&amp;",
    "<!--",
    "-->",
    "<a b=",
    "](mailto:a",
    "@",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def adaptive(lang="en"):
    return spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": toy.OURS}}})


@pytest.mark.parametrize(
    "marked",
    [
        "Paris¦/¦London (¦COVID¦-¦19¦) BRCA¦1¦, 1,250.75¦% 2001¦-¦2003",
        "l¦'¦Italie Ada¦'s O¦'¦Brien U.S¦. Inc¦.¦, ada¦@¦example¦.¦org Yahoo¦!¦! so¦...",
        'see https://example.org/a?b=1¦. <a href="/x y">¦Ada¦</a>¦<br/> <Name>¦Ada¦</Name>',
        "[¦Ada Byron¦](https://example.org/a_(b)) **¦Ada¦** |¦Ada¦| AT¦&amp;¦T",
        "<¦Acme¦> a¦<¦b and c¦>¦d [¦Fe¦]¦(¦III¦) <¦ada¦@¦example¦.¦org¦>",
        "n¦<¦k in Paris (¦p¦=¦3¦) and n¦>¦k <¦!¦! Ada -¦> <td nowrap id='a>b'> <!-- > -->",
        '<!-- call Ada --> <img alt="¦Ada Byron¦" id=a name=¦Bo¦> [¦a¦](/b "¦Ada¦")',
        '<a href="mailto:¦ada¦@¦x¦.¦org¦"> On May 5¦, 2020¦.',
        "7¦,¦https://example.org/a¦,¦Marta¦,¦Lisbon www.a.org¦;¦Ada http://a.org:80/b¦.¦Marta",
        "http://a.org¦:¦Ada http://a.org¦!¦Ada http://a.org¦--¦Ada http://a.org¦'s",
        "Merkel¦¹ https://x.org/ä¦—¦Ada S&atilde;o &Eacute;ric Jos&#233;¦&nbsp;",
        "हिन्दी Zoe\u0308 co\u00adoperate IBM¦東¦京",
    ],
)
def test_cuts(marked):
    doc = WORDS(marked.replace("¦", ""))
    assert "".join(token.text + (token.whitespace_ or "¦") for token in doc) == marked + "¦"


@pytest.mark.parametrize(
    "text",
    [
        "Mail ada.byron+x@mail.example.org, see Amazon.com or https://example.org/a?b=1.",
        "The QRX1, H5N1 and COVID-19 (v1.2) came 1st on 12/05/2020 at 10:30.",
        "Zoë2 ran 10km by 5pm, for 1,250.75 in 2001-2003, London-based.",
    ],
)
def test_the_default_tokenizer_keeps_addresses_and_words_with_digits_as_spacy_does(text):
    assert [t.text for t in adaptive()(text)] == [t.text for t in spacy.blank("en")(text)]


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("[BRCA1|GENE] by [ada@x.org|MAIL]", "QRX1 bo@y.org"),
        ("[BRCA|GENE]1 by [ada@x.org|MAIL]", "QRX 1 bo@y.org"),
        ("[BRCA1|GENE] by [ada|PER]@x.org", "QRX1 bo @ y . org"),
    ],
)
def test_it_cuts_the_kinds_of_word_that_gold_has_edges_in(marked, words, tmp_path):
    nlp, gold = toy.blank(tokenizer=toy.OURS), toy.example(WORDS, marked).reference
    nlp.initialize(lambda: [Example(nlp.make_doc(gold.text), gold)])
    nlp.to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), toy.blank(tokenizer=toy.OURS).from_bytes(nlp.to_bytes())):
        assert [token.text for token in copy.make_doc("QRX1 bo@y.org")] == words.split()


def test_no_pattern_has_a_possessive_group():
    """In Python 3.11.0 to 3.11.4, `re` matches them wrongly. The library `regex` does not."""
    for file in Path(spacy_crf_ner.__file__).parent.rglob("*.py"):
        code = re.sub(r"`[^`\n]*`", "", file.read_text("utf-8"))
        if re.search(r"(?m)^import re$", code):
            assert not re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", code), file


def test_characters_keep_markup_and_combining_marks_whole():
    tokens = ["<b>", "か\u3099", "A", "B", "</b>", "1", "2", "。"]
    assert [token.text for token in CHARACTERS("".join(tokens))] == tokens


@given(st.one_of(texts, st.text()), st.sampled_from([WORDS, CHARACTERS, adaptive()]))
def test_no_text_is_lost_and_whitespace_is_as_in_spacy(text, nlp):
    doc = nlp(text)
    assert doc.text == text
    assert not doc.has_unknown_spaces
    if "<" not in text and "](" not in text:
        spaces = [[(t.idx, t.text) for t in d if t.is_space] for d in (doc, SPACY(text))]
        assert spaces[0] == spaces[1]


@given(texts, st.sampled_from([WORDS, CHARACTERS]))
def test_decomposed_text_and_text_beside_other_scripts_are_cut_alike(text, nlp):
    words = [token.text for token in nlp(f"{text} .")]
    decomposed = nlp(unicodedata.normalize("NFD", f"{text} ."))
    assert [unicodedata.normalize("NFC", token.text) for token in decomposed] == words
    assert [token.text for token in nlp(f"{text} . é")][:-1] == words


@pytest.mark.parametrize(
    "unit",
    [
        "!",
        "a:",
        "a.",
        "<",
        "<a ",
        "<a b=",
        "</a",
        "](",
        '](/ "',
        "[",
        "&a",
        "www.!",
        "1,",
        "e\u0301",
        "\u0301",
        "<!",
        "<x></x>",
        "*a ",
        "* -",
        "a-",
        "a1-",
        "a@",
        "<!--",
        '<a b="c">',
    ],
)
def test_a_long_run_is_no_trouble(unit):
    """In quadratic time one of these would take many minutes."""
    text = unit * (100_000 // len(unit))
    doc = adaptive()(text)
    assert doc.text == text
    assert len(Tokens([doc], hide_markup=True)) <= len(doc)


@pytest.mark.parametrize("lang", ["en", "tr", "el"])
def test_lexical_attributes_are_spacys(lang):
    ours, theirs = blank_pipeline(lang).vocab, spacy.blank(lang).vocab
    assert ours.lex_attr_getters[IDS["SHAPE"]] is not theirs.lex_attr_getters[IDS["SHAPE"]]
    assert ours.lang == lang

    def check(word):
        for attribute, getter in theirs.lex_attr_getters.items():
            assert ours.lex_attr_getters[attribute](word) == getter(word), (word, attribute)

    known = [
        "The",
        "ten",
        "a@b.org",
        "www.a.org",
        "http://a",
        "''",
        "``",
        "€$",
        "Aaaaaaa111111",
        "a" * 100,
    ]
    for word in [*known, *map(chr, range(0x3100))]:
        check(word)
    given(st.text(min_size=1))(check)()


@pytest.mark.parametrize(
    "token",
    [
        f"](/{'a:' * 400_000}.b)",
        f"WWW.{'1:' * 400_000}1",
        "a" + "\u0301" * 400_000 + "\u0316" * 400_000,
    ],
    ids=["link", "url", "accents"],
)
def test_one_enormous_token_is_no_trouble(token):
    tokens = Tokens([WORDS(token)])
    assert read_batch(tokens, NetworkConfig(normalise_words=True)).words == [token]
