"""Fits within domains, robust errors, profiles, and what follows a fit, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, assert_close, dataset, refusal
from scipy import optimize, special, stats

import hilbert

MODELS = """
open Prelude.LinearAlgebra
open Prelude.Optimize
def tallied(counts) ≔ p ↦ select(counts > 0, counts · ln(p), 0)
fn shares(counts: [m, k], profile) ↦
  maximumLikelihood(tallied(counts), zeros(m, k) + 1 / k, within ≔ Simplex, profile ≔ profile)
-- The nearest point of a domain.
fn nearest(target, start, domain) ↦
  maximumLikelihood(p ↦ −sum((p.x − target)²) / 2, { x ≔ start }, within ≔ { x ≔ domain })
fn line(y, x: [n, k], cluster?: labels) ↦
  maximumLikelihood(β ↦ −(y − x @ β)² / 2, zeros(k), robust ≔ 1, cluster ≔ cluster)
fn normal(y, atMost) ↦
  maximumLikelihood(p ↦ −(ln(p.v) + (y − p.μ)² / p.v) / 2, { μ ≔ 0, v ≔ 1 }, atLeast ≔ { v ≔ 0 },
                    atMost ≔ { μ ≔ atMost }, profile ≔ 1)
fn summed(y) ↦ maximumLikelihood(μ ↦ −sum((y − μ)²), 0, robust ≔ 1)
fn views(fit) ↦ derived(fit, p ↦ { sd ≔ sqrt(p.v), both ≔ [p.μ, p.μ · p.v] })
fn total(fit) ↦ derived(fit, p ↦ sum(p[0]))
fn moving(target) ↦ ∂ nearest(target, [0, 1, 2], Ordered).at.x / ∂ target
"""
Z = stats.norm.ppf(0.975)


@pytest.fixture(scope="module")
def models():
    return hilbert.loads(MODELS, engine="numpy")


@pytest.mark.parametrize(
    "counts", [[[3, 1, 4, 2]], [[0, 5, 0, 2], [7, 1, 0, 0]], [[9, 0, 0, 0], [0, 0, 0, 3]], [[0, 0, 2, 0], [1, 0, 8, 0]]]
)
def test_shares_reach_zero_wherever_it_stands(models, counts):
    fit, n = models.shares(counts, 0), np.sum(counts, axis=1, keepdims=True)
    p = counts / n
    assert_close(fit.at, p, atol=1e-8)
    assert ((fit.at == 0) == (p == 0)).all()
    assert_close(fit.stdErr, np.where((p > 0) & (p < 1), np.sqrt(p * (1 - p) / n), np.nan), rtol=1e-6)
    assert_close(fit.aic, 2 * 3 * len(p) - 2 * special.xlogy(counts, p).sum())
    assert not models.total(fit).stdErr > 1e-7


def test_a_row_without_data_is_named(models):
    assert "determine parameter[1, 1] and parameter[1, 2]:" in refusal(models.shares, [[1, 2, 3], [0, 0, 0]], 0)


def test_the_profile_of_a_share_is_the_binomial_one(models):
    counts = np.array([[0, 1, 6, 13]])
    fit = models.shares(counts, 1)
    for k, lower, upper in zip(counts[0], fit.lower[0], fit.upper[0], strict=True):
        ends = [upper, lower] if k else [upper]
        deviance = 2 * (stats.binom.logpmf(k, 20, k / 20) - stats.binom.logpmf(k, 20, ends))
        assert_close(deviance, [Z**2] * len(ends), rtol=1e-5)
    assert fit.lower[0, 0] == 0 and (fit.lower <= fit.at).all() and (fit.at < fit.upper).all()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_profile_of_a_normal_sample_in_any_units(models, unit):
    y = np.array([-3, -1, 0.5, 1.5, 2]) * unit
    fit, half = models.normal(y, np.inf), y.std() * np.sqrt(np.expm1(Z**2 / 5))
    ratios = [optimize.brentq(lambda r: 5 * (np.log(r) + 1 / r - 1) - Z**2, *ends) for ends in [(0.01, 1), (1, 100)]]
    assert_close(np.transpose([fit.lower, fit.upper]), [[-half, half], y.var() * np.array(ratios)], rtol=1e-5, atol=0)
    assert models.normal(y, 0.5 * unit).upper.μ == 0.5 * unit


def test_ordered_estimates_pool_where_the_data_fall(models):
    fit = models.nearest([1, 5, 3, 8], [0, 1, 2, 3], models.Ordered)
    assert_close([fit.at.x, fit.stdErr.x], [[1, 4, 4, 8], [1, 0.5**0.5, 0.5**0.5, 1]], rtol=1e-7)
    assert_close(models.moving([1, 5, 3]), [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]], atol=1e-7)


@pytest.mark.parametrize("rank", range(4))
def test_a_covariance_of_any_rank(models, rank):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        vectors, values = (
            np.linalg.qr(rng.normal(size=(3, 3)))[0],
            rng.uniform(0.5, 2, 3) * np.sign(rank - np.arange(3) - 0.5),
        )
        fit = models.nearest(vectors * values @ vectors.T, np.eye(3), models.Covariance)
        assert_close(fit.at.x, vectors * values.clip(0) @ vectors.T, atol=1e-7)
        assert np.isnan(fit.stdErr.x).all() == (rank == 0)


def test_a_first_variance_of_zero(models):
    fit = models.nearest([[-1, 0], [0, 2]], np.eye(2), models.Covariance)
    assert_close([fit.at.x[0, 0], fit.at.x[1, 1], fit.stdErr.x[1, 1]], [0, 2, 1], atol=1e-7)


def test_the_nearest_correlation_matrix(models):
    """The figures are from Higham's paper of 2002 on that problem."""
    fit = models.nearest([[1, 1, 0], [1, 1, 1], [0, 1, 1]], np.eye(3), models.Correlation)
    assert_close(fit.at.x, [[1, 0.7607, 0.1573], [0.7607, 1, 0.7607], [0.1573, 0.7607, 1]], atol=1e-4)
    assert_close(fit.aic, 6 - 2 * fit.logLikelihood)
    signs = np.outer([1, -1, 1], [1, -1, 1])
    assert_close(models.nearest(2 * signs, np.eye(3), models.Correlation).at.x, signs, atol=1e-7)


