import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import stats

import hilbert

COUNTERS = np.arange(20_000)


@pytest.fixture(scope="module")
def random():
    return hilbert.load("Prelude.Random", engine="numpy")


def test_continuous_draws_follow_their_distributions_independently(random):
    draws = [(random.normal(1, COUNTERS), stats.norm), (random.exponential(1, COUNTERS), stats.expon)]
    draws += [(random.gamma(seed, COUNTERS, a), stats.gamma(a)) for seed, a in enumerate([0.05, 1, 2.5, 1e12])]
    assert min(stats.kstest(sample, law.cdf).pvalue for sample, law in draws) > 0.001
    assert abs(stats.spearmanr([sample for sample, _ in draws], axis=1).statistic - np.eye(6)).max() < 0.03


@pytest.mark.parametrize("rate", [0.3, 9.9, 10, 47, 1000, 1e15])
def test_poisson_counts(random, rate):
    counts, jitter = random.poisson(2, COUNTERS, rate), np.random.default_rng(0).random(len(COUNTERS))
    law = stats.poisson(rate) if rate < 1e9 else stats.norm(rate, rate**0.5)
    assert counts.dtype == np.int64
    assert stats.kstest(jitter * law.cdf(counts) + (1 - jitter) * law.cdf(counts - 1), "uniform").pvalue > 0.001


def test_categories(random):
    weights = np.array([0, 2, 0, 5, 1, 0])
    drawn = random.categorical(3, COUNTERS, weights)
    assert set(drawn) == {1, 3, 4}
    assert stats.chisquare(np.bincount(drawn)[[1, 3, 4]], [5000, 12500, 2500]).pvalue > 0.001
    assert_close(random.categorical(3, COUNTERS, np.tile(weights, (len(COUNTERS), 1))), drawn)
    assert random.categorical(3, 17, weights) == drawn[17]


def test_a_draw_depends_on_its_own_arguments_alone(load, random):
    parameters = [0.5, 3, 80]
    for name in ("gamma", "poisson"):
        singly = [getattr(random, name)(4, k, parameter) for k, parameter in enumerate(parameters)]
        assert_close(getattr(load("Prelude.Random"), name)(4, range(3), parameters), singly)
    assert random.poisson(4, 0, 0) == 0


def test_refusals(random):
    assert "shape is 0" in refusal(random.gamma, 1, [0, 1], [1, 0])
    assert "rate" in refusal(random.poisson, 1, 0, -1)
    assert "seed" in refusal(random.gamma, np.nan, 0, 1)
    assert "sum" in refusal(random.categorical, 1, 0, [0, 0])
