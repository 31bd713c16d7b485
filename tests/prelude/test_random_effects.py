"""Prelude.RandomEffects, against dense linear algebra and numerical integration."""

import functools

import numpy as np
import pytest
from helpers import assert_close, refusal
from matplotlib.figure import Figure
from scipy import integrate, optimize, special, stats

import hilbert
from hilbert.plot import draw

SOURCE = """
open Prelude.LinearAlgebra
open Prelude.RandomEffects
open Prelude.Workings.SparseCholesky

-- Each row has an effect from each column of `cells`, and each effect belongs to a `factor`.
fn factors(y: [n], x: [n, p], cells: [n, k], factor: [N]) ↦
  let joint(θ, u) ≔ sum([u ∼ Normal(0, θ.sd[factor]), y ∼ Normal(x @ θ.β + u[cells] @ ones(k), θ.σ)])
  in fitMixed(joint, { β ≔ zeros(p), sd ≔ ones(k), σ ≔ 1 }, zeros(N), atLeast ≔ { sd ≔ 0, σ ≔ 0 })

fn slopes(y: [n], x: [n], g: [n] in G) ↦
  let joint(p, u) ≔ sum([u ∼ MultiNormal([0, 0], p.Σ), y ∼ Normal(p.μ + u[g, 0] + u[g, 1] · x, p.σ)])
  in fitMixed(joint, { μ ≔ 0, Σ ≔ identity(2), σ ≔ 1 }, zeros(G, 2), atLeast ≔ { σ ≔ 0 }, within ≔ { Σ ≔ Covariance })

def chain(y: [T], sd, φ, h) ≔ −(h[0]² + sum((h[1:] − φ · h[:T − 1])²)) / (2 · sd²) − T · ln(sd) − sum((y − h)²) / 2

fn series(y: [T]) ↦
  fitMixed((p, h) ↦ chain(y, p.sd, p.φ, h), { sd ≔ 1, φ ≔ 0 }, zeros(T),
           atLeast ≔ { sd ≔ 0, φ ≔ −1 }, atMost ≔ { φ ≔ 1 })

fn bends(y: [T], φ) ↦
  let value ≔ logIntegral(h ↦ chain(y, 1, φ, h), zeros(T)), slope ≔ ∂ value / ∂ φ in [value, slope, ∂ slope / ∂ φ]

-- The effects are standard normal, and scaled by sd. A `leak` mixes up the groups' terms.
fn binary(y: [G, k], x: [G, k], nodes, leak ≔ 0) ↦
  let joint(p, z) ≔
    [let η ≔ p.β · x[j] + p.sd · z[j + leak · (j = 0)] in sum(y[j] · η − softplus(η)) − z[j]² / 2 for j]
  in fitMixed(joint, { β ≔ 0, sd ≔ 1 }, zeros(G), atLeast ≔ { sd ≔ 0 }, nodes ≔ nodes)

-- Neighbours interact only above 1, and c holds the coefficients of other shapes.
fn shaped(c, start: [n], tie ≔ 0) ↦
  logIntegral(u ↦ sum(c[0] · u + c[1] · u² + c[2] · u^4 + c[3] · exp(u))
                  − tie · sum(select(u[1:] > 1, (u[1:] − u[:n − 1])², 0)) / 2, start)

fn pairs(a, nodes) ↦
  let value ≔ logIntegral(u ↦ a · u.v − exp(u.v) − (u.w − u.v)² / 2, { v ≔ [0, 0], w ≔ [0, 0] }, nodes)
  in [value, ∂ value / ∂ a]

fn crowd(n) ↦ logIntegral(u ↦ −sum(u²) − sum(u)², zeros(n))

fn sparse(H: [n, n], v) ↦
  let graph ≔ interactions(marks ↦ marks @ abs(H) > 0, n, { from ≔ zeros(0), to ≔ zeros(0) }),
      plan ≔ planOf(graph, zeros(n) − 1), products ≔ −plan.directions @ H, factor ≔ factored(plan, products, zeros(n))
  in { logDeterminant ≔ factor.logDeterminant, solution ≔ solved(plan, factor, v), colours ≔ rows(products),
       variances ≔ −diagonalOf(plan, ∂ factor.logDeterminant / ∂ products), updates ≔ count(plan.updates.target) }
"""


