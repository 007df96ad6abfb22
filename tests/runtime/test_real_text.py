"""The default model on markup, accents and odd casing, after training on clean text."""

import unicodedata

import numpy as np
import pytest
import torch
from spacy.tokens import Doc, Span
from spacy.training import Example
from torch.testing import assert_close

from spacy_crf_ner.pipeline.inference import make_example
from spacy_crf_ner.runtime.text.batch import read_batch
from spacy_crf_ner.runtime.text.casing import Casing, fold_casing
from spacy_crf_ner.runtime.text.tokens import Tokens
from tests import toy

CLEAN = "We saw New Delhi with Ada Brook ."


@pytest.fixture(scope="module")
def nlp():
    return toy.train(toy.blank(tokenizer=toy.OURS), steps=100)


@pytest.fixture(scope="module")
def masked():
    """A model of names whose edges are marks that Markdown uses too."""
    names = ["****1234", "****9876", "@john_", "@mary_", "_tmp", "####12"]
    frames = ["we saw [{}|ID] today", "ask [{}|ID] now"]
    marked = [frame.format(name) for frame in frames for name in names]
    return toy.train(toy.blank(tokenizer=toy.OURS), [*marked, "we saw nothing today"])


def confidences(doc):
    return [entity._.crf_confidence for entity in doc.ents]


@pytest.mark.parametrize(
    "frame",
    [
        "<b>{}</b>",
        '<A HREF="/x" class="Oslo">{}</A>',
        "<Name>{}</Name>",
        "[{}](https://example.org/a)",
        "**{}**",
        "_{}_",
        "\u200b{}&nbsp;",
        "<!-- ... -->{}",
    ],
)
def test_inline_markup_changes_nothing(nlp, frame):
    doc = nlp(f"We saw {frame.format('New Delhi')} with {frame.format('Ada Brook')} .")
    assert toy.entities(doc) == [("New Delhi", "LOC"), ("Ada Brook", "PER")]
    assert confidences(doc) == pytest.approx(confidences(nlp(CLEAN)))


@pytest.mark.parametrize("name", ["Ada</b> Brook", "Ada<br>Brook", "Ada](/ada) Brook"])
def test_an_entity_spans_a_tag_inside_it(nlp, name):
    assert toy.entities(nlp(f"We saw Oslo with {name} ."))[-1] == (name, "PER")


@pytest.mark.parametrize("edge", ["|", "</td><td>", "</p>\n<p>"])
def test_no_entity_crosses_the_edge_of_a_cell_or_a_block(nlp, edge):
    assert toy.entities(nlp(f"We saw Oslo with{edge}Ada Brook{edge}."))[-1] == ("Ada Brook", "PER")
    assert all(edge not in entity.text for entity in nlp(f"We saw Oslo with Ada{edge}Brook .").ents)


def test_markup_changes_nothing_under_spacys_own_tokenizer(trained):
    doc = trained('<p> We saw <a href="/x" > New Delhi </a> with **Ada Brook** . </p>')
    assert toy.entities(doc) == [("New Delhi", "LOC"), ("Ada Brook", "PER")]
    assert confidences(doc) == pytest.approx(confidences(trained(CLEAN)))
    # spaCy makes one token of "Brook</b", and an entity is whole tokens.
    doc = trained("We saw New Delhi with <b>Ada Brook</b> .")
    assert toy.entities(doc)[1] == ("Ada Brook</b", "PER")
    assert confidences(doc) == pytest.approx(confidences(trained(CLEAN)))


PROSE = "Ben Okafor moved to Porto ."


@pytest.mark.parametrize(
    "frame",
    [
        "<!-- {} -->",
        '<img src="Oslo.png" alt="{}">',
        "<note author='{}' lang=en/>",
        '<a href="/x" title="{}"></a>',
        '[](/x "{}")',
        '<?xml-note by="{}"?>',
    ],
)
def test_prose_in_a_comment_or_an_attribute_is_a_passage_of_its_own(nlp, frame):
    doc, pipe = nlp(CLEAN.replace("with ", f"with {frame.format(PROSE)}")), nlp.get_pipe("crf_ner")
    outside, inside = nlp(CLEAN).ents, nlp(PROSE).ents
    expected = [outside[0], *inside, outside[1]]
    assert [e.text for e in doc.ents] == ["New Delhi", "Ben Okafor", "Porto", "Ada Brook"]
    assert confidences(doc) == pytest.approx([entity._.crf_confidence for entity in expected])
    assert [span for span, _ in pipe.candidates(doc, 0.5)] == list(doc.ents)
    assert pipe.nbest(doc, 1)[0][0] == list(doc.ents)


def test_no_entity_runs_from_one_attribute_into_the_next(nlp):
    doc = nlp('<img alt="We saw Oslo with Ada" title="Brook moved to Lyon .">')
    assert doc.ents and all('"' not in entity.text for entity in doc.ents)