def test_robust_errors_of_a_regression_are_whites(models):
    lung = dataset("lung")
    x, y, groups = np.c_[np.ones_like(lung["age"]), lung["sex"]], np.log(lung["time"]), lung["age"]
    bread = np.linalg.inv(x.T @ x)
    scores = x * (y - x @ bread @ x.T @ y)[:, None]
    sums = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
    assert_close(models.line(y, x).covariance, bread @ scores.T @ scores @ bread, rtol=1e-7)
    assert_close(models.line(y, x, groups).covariance, bread @ sums.T @ sums @ bread, rtol=1e-7)
    assert "cluster is a vector of length 3, while n comes from terms" in refusal(models.line, y, x, [1, 2, 3])
    assert "a term for each row" in refusal(models.summed, y)


def test_a_panel_may_have_more_periods_than_clusters(models):
    rng, (states, years) = np.random.default_rng(6), np.divmod(np.arange(12 * 15), 15)
    x, y = np.c_[rng.normal(size=180), np.eye(15)[years, 1:], np.eye(12)[states]], rng.normal(size=180)
    influences = np.linalg.pinv(x) * (y - x @ np.linalg.lstsq(x, y)[0])
    errors = np.linalg.norm(influences @ np.eye(12)[states], axis=1)
    with pytest.warns(hilbert.HilbertWarning, match="to itself"):
        assert_close(models.line(y, x, states).stdErr, [*errors[:15], *[np.inf] * 12], rtol=1e-6)


