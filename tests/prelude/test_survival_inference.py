"""Errors, bands, residuals and parametric fits, against R's survival 3.5 and against derivatives in the weights."""

import json

import numpy as np
import pytest
from helpers import ROOT, assert_close, dataset, refusal
from scipy import stats
from survival_reference import cox_terms, random_study

import hilbert

survival = hilbert.load("Prelude.Survival", engine="numpy")
R = json.loads((ROOT / "tests" / "data" / "survival_in_r.json").read_text())
PARAMETRIC = {
    "weibull": (survival.weibullRegression, stats.gumbel_l),
    "lognormal": (survival.logNormalRegression, stats.norm),
    "loglogistic": (survival.logLogisticRegression, stats.logistic),
}


def study(case):
    """The transplants if the case names entry, and else the lung study in coarse times; with the options it names."""
    if "entry" in case:
        rows = dataset("heart")
        t, x, strata = rows["time"], np.c_[rows["age"], rows["transplant"]], rows["surgery"]
        k = cluster = np.cumsum(rows["entry"] == 0)
    else:
        rows = dataset("lung")
        t, x, strata = np.ceil(rows["time"] / 10), np.c_[rows["age"], rows["ecog"]], rows["sex"]
        cluster = (k := np.arange(len(t))) // 5
    every = {"entry": rows.get("entry"), "strata": strata, "weights": 0.5 + k % 4 / 2, "counts": 1 + k % 3}
    every |= {"cluster": cluster, "breslow": 1}
    return (
        t,
        rows["event"],
        x,
        {word.replace("counts", "weights"): every[word] for word in case.split() if word in every},
    )


def only(options, *names):
    return {name: options[name] for name in names if name in options}


def influences(estimate, weights):
    """A row for each positive weight: that weight, times the derivative of an estimate in it."""
    steps = 1e-7 * np.diag(weights)[weights > 0]
    return (np.array([estimate(weights + step) for step in steps]) - estimate(weights)) / 1e-7


@pytest.mark.parametrize("case", R["cox"])
def test_cox_against_r(case):
    (t, d, x, options), expected = study(case), R["cox"][case]
    fit, data = survival.cox(t, d, x, **options), only(options, "entry", "strata", "weights")
    residuals, test = survival.coxResiduals(fit, t, d, x, **data), survival.proportionalHazards(fit, t, d, x, **data)
    new, times, strata = (
        ([[-5, 0], [8, 1]], [30, 300], [0, 1]) if "entry" in case else ([[50, 0], [70, 2]], [10, 40], [2, 1])
    )
    predicted = survival.coxPrediction(fit, new, times, strata if "strata" in case else None)
    found = {
        **{name: getattr(fit, name) for name in ("coef", "stdErr", "concordance")},
        **{name: getattr(residuals, name)[[0, 3, 99]] for name in ("martingale", "deviance")},
        "wald": fit.waldTest.statistic,
        "score": fit.scoreTest.statistic,
        "zph": [*test.statistic, test.overall.statistic],
        "scores": residuals.score[[0, 3, 99]],
        "schoenfeldSquares": (residuals.schoenfeld**2).sum(axis=0),
        "survival": predicted.survival,
        "survivalErr": predicted.stdErr,
        "lower": predicted.lower,
    }
    # In these, R takes sampling weights for counts, and ignores clusters.
    differing = {"survivalErr", "lower"} | ({"zph"} if "weights" in case else set()) if fit.robust else set()
    for name in expected.keys() - differing:
        np.testing.assert_allclose(found[name], expected[name], 1e-5, err_msg=name)
    assert fit.robust == np.isnan(fit.likelihoodRatioTest.pValue) == ("weights" in case or "cluster" in case)
    assert (fit.subjects, fit.events) == (len(t), d.sum())


@pytest.mark.parametrize("case", R["curves"])
def test_curves_by_group_against_r(case):
    t, d, _, options = study(f"{case} strata")
    curves = survival.kaplanMeier(t, d, group=options.pop("strata"), **options)
    times, horizon = ([30, 300], 500) if "entry" in case else ([10, 40.5], 50)
    mean, error = survival.restrictedMean(curves, horizon)
    found = curves._asdict() | survival.bandAt(curves, times)._asdict() | {"mean": mean, "meanErr": error}
    for name, value in R["curves"][case].items():
        # R's error of the mean takes sampling weights for counts.
        if name != "meanErr" or "weights" not in case:
            np.testing.assert_allclose(found[name], value, 1e-8, err_msg=name)


