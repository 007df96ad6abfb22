"""Settings reach the torch weights, and a model can grow."""

import gc
import random

import pytest
import spacy
import srsly
import torch
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, fix_random_seed
from torch.testing import assert_close

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.languages import blank_pipeline
from spacy_crf_ner.runtime.text.tokens import Tokens
from spacy_crf_ner.training.regularizers import Regularizers
from spacy_crf_ner.workflow.presets import render_config
from tests import toy


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def test_the_seed_and_the_dropout_decide_the_weights():
    def run(seed, drop):
        return toy.weights(toy.train(toy.blank(seed), steps=3, drop=drop))

    first = run(0, 0.1)
    assert same(first, run(0, 0.1))
    assert not same(first, run(1, 0.1))
    assert not same(first, run(0, 0.5))


def test_averages_are_used_saved_and_put_back():
    optimizer = Adam(0.02, use_averages=True)
    nlp = toy.train(toy.blank(), steps=20, optimizer=optimizer)
    last, before = toy.weights(nlp), toy.scored(nlp.pipe(toy.TEXTS))
    with nlp.use_params(optimizer.averages):
        averaged, during = toy.weights(nlp), toy.scored(nlp.pipe(toy.TEXTS))
        saved = nlp.to_bytes()
    assert not torch.equal(averaged["transitions"], last["transitions"])
    assert during != before
    assert_close(toy.scored(toy.blank().from_bytes(saved).pipe(toy.TEXTS)), during)
    assert same(toy.weights(nlp), last)
    assert_close(toy.scored(nlp.pipe(toy.TEXTS)), before)


def test_the_learning_rate_can_be_scaled():
    moved = []
    for scale in (1.0, 40.0):
        nlp = toy.blank(model={**toy.SMALL, "learn_rate_scale": scale})
        toy.train(nlp, steps=1, optimizer=Adam(1e-4))
        moved.append(toy.weights(nlp)["transitions"].abs().max())
    assert_close(moved, [torch.tensor(1e-4), torch.tensor(4e-3)], atol=0, rtol=0.01)


@pytest.mark.parametrize("drop", [0.0, 0.4])
def test_the_usual_loop_learns_quickly_with_every_default(drop):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("crf_ner")
    examples = toy.examples(nlp)
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(6):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, drop=drop, sgd=optimizer)
    assert nlp.evaluate(examples)["ents_f"] > 0.9


def test_add_label_keeps_weights_and_entities(nlp):
    pipe, old = nlp.get_pipe("crf_ner"), toy.weights(nlp)
    before = [toy.entities(doc) for doc in nlp.pipe(toy.TEXTS)]
    assert [pipe.add_label("ANIMAL"), pipe.add_label("ANIMAL")] == [1, 0]
    assert pipe.labels == ("ANIMAL", "LOC", "PER")
    for name, new in toy.weights(nlp).items():
        assert torch.equal(new[tuple(map(slice, old[name].shape))], old[name])
    for copy in (nlp, toy.blank().from_bytes(nlp.to_bytes())):
        assert [toy.entities(doc) for doc in copy.pipe(toy.TEXTS)] == before


def test_a_label_and_words_first_met_in_update_are_learned(nlp):
    optimizer = Adam(0.01, use_averages=True)
    toy.fit(nlp, toy.examples(nlp), steps=2, optimizer=optimizer)
    nlp.update(toy.examples(nlp)[:2], sgd=False)  # It grows with a gradient pending.
    animals = ["Chloe saw a [horse|ANIMAL] in Oslo .", "A [cat|ANIMAL] saw a house ."]
    # Only the texts with no animal say that "moved" or "nobody" is none.
    new = toy.examples(nlp, [*animals, *toy.TEXTS[::5]])
    for example in new:
        set_annotated_labels(example.reference, ["ANIMAL"])
    rows = len(toy.module(nlp).embedder.lexicon.weight)
    toy.fit(nlp, new, steps=45, optimizer=optimizer)
    assert len(toy.module(nlp).embedder.lexicon.weight) > rows
    assert ("cat", "ANIMAL") in toy.entities(nlp(new[1].text))
    assert nlp.evaluate(toy.examples(nlp))["ents_f"] > 0.95