def test_clusters_give_no_error_for_a_parameter_that_one_has_to_itself(models):
    rng, groups = np.random.default_rng(5), np.arange(60) % 6
    x, y = np.c_[2000 + rng.normal(size=60), np.eye(6)[groups]], rng.normal(size=60)
    within = x[:, 0] - np.bincount(groups, x[:, 0])[groups] / 10
    scores = np.bincount(groups, within * (y - x @ np.linalg.lstsq(x, y)[0]))
    with pytest.warns(hilbert.HilbertWarning, match="to itself"):
        fit = models.line(y, x, groups)
    assert_close(fit.stdErr, [np.linalg.norm(scores) / (within @ within), *[np.inf] * 6], rtol=1e-6)
    pair = hilbert.loads("open Prelude.Optimize fn f(fit) ↦ derived(fit, β ↦ [2 · β[0], β[0] + β[1]])").f
    assert_close(pair(fit).stdErr, [2 * fit.stdErr[0], np.inf])
    assert "no robust errors" in refusal(models.line, y, x[:, 1:], groups)
    assert "too few" in refusal(models.line, y, rng.normal(size=(60, 7)), groups)


def test_the_delta_method_on_a_saved_fit(models, tmp_path):
    y = np.array([1.0, 2, 4, 9])
    hilbert.save(models.normal(y, np.inf), tmp_path / "fit.json")
    found, v = models.views(hilbert.read(tmp_path / "fit.json")), y.var()
    assert_close([found.at.sd, found.stdErr.sd], [v**0.5, (v / 8) ** 0.5], rtol=1e-6)
    assert_close(found.stdErr.both, np.sqrt([v / 4, v**3 / 4 + 16 * v**2 / 2]), rtol=1e-6)
    assert_close(found.upper.both, found.at.both + Z * found.stdErr.both)
    held = models.views(models.normal(y, 3))
    assert_close(held.stdErr.both, [np.nan, 3 * np.mean((y - 3) ** 2) / 2**0.5], rtol=1e-6)


def test_the_delta_method_on_a_regression_of_the_prelude():
    contrast = hilbert.loads("open Prelude.Optimize fn f(fit) ↦ derived(fit, β ↦ β[1] − β[0])").f
    assert_close(contrast({"coef": [1, 4], "covariance": [[3, 1], [1, 3]]})[:2], [3, 2])


def test_a_profile_may_have_no_end():
    source = "maximumLikelihood(p ↦ −(y − p.a · x / (p.k + x))² / 2, { a ≔ 5, k ≔ 1 }, atLeast ≔ 0, profile ≔ 1)"
    fit = hilbert.loads(f"open Prelude.Optimize fn f(y, x) ↦ {source}", engine="numpy").f(
        [1, 2.2, 2.6, 3.6], [1, 2, 3, 4]
    )
    assert (fit.lower.k, *fit.upper) == (0, np.inf, np.inf)


def test_a_profile_warns_of_a_higher_peak():
    source = "open Prelude.Optimize fn f(start) ↦ maximumLikelihood(x ↦ x / 4 − (x² − 1)² / 2, start, profile ≔ 1)"
    with pytest.warns(hilbert.HilbertWarning, match="higher likelihood"):
        hilbert.loads(source, engine="numpy").f(-1)


def test_a_likelihood_ratio(models):
    small, large = {"logLikelihood": -10, "aic": 22}, {"logLikelihood": -7.5, "aic": 23}
    assert_close(models.likelihoodRatio(small, large), [5, 3, stats.chi2.sf(5, 3)])
    assert "the first has 4 and the second 1" in refusal(models.likelihoodRatio, large, small)
    with pytest.warns(hilbert.HilbertWarning, match="robust"):
        models.likelihoodRatio(small, large | {"robust": True})
    assert "fits worse" in refusal(models.likelihoodRatio, small, {"logLikelihood": -11, "aic": 30})
    assert "subjects" in refusal(models.likelihoodRatio, small | {"subjects": 9}, large | {"subjects": 8})


def test_a_likelihood_ratio_allows_for_a_bound(models):
    small, effects = {"logLikelihood": -10, "aic": 22}, {"effects": {"at": np.zeros(5)}}
    one, two, none = (
        {"logLikelihood": -10 + gain, "aic": 22 + 2 * (df - gain)} for gain, df in [(2, 1), (2, 2), (0, 1)]
    )
    assert_close(models.likelihoodRatio(small, one | effects).pValue, stats.norm.sf(2))
    assert_close(models.likelihoodRatio(small, two, onBound=1).pValue, stats.chi2.sf(4, [1, 2]).mean())
    assert_close(models.likelihoodRatio(small | effects, one | effects).pValue, stats.chi2.sf(4, 1))
    assert_close(models.likelihoodRatio(small, none | effects).pValue, 1)
    assert_close(models.likelihoodRatio(small, one | {"effects": [1, 2]}).pValue, stats.chi2.sf(4, 1))


