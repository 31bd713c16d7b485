import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import stats

import hilbert

NAN = np.nan


@pytest.fixture
def laws(load):
    return load("Prelude.Distributions")


def test_tails_and_quantiles_keep_their_digits(laws):
    z, p = np.array([-np.inf, -3, 0, 1.5, 30, np.inf]), np.array([0, 1e-200, 0.025, 0.5, 1 - 1e-12, 1])
    assert_close(laws.normalTail(z), stats.norm.sf(z), atol=0)
    assert_close(laws.normalQuantile(p), stats.norm.ppf(p), atol=0)
    assert_close(laws.chiSquareTail([-1, 0, 4, 900], 2), np.exp([0, 0, -2, -450]), atol=0)


def test_normal_table(laws):
    x, means, variances = np.array([0.3, NAN, -40, 1e9]), [0, 1e9 + 1], [1e-3, 4]
    assert_close(
        laws.normalLogEm(x, means, variances), np.nan_to_num(stats.norm.logpdf(x[:, None], means, [1e-3**0.5, 2]))
    )


def test_poisson_table_with_a_rate_of_zero(laws):
    counts, rates = np.array([0, 3, NAN, 2000]), [0, 2.5, 1900]
    expected = stats.poisson.logpmf(counts[:, None], rates)
    assert_close(laws.poissonLogEm(counts, rates), np.where(np.isnan(expected), 0, expected))


def exact_poisson(count, rate):
    """In 400 digits, with ln k! summed outright or, from 2,000 up, by Stirling's series."""
    with localcontext(prec=400):
        k, rate = Decimal(count), Decimal(rate)
        if k < 2000:
            return float(k * rate.ln() - rate - Decimal(math.factorial(int(k))).ln())
        log_factorial = k * k.ln() - k + (Decimal(math.tau) * k).ln() / 2 + 1 / (12 * k) - 1 / (360 * k**3)
        return float(k * rate.ln() - rate - log_factorial)


@pytest.mark.parametrize("count", [0, 1, 99, 100, 1001, 1e6, 1e9, 1e12, 5e15, 1e300])
def test_poisson_table_keeps_its_digits_at_any_count(laws, count):
    rates = [1e-300, 0.5, count + 3 * count**0.5 + 1, *(max(count, 1) * np.array([0.5, 0.98, 0.981, 1, 1.03, 1e6]))]
    table = laws.poissonLogEm([count, NAN, 1e4], [0, *rates])
    assert_close(table[0], [-np.inf if count else 0, *(exact_poisson(count, rate) for rate in rates)], rtol=1e-12)
    assert not table[1].any()


def test_categorical_table(laws):
    table = laws.categoricalLogEm([2, NAN, 0], [[0.5, 0.5, 0], [0.1, 0.2, 0.7]])
    assert_close(np.exp(table), [[0, 0.7], [1, 1], [0.5, 0.1]])


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-9, 1, 1e12]])
def test_multivariate_table_uses_the_entries_that_were_seen(laws, units):
    rng, units = np.random.default_rng(0), np.array(units, float)
    x, means, roots = rng.normal(size=(5, 3)), rng.normal(size=(2, 3)), rng.normal(size=(2, 3, 5))
    covariances = roots @ roots.mT
    x[1], x[2, 0], x[3, 1:] = NAN, NAN, NAN
    expected = np.zeros((5, 2))
    for t, s in np.ndindex(5, 2):
        if (seen := ~np.isnan(x[t])).any():
            law = stats.multivariate_normal(means[s, seen], covariances[s][np.ix_(seen, seen)])
            expected[t, s] = law.logpdf(x[t, seen]) - np.log(units[seen]).sum()
    assert_close(laws.multiNormalLogEm(x * units, means * units, covariances * np.outer(units, units)), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("normalLogEm", ([0, np.inf], [0], [1]), "position 1, where x is"),
        ("normalLogEm", ([0], [0, 0], [1, 0]), "position 1, where variances is 0"),
        ("normalLogEm", ([0], [NAN], [1]), "means is"),
        ("poissonLogEm", ([1, 2.5], [1]), "position 1, where counts is 2.5"),
        ("poissonLogEm", ([-1], [1]), "position 0, where counts is -1"),
        ("poissonLogEm", ([1], [1, -1]), "position 1, where rates is -1"),
        ("categoricalLogEm", ([0, 2], [[0.5, 0.5]]), "position 1, where obs is 2"),
        ("categoricalLogEm", ([0], [[50, 50]]), "sum to 1"),
        ("multiNormalLogEm", ([[0, 0]], [[0, 0]] * 2, [np.eye(2), np.ones((2, 2))]), "covariances[1] must be positive"),
        ("multiNormalLogEm", ([[0, 0]], [[0, 0]], [[[1, 0.5], [0, 1]]]), "symmetric"),
        ("normalQuantile", ([0.5, 95],), "p is 95"),
        ("chiSquareTail", (1, 0), "df"),
    ],
)
def test_bad_input_is_refused_with_its_place(laws, name, arguments, words):
    assert words in refusal(getattr(laws, name), *arguments)


@pytest.mark.parametrize("family", ["Poisson(p)", "Binomial(n, p)", "NegativeBinomial(p, 1)", "BetaBinomial(n, p, 2)"])
def test_a_count_has_no_slope(family):
    source = f"fn f(v) ↦ let [k, n, p] ≔ v, d ≔ {family} in ∂ [d.logDensity(k), d.logCdf(k)] / ∂ v"
    slopes = hilbert.loads(f"open Prelude.Distributions {source}", engine="numpy").f([1, 3, 0.3])
    assert not slopes[:, :2].any() and slopes[:, 2].all()


def test_a_truncated_count_ends_at_whole_numbers():
    f = hilbert.loads("open Prelude.Distributions fn f(p) ↦ Truncated(Poisson(2), 0.5, 4.5).quantile(p)").f
    assert f([0, 0.5, 1]).tolist() == [1, 2, 4]
