"""Cox regression. Figures said to be R's are from its survival package, 3.8."""

import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import assert_close, dataset, refusal
from survival_reference import assert_is_maximum, cox_terms, partial_likelihood, random_study, reordered

import hilbert

# Compiling a fit for each new set of sizes would take most of the time, so machine code has a test of its own.
survival = hilbert.load("Prelude.Survival", engine="numpy")
EVERY_OPTION = ("entry", "strata", "weights")


def columns(rows, *names):
    return np.column_stack([rows[name] for name in names])


@pytest.fixture(scope="module")
def lung():
    rows = dataset("lung")
    return rows["time"], rows["event"], columns(rows, "age", "sex", "ecog")


def test_lung_matches_r(lung):
    fit = survival.cox(*lung)
    assert_close(fit.hazardRatio, [1.01112822772, 0.57544455619, 1.58999119005], 1e-7)
    assert_close(fit.lower, [0.992928097170, 0.414213018549, 1.272675177774], 1e-7)
    assert_close(fit.upper, [1.029661962242, 0.799435127387, 1.986423581288], 1e-7)
    assert_close(fit.likelihoodRatioTest, [30.5006687732, 3, 1.08281769920e-6], 1e-7)
    assert_close(fit.scoreTest, [30.4999227049, 3, 1.08320924769e-6], 1e-7)
    assert_close(fit.waldTest.statistic, 29.9292512092, 1e-6)
    assert fit.iterations <= 4


def test_ridge_matches_r(lung):
    fit = survival.cox(*lung, ridge=20)
    assert_close(fit.coef, [0.0125506739275, -0.3526619886952, 0.3624907688263], 1e-6)
    assert_close(fit.stdErr, [0.00925346520364, 0.13167267390805, 0.10167910609726], 1e-6)
    assert_close([fit.nullLogLikelihood, fit.logLikelihood], [-744.480455761, -730.297856513])


@pytest.mark.parametrize(
    ("breslow", "coef", "log_likelihood", "curves"),
    [
        (
            0,
            [0.0104498600227, 0.3974451437788],
            -771.679647994,
            [[0.9700895139, 0.4080965292], [0.7667889285, 0.0187753237]],
        ),
        (
            1,
            [0.0104263013007, 0.3975641347715],
            -771.947874453,
            [[0.9700841436, 0.4081342936], [0.7673815638, 0.0188649391]],
        ),
    ],
)
def test_fractional_weights_in_strata_match_r(lung, breslow, coef, log_likelihood, curves):
    t, d, x = lung
    fit = survival.cox(t, d, x[:, ::2], strata=x[:, 1], weights=0.5 + x[:, 0] % 4 / 2, breslow=breslow)
    assert_close(fit.coef, coef, 1e-6)
    assert_close(fit.logLikelihood, log_likelihood)
    assert_close(survival.coxSurvival(fit, [[50, 0], [70, 2]], [100, 700], strata=[2, 1]), curves, 1e-6)


def test_start_stop_rows_in_strata_match_r():
    heart = dataset("heart")
    x = columns(heart, "age", "transplant")
    fit = survival.cox(heart["time"], heart["event"], x, entry=heart["entry"], strata=heart["surgery"])
    assert_close(fit.coef, [0.03030865577398, 0.00397918223183], 1e-6)
    assert_close(fit.stdErr, [0.0138539609331, 0.3104221966476], 1e-6)