def test_a_fit_counts_its_observations_where_its_formula_shows_them():
    module = hilbert.loads(
        """open Prelude.RandomEffects
        fn summed(y) ↦ maximumLikelihood(μ ↦ (y[:1] ∼ Normal(μ, 2)) + sum([y[1:] − μ ∼ Normal(0, 1)]), 0)
        fn terms(y) ↦ maximumLikelihood(p ↦ −(y − p[0] − p[1] · positions(y))², [0, 0])
        fn byHand(y) ↦ maximumLikelihood(μ ↦ (y ∼ Normal(μ, 1)) + sum(μ · y), 0)
        fn mixed(y) ↦ fitMixed((μ, u) ↦ sum([u[1:] − u[:1] ∼ Normal(0, 1), y ∼ Normal(μ + sum(u), 1),
                                             u ∼ Normal(0, 1)]),
                               0, zeros(2))""",
        engine="numpy",
    )
    y = [1, 4, 2, 6]
    assert_close(
        [fit(y).observed for fit in (module.summed, module.terms, module.byHand, module.mixed)], [4, 4, np.nan, 4]
    )
    assert "numbers of observations" in refusal(module.likelihoodRatio, module.summed(y), module.terms(y[:3]))


def test_a_level_prints_with_its_parameter():
    source = 'fn f(g: [n] in G) ↦ { at ≔ { μ ≔ zeros(G), σ ≔ 1 }, _summary ≔ "at" }'
    assert list(hilbert.loads(source).f(["a", "b"]).to_pandas().index) == ["μ[a]", "μ[b]", "σ"]


def test_what_is_derived_keeps_the_level_of_its_fit():
    lung = pd.read_csv(DATA / "lung.csv")
    source = "fn fit(level) ↦ maximumLikelihood(μ ↦ −μ² / 2, 1, level ≔ level)  def same(x) ≔ x"
    own = hilbert.loads(f"open Prelude.Optimize open Prelude.Survival {source}", engine="numpy")
    fit = own.fit(0.5)
    assert_close([own.derived(fit, own.same).upper, own.derived(fit, own.same, 0.95).upper], [stats.norm.ppf(0.75), Z])
    cox = own.cox(lung.time, lung.event, lung[["age"]], level=0.5)
    assert_close(np.exp(own.derived(cox, own.same).upper), cox.upper)
    assert "several fits" in refusal(own.derived, {"at": [1, 2], "covariance": [[[1]], [[1]]]}, own.same)
    assert "a CSV file" in refusal(own.derived, {"at": [1, 2]}, own.same)


@pytest.mark.parametrize(
    ("small", "large", "message"),
    [
        ({"events": 5}, {"events": 6}, "numbers of events"),
        ({"observed": 5}, {"observed": 6}, "numbers of observations"),
        ({"family": 0}, {"family": 1}, "different families"),
        ({"baseline": 0, "nullLogLikelihood": -11}, {"family": 0}, "different families"),
        ({"baseline": 0, "nullLogLikelihood": -11}, {"baseline": 0, "nullLogLikelihood": -9}, "strata"),
    ],
)
def test_a_likelihood_ratio_refuses_fits_that_cannot_be_nested(models, small, large, message):
    fits = small | {"logLikelihood": -10, "aic": 22}, large | {"logLikelihood": -7.5, "aic": 23}
    assert message in refusal(models.likelihoodRatio, *fits)


@pytest.mark.parametrize("robust", [0, 1])
def test_a_likelihood_ratio_warns_if_either_fit_is_robust(robust):
    smaller, larger = {"logLikelihood": -10, "aic": 22}, {"logLikelihood": -7, "aic": 20}
    with pytest.warns(hilbert.HilbertWarning, match="robust"):
        hilbert.load("Prelude.Optimize").likelihoodRatio(smaller | {"robust": robust}, larger | {"robust": 1 - robust})
