import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, ROOT, assert_close, dataset, refusal
from scipy import linalg, signal

import hilbert

series, kalman = hilbert.load("Prelude.TimeSeries"), hilbert.load("Prelude.Kalman")
AIRLINE = [0, 1, 1], [0, 1, 1], 12
passengers, roads = np.log(dataset("airline")["value"]), pd.read_csv(DATA / "seatbelts.csv")
drivers, gas = np.log(roads.drivers), np.log(dataset("gas")["gas"])


def test_the_airline_model_as_r_fits_it():
    fit = series.fitArima(passengers, *AIRLINE)
    assert_close([*fit.ma, *fit.seasonalMa], [-0.401823, -0.556936], atol=1e-5)
    assert_close([*fit.stdErr.ma, *fit.stdErr.seasonalMa], [0.08964, 0.07310], rtol=1e-3)
    assert_close([fit.logLikelihood, fit.aic, fit.variance], [244.6965, -483.393, 0.0013481], rtol=1e-5)
    assert fit.converged is True and fit.observations == 144 and np.isnan(fit.stdErr.mean)
    assert np.isnan(fit.residuals).sum() == 13
    assert_close(np.nanmean(fit.residuals**2), fit.variance)
    mean, error, lower, upper = series.forecastSeries(fit, 12, level=0.8)
    assert_close([mean[[0, 11]], error[[0, 11]]], [[6.110186, 6.168024], [0.0367165, 0.0815731]], rtol=1e-5)
    assert_close([mean - lower, upper - mean], [1.2815515655 * error] * 2)


def dense_arima(ar, ma, differences, steps):
    """The covariance of the series, and the paths on which it may start, from the weights of its shocks."""
    ψ = signal.lfilter(ma, ar, np.eye(1, 3000)[0])
    integrate = signal.lfilter([1], differences, np.eye(steps), axis=0)
    covariance = linalg.toeplitz([ψ[lag:] @ ψ[: 3000 - lag] for lag in range(steps)])
    return integrate @ covariance @ integrate.T, integrate[:, : len(differences) - 1]


@pytest.mark.parametrize(("d", "more_gaps"), [(0, []), (1, []), (1, [*range(10, 20), *range(23, 42)])])
def test_gaps_and_regressors_against_one_dense_gaussian(d, more_gaps):
    rng, differences = np.random.default_rng(d), [1, -1, 0, 0, -1, 1] if d else [1]
    x = rng.normal(size=(64, 2)) * [1, 1e3] + [0, 3e3]
    y = signal.lfilter([1, 0, 0, 0, 0.4], np.convolve([1, -0.6], differences), rng.normal(size=64)) + x @ [2, 1e-3]
    y[[0, 9, 20, 21, 22, 59, 60, 61, 62, 63, *more_gaps]] = np.nan
    seen, fit = ~np.isnan(y), series.fitArima(y[:60], [1, d, 0], [0, d, 1], 4, x[:60])

    def moments(p):
        covariance, starts = dense_arima([1, -p[0]], [1, 0, 0, 0, p[1]], differences, 64)
        return x @ p[2:4] + (0 if d else p[4]), covariance, starts

    def score(p):
        mean, covariance, starts = moments(p)
        # What is left of the known values once the first few have fixed the start.
        size = starts.shape[1]
        contrasts = np.c_[-starts[seen][size:] @ np.linalg.inv(starts[seen][:size]), np.eye(seen.sum() - size)]
        errors, spread = contrasts @ (y - mean)[seen], contrasts @ covariance[seen][:, seen] @ contrasts.T
        variance = errors @ np.linalg.solve(spread, errors) / len(errors)
        return -(len(errors) + np.linalg.slogdet(2 * np.pi * variance * spread)[1]) / 2

    at, errors = (np.r_[r.ar, r.seasonalMa, r.coef, [r.mean][: 1 - d]] for r in (fit, fit.stdErr))
    assert_close(fit.logLikelihood, score(at))
    steps = np.diag(errors) / 100
    bend = [
        [score(at + a + b) - score(at + a - b) - score(at - a + b) + score(at - a - b) for a in steps] for b in steps
    ]
    assert_close(np.diag(np.linalg.inv(-np.array(bend) / 4e-4)), np.ones(len(at)), rtol=2e-3)
    assert_close([(score(at + a) - score(at - a)) * 50 for a in steps], np.zeros(len(at)), atol=1e-3)

    mean, covariance, starts = moments(at)
    covariance = covariance + 1e7 * starts @ starts.T
    weights = np.linalg.solve(covariance[seen][:, seen], covariance[seen, 60:])
    ahead = series.forecastSeries(fit, 4, x[60:])
    assert_close(ahead.mean, mean[60:] + (y - mean)[seen] @ weights, rtol=1e-5)
    assert_close(ahead.stdErr**2, fit.variance * np.diag(covariance[60:, 60:] - covariance[60:, seen] @ weights), 1e-4)