def test_incidence_against_r():
    t, d, _, options = study("weights")
    found = survival.incidenceAt(t, d * (1 + np.arange(len(t)) % 2), [10, 40], **options)
    assert_close(found, list(R["incidence"].values()), 1e-8)


@pytest.mark.parametrize("case", R["weibull"])
@pytest.mark.parametrize("family", PARAMETRIC)
def test_parametric_fits_against_r(family, case):
    """survreg leaves the weights out of its sandwich, so the robust errors are from R's weighted dfbeta residuals."""
    t, d, x, options = study(case)
    fit = PARAMETRIC[family][0](t, d, x, **options)
    for name, value in R[family][case].items():
        np.testing.assert_allclose(getattr(fit, name), value, 1e-6, err_msg=name)


@pytest.mark.parametrize("names", [("weights",), ("entry", "strata", "weights")])
def test_robust_errors_are_the_infinitesimal_jackknife(names):
    t, d, x, options = random_study(3, n=45, options=names)
    weights, cause, times = options.pop("weights"), d * (1 + np.arange(45) % 2), [0.5, 1, 3]
    grouped = only(options, "entry") | {"group": options.get("strata")}

    def analysis(weights):
        curve = survival.kaplanMeier(t, d, weights=weights, **grouped)
        risks, fit = (
            survival.incidenceAt(t, cause, times, weights=weights, **grouped),
            survival.cox(t, d, x, weights=weights, **options),
        )
        results = survival.bandAt(curve, times), survival.restrictedMean(curve, 2.5), risks, fit
        return [np.concatenate([np.ravel(each[k]) for each in results]) for k in (0, 1)]

    errors = np.sqrt((influences(lambda w: analysis(w)[0], weights) ** 2).sum(axis=0))
    assert_close(analysis(weights)[1], errors, 1e-5, 1e-7)
    assert_close(analysis(weights * 1000.1), analysis(weights), 1e-6, 1e-7)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("names", [("weights",), ("entry", "strata", "weights")])
def test_a_robust_prediction_has_the_jackknifes_errors_in_any_units_of_weight(names, clustered):
    t, d, x, options = random_study(3, n=45, options=names)
    weights, cluster = options.pop("weights"), np.arange(45) % 11 if clustered else np.arange(45)
    strata = options["strata"][:2] if "strata" in options else None

    def predicted(weights):
        fit = survival.cox(t, d, x, weights=weights, cluster=cluster if clustered else None, robust=1, **options)
        return survival.coxPrediction(fit, x[:2], [0, 0.5, 1, 2], strata)

    rows = influences(lambda w: predicted(w).survival.ravel(), weights)
    sums = np.array([rows[cluster[weights > 0] == each].sum(axis=0) for each in set(cluster)])
    assert_close(predicted(weights).stdErr.ravel(), np.sqrt((sums**2).sum(axis=0)), 1e-5, 1e-7)
    assert_close(predicted(1000 * weights), predicted(weights), 1e-6, 1e-7)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_robust_test_of_trend_keeps_its_level_in_any_units_of_weight(clustered):
    """Rows come in identical pairs if they are clustered. Taken as counts, these weights give p-values near 0."""
    found = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x, rows = rng.normal(size=(150, 2)), np.repeat(np.arange(150), 1 + 2 * clustered)
        t, weights = rng.exponential(np.exp(-x[:, 0] / 2)), 50 * rng.lognormal(0, 0.6, 150)
        data, cluster = (t[rows], np.ones(len(rows)), x[rows]), rows if clustered else None

        def p_value(weights, data=data, cluster=cluster):
            options = {"weights": weights, "cluster": cluster}
            return survival.proportionalHazards(survival.cox(*data, **options), *data, **options).overall.pValue

        found.append(p_value(weights[rows]))
    assert_close(p_value(weights[rows] / 777), found[-1], 1e-6)
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_whole_weights_are_repeats():
    t, d, x, _ = random_study(4)
    repeats, cause = np.arange(60) % 4, d * (1 + np.arange(60) % 3)
    rows = np.repeat(np.arange(60), repeats)

    def analysis(t, d, x, cause, **weights):
        curve, fit = survival.kaplanMeier(t, d, **weights), survival.weibullRegression(t, d, x, **weights)
        risks = survival.incidenceAt(t, cause, [2], **weights)
        return np.r_[curve.stdErr, survival.restrictedMean(curve, 4), risks.stdErr[0], fit.stdErr, fit.logLikelihood]

    assert_close(analysis(t, d, x, cause, weights=repeats), analysis(t[rows], d[rows], x[rows], cause[rows]), 1e-6)


