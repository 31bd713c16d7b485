"""Data on which Cox regression has no estimate."""

import numpy as np
import pytest
from helpers import refusal
from scipy.optimize import linprog
from survival_reference import assert_is_maximum, event_moments, random_study

import hilbert

survival = hilbert.load("Prelude.Survival", engine="numpy")


def test_an_estimate_is_given_exactly_when_one_exists():
    """One exists unless some direction puts every event at the top of its risk set, which is a linear program."""
    seen = set()
    for seed in range(120):
        t, d, x, options = random_study(seed, n=8 + seed % 9, p=3, ties=seed % 2, options=["entry", "weights"])
        x = (x, 1.0 * (x > 0.5), np.exp(3 * x), np.round(x))[seed // 2 % 4]
        moments = event_moments(t, d, **options)
        leads = np.vstack([row - x[at_risk] for _, _, at_risk, fails in moments for row in x[fails]])
        leads /= abs(leads).max(axis=1, keepdims=True) + 1e-300
        if np.linalg.matrix_rank(leads) < 3:
            seen.add("singular")
            assert {"constant", "collinear"} & set(refusal(survival.cox, t, d, x, robust=0, **options).split())
        elif linprog(-leads.sum(axis=0), -leads, np.zeros(len(leads)), bounds=(-1, 1)).fun < -1e-6:
            seen.add("separated")
            assert "separates" in refusal(survival.cox, t, d, x, robust=0, **options)
        else:
            seen.add("regular")
            assert_is_maximum(survival.cox(t, d, x, robust=0, **options), t, d, x, **options)
    assert len(seen) == 3


def troubled_columns(t, d, x):
    first, noise = t == t[d > 0].min(), np.random.default_rng(0).normal(size=len(t))
    return {
        "zero": (0 * t, "constant"),
        "a tenth": (0 * t + 0.1, "constant"),
        "varies only before the first event": (1.0 * (t < t[d > 0].min()), "constant"),
        "a copy": (x[:, 0], "collinear"),
        "a combination": (2000 + 0.1 * x[:, 0] - 7e3 * x[:, 1], "collinear"),
        "marks the events": (d, "separates"),
        "marks a group with no event": ((1 - d) * (noise > 0), "separates"),
        "marks the first to fail": (1e-6 * first, "separates"),
        "orders the events": (-t, "separates"),
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_column_with_no_estimate_is_named_and_ridge_holds_it(seed):
    t, d, x, _ = random_study(seed, ties=False)
    for name, (column, cause) in troubled_columns(t, d, x).items():
        wider = np.c_[x, column]
        message = refusal(survival.cox, t, d, wider)
        assert cause in message, name
        assert "x[2]" in message, name
        assert cause == "constant" or "ridge" in message
        assert_is_maximum(survival.cox(t, d, wider, ridge=2), t, d, wider, ridge=2, rtol=1e-5)


def test_columns_that_separate_only_together():
    t, d, x, _ = random_study(10, p=3)
    x[:, 2] = d - x[:, 1]
    message = refusal(survival.cox, t, d, x)
    assert "separates" in message
    assert "x[1] and x[2];" in message and "x[0]" not in message


def test_a_column_that_follows_the_strata_or_the_clock_is_constant():
    t, d, x, options = random_study(11, options=["strata"])
    assert "constant" in refusal(survival.cox, t, d, np.c_[x, options["strata"]], **options)
    late = np.r_[0 * t, 1 + 0 * t]
    assert "constant" in refusal(survival.cox, np.r_[t, t + 99], np.r_[d, d], late, entry=99 * late)


def test_columns_keep_their_names():
    pandas = pytest.importorskip("pandas")
    t, d, x, _ = random_study(12)
    table = pandas.DataFrame({"age": x[:, 0], "dose": x[:, 1], "site": 3.0})
    assert "`site`" in refusal(survival.cox, t, d, table)
    assert "`site`" in refusal(survival.cox, t, d, table.assign(site=d))
    assert "`site`" in refusal(survival.cox, t, d, table.assign(site=x.sum(axis=1)))
    assert "row 5 of `dose`" in refusal(survival.cox, t, d, table.assign(dose=np.where(np.arange(60) == 5, np.nan, t)))
    assert "dose" in str(survival.cox(t, d, table[["age", "dose"]]))


@pytest.mark.parametrize("name", ["cox", "weibullRegression", "logNormalRegression"])
@pytest.mark.parametrize("levels", [["II"], ["II", "III", "IV"]])
def test_a_reference_level_without_events_is_named(name, levels):
    stage = pytest.importorskip("pandas").DataFrame({"stage": ["I"] * 4 + levels * (12 // len(levels))})
    message = refusal(getattr(survival, name), np.r_[5, 9, 13, 14, 1:13], [0] * 4 + [1] * 12, stage)
    assert "against `I`" in message and ("ridge" in message) == (name == "cox")


def test_a_test_of_trend_names_the_column_that_can_show_none():
    data, pairs = ([1] * 6, [1, 0] * 3, [1, 0, 0, 1, 2, 0]), [0, 0, 1, 1, 2, 2]
    message = refusal(survival.proportionalHazards, survival.cox(*data, strata=pairs), *data, strata=pairs)
    assert message == "x[0] varies among those at risk at only one event time, so it can show no trend"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"d": [0, 0, 0, 0]}, "d holds no event"),
        ({"d": [2, 1, 1, 2]}, "subtract 1"),
        ({"d": [2, 0, 1, 2]}, "several kinds of event"),
        ({"weights": [0, 0, 1, 0]}, "d holds no event"),
        ({"x": [[1], [0], [np.inf], [0]]}, "row 2, column 0"),
        ({"x": np.zeros((4, 0))}, "no columns"),
        ({"x": [[1, 0, 1, 0]]}, "x"),
        ({"strata": [1, np.nan, 1, 1]}, "position 1"),
        ({"strata": [1, 2]}, "strata"),
        ({"breslow": 2}, "breslow"),
        ({"ridge": -1}, "ridge"),
        ({"level": 95}, "0.95"),
    ],
)
def test_bad_input(change, words):
    good = {"t": [1, 2, 3, 4], "d": [1, 1, 0, 1], "x": [[0], [1], [1], [0]]}
    assert words in refusal(survival.cox, **good | change)
