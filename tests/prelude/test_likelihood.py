import functools
import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, assert_close, dataset, loop_names, refusal
from scipy import special, stats

import hilbert

MODELS = """
open Prelude.Optimize
def gaussian(p, y) ≔ −sum(ln(2 · π · p.v) + (y − p.μ)² / p.v) / 2
fn normal(y, atMost?, level ≔ 0.95) ↦ maximumLikelihood(gaussian, { μ ≔ 0, v ≔ 1 }, y, { v ≔ 0 }, atMost, level)
fn logistic(x: [n, k], y) ↦
  maximumLikelihood(p ↦ let η ≔ x @ p.β in sum(y · η − ln(1 + exp(η))), { β ≔ zeros(k) })
-- Studies with known variances, which differ further by the variance τ^power.
fn pooled(y, v, power) ↦
  maximumLikelihood(p ↦ gaussian({ μ ≔ p.μ, v ≔ v + p.τ^power }, y), { μ ≔ 0, τ ≔ 1 }, atLeast ≔ { τ ≔ 0 })
fn counts(x: [n, k], y) ↦
  maximumLikelihood(p ↦ let η ≔ p.a + x @ p.β in sum(y · η − exp(η)), { a ≔ 0, β ≔ zeros(k) })
fn product(y) ↦ maximumLikelihood(p ↦ gaussian({ μ ≔ p.a · p.b, v ≔ p.v }, y), { a ≔ 1, b ≔ 2, v ≔ 1 })
fn vanishing(y) ↦
  maximumLikelihood(p ↦ −sum((y − p.a · exp(−p.b · positions(y)))²), { a ≔ 1, b ≔ 1 }, atLeast ≔ { a ≔ 0, b ≔ 0.01 })
fn blunt(y) ↦ maximumLikelihood(p ↦ 1 − sum((y − p.c)^4), { c ≔ 0 })
fn errorSlope(y) ↦ ∂ normal(y).stdErr.μ / ∂ y
fn laplace(y) ↦ maximumLikelihood(p ↦ −sum(abs(y − p.centre)), { centre ≔ 0.1 })
fn sensitivity(y) ↦ ∂ normal(y).at.v / ∂ y
"""


@pytest.fixture(scope="module")
def models():
    return hilbert.loads(MODELS, engine="numpy")


def trial(columns):
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(400, columns))
    return x, rng.random(400) < special.expit(x[:, 0] - x[:, 1])


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_a_normal_sample_in_any_units(models, unit):
    y = dataset("nile")["flow"] * unit
    fit, errors = models.normal(y, level=0.9), np.array([y.std() / 10, y.var() * np.sqrt(2) / 10])
    assert_close([fit.at, fit.stdErr], [[y.mean(), y.var()], errors], rtol=1e-7, atol=0)
    assert_close([fit.lower, fit.upper], stats.norm.interval(0.9, fit.at, errors), rtol=1e-7, atol=0)
    assert_close(fit.covariance / np.outer(errors, errors), np.eye(2), atol=1e-7)
    assert_close(fit.aic, 4 - 2 * stats.norm.logpdf(y, y.mean(), y.std()).sum())


@pytest.mark.parametrize("columns", [3, 20])
def test_logistic_regression_against_the_score_and_information(models, columns):
    (x, y), units = trial(columns), 10.0 ** np.linspace(-6, 6, columns)
    fit = models.logistic(x * units, y)
    chance = special.expit(x @ (fit.at.β * units))
    assert_close(x.T @ (y - chance), np.zeros(columns), atol=1e-6)
    assert_close(fit.covariance * np.outer(units, units), np.linalg.inv(x.T * chance * (1 - chance) @ x), rtol=1e-6)


def test_a_sample_whose_spread_is_in_its_last_digits(models):
    y = 1.7e9 + np.random.default_rng(0).normal(0, 0.01, 100)
    fit = models.normal(y)
    assert_close([(fit.at.μ - 1.7e9), fit.stdErr.μ], [(y - 1.7e9).mean(), y.std() / 10], rtol=1e-3)


def test_an_estimate_on_its_bound_is_held_fixed(models):
    y = dataset("nile")["flow"]
    fit, v = models.normal(y, {"μ": 900}), np.mean((y - 900) ** 2)
    assert fit.at.μ == 900
    assert_close([fit.stdErr, fit.upper], [[np.nan, v * 0.02**0.5], [np.nan, v + 1.959964 * v * 0.02**0.5]], rtol=1e-6)


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_variance_whose_best_value_is_zero(models, power):
    y, v = np.array([1.0, 1.2, 0.9, 1.1]), np.array([1, 2, 1, 0.5])
    fit = models.pooled(y, v, power)
    assert fit.at.τ == 0 and fit.iterations < 20
    assert_close([fit.at.μ, *fit.stdErr], [np.average(y, weights=1 / v), (1 / v).sum() ** -0.5, np.nan], rtol=1e-7)


