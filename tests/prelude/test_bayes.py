"""Posteriors beside closed forms, the sampler's exactness, and what is said where there is no good answer."""

import _thread
import re
import threading
import warnings

import numpy as np
import pytest
from arviz_stats.base import array_stats
from helpers import assert_close, refusal
from scipy import special, stats

import hilbert
from hilbert.python.reporting import Reporter

SOURCE = """
open Prelude.Bayes
open Prelude.LinearAlgebra
open Prelude.Workings.Nuts

-- A regression with a flat prior on β and on ln σ.
fn regression(x: [n, k], y, seed ≔ 0, draws ≔ 1000, warmup ≔ 1000, chains ≔ 4, level ≔ 0.95) ↦
  posterior(p ↦ −(n + 1) · ln(p.σ) − sum(((y − x @ p.β) / p.σ)²) / 2, { β ≔ zeros(k), σ ≔ 1 }, atLeast ≔ { σ ≔ 0 },
            seed ≔ seed, draws ≔ draws, warmup ≔ warmup, chains ≔ chains, level ≔ level)

fn bounded(first) ↦
  posterior(p ↦ −p.above + 2 · p.below + ln(p.w) @ [0, 1, 4] − p.c @ p.c / 2,
            { above ≔ first, below ≔ −2, between ≔ 2, fixed ≔ 7, w ≔ [0.3, 0.3, 0.4], c ≔ [0, 1] },
            atLeast ≔ { above ≔ 1, between ≔ 1, fixed ≔ 7 }, atMost ≔ { below ≔ −1, between ≔ 4, fixed ≔ 7 },
            within ≔ { w ≔ Simplex, c ≔ Ordered }, draws ≔ 3000)

def funnel(v, x) ≔ −v² / 18 − size(x) · v / 2 − sum(x²) · exp(−v) / 2

-- The log densities of a and b that `awkward` chooses among.
def shapes(a, b, weight) ≔
  [funnel(a, b) − 4 · a − 8 · b² · exp(−a), logSumExp([0, weight] − 50 · (a − [−2, 2])²) − b²,
   −b², −a² / 2 − b², sqrt(a), −(b − a²)², funnel(a, b) + a² / 18 + a / 4 − a² / 2]

fn awkward(shape, weight ≔ 0, a ≔ 0, most ≔ ∞, seed ≔ 0) ↦
  posterior(p ↦ require p.a < most else "too high" in shapes(p.a, p.b, weight)[shape], { a, b ≔ 0 }, seed ≔ seed)

-- A standard normal or a skewed mode, and a normal with its own mean, axes, scales and share of the mass.
fn mixture(mean: [n], scales: [n], share, seed, chains ≔ 4, axes ≔ identity(n), isSkewed ≔ 0) ↦
  let first(x) ≔ if isSkewed then sum(2 · x − exp(x)) + n · ln(2 · π) / 2 else −x @ x / 2,
      second(x) ≔ ln(share) − sum(ln(scales)) − sum((axes @ (x − mean) / scales)²) / 2
  in posterior(p ↦ logSumExp([ln(1 − share) + first(p.x), second(p.x)]), { x ≔ ones(n) }, seed ≔ seed, chains ≔ chains)

-- Two groups, whose labels may be switched. Where one is moved far away, the other takes all the data.
fn labelled(y, seed) ↦
  let terms(p, x) ≔ ln([p.w, 1 − p.w]) − ln(p.sd) − ((x − p.μ) / p.sd)² / 2
  in posterior(p ↦ sum(logSumExp(terms(p, x)) for x in y) − p.μ @ p.μ / 5000 − sum(p.sd) / 10,
               { μ ≔ [0, 9], sd ≔ [1, 1], w ≔ 0.5 }, atLeast ≔ { sd ≔ 0, w ≔ 0 }, atMost ≔ { w ≔ 1 },
               seed ≔ seed, chains ≔ 1)

fn gamma(shape, seed) ↦ posterior(x ↦ (shape − 1) · ln(x) − x, 1, atLeast ≔ 0, seed ≔ seed)

-- A beta-binomial by hand. Past a = e³⁶ its terms cancel to rounding, which leaves peaks far above the true one.
fn byHand(y, seed) ↦
  let lnBeta(a, b) ≔ lnGamma(a) + lnGamma(b) − lnGamma(a + b),
      model(a, b) ≔ sum(lnBeta(y + a, 40 − y + b) − lnBeta(a, b))
  in posterior(u ↦ model(exp(u[0]), exp(u[1])) − u @ u / 12, [1, 1], seed ≔ seed, draws ≔ 400)

-- One transition from each of many points of a funnel.
fn moved(points, ε, leaps) ↦
  let f(at) ≔ let value ≔ funnel(at[0], at[1]) in { value, slope ≔ ∂ value / ∂ at },
      move(at, seed) ≔
        let { value, slope } ≔ f(at) in transition(f, { at, value, slope }, ε, { leaps, finest ≔ 8, depth ≔ 4 }, seed)
  in [move(points[i], i) for i]
"""
MODELS = hilbert.loads(SOURCE)
FUNNEL, TWO_MODES, FLAT, NORMAL, ROOT, RIDGE, SPIKE = range(7)