def test_an_entity_around_a_tag_takes_the_place_of_one_inside_it(nlp):
    name = f'Ada <a title="{PROSE}">Brook'
    assert toy.entities(nlp(f"We saw Oslo with {name}</a> ."))[1:] == [(name, "PER")]


def test_a_preset_inside_a_comment_stays(nlp):
    doc = nlp.make_doc(f"<!-- {PROSE} -->")
    doc.set_ents([Span(doc, 2, 3, "SURNAME")])
    assert {("Okafor", "SURNAME"), ("Porto", "LOC")} <= set(toy.entities(nlp(doc)))


def test_overlapping_spans_are_found_in_a_comment(trained_spans):
    doc = trained_spans("Oslo beat us again . <!-- The Bank of Lyon opened . -->")
    assert [span.text for span in doc.spans["sc"]] == ["Oslo", "Oslo", "Bank of Lyon", "Lyon"]


def test_gold_inside_an_attribute_is_learned():
    marked = [f'a picture <img alt="of [{name}|PER] here">' for name in toy.PEOPLE]
    nlp = toy.train(toy.blank(tokenizer=toy.OURS), marked)
    assert toy.entities(nlp('<img alt="of Ben Okafor here">')) == [("Ben Okafor", "PER")]


@pytest.mark.parametrize("name", ["****1234", "@john_", "_tmp", "####12"])
def test_a_mark_with_no_partner_can_be_the_edge_of_an_entity(masked, name):
    assert toy.entities(masked(f"we saw {name} today")) == [(name, "ID")]
    assert toy.entities(masked(f"we **saw** {name} `today`")) == [(name, "ID")]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("*a* __b__ ***c*** `d` ~~e~~ **_f_**", "a b c d e f"),
        ("我**张三**来", "我 张 三 来"),
        ("J*hn Sm*th 2*3*4", "J * hn Sm * th 2 * 3 * 4"),
        ("**-**-1234 and ****12 or 34****", "** - ** - 1234 and **** 12 or 34 ****"),
        ("@_ann_ snake_case_name * a *", "@ _ ann _ snake _ case _ name * a *"),
        ("*one\n\ntwo* <p>_a</p><p>b_</p>", "* one two * _ a b _"),
        ("[1] [Ada](/a) [", "[ 1 ] Ada ["),
    ],
)
def test_a_mark_is_markup_only_as_one_of_a_pair(nlp, text, read):
    candidates = nlp.get_pipe("crf_ner").candidates(nlp.make_doc(text), 1e-30)
    possible_edges = sorted({span[0] for span, _ in candidates}, key=lambda token: token.i)
    assert [token.text for token in possible_edges] == read.split()


def test_gold_may_hold_markup_and_bring_its_own_tokens(nlp):
    words, tags = ["<b>Ada</b>", "Brook", "left", "<i>Lyon</i>"], ["B-PER", "I-PER", "O", "B-LOC"]
    gold = Doc(nlp.vocab, words, ents=tags)
    copy = toy.blank(tokenizer=toy.OURS).from_bytes(nlp.to_bytes())
    with pytest.warns(UserWarning, match="trimmed"):
        loss = toy.loss(copy, [Example(copy.make_doc(gold.text), gold)])
    assert loss == pytest.approx(
        toy.loss(copy, toy.examples(copy, ["[Ada Brook|PER] left [Lyon|LOC]"]))
    )


def test_a_preset_on_markup_stays(nlp):
    doc = nlp.make_doc("We saw Oslo with Ada <br> Brook .")
    doc.set_ents([Span(doc, 5, 6, "TAG")])
    assert ("<br>", "TAG") in toy.entities(nlp(doc))


def test_decomposed_accents_give_the_same_entities_with_offsets_into_the_text(nlp):
    text = "Chloé Ødegård moved to São Paulo ."
    composed, decomposed = nlp(text), nlp(unicodedata.normalize("NFD", text))
    assert len(decomposed.text) > len(text)
    assert confidences(decomposed) == confidences(composed) != []
    assert [unicodedata.normalize("NFC", e.text) for e in decomposed.ents] == [
        e.text for e in composed.ents
    ]


@pytest.mark.parametrize("change", [str.lower, str.upper, str.title])
def test_names_are_found_in_any_casing(nlp, change):
    assert toy.entities(nlp(change(CLEAN))) == [
        (change("New Delhi"), "LOC"),
        (change("Ada Brook"), "PER"),
    ]


