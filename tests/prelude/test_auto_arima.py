"""Choosing a model, checking it, and forecasting many series. The figures are those of R's forecast 8.20."""

import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, ROOT, assert_close, dataset
from scipy import linalg

import hilbert

series = hilbert.load("Prelude.TimeSeries")
passengers, lynx = np.log(dataset("airline")["value"]), np.log(dataset("lynx")["trapped"])
roads = pd.read_csv(DATA / "seatbelts.csv", index_col="month", parse_dates=True)
CHOSEN = [
    (np.log(dataset("gas")["gas"]), 4, [0, 1], -169.2807),
    (lynx, 0, [0, 0], 170.2632),
    (dataset("presidents")["approval"], 4, [0, 0], 839.3445),
    (dataset("nile")["flow"], 0, [1, 0], 1267.5074),
    (roads.petrol, 12, [1, 0], -1647.3925),
]


@pytest.mark.parametrize(("y", "period", "differences", "aicc"), CHOSEN)
def test_the_choice_is_no_worse_than_rs(y, period, differences, aicc):
    fit = series.autoArima(y, period)
    assert fit.converged and [fit.order[1], fit.seasonal[1]] == differences and fit.aicc < aicc + 0.02
    for terms, lag in (-fit.ar, 1), (fit.ma, 1), (-fit.seasonalAr, period), (fit.seasonalMa, period):
        assert abs(np.roots([1, *terms])).max(initial=0) < 1.01**-lag or not len(terms)


def test_the_chosen_model_is_the_fit_of_its_orders():
    chosen = series.autoArima(passengers, 12)
    assert [*chosen.order, *chosen.seasonal, chosen.period] == [0, 1, 1, 0, 1, 1, 12]
    fit = series.fitArima(passengers, chosen.order, chosen.seasonal, 12)
    assert_close([chosen.aicc, chosen.bic, *chosen.stdErr.ma], [fit.aicc, fit.bic, *fit.stdErr.ma], rtol=1e-5)
    assert "mean" not in repr(fit) and "drift" not in repr(fit)
    assert list(fit.to_pandas().index) == ["ma[0]", "seasonalMa[0]"]


def test_a_trend_among_the_regressors_takes_the_place_of_a_drift():
    y = np.random.default_rng(0).normal(0.8, 1, 80).cumsum()
    fit = series.autoArima(y, x=np.arange(80), differences=[1, 0])
    assert fit.drift == 0 and abs(fit.coef[0] - np.diff(y).mean()) < 0.05


def test_a_drift_as_r_fits_it():
    fit = series.fitArima(passengers, [1, 0, 0], [0, 1, 1], 12, drift=True)
    assert_close(
        [fit.drift, fit.aicc, fit.bic, *series.forecastSeries(fit, 24).mean[[0, 23]]],
        [0.00996115, -481.7093, -470.4930, 6.117241, 6.340736],
        rtol=1e-4,
    )
    steps = np.diff(passengers)
    walk = series.fitArima(passengers, [0, 1, 0], drift=True)
    assert_close([walk.drift, walk.stdErr.drift], [steps.mean(), steps.std() / np.sqrt(143)])


def test_a_model_may_have_no_mean():
    fit = series.fitArima(lynx, [0, 0, 0], mean=False)
    assert_close([fit.mean, fit.variance, *series.forecastSeries(fit, 1).mean], [0, np.mean(lynx**2), 0])


def test_autocorrelations_by_their_definitions():
    centred = lynx - lynx.mean()
    right = np.correlate(centred, centred, "full")[113:122] / (centred @ centred)
    table = series.correlogram(lynx, 8)
    assert_close(table.acf, right[1:])
    assert_close(series.pacf(lynx, 8), [linalg.solve_toeplitz(right[:k], right[1 : k + 1])[-1] for k in range(1, 9)])
    assert list(table.to_pandas().index) == list(range(1, 9))
    assert_close(series.acf(dataset("presidents")["approval"], 2), [0.7683746, 0.6603212], rtol=1e-6)


def test_the_checks_of_a_fit_allow_for_its_coefficients():
    fit = series.fitArima(passengers, [0, 1, 1], [0, 1, 1], 12)
    assert_close(series.checkResiduals(fit)[:3], series.ljungBox(fit.residuals, 24, 2))


def test_a_fit_from_before_drifts_forecasts_and_is_checked():
    fit = hilbert.read(ROOT / "tests" / "data" / "second_release" / "arima.json")
    assert series.checkResiduals(fit).df == 10 - sum(map(len, fit[:4]))


def test_a_batch_keeps_names_and_dates_and_outlives_a_failure():
    table = roads[-60:].assign(flat=1.0)[["drivers", "flat", "petrol"]]
    with pytest.warns(hilbert.HilbertWarning, match="`flat`"):
        ahead = series.forecastEach(table, 2, 12)
    means = ahead.to_pandas("mean")
    assert list(means.index) == list(table) and list(means) == ["mean[1985-01-01]", "mean[1985-02-01]"]
    assert ahead.isFitted.tolist() == [True, False, True] and np.isnan(ahead.mean[1]).all()
    assert_close(ahead.mean[2], series.forecastSeries(series.autoArima(table.petrol, 12), 2).mean)


@pytest.mark.parametrize(("end", "title"), [(None, "mean[1985-01-01]"), (-1, "mean[1]")])
def test_series_share_the_coming_dates_only_if_they_end_alike(end, title):
    last = hilbert.loads(
        'fn f(all: [N, *], h) ↦ [{ mean ≔ y[count(y) − 1] + zeros(h), _ahead ≔ "mean" } for y in all]'
    ).f
    means = last({"long": roads.drivers, "short": roads.petrol[100:end]}, 2).to_pandas()
    assert list(means.index) == ["long", "short"] and means.columns[0] == title


def test_forecasts_on_dask_equal_those_in_one_process():
    distributed = pytest.importorskip("dask.distributed")
    forecasts, table = runpy.run_path(str(ROOT / "examples" / "dask_forecasts.py"))["forecasts"], roads[-60:]
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster, cluster.get_client() as client:
        found = forecasts(client, table[["drivers", "petrol"]], 2, 12, block=1)
    assert found.index[-1] == ("petrol", "1985-02-01")
    assert_close(found["mean"], series.forecastEach(table[["drivers", "petrol"]], 2, 12).mean.ravel())