pytestmark = pytest.mark.filterwarnings("error::hilbert.HilbertWarning")


def line(unit=1.0, level=0.0):
    """Years and a constant are nearly collinear."""
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(40), np.arange(1980, 2020), rng.normal(size=40)])
    return x * [1, unit, 1 / unit], x @ [level, 0.5, 2] + rng.normal(size=40)


@pytest.mark.parametrize("unit, level", [(1, 0), (1e6, 0), (1e-6, 1e6)])
def test_a_regression_has_its_exact_posterior_in_any_units(unit, level):
    x, y = line(unit, level)
    inverse = np.linalg.pinv(x / abs(x).max(axis=0)) / abs(x).max(axis=0)[:, None]
    squares = ((y - x @ inverse @ y) ** 2).sum()
    exact = stats.t(37, inverse @ y, np.sqrt(squares / 37) * np.linalg.norm(inverse, axis=1))
    fit = MODELS.regression(x, y, level=0.8)
    for found, wanted in zip([fit.mean.β, fit.lower.β, fit.upper.β], exact.ppf([[0.5], [0.1], [0.9]]), strict=True):
        assert_close((found - wanted) / exact.std(), np.zeros(3), atol=0.12)
    assert_close(fit.stdDev.β / exact.std(), np.ones(3), atol=0.07)
    assert stats.kstest(fit.draws.σ.ravel() ** 2, stats.invgamma(18.5, 0, squares / 2).cdf).statistic < 0.04
    assert fit.converged is True and fit.draws.β.shape == (4, 1000, 3)


def test_the_metric_undoes_a_correlation():
    fit = MODELS.regression(*line())
    assert fit.ess.β.min() > 2500 and fit.gradients < 50_000 and fit.thinning == 1


def test_every_bound_and_domain_has_its_jacobian():
    fit = MODELS.bounded(1)
    means = [2, -1.5, 2.5, 7, 1 / 8, 2 / 8, 5 / 8, -(np.pi**-0.5), np.pi**-0.5]
    assert_close(np.hstack(fit.mean), means, atol=0.04)
    assert_close(np.hstack(fit.stdDev)[:4], [1, 0.5, 0.75**0.5, 0], rtol=0.06)
    assert fit.converged and np.isnan([fit.ess.fixed, fit.rHat.fixed]).all()


@pytest.mark.parametrize("leaps", [1, 2])
def test_a_transition_keeps_the_density_even_where_its_steps_are_split(leaps):
    v, z = np.random.default_rng(0).normal(size=(2, 100_000)) * [[3], [1]]
    draw, tally = MODELS.moved(np.column_stack([v, z * np.exp(v / 2)]), 1.0, leaps)
    new_v, new_z = draw.at[:, 0], draw.at[:, 1] * np.exp(-draw.at[:, 0] / 2)
    assert tally.divergences[v > 0].mean() < 0.01 and tally.divergences[v < -7].mean() > 0.9
    assert (tally.gradients > leaps * tally.steps).mean() > 0.2 and (new_v != v).mean() > 0.6
    for change in (new_v - v, new_v**2 - v**2, new_z**2 - z**2, 1.0 * (new_v < -3) - (v < -3)):
        assert abs(change.mean()) < 3.5 * stats.sem(change)


