"""The configs that `init` writes, through spaCy's own training loop."""

import io
from itertools import islice
from pathlib import Path

import pytest
import spacy
import torch
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import Config

from spacy_crf_ner import set_annotated_labels
from spacy_crf_ner.workflow.plan import plan_student
from spacy_crf_ner.workflow.presets import render_config
from tests import toy

CONFIGS = Path(__file__).parents[2] / "configs"
SMALL = {"components.crf_ner.model.hidden_width": 20, "components.crf_ner.model.word_width": 16}


@pytest.fixture
def configure(tmp_path):
    def build(copies=1, text=None, **overrides):
        data = str(toy.save(tmp_path / "data.spacy", toy.MARKED * copies))
        overrides = {key.replace("__", "."): value for key, value in overrides.items()}
        overrides |= {"paths.train": data, "paths.dev": data, **({} if text else SMALL)}
        return Config().from_str(
            text or render_config("en"), overrides=overrides, interpolate=False
        )

    return build


def run(config, output):
    output.mkdir(exist_ok=True)
    train(init_nlp(config), output, stdout=io.StringIO())
    return spacy.load(output / "model-best")


@pytest.mark.parametrize("preset", ["default", "vectors", "transformer", "spans", "segmenter"])
def test_configs_are_what_init_writes(cli, preset):
    cli("init", "out.cfg", "--lang", "zh" if preset == "segmenter" else "en", "--preset", preset)
    assert Path("out.cfg").read_text() == (CONFIGS / f"{preset}.cfg").read_text(), (
        "run: make configs"
    )


def test_init_refuses_an_unknown_language_and_keeps_an_edited_config(cli):
    assert 'no language "klingon"' in cli("init", "out.cfg", "--lang", "klingon", status=1)
    Path("out.cfg").write_text("mine")
    assert "--force" in cli("init", "out.cfg", status=1)
    assert Path("out.cfg").read_text() == "mine"


@pytest.mark.parametrize(
    ("lang", "tokens"), [("de", 2), ("ko", 2), ("vi", 2), ("xx", 2), ("ja", 4), ("zh", 4)]
)
def test_any_language_needs_no_other_package(lang, tokens):
    config = Config().from_str(render_config(lang), interpolate=False)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.initialize()
    assert len(nlp("да ab")) == tokens


def test_the_plan_follows_the_corpus(configure):
    plans = [
        init_nlp(configure(copies, initialize__after_init__min_steps=20)).config["training"]
        for copies in (1, 20)
    ]
    small, large = ((plan["max_steps"], plan["batcher"]["size"]) for plan in plans)
    assert small[0] < large[0]
    assert small[1] < large[1]
    assert all(plan["max_steps"] % plan["eval_frequency"] == 0 for plan in plans)


@pytest.mark.parametrize(("wanted", "made"), [(0, 20), (10, 20), (25, 25), (1000, 30)])
def test_min_words_adds_up_to_half_as_many_passes(configure, wanted, made):
    def steps(epochs, min_words):
        plan = {"epochs": epochs, "min_words": min_words, "min_steps": 1}
        plan = {f"initialize.after_init.{name}": value for name, value in plan.items()}
        config = configure(5, training__batcher__size=30, **plan)
        return init_nlp(config).config["training"]["max_steps"]

    words = 5 * sum(len(example) for example in toy.examples(spacy.blank("en")))
    assert steps(20, wanted * words) == steps(made, 0)
    assert steps(made, 0) > steps(made - 3, 0)


@pytest.mark.parametrize("steps", [7, 100, 50_000])
def test_max_steps_is_kept_and_the_rate_follows_it(configure, steps):
    training = init_nlp(configure(training__max_steps=steps)).config.interpolate()["training"]
    assert training["max_steps"] == steps
    assert steps % training["eval_frequency"] == 0
    schedule = spacy.registry.resolve({"rate": training["optimizer"]["learn_rate"]})["rate"]
    rates = list(islice(schedule, steps + 1))
    peak = rates.index(max(rates))
    assert peak <= steps // 10
    assert rates[peak:] == sorted(rates[peak:], reverse=True)
    assert 0 < rates[-1] <= 1.01 * max(rates) / (steps - peak)


def test_an_evaluation_too_rare_to_save_the_end_is_warned_of(configure):
    with pytest.warns(UserWarning, match="miss the last 100 of 100 steps"):
        init_nlp(configure(training__max_steps=100, training__eval_frequency=200))


def test_a_saved_pipeline_goes_on_learning_in_a_loop_of_any_length(configure, tmp_path):
    nlp = run(configure(training__max_steps=5), tmp_path / "out")
    (tmp_path / "data.spacy").unlink()
    optimizer, examples = nlp.resume_training(), toy.examples(nlp)
    for _ in range(12):
        before = toy.weights(nlp)["transitions"].clone()
        nlp.update(examples, sgd=optimizer)
        optimizer.step_schedules()
        assert not torch.equal(before, toy.weights(nlp)["transitions"])
    nlp.initialize(lambda: examples)


