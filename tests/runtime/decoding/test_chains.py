"""Several chains in one lattice, against the enumeration of every joint path."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
import torch

from spacy_crf_ner.crf.lattice import Lattice
from spacy_crf_ner.runtime.decoding.chains import Chains
from spacy_crf_ner.runtime.decoding.decoder import Decoder
from spacy_crf_ner.runtime.decoding.probabilities import likely_spans, span_probabilities
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.kernels.lattice import HostScores
from spacy_crf_ner.runtime.scorer import merge_emissions
from spacy_crf_ner.runtime.spans import SpanArrays
from spacy_crf_ner.training.span_gold import levels
from spacy_crf_ner.training.targets import Targets, crf_loss

LABELS = ["A", "B", "A"]
OFFSETS = np.array([0, 3, 3, 5])
schemes = pytest.mark.parametrize("scheme", ["BIO", "BILUO"])


def arrays(spans):
    return SpanArrays(*np.array(list(spans), np.int64).reshape(-1, 3).T)


def random_scores(scheme, seed):
    block, random = len(scheme) - 1, np.random.default_rng(seed)
    shapes = (5, 1 + 3 * block), block + 1, (block + 1, block + 1), block + 1
    return HostScores(*(2 * random.normal(size=shape).astype(np.float32) for shape in shapes))


def readings(scores, scheme, chain, start, end):
    """Each set of spans that do not overlap, with its score in this chain."""
    every = list(combinations(range(start, end + 1), 2))
    for count in range(end - start + 1):
        for spans in combinations(every, count):
            if any(one[1] > other[0] for one, other in combinations(spans, 2)):
                continue
            tags = [0] * (end - start)
            for left, right in spans:
                tags[left - start : right - start] = [1] + [2] * (right - left - 1)
                if scheme == "BILUO":
                    tags[right - start - 1] = 3 if right - left > 1 else 4
            columns = [tag and chain * (len(scheme) - 1) + tag for tag in tags]
            score = scores.emissions[range(start, end), columns].sum(dtype=float)
            score += scores.start[tags[0]] + scores.transitions[tags[:-1], tags[1:]].sum()
            yield {(*span, chain) for span in spans}, score + scores.end[tags[-1]]


def joint_readings(scores, scheme, start, end):
    """The spans of all chains, each with its chain, and their probability."""
    each = [readings(scores, scheme, chain, start, end) for chain in range(len(LABELS))]
    found = [
        (set().union(*(spans for spans, _ in parts)), np.exp(sum(score for _, score in parts)))
        for parts in product(*each)
    ]
    total = sum(weight for _, weight in found)
    return [(spans, weight / total) for spans, weight in found]


def by_label(spans):
    return {(start, end, LABELS.index(LABELS[chain])) for start, end, chain in spans}


@schemes
@pytest.mark.parametrize("seed", range(4))
def test_decoding_and_probabilities(kernels, scheme, seed):
    scores, chains = random_scores(scheme, seed), Chains(LABELS, scheme)
    best, chances = set(), Counter()
    for bounds in ((0, 3), (3, 5)):
        found = joint_readings(scores, scheme, *bounds)
        best |= by_label(max(found, key=lambda reading: reading[1])[0])
        for spans, chance in found:
            chances.update(dict.fromkeys(by_label(spans), chance))
    lattice = Decoder(chains).lattice(scores, OFFSETS, None)
    assert chains.decode(kernels.best_path(lattice)).tuples() == sorted(best)
    for asked in (sorted(chances), [span for span in chances if span[0] > 2 and span[2] == 1]):
        found = span_probabilities(lattice, chains, arrays(asked), kernels)
        np.testing.assert_allclose(found, [chances[span] for span in asked], atol=1e-5)
    likely, _ = likely_spans(lattice, chains, 0.1, kernels)
    assert likely.tuples() == sorted(span for span in chances if chances[span] >= 0.1)


@pytest.mark.parametrize("seed", range(4))
def test_sureness_is_about_labels_and_not_about_chains(kernels, seed):
    scores, chains = random_scores("BIO", seed), Chains(LABELS, "BIO")
    chances = np.zeros((5, 2, 2))  # that a span of each label begins, or goes on, at each token
    for bounds in ((0, 3), (3, 5)):
        for spans, chance in joint_readings(scores, "BIO", *bounds):
            for place in {
                (token, label, int(token > start))
                for start, end, label in by_label(spans)
                for token in range(start, end)
            }:
                chances[place] += chance
    nested, flat = chances[:, 0], np.c_[chances[:, 1], 1 - chances[:, 1].sum(1)]
    marginals = kernels.posterior(Decoder(chains).lattice(scores, OFFSETS, None)).marginals
    expected = np.maximum(nested, 1 - nested).min(1) * flat.max(1)
    np.testing.assert_allclose(chains.token_confidence(marginals, 5), expected, atol=1e-5)


@schemes
def test_the_loss_is_the_negative_log_likelihood(scheme):
    scores, chains = random_scores(scheme, 0), Chains(LABELS, scheme)
    gold = {(0, 3, 0), (1, 2, 2), (1, 3, 1), (4, 5, 1)}
    chance = 1.0
    for start, end in ((0, 3), (3, 5)):
        here = {span for span in gold if start <= span[0] < end}
        chance *= sum(p for spans, p in joint_readings(scores, scheme, start, end) if spans == here)
    lattice = Lattice(*map(torch.tensor, scores), OFFSETS).under(chains.chain.legal)
    loss = crf_loss(lattice, Targets(None, chains.one_hot(arrays(gold), 5)), chains)
    assert loss.item() == pytest.approx(-np.log(chance), rel=1e-5)


@schemes
def test_each_chain_merges_its_pieces_as_a_flat_model_would(scheme):
    scores, chains = random_scores(scheme, 0), Chains(LABELS, scheme)
    starts, flat = np.array([0, 3, 5]), TagSet(["A"], scheme)
    merged = merge_emissions(scores.emissions, scores.transitions, starts, chains)
    for columns in chains.columns:
        alone = merge_emissions(scores.emissions[:, columns], scores.transitions, starts, flat)
        np.testing.assert_allclose(merged[:, columns], alone, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_spans_on_one_level_do_not_overlap_and_none_is_deeper_than_it_must_be(seed):
    random = np.random.default_rng(seed)
    spans = {(*sorted(random.choice(12, 2, replace=False)), random.integers(2)) for _ in range(15)}
    level = dict(zip(spans, levels(arrays(spans)), strict=True))
    for start, end, label in spans:
        others = [s for s in spans if s[0] < end and start < s[1] and s[2] == label]
        taken = [level[other] for other in others]
        assert taken.count(level[start, end, label]) == 1
        assert set(range(level[start, end, label])) <= set(taken)