def test_a_seed_gives_the_same_draws_on_every_call_and_any_number_of_threads():
    one, three = (hilbert.loads(SOURCE, threads=count).regression for count in (1, 3))
    first = one(*line()).draws.β
    assert all((each(*line()).draws.β == first).all() for each in [one] * 12 + [three])
    assert len(np.unique([first[:, -1], one(*line(), seed=1).draws.β[:, -1]])) == 24


def test_a_funnel_warns_and_names_its_neck():
    with pytest.warns(hilbert.HilbertWarning) as caught:
        fit = MODELS.awkward(FUNNEL)
    assert f"{fit.divergences} draws diverged near extremes of a: write effects as" in str(caught[0].message)
    assert not fit.converged and fit.isDivergent.sum() == fit.divergences
    assert fit.thinning > 1 and fit.draws.a.shape == (4, 1000)


@pytest.mark.parametrize("seed", range(8))
def test_a_second_mode_is_reported_unless_it_has_no_mass(seed):
    with pytest.warns(hilbert.HilbertWarning, match="the chains (disagree on a .R-hat 1|missed a mode of a )"):
        assert not MODELS.awkward(TWO_MODES, -2, seed=seed).converged
    assert_close(MODELS.awkward(TWO_MODES, -30, a=1, seed=seed).mean.a, -2, atol=0.02)


@pytest.mark.parametrize(
    "mean, scales, share",
    [
        ([5, 0, 0], [0.1, 0.1, 0.1], 0.5),
        ([0, -40, 0], [0.1, 0.1, 0.1], 0.1),
        ([5, 5, 5], [0.1, 0.1, 0.1], 0.5),
        ([0, 0, 0], [0.01, 0.01, 0.01], 0.5),
        ([1, 6, -1], [1, 0.1, 1], 0.7),
        ([300, -100, 50], [1, 2, 0.5], 0.5),
        ([70, -20, 50], [10, 10, 10], 0.3),
    ],
)
def test_a_mode_that_is_narrow_wide_or_distant_is_never_missed_quietly(mean, scales, share):
    for seed in range(4):
        with pytest.warns(hilbert.HilbertWarning, match="missed a mode|disagree|diverged"):
            assert not MODELS.mixture(mean, scales, share, seed).converged


@pytest.mark.parametrize(
    "scales, distance, is_skewed",
    [([0.1] * 3, 5, 0), ([0.1] * 3, 15, 0), ([0.25] * 3, 300, 0), ([0.01, 1, 1], 5, 0), ([0.25] * 3, 8, 1)],
)
def test_a_narrow_mode_is_found_and_weighed_in_any_direction(scales, distance, is_skewed):
    for seed in range(8):
        axes = stats.ortho_group.rvs(3, random_state=seed)
        with pytest.warns(hilbert.HilbertWarning, match="missed a mode .*([345].)% of|disagree|diverged"):
            assert not MODELS.mixture(distance * axes[0], scales, 0.5, seed, axes=axes, isSkewed=is_skewed).converged


def test_one_chain_hears_of_the_twin_with_its_labels_switched():
    y = np.random.default_rng(0).normal(np.repeat([2, 9], [15, 35]), np.repeat([0.6, 1.2], [15, 35]))
    for seed in range(4):
        with pytest.warns(hilbert.HilbertWarning) as caught:
            MODELS.labelled(y, seed)
        assert re.search(r"missed a mode of .*μ.* .[3-6].% of", str(caught[0].message))


def test_a_missed_mode_is_placed_and_weighed_even_by_one_chain():
    with pytest.warns(
        hilbert.HilbertWarning, match=r"mode of x\[1\] .(39|40|41)% of the mass, near x\[1\] = (49.9|50)"
    ):
        MODELS.mixture([0, 50, 0], [0.2, 0.2, 0.2], 0.4, 0, chains=1)


@pytest.mark.parametrize("share, mean", [(1e-4, 0), (1 - 1e-4, 50)])
def test_the_chains_end_in_the_mode_that_has_all_the_mass(share, mean):
    fit = MODELS.mixture([0, 50, 0], [0.1, 0.1, 0.1], share, 0)
    assert fit.converged
    assert_close(fit.mean.x, [0, mean, 0], atol=0.06)