def test_no_answer_is_an_error_that_names_the_parameters(models):
    x, y = trial(3)
    table = pd.DataFrame(x, columns=["age", "dose", "sex"])
    assert "no maximum in β[`rare`]:" in refusal(models.logistic, table.assign(rare=y & (x[:, 0] > 1)), y)
    assert " maximum in β[0]" in refusal(models.logistic, (x + np.sign(x)) * 1e5, x[:, 0] > 0)
    assert "determine β[`age`] and β[`months`]:" in refusal(models.logistic, table.assign(months=12 * table.age), y)
    assert "determine β[`none`]:" in refusal(models.logistic, table.assign(none=0), y)
    assert "determine a and b:" in refusal(models.product, x[:, 0] + 5)
    assert "determine b:" in refusal(models.vanishing, [-1, -2, -1])
    assert "determine c:" in refusal(models.blunt, [1, 1])
    assert "at the bound of v" in refusal(models.normal, [3, 3, 3])
    assert "centre is at a kink" in refusal(models.laplace, [1, 2.5, 7])


# Each has a simpler model as its limit at a = 0, where its formula is 0 / 0 or ∞ − ∞, and data that favour that limit.
LIMITS = {
    "negative binomial": (
        "let θ ≔ 1 / p.a in lnGamma(y + θ) − lnGamma(θ) − lnGamma(y + 1)"
        " + θ · ln(θ / (θ + p.μ)) + y · ln(p.μ / (θ + p.μ))",
        lambda rng, n: rng.binomial(5, 0.6, n),
        lambda y: (y.mean(), np.sqrt(y.mean() / len(y)), stats.poisson.logpmf(y, y.mean()).sum()),
    ),
    "Box and Cox": (
        "(p.a − 1) · ln(y) − (ln(2 · π) + ((y^p.a − 1) / p.a − p.μ)²) / 2",
        lambda rng, n: np.exp(rng.gamma(2, 1.5, n)),
        lambda y: (np.log(y).mean(), len(y) ** -0.5, stats.lognorm.logpdf(y, 1, 0, stats.gmean(y)).sum()),
    ),
    "Gompertz": (
        "−ln(p.μ) + p.a · y − (exp(p.a · y) − 1) / p.a / p.μ",
        lambda rng, n: rng.weibull(0.5, n),
        lambda y: (y.mean(), y.mean() / np.sqrt(len(y)), stats.expon.logpdf(y, 0, y.mean()).sum()),
    ),
}


@functools.cache
def limit_fit(terms):
    fit = f"maximumLikelihood(p ↦ sum({terms}), {{ μ ≔ 1, a }}, atLeast ≔ {{ μ ≔ 0, a ≔ least }})"
    return hilbert.loads(f"open Prelude.Optimize fn f(y, a, least) ↦ {fit}").f


@pytest.mark.parametrize("name", LIMITS)
def test_a_maximum_in_the_limit_at_a_bound_is_not_lost_in_rounding(name):
    terms, draw, limit = LIMITS[name]
    fit = limit_fit(terms)
    for seed in range(8):
        y = draw(np.random.default_rng(seed), [15, 100, 400][seed % 3])
        found, (mean, error, score) = fit(y, [1, 0.3][seed % 2], 0), limit(y)
        assert found.at.a == 0 and np.isnan(found.stdErr.a)
        assert_close([found.at.μ, found.stdErr.μ], [mean, error], rtol=1e-3)
        assert_close(found.logLikelihood, score, rtol=0, atol=1e-3)


def test_a_limit_at_a_bound_where_the_likelihood_is_steep():
    """A millionth inside the bound, the likelihood is already well below its limit."""
    terms, _, limit = LIMITS["negative binomial"]
    y = np.random.default_rng(0).binomial(400, 0.8, 150)
    found = limit_fit(terms)(y, 1, 0)
    assert found.at.a == 0
    assert_close([found.at.μ, found.stdErr.μ, found.logLikelihood], limit(y), rtol=1e-3)


def test_a_peak_that_rounding_makes_on_a_bound_is_not_believed():
    terms, draw, limit = LIMITS["Box and Cox"]
    y = draw(np.random.default_rng(110), 400)
    found = limit_fit(terms)(y, 1, 0)
    assert_close([found.at.μ, found.stdErr.μ, found.logLikelihood], limit(y), rtol=1e-4)