@pytest.mark.parametrize("names", [(), ("entry",), ("strata",), ("weights",), EVERY_OPTION])
def test_fits_and_curves_match_brute_force(names):
    for seed in range(12):
        t, d, x, options = random_study(seed, ties=seed % 3 > 0, options=names)
        ridge, options["breslow"] = 3 * (seed > 8), seed % 2
        fit = survival.cox(t, d, x, ridge=ridge, robust=0, **options)
        assert_is_maximum(fit, t, d, x, ridge, **options)
        assert_close(fit.nullLogLikelihood, partial_likelihood(t, d, x, np.zeros(2), **options)[0])
        times, strata = np.array([3, -1, 1, 0.5, np.inf]), options.get("strata", 0 * t)[:6]
        hazard = sum(
            weight * np.exp(-log_total) * np.outer(strata == stratum, time <= times)
            for stratum, time, weight, log_total, _ in cox_terms(t, d, x, fit.coef, **options)
        )
        expected = np.exp(-hazard * np.exp(x[:6] @ fit.coef)[:, None])
        seen = np.where(strata[:, None] == options.get("strata", 0), t * (options.get("weights", 1) > 0), 0)
        expected[(times > seen.max(axis=1)[:, None]) & (expected.astype(float) > 0)] = np.nan
        assert_close(survival.coxSurvival(fit, x[:6], times, strata=strata), expected, 1e-5, 1e-7)


def test_machine_code_matches_brute_force_and_refuses_alike():
    native = hilbert.load("Prelude.Survival", engine="native")
    t, d, x, options = random_study(0, n=1500, options=["weights"])
    t = np.where(np.arange(1500) % 3, t + np.arange(1500) % 400 / 400, t)
    assert_is_maximum(native.cox(t, d, x, robust=0, **options), t, d, x, **options)
    x[np.argmin(np.where(d * options["weights"] > 0, -t, np.inf)), 0] = -3000
    assert_is_maximum(native.cox(t, d, x, robust=0, **options), t, d, x, **options)
    x[:, 1] = d
    assert refusal(native.cox, t, d, x, robust=0, **options) == refusal(survival.cox, t, d, x, **options)


def test_row_order_changes_nothing():
    t, d, x, options = random_study(1, options=EVERY_OPTION)
    order = np.random.default_rng(0).permutation(len(t))
    fit, shuffled = (
        survival.cox(t, d, x, **options),
        survival.cox(t[order], d[order], x[order], **reordered(order, options)),
    )
    assert_close(shuffled.coef, fit.coef)
    assert_close(shuffled.baseline.logHazard, fit.baseline.logHazard)


@pytest.mark.parametrize("units", [(1e-200, 1e200), (1e9, 1e-9), (-1, 1e300)])
def test_units_change_nothing(units):
    t, d, x, _ = random_study(2)
    fit, scaled = survival.cox(t, d, x), survival.cox(t * abs(units[0]), d, x * units)
    assert_close(scaled.coef * units, fit.coef)
    assert_close(scaled.pValue, fit.pValue)
    assert_close(survival.coxSurvival(scaled, x * units, [2 * abs(units[0])]), survival.coxSurvival(fit, x, [2]))


def test_each_stratum_may_have_its_own_origin():
    t, d, x, options = random_study(3, options=["strata"])
    moved = survival.cox(t, d, x + 1e7 * options["strata"][:, None], **options)
    assert_is_maximum(moved, t, d, x, **options)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_the_scale_of_the_weights_moves_only_the_errors(size):
    t, d, x, _ = random_study(4)
    fit, weighted = survival.cox(t, d, x), survival.cox(t, d, x, weights=np.full(len(t), size), robust=0)
    assert_close(weighted.coef, fit.coef)
    assert_close(weighted.stdErr * size**0.5, fit.stdErr)


def test_whole_weights_are_repeats_under_breslow():
    t, d, x, _ = random_study(5)
    repeats = np.arange(len(t)) % 4
    rows = np.repeat(np.arange(len(t)), repeats)
    weighted, repeated = (
        survival.cox(t, d, x, weights=repeats, breslow=1),
        survival.cox(t[rows], d[rows], x[rows], breslow=1),
    )
    assert_close(weighted.coef, repeated.coef)
    assert_close(weighted.covariance, repeated.covariance)


def test_rows_in_no_risk_set_have_no_say():
    t, d, x, _ = random_study(6)
    more = np.r_[t, 0.5, 2], np.r_[d, 0, 1], np.r_[x, [[1e200, -1e9], [-1e200, 1e9]]]
    fit = survival.cox(*more, weights=np.r_[np.ones(len(t)), 1, 0])
    assert_is_maximum(fit, t, d, x)