def test_each_group_has_the_curve_of_its_own_rows():
    for seed in range(6):
        t, d, _, options = random_study(seed, ties=seed % 2, options=["entry", "strata", "weights"])
        group, times = options.pop("strata"), [0, 1, 2.5, 6, 99]
        curves = survival.kaplanMeier(t, d, group=group, **options)
        shuffled = {name: getattr(curves, name)[::-1] for name in ("time", "survival", "group")}
        assert_close(survival.survivalAt(shuffled, times), survival.survivalAt(curves, times))
        for k, label in enumerate(curves.groups):
            own = group == label
            alone = survival.kaplanMeier(t[own], d[own], **{name: each[own] for name, each in options.items()})
            assert_close([each[curves.group == label] for each in curves[:8]], alone[:8], atol=1e-7)
            assert_close([each[k] for each in curves[8:11]], alone[8:11])
            assert_close(np.array(survival.bandAt(curves, times))[:, k], survival.bandAt(alone, times), atol=1e-7)


def test_a_mean_is_unknown_past_the_data_unless_all_have_failed():
    curves = survival.kaplanMeier([1, 3, 1, 3], [1, 1, 1, 0], group=[0, 0, 1, 1])
    assert_close(survival.restrictedMean(curves, np.inf), [[2, np.nan], [0.5**0.5, np.nan]])
    assert_close(survival.restrictedMean(curves, 0.5), [[0.5, 0.5], [0, 0]])
    assert "horizon" in refusal(survival.restrictedMean, curves, -1)
    risks = survival.incidenceAt([1, 3, 1, 3], [1, 2, 1, 0], [0, 9], group=[0, 0, 1, 1])
    assert_close(risks.incidence, [[[0, 0], [0.5, 0.5]], [[0, 0], [np.nan, np.nan]]])
    assert np.isnan(risks.upper[1, 1]).all() and not risks.upper[:, 0].any()


def test_residuals_match_brute_force():
    for seed in range(6):
        t, d, x, options = random_study(seed, ties=seed % 3, options=["entry", "strata", "weights"])
        fit, w = survival.cox(t, d, x, breslow=seed % 2, **options), options["weights"]
        found = survival.coxResiduals(fit, t, d, x, **options)
        terms = list(cox_terms(t, d, x, fit.coef, seed % 2, **options))
        assert_close(w * found.martingale, w * d - sum(weight * shares for _, _, weight, _, shares in terms))
        events = sorted(np.flatnonzero(w * d), key=lambda j: t[j])
        means = [np.mean([e[4] @ x for e in terms if e[:2] == (options["strata"][j], t[j])], axis=0) for j in events]
        assert_close(found.schoenfeld, x[events] - means)
        assert_close(w @ found.score, [0, 0], atol=1e-8)


def test_predictions_do_not_depend_on_the_origin_of_a_column():
    t, d, x, _ = random_study(1)
    near, far = (survival.coxPrediction(survival.cox(t, d, u), u[:3], [0, 2, 1e3]) for u in (x, x + 1e5))
    assert_close(far, near, 1e-6)
    assert_close(np.array(near)[:, 0, ::2], [[1, np.nan], [0, np.nan], [1, np.nan], [1, np.nan]])


@pytest.mark.parametrize("options", [{}, {"breslow": 1, "ridge": 2}])
def test_a_fit_of_the_first_release_is_still_checked_and_predicts(options):
    t, d, x, _ = random_study(2)
    d[t == t.max()] = 0
    fit = survival.cox(t, d, x, **options)
    old = dict(list(fit._asdict().items())[:15])
    assert_close(survival.proportionalHazards(old, t, d, x)[0], survival.proportionalHazards(fit, t, d, x)[0], 1e-6)
    assert_close(survival.coxPrediction(old, x, [2]).survival, survival.coxSurvival(fit, x, [2]))
    assert np.isnan(survival.coxSurvival(old, x, t.max())).all() and (survival.coxSurvival(fit, x, t.max()) > 0).all()