@pytest.mark.parametrize(
    ("text", "read", "kinds"),
    [
        ("Ada joined NATO", "Ada joined NATO", "MIXED"),
        ("ada left", "ada left", "LOWER"),
        ("Ada Brook , 3", "ada brook , 3", "NAMES"),
        ("Ada Now Joins A Lyon-based Firm", "ada now joins a lyon - based firm", "LOWER"),
        ("ADA LEFT", "ada left", "UPPER"),
        ("ADA LEAVES LYON Ada said so", "ada leaves lyon Ada said so", "UPPER MIXED"),
        ("Ada " + "a " * 50, "Ada " + "a " * 50, "MIXED LOWER"),
        ("12 + 3", "12 + 3", "MIXED"),
    ],
)
def test_a_passage_whose_case_says_nothing_is_read_in_lower_case(nlp, text, read, kinds):
    tokens = Tokens([nlp.make_doc(text)])
    batch, casing = fold_casing(read_batch(tokens, toy.module(nlp).config), tokens.offsets)
    assert batch.texts(slice(None)) == read.split()
    assert [Casing(kind).name for kind in dict.fromkeys(casing.tolist())] == kinds.split()


def test_a_name_made_clear_once_helps_later_in_its_doc_and_in_no_other(kernels):
    names = ["".join(np.random.default_rng(n).choice(list("korzab"), 4)).title() for n in range(80)]
    frames = ["we met Mr [{}|PER] .", "we flew to [{}|LOC] ."]
    nlp = toy.train(
        toy.blank(tokenizer=toy.OURS), [frames[n % 2].format(x) for n, x in enumerate(names)]
    )
    # The filler keeps the BiLSTM's windows apart, so only the memory carries anything over.
    filler = "we met we flew . " * 60
    texts = [f"{first} Zork . {filler}so Zork won ." for first in ("we met Mr", "we flew to")]
    docs = list(nlp.pipe(texts))
    assert [toy.entities(doc)[0] for doc in docs] == [("Zork", "PER"), ("Zork", "LOC")]

    def log_odds_of_person(doc):
        found = nlp.get_pipe("crf_ner").candidates(doc, 1e-12)
        chance = {s.label_: p for s, p in found if s.text == "Zork" and s.start > 100}
        return np.log(chance["PER"] / chance["LOC"])

    assert log_odds_of_person(docs[0]) > log_odds_of_person(docs[1]) + 2
    assert_close(toy.scored(docs), toy.scored(map(nlp, texts)))


def test_gold_with_markup_at_an_edge_gets_a_warning():
    with pytest.warns(UserWarning, match=r"or markup.*'A\*'"):
        toy.train(toy.blank(tokenizer=toy.OURS), ["we saw *an [A*|GRADE] today"], steps=0)


def test_a_corpus_with_its_own_tokens_and_no_text_trains_a_model_for_raw_text():
    nlp, names = toy.blank(tokenizer=toy.OURS), ["COVID-19", "H5N1", "flu"]
    gold = [Doc(nlp.vocab, ["we", "saw", name, "."], ents=["O", "O", "B-X", "O"]) for name in names]
    data = [make_example(nlp, doc) for doc in gold]
    nlp.initialize(lambda: data)
    toy.fit(nlp, data)
    assert [toy.entities(nlp(f"we saw {name}.")) for name in names] == [[(n, "X")] for n in names]


@pytest.mark.parametrize("scheme", ["BIO", "BILUO"])
def test_a_docs_own_coarser_tokens_score_as_their_pieces_do(scheme):
    pipe = (nlp := toy.train(toy.blank(tokenizer=toy.FINEST, scheme=scheme), steps=8)).get_pipe(
        "crf_ner"
    )
    with torch.no_grad():  # Between two tokens, the transition is that of the tokens' own tags.
        for scores in toy.module(nlp).all_transitions:
            scores.zero_()
        toy.module(nlp).transitions[:, pipe.decoder.tags.continues] = 0.7
    coarse = Doc(nlp.vocab, ["Ada", "Ben-Okafor/3", "Oslo."], [True, True, False])

    def readings(doc):
        found = pipe.nbest(doc, 30_000)
        return {tuple((s.start_char, s.end_char, s.label_) for s in spans): p for spans, p in found}

    ours, by_pieces = readings(coarse), readings(nlp.make_doc(coarse.text))
    assert len(ours) == 41
    total = sum(by_pieces[reading] for reading in ours)
    assert ours == pytest.approx(
        {reading: by_pieces[reading] / total for reading in ours}, abs=1e-5
    )


@pytest.mark.parametrize("scheme", ["BIO", "BILUO"])
def test_the_loss_on_coarse_tokens_is_that_of_the_decoders_probability(scheme):
    nlp = toy.train(toy.blank(tokenizer=toy.OURS, scheme=scheme), steps=8)
    example = toy.example(nlp, "[Ada2 B-52|PER] saw A1 [x@y.org|LOC]")
    loss = toy.loss(nlp, [example])
    gold = [(entity.start, entity.end, entity.label_) for entity in example.reference.ents]
    paths = nlp.get_pipe("crf_ner").nbest(example.predicted, 10_000)
    (chance,) = (p for spans, p in paths if [(s.start, s.end, s.label_) for s in spans] == gold)
    assert loss == pytest.approx(-np.log(chance), abs=0.02)
