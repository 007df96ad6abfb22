"""The auxiliary loss on tags, against a loop over tokens."""

import pytest
import torch
from torch.testing import assert_close

from spacy_crf_ner.model.network.auxiliary_losses import NextTagLoss
from tests import toy


@pytest.mark.parametrize("tags", [1, 9, 64, 133])
def test_each_direction_guesses_the_tag_that_it_has_not_read(tags):
    torch.manual_seed(0)
    guess, states = NextTagLoss(3), torch.randn(5, 6)
    emissions = torch.randn(5, tags, requires_grad=True)
    expected = 0
    for token, reading in enumerate(emissions.softmax(1)):
        guesses = [guess.next(states[token - 1, :3])] if token > 0 else []
        guesses += [guess.previous(states[token + 1, 3:])] if token < 4 else []
        for scores in guesses:
            expected -= reading @ scores.log_softmax(0)[torch.arange(tags) % 64]
    loss = guess(states, emissions)
    assert_close(loss, expected)
    loss.backward()
    assert emissions.grad is None


@pytest.mark.parametrize(("text", "learns"), [("[Ada|PER] moved", False), (toy.MARKED[0], True)])
def test_tags_are_guessed_only_with_several_labels(text, learns):
    nlp = toy.train(toy.blank(), [text], steps=0)
    losses = nlp.get_pipe("crf_ner").update(toy.examples(nlp, [text]), drop=0.1)
    assert (toy.module(nlp).next_tag.next.weight.grad is not None) == learns
    assert ("crf_ner_next_tag" in losses) == learns
