"""Times that differ by rounding, and times past the end of the data."""

import numpy as np
import pytest
from helpers import assert_close, refusal

import hilbert

survival = hilbert.load("Prelude.Survival", engine="numpy")


def durations(origin, steps_to_a_unit, n=300):
    """Whole steps, and the same as differences of two dates."""
    rng = np.random.default_rng(0)
    start, steps = rng.integers(0, 20 * steps_to_a_unit, n), rng.integers(1, 30, n)
    rough = (origin + (start + steps) / steps_to_a_unit) - (origin + start / steps_to_a_unit)
    assert len(set(rough)) > len(set(steps))
    return steps / steps_to_a_unit, rough, 1.0 * (rng.random(n) < 0.7), rng.integers(0, 2, n)


@pytest.mark.parametrize("unit", [1, 365.25, 1e-30])
@pytest.mark.parametrize(("origin", "steps_to_a_unit"), [(0, 10), (60, 12), (2000, 10), (2000, 365)])
def test_durations_between_dates_are_tied_everywhere(origin, steps_to_a_unit, unit):
    exact, rough, d, x = durations(origin, steps_to_a_unit)
    times = np.unique(exact) * unit

    def analysis(t):
        curve, fit = survival.kaplanMeier(t, d), survival.cox(t, d, x)
        return np.r_[
            curve.atRisk,
            survival.survivalAt(curve, times),
            survival.cumulativeIncidence(t, d * (1 + x)).incidence.ravel(),
            survival.logRank(t, d, x).statistic,
            survival.concordance(t, d, x),
            fit.coef,
            survival.coxSurvival(fit, [1], times)[0],
        ]

    assert_close(analysis(rough * unit), analysis(exact * unit))


@pytest.mark.parametrize("origin", [0, -0.3, 2000, 1.7e9])
def test_a_subject_in_many_rows_is_at_risk_once(origin):
    start = np.tile(origin + np.arange(10) / 10, 200)
    curve = survival.kaplanMeier(start + 0.1, np.arange(2000) % 10 == 9, entry=start)
    assert curve.atRisk.tolist() == [200] * 10


@pytest.mark.parametrize(
    "times",
    [
        1.7e9 + np.arange(13) / 1000,
        1.7e9 + np.r_[0, 1e-3, 3e8, 3e8 + 1e-3],
        1.7e12 + np.r_[0, 1, 1e11, 1e11 + 1],
        1.7e15 + np.arange(13),
        2020 + np.arange(13) / 3.2e7,
        np.r_[0, 10.0 ** np.arange(-6, 7)],
        np.sort(10 ** np.random.default_rng(0).uniform(-6, 6, 5000)),
        np.sort(np.random.default_rng(0).exponential(size=100_000)),
    ],
)
def test_times_that_really_differ_stay_apart(times):
    n = len(times)
    for entry in (-np.inf, np.full(n, times[0] - 1)):
        curve = survival.kaplanMeier(times, np.ones(n), entry)
        assert curve.time.tolist() == times.tolist()
        assert_close(survival.survivalAt(curve, times), 1 - np.arange(1, n + 1) / n)


def test_an_interval_that_is_only_rounding_is_refused():
    message = refusal(survival.kaplanMeier, [1, 0.1 + 0.2], [1, 1], entry=[0, 0.3])
    assert "rounding" in message and "position 1" in message


def test_a_curve_is_unknown_past_its_data_unless_it_has_reached_zero():
    times = [0.3, 0.1 + 0.2, 0.31, np.inf]
    assert_close(survival.survivalAt(survival.kaplanMeier([0.1, 0.3], [1, 0]), times), [0.5, 0.5, np.nan, np.nan])
    assert_close(survival.survivalAt(survival.kaplanMeier([0.1, 0.3], [1, 1]), times), [0, 0, 0, 0])
