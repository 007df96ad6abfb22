"""Write any annotated sentences in each format, and read the same back with no --format."""

import csv
import io
import json
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

quickly = settings(derandomize=True, database=None, max_examples=25, deadline=None)

LABELS = ["PER", "creative-work", "Date_Time"]
# Words that look like a format's own syntax.
ODD_WORDS = [*"#\"',;|[{_-O1", "#tbt", "B-PER", "NA", "null", "word", "a|b", "1,5", "é", "😀"]
plain_words = st.text("abXYé", min_size=3, max_size=5)


class Example(NamedTuple):
    words: list[str]
    entities: list[tuple[int, int, str]]

    @property
    def text(self):
        return " ".join(self.words)

    def tagged(self):
        tags = ["O"] * len(self.words)
        for start, end, label in self.entities:
            tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
        return list(zip(self.words, tags, strict=True))

    def spans(self, length=len):
        for start, end, label in self.entities:
            quote = " ".join(self.words[start:end])
            stop = length(" ".join(self.words[:end]))
            yield stop - length(quote), stop, label, quote


@st.composite
def examples(draw, word):
    words, entities = [], []
    chunk = st.tuples(st.lists(word, min_size=1, max_size=3), st.sampled_from([None, *LABELS]))
    for chunk_words, label in draw(st.lists(chunk, min_size=1, max_size=4)):
        if label:
            entities.append((len(words), len(words) + len(chunk_words), label))
        words += chunk_words
    return Example(words, entities)


def corpora(word):
    return st.lists(examples(word), min_size=1, max_size=4)


def token_lines(row):
    return lambda corpus: "\n".join(
        "".join(row.format(i, *pair) + "\n" for i, pair in enumerate(example.tagged(), 1))
        for example in corpus
    )


def write_csv(corpus):
    rows = [(i, *pair) for i, example in enumerate(corpus) for pair in example.tagged()]
    csv.writer(file := io.StringIO()).writerows([("sentence", "word", "tag"), *rows])
    return file.getvalue()


def write_word_tag(corpus):
    return "\n".join(" ".join(map("|".join, example.tagged())) for example in corpus)


def write_tokens(corpus):
    return [{"tokens": one.words, "tags": [tag for _, tag in one.tagged()]} for one in corpus]


def write_prodigy(corpus):
    return [
        {
            "text": example.text,
            "tokens": [{"text": word} for word in example.words],
            "spans": [{"start": s, "end": e, "label": label} for s, e, label, _ in example.spans()],
            "answer": "accept",
        }
        for example in corpus
    ]


def write_doccano(corpus):
    return [{"text": one.text, "label": [span[:3] for span in one.spans()]} for one in corpus]


def write_spacy_v2(corpus):
    return json.dumps([[one["text"], {"entities": one["label"]}] for one in write_doccano(corpus)])


def write_label_studio(corpus):
    def task(example):
        results = [
            {"type": "labels", "value": {"start": s, "end": e, "labels": [label], "text": quote}}
            for s, e, label, quote in example.spans(lambda text: len(text.encode("utf-16-le")) // 2)
        ]
        return {"data": {"text": example.text}, "annotations": [{"result": results}]}

    return json.dumps(list(map(task, corpus)))


def write_brat(corpus):
    files = {f"{i}.txt": example.text for i, example in enumerate(corpus)}
    for i, example in enumerate(corpus):
        lines = ["T{0}\t{3} {1} {2}\t{4}\n".format(n, *s) for n, s in enumerate(example.spans())]
        files[f"{i}.ann"] = "".join(lines) or "#\tchecked\n"
    return files


def as_examples(result):
    return [
        Example(words, [(ent.start, ent.end, ent.label_) for ent in doc.ents])
        for words, doc in zip(result.words, result.docs, strict=True)
    ]


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(token_lines("{1} {2}"), id="spaces"),
        pytest.param(token_lines("{0}\t{1}\t{2}\t-"), id="tabs"),
        pytest.param(token_lines("{0}\t{1}" + "\t_" * 7 + "\tNE={2}"), id="conllu"),
        write_csv,
        write_word_tag,
        write_tokens,
        write_prodigy,
    ],
)
@quickly
@given(corpus=corpora(plain_words | st.sampled_from(ODD_WORDS)))
def test_formats_with_tokens(convert, write, corpus):
    result = convert(write(corpus))
    assert as_examples(result) == corpus
    assert (result.texts, result.unknown) == ([example.text for example in corpus], [])


@pytest.mark.parametrize("write", [write_doccano, write_spacy_v2, write_label_studio, write_brat])
@quickly
@given(corpus=corpora(plain_words | st.sampled_from([*'"#,😀'])))
def test_formats_with_offsets(convert, write, corpus):
    result = convert(write(corpus), "xx")
    assert (as_examples(result), result.unknown) == (corpus, [])


@quickly
@given(st.lists(st.lists(st.text("北京大の。a1", min_size=1), min_size=1), min_size=1))
def test_segmented_text(convert, sentences):
    result = convert("\n".join(map(" ".join, sentences)), "zh", format="segmented")
    assert (result.words, result.texts) == (sentences, list(map("".join, sentences)))


@settings(quickly, max_examples=100)
@given(st.lists(st.sampled_from(["O", *(f"{p}-{x}" for p in "BIES" for x in "XY")]), min_size=1))
def test_any_tag_sequence_is_read_as_seqeval_reads_it(convert, tags):
    (example,) = as_examples(convert("".join(f"a {tag}\n" for tag in tags)))
    assert example.entities == [
        (start, last + 1, label) for label, start, last in get_entities(tags)
    ]
