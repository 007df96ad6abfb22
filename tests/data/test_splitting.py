"""The one splitter, which `convert`, `train` and project.yml use."""

import random
import string
from collections import defaultdict
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_crf_ner.data import read_docs
from spacy_crf_ner.data.grouping import group_texts
from spacy_crf_ner.data.splitting import find_leakage, folds, holdout_split


def words(seed, count):
    chooser = random.Random(seed)
    return ["".join(chooser.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def sentence(seed, length=8):
    return " ".join(words(seed, length)).capitalize() + " ."


def document(seed):
    return " ".join(sentence(f"{seed} {n}") for n in range(3))


def ticket(template, number):
    fixed, (first, last, town) = words(f"template {template}", 10), words(f"{template} {number}", 3)
    name = f"{first} {last}".title() if number % 2 else first.title()
    parts = [*fixed[:2], name, *fixed[2:5], f"#{number}-{template}", *fixed[5:8], town.title()]
    return " ".join([*parts, *fixed[8:]]) + "."


def fold_of(texts, count=3):
    parts = folds(group_texts(texts).groups, count)
    return {texts[index]: fold for fold, part in enumerate(parts) for index in part}


STYLES = {
    "as written": lambda text: text,
    "lower case": str.lower,
    "upper case": str.upper,
    "one footer": lambda text: f"{text} {document('footer')}",
}


@pytest.mark.parametrize("style", STYLES)
def test_the_tickets_of_a_template_stay_on_one_side(style):
    templates = {STYLES[style](ticket(t, n)): t for n in range(20) for t in range(12)}
    sides = defaultdict(set)
    for text, fold in fold_of(list(templates)).items():
        sides[templates[text]].add(fold)
    assert sorted(map(list, sides.values())) == [[0]] * 4 + [[1]] * 4 + [[2]] * 4


def test_chinese_tickets_stay_on_one_side():
    frames = [
        "客户{}反映订单{}至今尚未送达请尽快处理",
        "请给{}的账户退还多收的{}元手续费",
        "{}于{}日预约了上门维修空调的服务",
    ]
    names = ["王伟", "李秀英", "张强", "刘洋"]
    texts = [frame.format(name, n) for frame in frames for n, name in enumerate(names)]
    groups = group_texts(texts).groups
    assert [len(set(groups[n : n + 4])) for n in (0, 4, 8)] == [1, 1, 1]
    assert len(set(groups)) == 3


def test_one_template_is_still_split_and_the_caveat_says_so():
    grouping = group_texts([ticket(0, n) for n in range(60)])
    assert all(15 <= len(part) <= 25 for part in folds(grouping.groups, 3))
    assert "60 of 60 different texts share a template" in grouping.caveats[0]
    assert group_texts(list(map(document, range(60)))).caveats == []


def test_a_text_stays_with_all_that_quote_it_and_a_disclaimer_is_never_held_out():
    quote, disclaimer = sentence("quote"), sentence("disclaimer")
    texts = [f"{document(n)} {quote if n < 8 else ''} {disclaimer}" for n in range(40)]
    fold = fold_of([*texts, quote, disclaimer])
    assert {fold[text] for text in texts[:8]} == {fold[quote]}
    assert (disclaimer not in fold, set(fold.values())) == (True, {0, 1, 2})


def test_a_test_text_is_not_trained_on_however_many_texts_quote_it():
    quote, disclaimer = sentence("quote"), sentence("disclaimer")
    training = [f"{document(n)} {quote if n < 300 else ''} {disclaimer}" for n in range(700)]
    assert find_leakage(training, [quote, disclaimer]) == (set(range(300)), {1})


@pytest.mark.parametrize("make", [document, sentence])
def test_new_texts_move_almost_none_of_the_others(make):
    texts = list(map(make, range(900)))
    before = fold_of(texts)
    for place in (0, 300, 900):
        texts.insert(place, make(f"new {place}"))
    after = fold_of(texts)
    assert sum(before[text] != after[text] for text in before) <= (3 if make is document else 45)


def test_held_out_parts_have_the_sizes_asked_for():
    groups = group_texts(list(map(document, range(100)))).groups
    parts = holdout_split(groups, [0.1, 0.2])
    assert list(map(len, parts)) == [10, 20, 70]
    assert sorted(index for part in parts for index in part) == list(range(100))


def test_neighbouring_sentences_stay_together_whatever_the_format_or_the_labels(cli):
    texts = list(map(sentence, range(600)))
    columns = (text.replace(" ", " B-PER\n", 1).split("\n") for text in texts)
    Path("in.conll").write_text(
        "".join(
            "\n".join([first, *(f"{w} O" for w in rest.split()), "\n"]) for first, rest in columns
        )
    )
    records = [{"text": text.replace(" .", "."), "label": [[0, 6, "ORG"]]} for text in texts]
    records[5]["label"] = []
    srsly.write_jsonl("in.jsonl", records)
    numbers, held_out = {text[:13]: n for n, text in enumerate(texts)}, []
    for name in ("in.conll", "in.jsonl"):
        cli("convert", name, "a.spacy", "--lang", "en", "--dev-fraction", 0.3, "--force")
        docs = read_docs(Path("a.dev.spacy"), spacy.vocab.Vocab())
        held_out.append({numbers[doc.text[:13]] for doc in docs})
    assert held_out[0] == held_out[1]
    assert sum(n + 1 in held_out[0] for n in held_out[0]) > 0.85 * len(held_out[0]) > 130
