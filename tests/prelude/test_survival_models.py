"""What follows a survival regression: parametric predictions, late entry, curved effects, and effects over time."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, ROOT, assert_close, refusal
from scipy import interpolate, stats
from survival_reference import random_study

import hilbert
from hilbert.plot import figure_of
from hilbert.python.tables import Contents

survival = hilbert.load("Prelude.Survival", engine="numpy")
spline = hilbert.load("Prelude.Statistics", engine="numpy").naturalSpline
R = json.loads((ROOT / "tests" / "data" / "competing_in_r.json").read_text())
LIST = pd.read_csv(DATA / "transplant.csv").dropna()
STUDY = LIST.futime // 30 + 1, LIST.event == "ltx", LIST[["age", "year"]] - [0, 1995]
FAMILIES = {"weibull": stats.gumbel_l, "logNormal": stats.norm, "logLogistic": stats.logistic}


def slopes(f, at, step=1e-4):
    return np.stack([(f(at + h) - f(at - h)) / (2 * step) for h in step * np.eye(len(at))], axis=-1)


def test_a_stratified_fits_covariance_and_quantiles_against_r():
    fit = survival.logLogisticRegression(*STUDY, LIST.sex)
    found = survival.parametricQuantile(fit, STUDY[2].iloc[[0, 3]], [0.1, 0.5], ["m", "f"])
    assert_close(fit.fullCovariance, R["fullCovariance"], 1e-5)
    assert_close(found[:2], [R["time"], R["stdErr"]], 1e-6)
    assert list(found.to_pandas("time")) == ["time[0.1]", "time[0.5]"]
    assert "pass strata" in refusal(survival.parametricQuantile, fit, STUDY[2], [0.5])


@pytest.mark.parametrize("family", FAMILIES)
def test_late_entry_and_predictions_match_brute_force(family):
    t, d, x, options = random_study(1, n=120, ties=False, options=["entry", "weights"])
    errors, entry, w = FAMILIES[family], options["entry"], options["weights"]
    fit = getattr(survival, f"{family}Regression")(t, d, x, **options)

    def standard(theta, times):
        return (np.log(times) - theta[0] - x @ theta[1:3]) / np.exp(theta[3])

    def terms(theta):
        z, before = standard(theta, t), errors.logsf(standard(theta, np.maximum(entry, 1e-300)))
        return w * (np.where(d, errors.logpdf(z) - theta[3] - np.log(t), errors.logsf(z)) - before)

    at = np.r_[fit.intercept, fit.coef, np.log(fit.scale)]
    moves = slopes(terms, at) @ np.linalg.inv(slopes(lambda theta: slopes(terms, theta).sum(axis=0), at))
    assert_close([fit.logLikelihood, *moves.sum(axis=0)], [terms(at).sum(), 0, 0, 0, 0], atol=1e-7)
    assert_close(fit.fullCovariance, moves.T @ moves, 1e-4)

    curves, gradient = (
        survival.parametricPrediction(fit, x, [0, 2, np.inf]),
        slopes(lambda b: errors.sf(standard(b, 2)), at),
    )
    assert_close(curves.survival[:, 1], errors.sf(standard(at, 2)))
    assert_close(curves.stdErr[:, 1], np.sqrt(np.einsum("ia,ab,ib->i", gradient, fit.fullCovariance, gradient)), 1e-5)
    assert_close(np.array(curves)[:, 0, ::2], [[1, 0], [0, 0], [1, 0], [1, 0]])
    # The two bands are one region, read along either axis.
    quantile = survival.parametricQuantile(fit, x[:1], [0.3])
    there = survival.parametricPrediction(fit, x[:1], quantile.time[0])
    assert_close([there.survival, there.lower], [[[0.7]], errors.sf(standard(at, quantile.upper)[:, :1])])


def test_late_entry_may_leave_no_fit_without_the_covariates():
    rng = np.random.default_rng(4)
    x, ones = rng.normal(size=(200, 2)), np.ones(200)
    fit = survival.weibullRegression(1 + rng.exponential(np.exp(2.5 * x[:, 0])), ones, x, weights=ones, entry=ones)
    assert abs(fit.coef[0] - 2.5) < 3 * fit.stdErr[0] and np.isnan(fit.likelihoodRatioTest.pValue)


def test_a_fit_without_covariates_needs_no_x():
    fit = survival.logNormalRegression(np.exp([1, 3]), [1, 1])
    assert_close(survival.parametricQuantile(fit, p=0.5).time, [[np.exp(2)]])
    assert "between 0 and 1" in refusal(survival.parametricQuantile, fit, p=50)


def test_a_fit_that_was_saved_without_its_family_predicts_once_it_is_told():
    old, patient = hilbert.read(ROOT / "tests" / "data" / "second_release" / "weibull.json"), {"rx": "Lev", "age": 60}
    assert "regression=weibullRegression" in refusal(survival.parametricPrediction, old, patient, [365])
    found = survival.parametricPrediction(old, patient, [365], regression=survival.weibullRegression)
    expected = stats.weibull_min.sf(365, 1 / old.scale, scale=np.exp(old.intercept + 60 * old.coef[2]))
    assert_close(found[:2], [[[expected]], [[np.nan]]])


def test_aic_and_scaled_residuals_against_r():
    fit = survival.cox(*STUDY)
    residuals = survival.coxResiduals(fit, *STUDY, scaled=1)
    assert_close(fit.aic, R["aic"])
    assert_close(residuals.schoenfeld[[0, 299, 617]], R["scaledSchoenfeld"], 1e-6)
    assert residuals.times.tolist() == sorted(STUDY[0][STUDY[1]])
    # A ridge that leaves nothing free costs nothing.
    assert_close(survival.cox(*STUDY, ridge=1e15).aic, -2 * fit.nullLogLikelihood)


def test_an_effect_that_turns_is_traced_and_drawn():
    rng = np.random.default_rng(0)
    x, hazard = (
        pd.DataFrame({"arm": 1.0 * rng.integers(2, size=3000), "age": rng.normal(size=3000)}),
        rng.exponential(size=3000),
    )
    early = np.exp(x.arm / 2)
    data = np.where(hazard < early / 2, hazard / early, 0.5 + (hazard - early / 2) * early), np.ones(3000), x
    found = survival.effectsOverTime(survival.cox(*data), *data)
    assert_close(found.effect[np.searchsorted(found.times, [0.2, 2])], [[0.5, 0], [-0.5, 0]], atol=0.2)
    assert_close(found.effect.mean(axis=0), found.coef, 1e-6)
    arm, age = figure_of(Contents.of(found), {}).axes
    assert (arm.get_ylabel(), age.get_ylabel(), len(arm.collections)) == ("arm", "age", 1)
    assert_close(arm.lines[0].get_xydata(), np.c_[found.times, found.residual[:, 0]])


@pytest.mark.parametrize("count", [2, 3, 4, 40])
def test_a_natural_spline_interpolates_and_goes_on_straight(count):
    rng = np.random.default_rng(count)
    knots = 1990 + np.cumsum(rng.exponential(size=count) + 0.01)
    x = np.r_[knots, rng.uniform(knots[0] - 5, knots[-1] + 5, 50)]
    curves, inside = interpolate.CubicSpline(knots, np.eye(count)[:, 1:], bc_type="natural"), x.clip(*knots[[0, -1]])
    assert_close(spline(x, knots), curves(inside) + (x - inside)[:, None] * curves(inside, 1), 1e-8, 1e-9)


def test_bad_knots():
    assert "above the one before" in (message := refusal(spline, [1], [30, 65, 50])) and "knots is 50" in message
    assert "above the one before" in refusal(spline, [1], [30, 30, 50])
    assert "has 1" in refusal(spline, [1], [30]) and "quantile" in refusal(spline, [1], 4)
    assert "row 1 of `age`" in refusal(spline, pd.Series([1, np.nan], name="age"), [0, 1])
