"""`extract` against `nlp.pipe`."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.attrs import IDX, IS_SPACE, LENGTH, SPACY

from spacy_crf_ner import Entity
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.kernels.choice import choose_kernels
from spacy_crf_ner.runtime.text.text_tokens import TextTokens
from spacy_crf_ner.runtime.text.tokens import Tokens
from tests import nested, toy
from tests.runtime.text.test_tokenizers import PIECES, adaptive

NAMES = [*toy.PEOPLE, *toy.PLACES, "ADA BROOK", "lyon", "The Bank of Oslo", "moved to", "We saw"]
MESS = [
    *PIECES,
    *["  ", "\t", "\r\n", "\n\n", "\u00a0", "\u2028", "\x1f", "\x00", "\u200b", "😀", "İ", "ß"],
    *["QRX1", "10km", "5 km", "U.S.", "a.org", "ada@x.org", "’s", "e\u0301", "**", "##", "&nbsp;"],
    *["<p>", '<img alt="Ada Brook">', "<!-- Chloe moved to Lyon -->", "[Oslo](/a)", "ORG"],
]
parts = st.one_of(st.sampled_from(NAMES), st.sampled_from(MESS), st.text(max_size=2))
messy = st.lists(st.tuples(parts, st.sampled_from(["", " "])), max_size=14).map(
    lambda pairs: "".join(itertools.chain(*pairs))
)
batches = st.lists(messy, max_size=4)


def from_docs(docs):
    return [
        [
            Entity(span.start_char, span.end_char, span.label_, span.text, span._.crf_confidence)
            for span in doc.spans.get("sc", doc.ents)
        ]
        for doc in docs
    ]


def extracted(nlp, texts, **options):
    return list(nlp.pipeline[-1][1].extract(texts, **options))


@pytest.fixture(scope="module")
def ours():
    return toy.train(toy.blank(tokenizer=toy.OURS, threshold=0.4))


@given(texts=batches, batch_size=st.sampled_from([1, 3, 1000]))
def test_it_gives_what_the_pipeline_gives(ours, trained, trained_spans, texts, batch_size):
    for nlp in (ours, trained, trained_spans):
        assert extracted(nlp, texts, batch_size=batch_size) == from_docs(nlp.pipe(texts))


@pytest.mark.parametrize("nlp", [adaptive(), blank_pipeline("en"), blank_pipeline("ja")])
@given(texts=batches)
def test_strings_have_the_tokens_of_their_docs(nlp, texts):
    def seen(tokens):
        words, word_of = tokens.words
        arrays = [*map(tokens.all, (IDX, LENGTH, SPACY, IS_SPACE)), tokens.roles, tokens.offsets]
        return [words[word] for word in word_of], [array.tolist() for array in arrays]

    found = TextTokens(choose_kernels().find_chunks(texts), nlp.tokenizer, hide_markup=True)
    assert seen(found) == seen(Tokens(list(nlp.pipe(texts)), hide_markup=True))


def test_entities_are_by_characters_and_no_word_enters_the_vocabulary(ours):
    before = len(ours.vocab.strings)
    (found,) = extracted(ours, ["<b>Ada  Brook</b> moved to Lyon .<!-- zzyzx -->"])
    assert [entity[:4] for entity in found] == [
        (3, 13, "PER", "Ada  Brook"),
        (27, 31, "LOC", "Lyon"),
    ]
    assert len(ours.vocab.strings) == before


def test_spans_that_overlap_come_in_the_order_of_their_group(trained_spans):
    texts = [text for text, _ in nested.SENTENCES]
    found = extracted(trained_spans, texts)
    assert found == from_docs(trained_spans.pipe(texts))
    assert max(map(len, found)) == 3


@pytest.mark.parametrize(
    ("text", "batch_size"), [("Chloe", 5), ("Chloe " * 5000, 1000)], ids=["short", "long"]
)
def test_it_reads_only_a_little_ahead(ours, text, batch_size):
    counter = itertools.count()
    next(ours.get_pipe("crf_ner").extract((text for _ in counter), batch_size=batch_size))
    assert next(counter) <= 5


def test_threads_give_the_output_of_one(ours):
    work = [[f"{text} x{part}y{n}" for n, text in enumerate(toy.TEXTS)] for part in range(12)]
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda texts: extracted(ours, texts, batch_size=7), work))
    assert shared == [from_docs(ours.pipe(texts)) for texts in work]


def test_other_components_do_not_run(nlp):
    expected = from_docs(nlp.pipe(toy.TEXTS))
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "X", "pattern": "Lyon"}])
    assert extracted(nlp, toy.TEXTS) == expected


@pytest.mark.parametrize(("texts", "message"), [("Ada", r"\[text\]"), (["a", None], "1 is None")])
def test_it_takes_only_an_iterable_of_strings(ours, texts, message):
    with pytest.raises(TypeError, match=message):
        extracted(ours, texts)


def test_it_needs_weights():
    with pytest.raises(ValueError, match="no weights yet"):
        spacy.blank("en").add_pipe("crf_ner").extract(["Ada"])


def test_a_sourced_component_uses_the_tokenizer_of_its_new_pipeline(nlp):
    texts, new = ["Ada Brook moved to Lyon."], spacy.blank("en")
    new.tokenizer = spacy.tokenizer.Tokenizer(new.vocab)  # It cuts only at spaces.
    pipe = new.add_pipe("crf_ner", source=nlp)
    assert list(pipe.extract(texts)) == from_docs(new.pipe(texts)) != from_docs(nlp.pipe(texts))
    assert list(pipe.extract(texts, nlp=nlp)) == from_docs(nlp.pipe(texts))