@functools.cache
def models():
    return hilbert.loads(SOURCE, engine="numpy")


def assert_is_the_maximum(fit, log_likelihood, at, errors):
    """The reference's own Newton step from the estimates is negligible, and its curvature gives the same errors."""
    steps = np.diag(errors) / 500
    slope = np.array([log_likelihood(at + a) - log_likelihood(at - a) for a in steps]) * 250
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    bends = [[sum(i * j * log_likelihood(at + i * a + j * b) for i, j in signs) for a in steps] for b in steps]
    covariance = np.linalg.inv(-np.array(bends) * 250**2)
    assert_close(fit.logLikelihood, log_likelihood(at), atol=1e-5)
    assert_close(covariance @ slope, 0 * at, atol=1e-3)
    assert_close(np.sqrt(np.diag(covariance)), 1 + 0 * at, rtol=1e-3)


def design(*columns):
    sizes = [column.max() + 1 for column in columns]
    return np.column_stack(columns) + np.cumsum([0, *sizes[:-1]]), np.repeat(range(len(sizes)), sizes)


ROWS = np.arange(72)
SHUFFLED = np.random.default_rng(0).permutation(72)
DESIGNS = {
    "groups": design(SHUFFLED // 6),
    "nested": design(SHUFFLED // 12, SHUFFLED // 3),
    "three crossed": design(ROWS // 3, ROWS % 4, SHUFFLED % 7),
}


@pytest.mark.parametrize(("name", "unit"), [("groups", 1e6), ("nested", 1e-4), ("three crossed", 1)])
def test_normal_models_are_exact_in_any_units(name, unit):
    (cells, factor), rng = DESIGNS[name], np.random.default_rng(1)
    Z, x = np.eye(len(factor))[cells].sum(axis=1), np.column_stack([np.ones(72), 2000 + rng.normal(size=72)])
    y = unit * (x @ [5, 1] + Z @ rng.normal(0, 2, len(factor)) + rng.normal(size=72))
    fit = models().factors(y, x, cells, factor)

    def log_likelihood(θ):
        return stats.multivariate_normal(x @ θ[:2], Z * θ[2:-1][factor] ** 2 @ Z.T + θ[-1] ** 2 * np.eye(72)).logpdf(y)

    # The two coefficients are nearly collinear, so the reference is taken with the covariate centred.
    centred = np.eye(len(fit.covariance))
    centred[0, 1] = 2000
    at, errors = centred @ np.hstack(fit.at), np.sqrt(np.diag(centred @ fit.covariance @ centred.T))
    assert_is_the_maximum(fit, lambda θ: log_likelihood(np.linalg.solve(centred, θ)), at, errors)
    spread = np.linalg.inv(Z.T @ Z / fit.at.σ**2 + np.diag(fit.at.sd[factor] ** -2.0))
    assert_close(fit.effects.at, spread @ Z.T @ (y - x @ fit.at.β) / fit.at.σ**2, rtol=1e-6, atol=1e-6 * unit)
    assert_close(fit.effects.stdErr, np.sqrt(np.diag(spread)), rtol=1e-6)


def test_a_variance_of_zero_is_an_answer():
    y = 100 * (np.tile([-2, -1, 0, 0, 1, 2], 12) + ROWS // 6 / 100)
    fit = models().factors(y, np.ones((72, 1)), *design(ROWS // 6))
    assert fit.at.sd[0] == 0 and np.isnan(fit.stdErr.sd[0]) and not np.any(fit.effects)
    assert_close([fit.at.σ, fit.stdErr.σ], [y.std(), y.std() / 12], rtol=1e-4)
    assert_close(fit.logLikelihood, stats.norm(y.mean(), y.std()).logpdf(y).sum(), atol=1e-6)


def test_a_singular_covariance_is_an_answer():
    rng, g = np.random.default_rng(3), ROWS // 6
    x = rng.normal(size=72)
    y = 1000 * (3 + rng.normal(size=12)[g] * (1 - x / 2) + rng.normal(size=72))
    fit, Z = models().slopes(y, x, [f"g{k:02}" for k in g]), np.column_stack([np.ones(72), x])

    def deviance(θ):
        L = np.array([[θ[1], 0], [θ[2], θ[3]]])
        V = (g[:, None] == g) * (Z @ L @ L.T @ Z.T) + θ[4] ** 2 * np.eye(72)
        return (y / 1000 - θ[0]) @ np.linalg.solve(V, y / 1000 - θ[0]) + np.linalg.slogdet(2e6 * np.pi * V)[1]

    best = optimize.minimize(deviance, [3, 1, -0.5, 0.1, 1])
    assert abs(best.x[3]) < 1e-3
    assert_close(fit.logLikelihood, -best.fun / 2, atol=1e-5)
    assert_close(fit.at.Σ, 1e6 * np.outer(best.x[1:3], best.x[1:3]), rtol=1e-3)
    assert_close(fit.at.Σ[0, 1] ** 2, fit.at.Σ[0, 0] * fit.at.Σ[1, 1])
    assert fit.effects.to_pandas().index[1] == "g01"
    ax = draw(fit.effects, ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_xticklabels()] == [
        f"g{k:02}" for k in np.argsort(fit.effects.at[:, 0])
    ]
    assert_close(ax.lines[0].get_ydata(), np.sort(fit.effects.at[:, 0]))


def chain_likelihood(y, sd, φ):
    steps = np.linalg.inv(np.eye(len(y)) - φ * np.eye(len(y), k=-1))
    return stats.multivariate_normal(0 * y, sd**2 * steps @ steps.T + np.eye(len(y))).logpdf(y) + len(y) * np.log(
        2 * np.pi
    )


def test_a_chain_is_found_where_its_coefficient_is_zero():
    y = np.cumsum(np.random.default_rng(2).normal(size=70)) / 2 + np.random.default_rng(3).normal(size=70)
    fit = models().series(y)
    assert_is_the_maximum(fit, lambda θ: chain_likelihood(y, *θ), np.array(fit.at), np.array(fit.stdErr))
    low, middle, high = (chain_likelihood(y, 1, φ) for φ in (-1e-3, 0, 1e-3))
    assert_close(models().bends(y, 0), [middle, (high - low) / 2e-3, (high - 2 * middle + low) / 1e-6], rtol=1e-5)


def test_a_parameter_with_no_effect_has_no_estimate():
    y = np.random.default_rng(0).normal(size=30) / 5
    with pytest.warns(hilbert.HilbertWarning, match="φ"):
        fit = models().series(y)
    assert fit.at.sd == 0 and np.isnan(fit.at.φ)
    assert_close(fit.logLikelihood, chain_likelihood(y, 0, 0), atol=1e-5)


def binary_data():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(30, 4))
    return rng.random((30, 4)) < special.expit(x + 1.5 * rng.normal(size=(30, 1))), x


def test_quadrature_reaches_the_exact_likelihood():
    (y, x), z = binary_data(), np.linspace(-9, 9, 181)

    def log_likelihood(θ):
        η = θ[0] * x + θ[1] * z[:, None, None]
        terms = (y * η - np.logaddexp(0, η)).sum(axis=2) - z[:, None] ** 2 / 2
        return np.log(integrate.trapezoid(np.exp(terms), z, axis=0)).sum()

    fit = models().binary(y, x, 31)
    assert_is_the_maximum(fit, log_likelihood, np.array(fit.at), np.array(fit.stdErr))
    assert 0.01 < abs(models().binary(y, x, 1).at.sd - fit.at.sd) < 0.3


def test_quadrature_over_the_rows_of_a_record():
    exact = [2 * special.gammaln(5) + np.log(2 * np.pi), 2 * special.digamma(5)]
    assert_close(models().pairs(5, 25), exact, rtol=1e-5)
    assert_close(models().pairs(5, 1), [9 * np.log(5) - 10 + 2 * np.log(2 * np.pi), 2 * np.log(5) - 0.2])


@pytest.mark.filterwarnings("ignore::hilbert.HilbertWarning")
def test_an_integral_stands_in_a_posterior():
    source = """
        open Prelude.Bayes open Prelude.RandomEffects
        def joint(y, μ, u) ≔ sum([u ∼ Normal(μ, 1), y ∼ Binomial(1000, logit ≔ u)])
        fn f(y: [n]) ↦ posterior(μ ↦ logIntegral(u ↦ joint(y, μ, u), zeros(n)), 0, warmup ≔ 200, chains ≔ 1)"""
    y = np.array([500, 600, 700, 800])
    # So many trials all but fix each effect, and leave the mean of four normal draws.
    found = hilbert.loads(source).f(y)
    assert_close([found.mean, found.stdDev], [special.logit(y / 1000).mean(), 0.5], atol=0.08)


def test_a_structure_that_grows_is_found_at_the_answer():
    differences = np.diff(np.eye(40), axis=0)
    exact = 40 * (4.5 + np.log(2 * np.pi) / 2) - np.linalg.slogdet(np.eye(40) + differences.T @ differences)[1] / 2
    assert_close(models().shaped([3, -0.5, 0, 0], np.zeros(40), 1), exact)


def test_the_search_leaves_a_trough():
    assert_close(models().shaped([0, 2, -1, 0], [0]), 1 + np.log(2 * np.pi / 8) / 2)


@pytest.mark.parametrize("shape", [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0], [0, 0, 0, -1]])
def test_no_peak_is_an_error(shape):
    assert "no smooth peak" in str(refusal(models().shaped, shape, [0.5]))


def test_a_start_on_a_kink_is_no_peak():
    kinked = hilbert.loads(
        "open Prelude.RandomEffects fn f(c) ↦ logIntegral(u ↦ −abs(u − c) − (u − c)², c)", engine="numpy"
    )
    assert all("no smooth peak" in refusal(kinked.f, place) for place in (0, 3))


def test_refusals():
    (y, x), noise, one = binary_data(), np.random.default_rng(5).normal(size=72), np.ones((72, 1))
    groups = design(ROWS // 6)
    assert "do not determine β[0] and β[1]" in str(refusal(models().factors, noise, np.ones((72, 2)), *groups))
    assert "do not determine sd[0] and σ" in str(refusal(models().factors, noise, one, *design(ROWS)))
    assert "no maximum" in str(refusal(models().factors, ROWS // 6, one, *groups))
    assert "β" in str(refusal(models().binary, x > 0, x, 1))
    assert "term 0 depends on another row" in str(refusal(models().binary, y, x, 5, 1))
    assert "whole number" in str(refusal(models().binary, y, x, 2.5))
    assert "at most 2000" in str(refusal(models().crowd, 2500))


STEPS = np.arange(198)
PAIRS = np.random.default_rng(6).integers(0, 150, (2, 1500))
# Each has its pairs of neighbours, the most products and the most updates that it may take.
GRAPHS = {
    "triples": ([STEPS, STEPS - STEPS % 3 + (STEPS + 1) % 3], 3, 264),
    "second-order chain": ([np.r_[STEPS, STEPS], np.r_[STEPS + 1, STEPS + 2]], 5, 600),
    "nests": ([STEPS, 198 + STEPS // 6], 2, 198),
    "crossed": ([np.repeat(STEPS[:60], 20), 60 + np.tile(STEPS[:20], 60)], 21, 0),
    "two chains end to end": ([np.r_[STEPS, STEPS + 199, STEPS], np.r_[STEPS + 1, STEPS + 200, STEPS + 199]], 8, 4000),
    "tangle": (PAIRS, 150, 100_000),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_sparse_factors(name):
    ((rows, columns), colours, updates), rng = GRAPHS[name], np.random.default_rng(7)
    H = np.zeros((columns.max() + 1,) * 2)
    H[rows, columns] = rng.normal(size=len(rows))
    H += H.T + np.diag(1 + abs(H).sum(axis=0) + abs(H).sum(axis=1))
    v = rng.normal(size=len(H))
    found = models().sparse(H, v)
    assert_close(found.logDeterminant, np.linalg.slogdet(H)[1])
    assert_close(found.solution, np.linalg.solve(H, v))
    assert_close(found.variances, np.diag(np.linalg.inv(H)))
    assert found.colours <= colours and found.updates <= updates