def test_splitting_a_row_in_two_changes_nothing():
    t, d, x, _ = random_study(7)
    fit = survival.cox(np.r_[t / 2, t], np.r_[0 * d, d], np.r_[x, x], entry=np.r_[0 * t, t / 2])
    assert_is_maximum(fit, t, d, x)


@pytest.mark.parametrize("far", [300, 2000, 99999])
@pytest.mark.parametrize("place", ["fails first", "enters late", "outlasts all"])
def test_predictors_far_apart(place, far):
    t, d, x, _ = random_study(8, n=100, ties=False)
    entry = np.zeros(100)
    entry[0], t[0], d[0], x[0, 0] = {
        "fails first": (0, 1e-9, 1, far),
        "enters late": (1, 1 + 1e-9, 1, far),
        "outlasts all": (0, 1e3, 1, -far),
    }[place]
    assert_is_maximum(survival.cox(t, d, x, entry=entry), t, d, x, entry=entry)


def test_a_covariate_that_nearly_orders_the_events():
    rng = np.random.default_rng(9)
    x = np.arange(600.0)[:, None]
    t, d = np.ceil(700 - x[:, 0] + rng.normal(size=600)), np.ones(600)
    fit = survival.cox(t, d, x)
    assert fit.coef[0] * 600 > 500
    assert_is_maximum(fit, t, d, x)


def test_a_rare_and_strong_exposure_is_not_taken_for_separation():
    n = 20_000
    fit = survival.cox(np.arange(n), np.ones(n), np.arange(n) == 1)
    assert_close(fit.coef, [np.log((n - 1) * (n - 2)) / 2], 1e-7)


def test_columns_that_are_nearly_collinear():
    rotterdam = {name: column[:400] for name, column in dataset("rotterdam").items()}
    t, d, year = rotterdam["time"], rotterdam["event"], rotterdam["year"]
    raw, centred = (survival.cox(t, d, np.c_[u, u**2]) for u in (year, year - 1988))
    assert_close([raw.coef[1], raw.stdErr[1]], [centred.coef[1], centred.stdErr[1]], 1e-6)


def test_vectors_stand_for_one_covariate_or_one_subject(lung):
    t, d, x = lung
    one, three = survival.cox(t, d, x[:, 0]), pickle.loads(pickle.dumps(survival.cox(t, d, x)))
    assert_close(one.coef, survival.cox(t, d, x[:, :1]).coef)
    assert_close(survival.coxSurvival(one, [50, 60], 365), survival.coxSurvival(one, [[50], [60]], [365]))
    assert_close(survival.coxSurvival(three, x[0], [365]), survival.coxSurvival(three, x[:1], [365]))


def test_prediction_refuses_what_the_fit_cannot_answer():
    t, d, x, options = random_study(13, options=["strata"])
    fit = survival.cox(t, d * (options["strata"] != 7), x, **options)
    assert_close(survival.coxSurvival(fit, x[:2], [5], strata=7), [[1], [1]])
    assert "pass strata" in refusal(survival.coxSurvival, fit, x, [1])
    assert "not seen" in refusal(survival.coxSurvival, fit, x[:2], [1], strata=[0, 3])
    assert "2 rows of x" in refusal(survival.coxSurvival, fit, x[:2], [1], strata=[0, 0, 0])
    assert "2 covariates" in refusal(survival.coxSurvival, fit, x[:, 0], [1], strata=0)
    assert "60×1" in refusal(survival.coxSurvival, fit, x[:, :1], [1], strata=0)
    assert "times" in refusal(survival.coxSurvival, fit, x, [np.nan], strata=0)


def test_memory_is_a_multiple_of_the_covariates():
    t, d, x, options = random_study(14, n=3000, p=40, ties=False, options=EVERY_OPTION)
    survival.cox(t, d, x, **options)  # Compiling takes memory too.
    tracemalloc.start()
    survival.coxSurvival(survival.cox(t, d, x, **options), x, [1, 2], strata=options["strata"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * x.nbytes
