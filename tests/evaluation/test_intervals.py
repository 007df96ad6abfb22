"""The interval of F1, on documents drawn from a population whose F1 is known."""

import numpy as np
import pytest
from scipy.stats import bootstrap

from spacy_crf_ner.evaluation.intervals import difference_interval, f1_interval


def f1(counts):
    right, spurious, missed = counts.sum(0)
    return 2 * right / (2 * right + spurious + missed)


@pytest.mark.parametrize("documents", [3, 8, 40])
def test_it_holds_the_truth_when_errors_cluster_in_documents(documents):
    generator = np.random.default_rng(0)
    entities, ease = generator.poisson(20, 5000) + 1, generator.beta(6, 2, 5000)
    right = generator.binomial(entities, ease)
    population = np.stack([right, generator.binomial(entities - right, 0.6), entities - right], 1)
    bounds = np.array([f1_interval(generator.choice(population, documents)) for _ in range(300)])
    held = (bounds[:, 0] <= f1(population)) & (f1(population) <= bounds[:, 1])
    assert held.mean() >= 0.9
    assert np.mean(bounds[:, 1] - bounds[:, 0]) < 1.2 / documents**0.5


def test_ten_right_out_of_ten_is_not_certainty():
    wilson = 10 / (10 + 1.96**2)
    expected = 2 * wilson / (1 + wilson), 1
    assert f1_interval(np.array([[1, 0, 0]] * 10)) == pytest.approx(expected, abs=1e-4)


def test_one_document_says_nothing_of_the_next():
    assert f1_interval(np.array([[80, 10, 10], [0, 0, 0]])) == (0, 1)


def test_only_the_upper_end_allows_for_more_training_data():
    counts = np.random.default_rng(0).poisson([15, 4, 5], (50, 3))
    low, high = f1_interval(counts)
    assert f1_interval(counts, trained_share=0.25) == pytest.approx((low, (1 + high) / 2))


def test_the_interval_of_a_difference_is_scipys_paired_bootstrap():
    generator = np.random.default_rng(0)
    other = generator.poisson(generator.gamma(2, [3, 1, 1], (200, 3)))
    fixed = generator.binomial(other[:, 2], 0.1)
    counts = other + np.outer(fixed, [1, 0, -1])

    def difference(documents):
        (a, b, c), (x, y, z) = counts[documents].sum(0), other[documents].sum(0)
        return 2 * a / (2 * a + b + c) - 2 * x / (2 * x + y + z)

    expected = bootstrap([np.arange(200)], difference, n_resamples=2000, random_state=0)
    low, high = difference_interval(counts, other)
    assert (low, high) == pytest.approx(tuple(expected.confidence_interval), abs=0.002)
    assert low > 0
    assert f1_interval(counts)[0] < f1_interval(other)[1]  # Unpaired, the gain would not show.
    assert difference_interval(other, counts) == pytest.approx((-high, -low), abs=0.002)


def test_a_few_documents_prove_no_difference():
    right, wrong = np.tile([5, 0, 0], (6, 1)), np.tile([0, 0, 5], (6, 1))
    assert difference_interval(right, right) == (0, 0)
    assert difference_interval(right[:1], wrong[:1]) == (-1, 1)
    assert difference_interval(right[:5], wrong[:5])[0] == 0
    assert difference_interval(right, wrong)[0] > 0
    assert difference_interval(np.array([[0, 2, 0]]), np.array([[0, 0, 0]])) == (0, 0)