def test_silent_labels_stay_where_they_were_until_gold_speaks_of_them(nlp):
    marked = ["Chloe moved to Lyon with [Rex|ANIMAL] .", "We saw Oslo with Ada Brook ."]
    silent = toy.examples(nlp, marked)
    for example in silent:
        set_annotated_labels(example.reference, ["ANIMAL"])
    nlp.get_pipe("crf_ner").add_label("ANIMAL")
    spelled_out = [Example(nlp.make_doc(eg.text), nlp(eg.text)) for eg in silent]
    spelled_out[0].reference.set_ents([silent[0].reference.ents[0]], default="unmodified")
    kept = toy.loss(nlp, silent)
    assert kept == pytest.approx(toy.loss(nlp, spelled_out), rel=1e-5)
    assert toy.loss(nlp, silent) < kept  # Now the old labels are summed over again.


def test_initialize_with_no_data_after_add_label():
    nlp = toy.blank()
    nlp.get_pipe("crf_ner").add_label("PER")
    nlp.initialize()
    assert toy.fit(nlp, toy.examples(nlp)).evaluate(toy.examples(nlp))["ents_f"] == 1


def test_initialize_with_no_labels_predicts_nothing():
    nlp = toy.blank()
    nlp.initialize()
    assert [token.ent_iob_ for token in nlp("Ada Brook")] == ["O", "O"]


def test_takes_its_own_label_data_and_that_of_ner(trained, tmp_path):
    built_in = spacy.blank("en")
    built_in.add_pipe("ner")
    built_in.initialize(lambda: toy.examples(built_in))
    for source in (trained.get_pipe("crf_ner"), built_in.get_pipe("ner")):
        nlp = toy.blank()
        srsly.write_json(path := tmp_path / "labels.json", source.label_data)
        reader = {"@readers": "spacy.read_labels.v1", "path": str(path)}
        nlp.config["initialize"]["components"] = {"crf_ner": {"labels": reader}}
        nlp.initialize()
        assert nlp.get_pipe("crf_ner").labels == ("LOC", "PER")


def test_a_hundred_labels():
    marked = [f"see [w{chr(97 + n // 10)}{chr(97 + n % 10)}|L{n}] now" for n in range(100)]
    nlp = toy.train(toy.blank(), marked, steps=400, drop=0.0, optimizer=Adam(0.01))
    assert nlp.evaluate(toy.examples(nlp, marked))["ents_f"] > 0.9


@pytest.mark.parametrize("drop", [0.0, 0.2])
def test_the_end_of_a_long_doc_is_trained_on(nlp, drop):
    (example,) = toy.examples(nlp, [" ".join(toy.MARKED * 55) + " [Zed|DOG]"])
    assert len(example) > 20_000
    nlp.update([example], drop=drop, sgd=False)
    begins_dog = toy.module(nlp).output.bias.grad[-2:]
    assert begins_dog[0] != 0


def test_a_long_doc_goes_through_the_network_in_pieces_with_the_same_loss(nlp):
    short = toy.examples(nlp, [" ".join(toy.MARKED * 11)])
    (long,) = toy.examples(nlp, [" ".join(toy.MARKED * 55)])
    lengths = []
    toy.module(nlp).output.register_forward_hook(lambda _, __, scores: lengths.append(len(scores)))
    loss = toy.loss(nlp, [long])
    assert sum(lengths) == len(long) > 2 * max(lengths)
    assert loss == pytest.approx(5 * toy.loss(nlp, short), rel=0.2)


