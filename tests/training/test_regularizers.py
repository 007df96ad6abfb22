"""Each technique does its job when it is set, and nothing when it is not."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from thinc.api import Model, fix_random_seed

from spacy_crf_ner.runtime.text.lexicon import UNKNOWN
from spacy_crf_ner.training.regularizers import Regularizers
from tests import toy

OFF = toy.NO_REGULARIZERS
RARE_ENTITIES = [f"{marked} {'and so on , ' * 10}" for marked in toy.MARKED]


class Step:
    """What one update, with only these techniques and no dropout, hands to the network."""

    def __init__(self, marked=toy.MARKED, drop=0.0, regularizers=OFF, **settings):
        nlp = toy.blank(regularizers={**regularizers, **settings})
        self.examples, pipe = toy.examples(nlp, marked), nlp.get_pipe("crf_ner")
        nlp.initialize(lambda: self.examples)
        self.module, self.tags = toy.module(nlp), pipe.decoder.tags
        self.module.register_forward_pre_hook(lambda _, given: setattr(self, "features", given[0]))
        fix_random_seed(0)
        with (
            patch.object(
                Model, "begin_update", autospec=True, side_effect=Model.begin_update
            ) as run,
            patch.object(pipe, "get_loss", wraps=pipe.get_loss) as get_loss,
        ):
            self.losses = pipe.update(self.examples, drop=drop)
        self.batch, self.targets = run.call_args.args[1].batch, get_loss.call_args.args[0].targets

    def marked(self):
        """Each Doc as the network reads it, with its gold entities, in `toy`'s notation."""
        words = self.batch.texts(slice(None))
        for start, end, label in self.tags.decode(self.targets.gold.argmax(1)).tuples():
            words[start] = f"[{words[start]}"
            words[end - 1] += f"|{self.tags.labels[label]}]"
        return [" ".join(part) for part in np.split(np.array(words), self.batch.offsets[1:-1])]


def test_with_none_the_network_reads_the_examples_as_they_are():
    step = Step(drop=0.3)
    assert step.marked() == toy.MARKED
    assert list(step.losses) == ["crf_ner"]
    assert len(step.features.offsets) == len(toy.MARKED) + 1
    assert UNKNOWN not in step.features.words[:, 0]


def test_mention_swap_puts_in_another_name_of_the_label_and_leaves_the_examples_alone():
    step = Step(mention_swap=1.0)
    changed = [new != old for new, old in zip(step.marked(), toy.MARKED, strict=True)]
    assert sum(changed) > len(changed) / 2
    assert set(step.marked()) <= set(toy.MARKED)
    assert (step.batch.gaps[1:, 0] == step.batch.gaps[:-1, 1]).all()
    assert [example.predicted.text for example in step.examples] == toy.TEXTS


def test_mention_swap_gives_a_name_one_substitute_throughout_a_doc():
    repeated = [f"[{name}|PER] met [{name}|PER]" for name in toy.PEOPLE * 5]
    swapped = Step(repeated, mention_swap=0.5).marked()
    assert swapped != repeated
    assert set(swapped) <= set(repeated)


def test_word_dropout_hides_rare_words_more_than_common_ones():
    rare = [f"the w{chr(97 + n // 26)}{chr(97 + n % 26)}x [Ada|PER]" for n in range(400)]
    features = Step(rare, word_dropout=1.0).features
    unknown = (features.words[features.word_of, 0] == UNKNOWN).view(-1, 3).float().mean(0)
    assert unknown.tolist() == pytest.approx([0, 0.5, 0], abs=0.08)


def test_join_docs_runs_neighbours_together():
    step = Step(join_docs=3)
    assert 2 < len(step.features.offsets) < len(toy.MARKED) / 2
    assert set(step.features.offsets) < set(step.batch.offsets)


def test_recasing_changes_only_the_case_of_some_docs():
    marked = Step(recasing=0.5).marked()
    assert [text.lower() for text in marked] == [text.lower() for text in toy.MARKED]
    assert 12 < sum(new != old for new, old in zip(marked, toy.MARKED, strict=True)) < 36


@pytest.mark.parametrize("task", ["next_word", "next_tag"])
def test_an_auxiliary_loss_is_reported_and_reaches_the_lstm(task):
    plain, once, twice = (Step(**{f"{task}_weight": weight}) for weight in (0, 1, 2))
    assert set(once.losses) == {"crf_ner", f"crf_ner_{task}"}
    assert twice.losses[f"crf_ner_{task}"] == pytest.approx(2 * once.losses[f"crf_ner_{task}"])
    gradients = [step.module.bilstm.directions[0].weight_hh_l0.grad for step in (plain, once)]
    assert not torch.allclose(*gradients)


def test_the_margin_raises_the_loss_where_entities_are_rare():
    plain, held = (Step(RARE_ENTITIES, margin=margin).losses["crf_ner"] for margin in (0, 3))
    assert held > plain + 10


@pytest.mark.parametrize("drop", [0.0, 0.3])
def test_one_that_has_no_setting_takes_its_default_with_or_without_dropout(drop):
    def losses(regularizers):
        return Step(RARE_ENTITIES, drop, regularizers).losses

    assert losses({}) == losses(Regularizers()._asdict()) != losses(OFF)


def test_some_techniques_start_at_a_fifth_of_their_strength():
    warming = Step(drop=0.5, recasing=1.0, next_tag_weight=1.0, warm_up_steps=100)
    assert warming.losses == Step(drop=0.1, recasing=0.2, next_tag_weight=0.2).losses


@pytest.mark.parametrize("settings", [{"mention_swaps": 0.1}, {"recasing": 2}, {"margin": "3"}])
def test_a_wrong_setting_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        toy.blank(regularizers=settings)


def test_split_docs_reads_documents_as_sentences_with_no_memory():
    documents = [" ".join(toy.MARKED[:24]), " ".join(toy.MARKED[24:])]
    whole, split = (Step(documents, split_docs=rate, join_docs=3) for rate in (0, 1))
    assert (whole.marked(), split.marked()) == (documents, toy.MARKED)
    assert whole.module.memory.gates.bias.grad.any()
    assert split.module.memory.gates.bias.grad is None