def test_max_epochs_shortens_the_plan(configure):
    training = init_nlp(configure(10, training__max_epochs=2)).config["training"]
    words = 2 * 10 * sum(len(text.split()) for text in toy.TEXTS)
    assert 0.7 * words < training["max_steps"] * training["batcher"]["size"] < 1.1 * words


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {
            "training__max_epochs": -1,
            "training__accumulate_gradient": 2,
            "training__optimizer__use_averages": True,
        },
    ],
)
def test_trains_and_the_seed_repeats_it(configure, tmp_path, overrides):
    first, second = (
        run(configure(training__max_steps=50, **overrides), tmp_path / n) for n in "ab"
    )
    assert first.meta["performance"]["ents_f"] > 0.95
    torch.testing.assert_close(toy.weights(first), toy.weights(second), atol=0, rtol=0)


def test_swapped_into_the_config_of_ner(configure, tmp_path):
    config = spacy.cli.init_config(lang="en", pipeline=["ner"])
    config["components"]["ner"] = {"factory": "crf_ner"}
    nlp = run(
        configure(text=config.to_str(), training__max_steps=80, training__eval_frequency=80),
        tmp_path,
    )
    assert nlp.meta["performance"]["ents_f"] > 0.95
    assert nlp(toy.TEXTS[0]).ents[0]._.crf_confidence > 0.5


@pytest.mark.parametrize("frozen", [True, False])
def test_sourced(configure, tmp_path, model_path, trained, frozen):
    config = configure(training__max_steps=3)
    config["components"] = {
        "crf_ner": {"source": str(model_path)},
        "other": {"factory": "crf_ner", "model": toy.SMALL},
    }
    config["nlp"]["pipeline"] = ["crf_ner", "other"]
    config["training"].update(
        frozen_components=["crf_ner"] * frozen, annotating_components=["crf_ner"]
    )
    run(config, tmp_path)
    nlp = spacy.load(tmp_path / "model-last")
    assert (
        torch.equal(toy.weights(nlp)["transitions"], toy.weights(trained)["transitions"]) == frozen
    )
    # The second pipe was handed the first one's entities as presets, in training as in use.
    assert nlp.evaluate(toy.examples(nlp))["ents_r"] == 1


def test_init_with_a_source_keeps_the_rest_of_the_pipeline(cli, tmp_path, model_path):
    source = spacy.blank("de")
    source.tokenizer.add_special_case("abcd", [{"ORTH": "ab"}, {"ORTH": "cd"}])
    source.add_pipe("sentencizer")
    source.add_pipe("crf_ner", "ner", source=spacy.load(model_path))
    source.add_pipe("entity_ruler").add_patterns([{"label": "CODE", "pattern": "cd"}])
    source.to_disk("source")
    cli("init", "more.cfg", "--source", "source")
    data = str(toy.save("data.spacy", toy.MARKED))
    overrides = {"paths.train": data, "paths.dev": data, "training.max_steps": 3}
    nlp = run(spacy.util.load_config("more.cfg", overrides=overrides), tmp_path / "out")
    assert (nlp.lang, nlp.pipe_names) == ("de", source.pipe_names)
    assert nlp.get_pipe("entity_ruler").labels == ("CODE",)
    assert len(nlp("abcd")) == 2
    assert not torch.equal(*(toy.weights(each, "ner")["transitions"] for each in (nlp, source)))
    assert "nowhere: no such" in cli("init", "other.cfg", "--source", "nowhere", status=1)


def test_init_with_a_source_teaches_a_new_label(cli, tmp_path, model_path):
    marked = [
        f"{name} moved to Oslo in [{year}|DATE] ." for name in toy.PEOPLE for year in (99, 1905)
    ]
    docs = [example.reference for example in toy.examples(spacy.blank("en"), marked)]
    for doc in docs:
        set_annotated_labels(doc, ["DATE"])
    DocBin(docs=docs).to_disk("dates.spacy")
    cli("init", "more.cfg", "--source", model_path)
    paths = {"paths.train": "dates.spacy", "paths.dev": "dates.spacy"}
    nlp = run(spacy.util.load_config("more.cfg", overrides=paths), tmp_path / "out")
    found = toy.entities(nlp("Chloe moved to Oslo in 1971 ."))
    assert found == [("Chloe", "PER"), ("Oslo", "LOC"), ("1971", "DATE")]


def student_plan(pseudo_tokens, gold_tokens, device="cpu"):
    config = spacy.util.load_config_from_str(render_config("en"))
    config["initialize"]["after_init"]["device"] = device
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    plan = plan_student(nlp, pseudo_tokens, gold_tokens, None)
    return plan, nlp.config["training"]["optimizer"]["learn_rate"]


@pytest.mark.parametrize(
    ("pseudo_tokens", "gold_tokens"), [(500, 0), (10**6, 10**4), (10**8, 10**5), (10, 10**5)]
)
def test_a_student_reads_all_of_the_text_and_the_gold_many_times(pseudo_tokens, gold_tokens):
    plan, rate = student_plan(pseudo_tokens, gold_tokens)
    tokens = plan.steps * plan.batch_tokens
    assert tokens * (1 - plan.gold_share) >= pseudo_tokens
    assert tokens * plan.gold_share >= 15.9 * gold_tokens
    assert rate["total_steps"] == plan.steps


def test_on_a_gpu_a_student_gets_fewer_and_larger_batches_at_a_higher_rate():
    (cpu, cpu_rate), (gpu, gpu_rate) = (student_plan(10**8, 0, on) for on in ("cpu", "gpu"))
    assert gpu.batch_tokens == 6 * cpu.batch_tokens
    assert gpu.steps == pytest.approx(cpu.steps / 6, abs=1)
    assert gpu_rate["peak_rate"] > cpu_rate["peak_rate"]