def test_meeting_a_word_changes_no_prediction_until_something_is_learned(nlp):
    text = "Quillon Varga moved to Zagreb ."
    before = toy.scored([nlp(text)])
    nlp.update(toy.examples(nlp, [text]), sgd=False)
    assert toy.module(nlp).embedder.knows(["Quillon", "Zagreb"])
    assert_close(toy.scored([nlp(text)]), before)


def test_update_reads_its_docs_once_and_goes_through_get_loss(nlp, monkeypatch):
    pipe, data, calls = nlp.get_pipe("crf_ner"), toy.examples(nlp), []
    read, get_loss = Tokens.__init__, pipe.get_loss
    monkeypatch.setattr(Tokens, "__init__", lambda *a, **k: calls.append("read") or read(*a, **k))
    pipe.get_loss = lambda *a: calls.append("loss") or (7.0, get_loss(*a)[1])
    assert pipe.update(data, drop=0.3)["crf_ner"] == 7
    assert calls == ["read", "read", "loss"]  # The predicted Docs, and the gold ones.


def test_annotation_that_is_only_in_spans_stops_training():
    nlp = toy.blank()
    (example,) = toy.examples(nlp, ["Ada moved"])
    example.reference.spans["sc"] = [example.reference.char_span(0, 3, "PER")]
    with pytest.raises(ValueError, match=r"only in doc.spans\['sc'\]"):
        nlp.initialize(lambda: [example])


@pytest.mark.parametrize(("factory", "text"), [("crf_ner", "Ada moved"), ("crf_spans", "Ada")])
def test_gold_with_no_outside_token_is_refused(factory, text):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory)
    doc = nlp.make_doc(text)
    doc.set_ents([doc.char_span(0, 3, "PER")], default="missing")
    doc.spans["sc"] = doc.ents
    with pytest.raises(ValueError, match=r"no token as outside.*list of names"):
        nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc)])


def test_updates_leave_no_tensor_behind(nlp):
    def live_tensors():
        gc.collect()
        return sum(issubclass(type(item), torch.Tensor) for item in gc.get_objects())

    data, optimizer = toy.examples(nlp), Adam(0.01, use_averages=True)
    toy.fit(nlp, data, steps=3, optimizer=optimizer)
    before = live_tensors()
    toy.fit(nlp, data, steps=20, optimizer=optimizer)
    assert live_tensors() <= before


@pytest.mark.parametrize("factory", ["crf_ner", "crf_spans", "crf_segmenter"])
def test_a_factorys_defaults_are_what_init_writes(factory):
    preset = {"crf_ner": "default", "crf_spans": "spans", "crf_segmenter": "segmenter"}[factory]
    config = spacy.util.load_config_from_str(render_config("en", preset))
    written = spacy.util.load_model_from_config(config, auto_fill=True).get_pipe_config(factory)
    nlp = spacy.blank("en")
    nlp.add_pipe(factory)
    default = nlp.get_pipe_config(factory)
    defaults = {name: getattr(Regularizers(), name) for name in written["regularizers"]}
    assert written["regularizers"] == pytest.approx(defaults)
    assert {**written, "regularizers": {}} == default


def test_characters_get_bigrams_and_words_do_not(trained):
    nlp = blank_pipeline("ja")
    nlp.add_pipe("crf_ner", config={"model": toy.SMALL})
    words = [["東京", "に", "行く"], ["京都", "の", "東", "に", "行く"]]
    gold = [
        Doc(nlp.vocab, w, [False] * len(w), ents=["B-LOC"] + ["O"] * (len(w) - 1)) for w in words
    ]
    data = [Example(nlp.make_doc(doc.text), doc) for doc in gold]
    nlp.initialize(lambda: data)
    toy.fit(nlp, data)
    assert toy.entities(nlp("京\n都の東に行く")) == [("京\n都", "LOC")]
    assert toy.module(nlp).bigrams is not None
    assert toy.module(trained).bigrams is None