def test_a_spike_of_density_without_mass_is_no_mode():
    with warnings.catch_warnings(record=True, action="always") as caught:
        means = [MODELS.awkward(SPIKE, seed=seed).mean.a for seed in range(10)]
    assert not any("missed" in str(each.message) for each in caught)
    assert_close(np.mean(means), 0.25, atol=0.04)


def test_peaks_that_only_rounding_makes_are_no_modes():
    rng = np.random.default_rng(0)
    y = rng.binomial(40, rng.beta(3, 6, 30))
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert all(MODELS.byHand(y, seed).draws.max() < 5 for seed in range(8))
    assert not any("missed" in str(each.message) for each in caught)


def test_an_improper_posterior_is_an_error():
    assert "seems improper: the draws of a have no end" in refusal(MODELS.awkward, FLAT)


def test_a_curved_ridge_is_named():
    with pytest.warns(hilbert.HilbertWarning) as caught:
        assert not any(MODELS.awkward(RIDGE, seed=seed).converged for seed in range(6))
    assert sum(bool(re.search("the draws of a( and b)? drift on a ridge", str(each.message))) for each in caught) >= 4


def test_a_long_tail_towards_a_bound_is_not_called_improper():
    with warnings.catch_warnings(action="ignore"):
        logs = [np.log(MODELS.gamma(0.02, seed).draws).mean() for seed in range(10)]
    assert_close(np.mean(logs), special.digamma(0.02), rtol=0.05)
    assert "seems improper" in refusal(MODELS.gamma, 0, 0)


def test_a_failed_check_is_a_wall_that_is_counted():
    fit = MODELS.awkward(NORMAL, most=1)
    assert_close([fit.mean.a, fit.stdDev.a**2], stats.truncnorm(-np.inf, 1).stats(), atol=0.06)
    assert fit.rejections > 100 and fit.divergences == 0 and fit.draws.a.max() < 1


def test_a_bad_start_is_explained():
    assert "too high" in refusal(MODELS.awkward, NORMAL, a=2, most=1)
    assert "the log density at the start is NaN, because sqrt(-1)" in refusal(MODELS.awkward, ROOT, a=-1)


def test_few_draws_warn():
    with pytest.warns(hilbert.HilbertWarning, match="too few effective draws of|disagree on"):
        assert not MODELS.regression(*line(), draws=300, warmup=0, chains=1).converged


@pytest.mark.parametrize(
    "options, message",
    [
        ({"draws": 1e13}, "past the limit"),
        ({"draws": 1000.5}, "draws is 1000.5"),
        ({"warmup": -1}, "warmup is -1"),
        ({"chains": 2000}, "chains is 2000"),
        ({"seed": np.nan}, "seed"),
        ({"level": 95}, "level is 95"),
    ],
)
def test_bad_options_are_refused(options, message):
    assert message in refusal(MODELS.regression, *line(), **options)


def test_progress_adds_up_to_the_whole(monkeypatch):
    shares = []
    monkeypatch.setattr(Reporter, "advance", lambda _, share: shares.append(share))
    MODELS.regression(*line())
    assert_close(sum(shares), 1)
    assert min(shares) > 0 and max(shares) < 0.02


def test_ctrl_c_stops_a_run():
    data = line()
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        MODELS.regression(*data, warmup=1e12)


@pytest.mark.parametrize("chains, length", [(4, 300), (3, 101), (2, 12)])
def test_the_summaries_are_those_of_arviz(chains, length):
    x = np.random.default_rng(0).normal(size=(chains, length, 6))
    for t in range(1, length):
        x[:, t] += [0, 0.9, -0.6, 0.999, 0.5, 0.5] * x[:, t - 1]
    x[..., 4], x[..., 5] = x[..., 4].round(), x[..., 5] * np.arange(1, chains + 1)[:, None]
    by_entry, flat = x.transpose(2, 0, 1), x.reshape(-1, 6)
    with warnings.catch_warnings(action="ignore"):
        tails = array_stats.ess(by_entry, method="tail", prob=(0.05, 0.95))
        diagnostics = [array_stats.ess(by_entry), array_stats.rhat(by_entry), tails]
    moments = [flat.mean(axis=0), flat.std(axis=0, ddof=1), *np.quantile(flat, [0.1, 0.9], axis=0)]
    assert_close(hilbert.load("Prelude.Workings.Draws").summariesOf(x, 0.8), moments + diagnostics)