def test_curvature_that_is_only_rounding_gives_no_errors():
    source = f"fn f(y) ↦ maximumLikelihood(p ↦ sum({LIMITS['negative binomial'][0]}), {{ μ ≔ 1, a ≔ 1 }})"
    fit = hilbert.loads(f"open Prelude.Optimize {source}", engine="numpy").f
    assert "rounding hides the likelihood's shape in a:" in refusal(fit, [1, 2, 3, 2, 2, 3, 1, 2, 4, 2])


@pytest.mark.parametrize(
    ("terms", "start", "y", "words"),
    [
        ("−abs(y − p.a) / 1e6", "{ a ≔ 1 }", [0.004, 0.005, 0.007], "a is at a kink"),
        (
            "−ln(p.a) − (y − p.b · positions(y))² / p.a² / 2",
            "{ a ≔ 1, b ≔ 1 }",
            [0, 2, 4, 6],
            "limit at the bound of a",
        ),
        (
            "ln(exp(−(y − p.b)² / p.a / 2) / sqrt(p.a) + exp(−y² / 2))",
            "{ a ≔ 0.5, b ≔ 9 }",
            [-1, 0.3, 0.5, 1, 9.5],
            "limit at the bound of a",
        ),
    ],
)
def test_a_kink_or_a_pole_near_a_bound_is_not_taken_for_a_limit(terms, start, y, words):
    source = f"fn f(y) ↦ maximumLikelihood(p ↦ sum({terms}), {start}, atLeast ≔ {{ a ≔ 0 }})"
    assert words in refusal(hilbert.loads(f"open Prelude.Optimize {source}", engine="numpy").f, y)


def test_an_infinite_density_is_named_as_such():
    source = "fn f(y) ↦ maximumLikelihood(k ↦ sum((k − 1) · ln(y) − y − lnGamma(k)), 0.5, atLeast ≔ 0)"
    assert "is inf, because ln(0) is -inf (at position 1, where y is 0)" in refusal(
        hilbert.loads(f"open Prelude.Optimize {source}", engine="numpy").f, [0.3, 0, 2]
    )


def test_a_failed_check_is_the_error_at_the_start_and_a_wall_elsewhere():
    fit = hilbert.loads("""open Prelude.Optimize
        def ℓ(σ, y) ≔ require σ > 0 else "no spread" in −sum(ln(σ) + (y / σ)² / 2)
        fn fit(y, start) ↦ maximumLikelihood(ℓ, start, y)""").fit
    assert_close(fit([0.003, -0.003], 100).at, 0.003, rtol=1e-7)
    assert refusal(fit, [1, 2], -1) == "no spread"
    assert "failed a check; is a bound missing?" in refusal(fit, [0, 0], 1)
    assert "y is NaN (at position 1)" in refusal(fit, [1, np.nan], 1)


def test_refusals(models):
    assert "does not in μ" in refusal(models.normal, [1, 2], {"μ": -1})
    assert "atMost has a field mu" in refusal(models.normal, [1, 2], {"mu": 1})
    assert "level is 95" in refusal(models.normal, [1, 2], level=95)
    assert "at the start" in refusal(models.normal, [1, np.nan])


def test_an_estimate_varies_with_the_data(models):
    y = np.array([1, 2, 4, 9])
    assert_close(models.sensitivity(y), (y - 4) / 2, atol=1e-7)
    assert "stdErr" in refusal(models.errorSlope, y)


def test_it_prints_a_table(models):
    rows = [line.split() for line in str(models.normal([1, 3])).splitlines()]
    assert ["at", "stdErr", "lower", "upper"] in rows
    assert any(row[:2] == ["μ", "2"] for row in rows)


def test_the_garch_example_recovers_its_parameters():
    example = runpy.run_path(str(ROOT / "examples" / "garch.py"))
    fit, truth = example["fit"], [example[name] for name in ("OMEGA", "ALPHA", "BETA")]
    assert (np.less(fit.lower, truth) & np.less(truth, fit.upper)).all()


def test_the_hessian_of_a_regression_is_a_product_of_matrices(models):
    x, y = trial(20)
    assert "∂" not in loop_names(models.counts, x, y)
    fit, design = models.counts(x, y), np.c_[np.ones(400), x]
    rates = np.exp(fit.at.a + x @ fit.at.β)
    assert_close(fit.covariance, np.linalg.inv(design.T * rates @ design), rtol=1e-6)