@pytest.mark.parametrize("family", PARAMETRIC)
def test_parametric_fits_need_no_start_in_any_units(family):
    fitted, errors = PARAMETRIC[family]
    for seed, (scale, censored) in enumerate([(1e-3, 0.2), (1, 0.95), (20, 0.5), (0.3, 0)]):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(400, 2)) * [1e-6, 1e3] + [0, 1e7]
        y = 20 + x[:, 0] * 2e6 + scale * errors.rvs(size=400, random_state=rng)
        limit = np.quantile(y, 1 - censored)
        y, d = np.minimum(y, limit), y <= limit
        fit = fitted(np.exp(y), d, x)
        z = (y - fit.intercept - x @ fit.coef) / fit.scale
        assert_close(
            fit.logLikelihood, np.where(d, errors.logpdf(z) - np.log(fit.scale) - y, errors.logsf(z)).sum(), 1e-8
        )
        assert (abs(fit.coef - [2e6, 0]) < 4 * fit.stdErr).all() and abs(fit.scale - scale) < 4 * fit.scaleStdErr


def test_the_normal_tail_goes_on_past_underflow():
    z = np.array([-40, 0, 29.9, 30.1, 1e3])
    found = hilbert.load("Prelude.Workings.FailureTimes", engine="numpy").normalErrors(z)
    assert_close(found.logSurvival, stats.norm.logsf(z))
    assert_close(found.slope, np.exp(stats.norm.logpdf(z) - stats.norm.logsf(z)) - z, 1e-3)


@pytest.mark.parametrize("family", PARAMETRIC)
def test_a_parametric_fit_with_no_estimate_is_refused(family):
    fitted, (t, d, x, _) = PARAMETRIC[family][0], random_study(5)
    for column, cause in ((0 * t + 0.1, "constant"), (x @ [1, 2], "collinear"), ((1 - d) * (x[:, 0] > 0), "separates")):
        message = refusal(fitted, t, d, np.c_[x, column])
        assert cause in message and "x[2]" in message
    assert "no maximum" in refusal(fitted, 0 * t + 3, 0 * d + 1)
    assert "no event" in refusal(fitted, t, 0 * d, x)
    assert "stratum has no event" in refusal(fitted, t, d, x, strata=d)
    assert "above 0" in refusal(fitted, t - 1, d, x)


def test_bad_input():
    t, d, x, options = random_study(6, options=["strata"])
    fit = survival.cox(t, d, x, **options)
    assert "cluster has 2 labels" in refusal(survival.cox, t, d, x, cluster=np.arange(len(t)) % 2)
    assert "one label" in refusal(survival.cox, t, d, x, cluster=0 * t)
    assert "one label" in refusal(survival.weibullRegression, t, d, x, cluster=0 * t)
    assert "cluster" in refusal(survival.cox, t, d, x, cluster=[1, 2])
    assert "robust is 0 or 1" in refusal(survival.cox, t, d, x, robust=2)
    assert "group" in refusal(survival.kaplanMeier, t, d, group=[1, 2])
    for check in (survival.coxResiduals, survival.proportionalHazards):
        assert "not the data of the fit" in refusal(check, fit, t, d, x)
    one_time = 0 * t + 1, d, x
    assert "one event time" in refusal(survival.proportionalHazards, survival.cox(*one_time), *one_time)


@pytest.mark.parametrize("name", ["cox", "logNormalRegression"])
def test_a_fit_has_the_derivatives_of_its_maximum(name):
    source = f"""open Prelude.Survival
        fn found(t, d, x, w) ↦
          let fit ≔ {name}(t, d, x, weights ≔ w, robust ≔ 0) in fit.coef[0] + fit.stdErr[1] + fit.logLikelihood
        fn slopes(t, d, x, w) ↦ let u ≔ found(t, d, x, w) in {{ inX ≔ ∂ u / ∂ x, inW ≔ ∂ u / ∂ w }}"""
    module, (t, d, x, _) = hilbert.loads(source, engine="numpy"), random_study(7, n=30)
    w, dx, dw = np.linspace(0.5, 2, 30), np.sin(x * 9), np.cos(x[:, 0] * 9)
    up, down = (module.found(t, d, x + h * dx, w + h * dw) for h in (1e-4, -1e-4))
    in_x, in_w = module.slopes(t, d, x, w)
    assert_close((in_x * dx).sum() + in_w @ dw, (up - down) / 2e-4, 1e-5)


def test_no_sum_over_risk_sets_is_taken_row_by_row():
    t, d, x, options = random_study(0, options=["entry", "strata", "weights"])
    fit, (entry, strata, weights) = survival.cox(t, d, x, **options), options.values()
    for plan in (
        survival.kaplanMeier.explain(t, d, entry, weights, group=strata),
        survival.cox.explain(t, d, x, **options),
        survival.proportionalHazards.explain(fit, t, d, x, **options),
        survival.coxSurvival.explain(fit, x, t, strata),
    ):
        assert "sort and running sum" in str(plan) and "a comprehension: a loop" not in str(plan)