@pytest.mark.parametrize(("name", "model"), [("fitArima", AIRLINE), ("fitStructural", (1, 4))])
def test_any_units(name, model):
    plain = series.forecastSeries(getattr(series, name)(gas, *model), 3)
    for unit, origin in (1e-30, 0), (1e30, 1e35):
        scaled = series.forecastSeries(getattr(series, name)(gas * unit + origin, *model), 3)
        assert_close([(scaled.mean - origin) / unit, scaled.stdErr / unit], plain[:2], rtol=1e-5)


def test_a_series_differenced_once_too_often_has_its_root_on_the_unit_circle():
    fit = series.fitArima(np.random.default_rng(1).normal(size=60), [0, 1, 1])
    assert fit.converged and fit.ma[0] >= -1
    assert_close(fit.ma, [-1], atol=1e-5)
    assert 0.03 < fit.stdErr.ma[0] < 0.1


def test_a_moving_average_of_several_terms_reaches_its_highest_peak():
    """From a start at 0 alone it ends 30 lower. The dense likelihood is taken over all the invertible models."""
    w, fit = np.diff(gas, 2), series.fitArima(gas, [0, 2, 2])

    def score(θ):
        covariance = linalg.toeplitz(np.r_[np.correlate(θ, θ, "full")[2:], np.zeros(len(w) - 3)])
        variance = w @ np.linalg.solve(covariance, w) / len(w)
        return -(len(w) + np.linalg.slogdet(2 * np.pi * variance * covariance)[1]) / 2

    partials = np.cos(np.linspace(0, np.pi, 21))
    assert_close(fit.logLikelihood, score(np.r_[1, fit.ma]))
    assert fit.logLikelihood >= max(score([1, a * (1 + b), b]) for a in partials for b in partials)


def test_a_higher_peak_on_the_unit_circle_is_found():
    for seed in range(60):
        y = np.random.default_rng(seed).normal(size=14)
        covariances = [linalg.toeplitz(np.r_[1 + θ**2, θ, np.zeros(12)]) for θ in np.linspace(-1, 1, 41)]
        best = max(
            -7 * np.log(2 * np.pi * np.e * (y @ np.linalg.solve(c, y)) / 14) - np.linalg.slogdet(c)[1] / 2
            for c in covariances
        )
        assert series.fitArima(np.r_[0, y.cumsum()], [0, 1, 1]).logLikelihood >= best - 1e-9, seed


def test_a_fit_that_has_not_converged_has_no_errors():
    """A sine wave wants roots on the unit circle, which a stationary model can only approach."""
    fit = series.fitArima(np.sin(np.arange(50)), [2, 0, 0], x=noise[0] + np.arange(50) % 7)
    assert not fit.converged and np.isnan([*fit.stdErr.ar, *fit.stdErr.coef, fit.stdErr.mean]).all()


def test_no_coefficients_is_least_squares():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=30), rng.normal(size=30)
    fit, design = series.fitArima(y, [0, 0, 0], x=x), np.c_[np.ones(30), x]
    coef, (squares,), *_ = np.linalg.lstsq(design, y)
    assert_close([fit.mean, *fit.coef, fit.variance], [*coef, squares / 30])
    assert_close([fit.stdErr.mean, *fit.stdErr.coef], np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / 30))


