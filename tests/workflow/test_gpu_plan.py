import pytest
from spacy.training.initialize import init_nlp
from thinc.api import Config

from spacy_crf_ner.model.devices import use_gpu
from spacy_crf_ner.workflow.presets import render_config
from tests import toy


@pytest.fixture
def plan(tmp_path):
    def make(min_steps, **settings):
        data = str(toy.save(tmp_path / "data.spacy", toy.MARKED * 5))
        settings = {"batch_words": 40, "min_steps": min_steps, **settings}
        overrides = {f"initialize.after_init.{name}": value for name, value in settings.items()}
        overrides |= {"paths.train": data, "paths.dev": data}
        config = Config().from_str(render_config("en"), overrides=overrides, interpolate=False)
        training = init_nlp(config).config["training"]
        rate = training["optimizer"]["learn_rate"]["peak_rate"]
        return training["batcher"]["size"], training["max_steps"], rate

    return make


def test_a_gpu_gets_fewer_and_larger_batches_at_a_higher_rate(plan, request):
    size, steps, rate = plan(min_steps=10)
    asked_for = plan(min_steps=10, device="gpu")
    request.getfixturevalue("second_device")
    use_gpu(0)
    gpu_size, gpu_steps, gpu_rate = plan(min_steps=10)
    assert (gpu_size, gpu_steps, gpu_rate) == asked_for
    assert gpu_size > 2 * size and gpu_rate > rate
    assert gpu_size * gpu_steps == pytest.approx(size * steps, rel=0.2)
    assert plan(min_steps=10, device="cpu") == (size, steps, rate)


def test_a_small_corpus_gets_the_same_plan_on_either_device(plan):
    assert plan(min_steps=3000, device="gpu") == plan(min_steps=3000, device="cpu")