def test_the_seat_belt_law_as_statsmodels_fits_it():
    fit = series.fitStructural(drivers, period=12, x=roads[["law"]])
    assert_close(list(fit.variances), [3.78384e-3, 4.73584e-4, 0, 0], rtol=1e-4, atol=0)
    assert_close([*fit.coef, fit.logLikelihood], [-0.239807, 195.228948], rtol=1e-5)
    assert list(fit.to_pandas("coef").index) == ["law"]
    assert list(np.flatnonzero(np.isnan(fit.residuals))) == [*range(12), 169]
    assert_close(fit.season[:12].sum(), 0)
    assert_close(fit.trend, fit.level + fit.coef[0] * roads.law)
    assert_close(fit.trendStdErr[:169], fit.levelStdErr[:169])
    ahead = series.forecastSeries(fit, 12, np.ones(12))
    assert_close([ahead.mean[[0, 11]], ahead.stdErr[[0, 11]]], [[7.248357, 7.479708], [0.0754647, 0.1036469]], 1e-4)


def test_a_structural_fit_with_gaps_is_a_peak_of_the_general_filter():
    y = gas.copy()
    y[[0, 2, 6, 40, 41, 107]] = np.nan
    F = linalg.block_diag([[1, 1], [0, 1]], [[-1, -1, -1], [1, 0, 0], [0, 1, 0]])

    def smooth(q):
        model = F, [[1, 0, 1, 0, 0]], np.diag([*q[1:], 0, 0]), [q[:1]], np.zeros(5), np.diag([np.inf] * 5)
        return kalman.kalmanSmooth(y, *model)

    fit = series.fitStructural(y, slope=True, period=4)
    best = smooth(list(fit.variances))
    assert_close([fit.level, fit.slope, fit.season], best.means.T[:3])
    assert_close(fit.aic, 2 * (5 + 4) - 2 * best.logLikelihood)
    for step in np.r_[np.eye(4), -np.eye(4)] * (1e-3 * np.array(fit.variances) + 1e-9):
        assert smooth(np.maximum(fit.variances + step, 0)).logLikelihood <= fit.logLikelihood + 1e-10


def test_a_level_alone_is_the_local_level_model():
    approval = dataset("presidents")["approval"]
    fit, level = series.fitStructural(approval), kalman.fitLocalLevel(approval)
    assert_close([*fit.variances[:2], fit.logLikelihood], [level.r, level.q, level.logLikelihood], rtol=1e-5)
    assert_close([fit.level, fit.levelStdErr**2], [level.level, level.variance], rtol=1e-5)


def test_many_series_in_one_comprehension():
    source = "open Prelude.TimeSeries fn each(all: [N, *]) ↦ [forecastSeries(fitArima(y, [1, 0, 0]), 2) for y in all]"
    many = [signal.lfilter([1], [1, -0.5], np.random.default_rng(n).normal(size=n)) for n in (30, 45, 60)]
    alone = [series.forecastSeries(series.fitArima(y, [1, 0, 0]), 2).mean for y in many]
    assert_close(hilbert.loads(source).each(many).mean, alone, rtol=1e-6)


def test_a_saved_fit_forecasts_the_coming_months(tmp_path):
    monthly = pd.Series(passengers, pd.period_range("1949-01", periods=144, freq="M"))
    fit = series.fitArima(monthly, *AIRLINE)
    hilbert.save(fit, tmp_path / "fit.json")
    ahead = series.forecastSeries(hilbert.read(tmp_path / "fit.json"), 2)
    assert_close(ahead.mean, series.forecastSeries(fit, 2).mean)
    assert list(map(str, ahead.to_pandas().index)) == ["1961-01", "1961-02"]


def test_ljung_box_as_r_computes_it():
    assert_close(series.ljungBox(np.diff(passengers), 12, 2)[:2], [169.89001676, 10])
    assert_close(series.ljungBox(dataset("presidents")["approval"], 8).statistic, 184.04024197)
    assert_close(series.ljungBox([1, -1, 1, -1, 1], 2).pValue, np.exp(-35 * (0.8**2 / 4 + (17 / 30) ** 2 / 3) / 2))


noise = np.random.default_rng(0).normal(size=40)
no_spring = np.where(np.arange(40) % 4 == 1, np.nan, noise)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("fitArima", (noise[:20], *AIRLINE), ["too short", "period of 12", "26", "20"]),
        ("fitArima", (noise, [0, 2, 1], [0, 0, 0], 0, None, 1), ["take a drift out"]),
        ("autoArima", (noise[:20], 12), ["too short for a period of 12", "24", "20"]),
        ("autoArima", (noise[:3],), ["too short"]),
        ("autoArima", (np.ones(40), 4), ["constant"]),
        ("autoArima", (np.arange(40.0),), ["exactly"]),
        ("acf", (noise, 40), ["less than", "40"]),
        ("fitArima", (noise, [10**12, 0, 0]), ["too short"]),
        ("fitArima", (noise, [1, 0.5, 0]), ["whole", "order is 0.5"]),
        ("fitArima", (noise, [1, 0, 0], [0, 1, 1]), ["period"]),
        ("fitArima", (np.ones(40), [1, 0, 0]), ["y", "constant"]),
        ("fitArima", (np.r_[noise[1:], np.inf], [1, 0, 0]), ["infinite", "39"]),
        ("fitArima", (no_spring, [0, 0, 0], [0, 1, 0], 4), ["whole season"]),
        ("fitArima", (noise, [0, 2, 1], [0, 0, 0], 0, np.arange(40) / 7), ["x[0] tells"]),
        ("fitArima", (noise, [1, 0, 0], [0, 0, 0], 0, np.full(40, 0.3)), ["x[0] tells"]),
        ("fitArima", (noise, [1, 0, 0], [0, 0, 0], 0, no_spring), ["x must be finite", "row 1"]),
        ("fitArima", (noise, [1, 0, 0], [0, 0, 0], 0, noise[1:]), ["x", "39"]),
        ("fitStructural", (noise[:14], 0, 12), ["too short", "15", "14"]),
        ("fitStructural", (noise, 2), ["slope is 1"]),
        ("fitStructural", (noise, 0, 52.18), ["period must be a whole", "52.18"]),
        ("fitStructural", (np.arange(40.0), 1), ["exactly"]),
        ("fitStructural", (noise, 0, 4, np.c_[noise[::-1], np.arange(40) % 4]), ["x[1] tells"]),
        ("ljungBox", ([], 1), ["no residuals"]),
        ("ljungBox", (noise, 2, 2), ["more than fitted"]),
        ("ljungBox", (noise, 40), ["less than", "40"]),
        ("ljungBox", (np.full(9, 0.1), 2), ["all equal"]),
    ],
)
def test_refusals(name, arguments, words):
    message = refusal(getattr(series, name), *arguments)
    assert all(word in message for word in words), message


def test_a_forecast_needs_the_regressors_of_its_fit():
    fit = series.fitStructural(drivers, period=12, x=roads[["law"]])
    assert "needs their coming values as x" in refusal(series.forecastSeries, fit, 3)
    assert "3 steps, but has 2" in refusal(series.forecastSeries, fit, 3, [1, 1])
    assert "x must be finite" in refusal(series.forecastSeries, fit, 2, [1, np.nan])
    assert "petrol" in refusal(series.forecastSeries, fit, 2, roads[["petrol"]][:2])
    idle = pd.DataFrame({"law": roads.law, "holiday": 0})
    assert "x[`holiday`] tells nothing new" in refusal(series.fitStructural, drivers, period=12, x=idle)
    assert "level must lie between 0 and 1" in refusal(series.forecastSeries, fit, 2, [1, 1], 95)
    assert "fit.coef is a vector of length 0" in refusal(
        series.forecastSeries, series.fitArima(passengers, *AIRLINE), 2, [1, 1]
    )


def test_the_gas_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "gas.py"))
    assert capsys.readouterr().out.count("12 of 12 in the 95% band") == 2
