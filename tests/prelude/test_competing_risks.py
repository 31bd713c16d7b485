"""Named causes, Gray's test, and Fine and Gray's regression: against cmprsk 2.2, and by brute force."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, ROOT, assert_close, refusal
from matplotlib.figure import Figure
from survival_reference import random_study

import hilbert
from hilbert.plot import draw

survival = hilbert.load("Prelude.Survival", engine="numpy")
R = json.loads((ROOT / "tests" / "data" / "competing_in_r.json").read_text())
LIST = pd.read_csv(DATA / "transplant.csv").dropna()
# In whole months, nearly every time is tied.
MONTHS, X = LIST.futime // 30 + 1, LIST[["age", "year"]] - [0, 1995]
NAMED = {"censored": "censored"}


def competing(seed, ties):
    """t, cause, x, and strata, weights and censoring groups."""
    t, d, x, options = random_study(seed, n=70, ties=ties, options=["strata", "weights"])
    rng = np.random.default_rng(seed)
    return t, d * rng.choice([1, 1, 2, 3], 70), x, options | {"censoringGroup": 1.0 * rng.integers(2, size=70)}


def by_definition(t, cause, x, coef, strata, weights, censoringGroup):
    """Fine and Gray's formulas, with every matrix written out: the score, the information, and each row's η + ψ."""
    peers = (strata[:, None] == strata) & (censoringGroup[:, None] == censoringGroup)
    at_risk, censored = (peers & (t >= t[:, None])) @ weights, weights * (cause == 0)
    hazard = np.divide((peers & (t == t[:, None])) @ censored, at_risk, out=0 * t, where=at_risk > 0)

    def uncensored(j, time):
        steps = {t[k]: 1 - hazard[k] for k in np.flatnonzero(peers[j] & (t < time))}
        return np.prod(list(steps.values())) * np.any(peers[j] & (t >= time) & (weights > 0))

    events, risk = np.flatnonzero((cause == 1) & (weights > 0)), np.exp(x @ coef)
    parts = np.array([(strata == strata[e]) & (t >= t[e]) for e in events], float)
    for row, e in enumerate(events):
        for j in np.flatnonzero((strata == strata[e]) & (t < t[e]) & (cause > 1) & (weights > 0)):
            parts[row, j] = uncensored(j, t[e]) / uncensored(j, t[j])
    totals = parts @ (weights * risk)
    gaps = x - (parts @ ((weights * risk)[:, None] * x) / totals[:, None])[:, None]
    expected = parts * risk * (weights[events] / totals)[:, None]
    influence = -np.einsum("ej,eja->ja", expected, gaps)
    influence[events] += gaps[np.arange(len(events)), events]
    score = weights @ influence
    for k in np.flatnonzero(censored):
        q = np.einsum("ej,eja->a", expected * weights * np.outer(t[events] >= t[k], peers[k] & (t < t[k])), gaps)
        influence[k] += q / at_risk[k]
        influence[peers[k] & (t >= t[k])] -= q * weights[k] / at_risk[k] ** 2
    return score, np.einsum("ej,eja,ejb->ab", expected * weights, gaps, gaps), influence


@pytest.mark.parametrize("of", R["fineGray"])
def test_fine_gray_against_r(of):
    fit = survival.fineGray(MONTHS, LIST.event, X, of, **NAMED)
    found = fit._asdict() | survival.fineGrayPrediction(fit, X[:2], [3, 12])._asdict() | {"stdErr": fit.stdErr}
    for name, value in R["fineGray"][of].items():
        assert_close(found[name], value, 1e-6)
    assert repr(fit).startswith(f"cause {of}, subjects 797") and np.isnan(fit.likelihoodRatioTest.pValue)


def test_gray_against_r():
    test = survival.grayTest(MONTHS, LIST.event, LIST.abo, **NAMED)
    assert_close(test.statistic, R["gray"])
    assert test.to_pandas().df.to_dict() == {"death": 3, "ltx": 3, "withdraw": 3}
    assert_close(survival.grayTest(MONTHS, LIST.event, LIST.abo, LIST.sex, 1, **NAMED).statistic, R["stratifiedGray"])


def test_gray_leaves_out_what_cannot_be_compared():
    t, cause, x, _ = competing(0, True)
    cause, group = np.where(cause == 2, 3, cause), 1.0 * (x[:, 0] > 0)
    alone = survival.grayTest(t, cause, group)
    assert alone.causes.tolist() == [1, 2, 3] and alone.df.tolist() == [1, 0, 1] and np.isnan(alone.pValue[1])
    assert_close(survival.grayTest(np.r_[t, 0.5], np.r_[cause, 0], np.r_[group, 7]), alone)
    assert "nothing to compare" in refusal(survival.grayTest, t, 0 * cause, group)


@pytest.mark.parametrize("seed", range(6))
def test_fine_gray_matches_brute_force(seed):
    t, cause, x, options = competing(seed, seed % 3)
    if counts := seed % 2:
        options["weights"] = np.ceil(options["weights"])
    fit, w = survival.fineGray(t, cause, x, **options), options["weights"]
    score, information, influence = by_definition(t, cause, x, fit.coef, **options)
    moves = influence @ np.linalg.inv(information)
    assert_close(score, [0, 0], atol=1e-8)
    assert_close(fit.covariance, (moves.T * (w if counts else w**2)) @ moves, 1e-6)


def test_the_test_of_trend_takes_weights_as_the_fit_did():
    t, cause, x, options = competing(2, True)
    weights = np.ceil(options["weights"])

    def statistic(weights, robust):
        fit = survival.fineGray(t, cause, x, weights=weights, robust=robust)
        return survival.proportionalHazards(fit, t, cause, x, weights=weights).statistic

    assert_close(statistic(10 * weights, 1), statistic(weights, 1), 1e-6)
    assert_close(statistic(10 * weights, 0), 10 * statistic(weights, 0), 1e-6)


def test_a_wild_predictor_does_not_overflow():
    """The first event's row outweighs all the others, so it says nothing."""
    t, cause, x, options = competing(1, False)
    options["weights"][0], t[0], cause[0] = 1, t.min() / 2, 1
    x[0] = 3000 * survival.fineGray(t, cause, x, **options).coef
    rest = survival.fineGray(t[1:], cause[1:], x[1:], **{name: each[1:] for name, each in options.items()})
    assert_close(survival.fineGray(t, cause, x, **options)[:2], rest[:2], 1e-5)


def test_the_errors_of_a_prediction_are_the_jackknifes():
    """To within the gap between the product limit and the exponential of the hazard, in Fine and Gray's ψ."""
    t, d, x, _ = random_study(2, n=240, ties=False)
    rows = np.arange(240)
    cause, cluster, options = d * (1 + rows % 2), rows % 12, {"censoringGroup": rows // 7 % 2, "strata": rows // 120}

    def predicted(weights):
        fit = survival.fineGray(t, cause, x, weights=weights, cluster=cluster, **options)
        return survival.fineGrayPrediction(fit, x[:2], [0, 1, 3, 6], [0, 1])

    found = predicted(np.ones(240))
    moves = np.array([predicted(1 + 1e-6 * (cluster == k)).incidence - found.incidence for k in range(12)]) / 1e-6
    assert_close(found.stdErr, np.sqrt((moves**2).sum(axis=0)), 2e-3)
    assert (found.lower <= found.incidence).all() and (found.incidence <= found.upper).all()


def test_with_one_cause_it_is_a_robust_cox_fit():
    t, d, x, _ = random_study(3)
    fit, cox = survival.fineGray(t, d, x), survival.cox(t, d, x, breslow=1, robust=1)
    assert_close([*fit.coef, *fit.stdErr, fit.concordance, fit.aic], [*cox.coef, *cox.stdErr, cox.concordance, cox.aic])
    assert_close(survival.fineGrayPrediction(fit, x, [2]).stdErr, survival.coxPrediction(cox, x, [2]).stdErr)
    test = survival.proportionalHazards(cox, t, d, x, cluster=np.arange(60))
    assert_close(survival.proportionalHazards(fit, t, d, x).statistic, test.statistic, 1e-7)
    assert "use fineGrayPrediction" in refusal(survival.coxSurvival, fit, x, [2])
    assert "no fit of fineGray" in refusal(survival.fineGrayPrediction, cox, x, [2])


def test_without_censoring_its_residuals_are_those_of_cox_with_the_others_kept_at_risk():
    t, _, x, _ = random_study(4, ties=False)
    cause = 1.0 + np.arange(60) % 2
    fit, kept = survival.fineGray(t, cause, x), (np.where(cause == 2, 1e3, t), 2 - cause, x)
    cox = survival.cox(*kept, breslow=1, robust=1)
    for ours, theirs in zip(survival.coxResiduals(fit, t, cause, x), survival.coxResiduals(cox, *kept), strict=True):
        assert_close(ours, theirs, 1e-7)


def test_each_group_has_the_incidence_of_its_own_rows_under_the_causes_names(tmp_path):
    curves = survival.cumulativeIncidence(MONTHS, LIST.event, group=LIST.sex, **NAMED)
    numbers = LIST.event.map({"censored": 0, "death": 1, "ltx": 2, "withdraw": 3}).to_numpy(float)
    for sex in curves.groups:
        time, incidence = survival.cumulativeIncidence(MONTHS[LIST.sex == sex].to_numpy(), numbers[LIST.sex == sex])
        assert_close(curves.time[curves.group == sex], time)
        assert_close(curves.incidence[curves.group == sex], incidence)
    for suffix in ("json", "npz"):
        hilbert.save(curves, tmp_path / f"curves.{suffix}")
        assert "incidence[withdraw]" in hilbert.read(tmp_path / f"curves.{suffix}").to_pandas()
    lines = draw(curves, ax=Figure().add_subplot()).lines
    assert [line.get_label() for line in lines[1:4]] == ["f: ltx", "f: withdraw", "m: death"]
    assert len({line.get_color() for line in lines}) == 2 and len({line.get_linestyle() for line in lines}) == 3


def test_a_table_of_incidence_is_headed_by_its_times_and_causes():
    # Two times beside two causes, and two labels that mean no event.
    table = survival.incidenceAt(MONTHS, LIST.event, [12, 3], censored=["censored", "withdraw"])
    assert len(table) == 4 and table.times.tolist() == [12, 3] and table.causes.tolist() == ["death", "ltx"]
    assert table.to_pandas().loc[3, "incidence[ltx]"] == table.incidence[1, 1]
    lines = draw(table, ax=Figure().add_subplot()).lines
    assert [(line.get_label(), *line.get_xdata()) for line in lines] == [("death", 3, 12), ("ltx", 3, 12)]
    assert survival.cumulativeIncidence([1, 2], ["b", "a"], censored=[]).incidence.tolist() == [[0, 0.5], [0.5, 0.5]]


def test_causes_are_never_guessed():
    data = MONTHS, LIST.event, X
    assert "censored=" in refusal(survival.cumulativeIncidence, *data[:2])
    assert "`alive`" in refusal(survival.fineGray, *data, "ltx", censored="alive")
    assert "`LTX` never occurs in cause" in refusal(survival.fineGray, *data, "LTX", **NAMED)
    assert "means a censoring" in refusal(survival.fineGray, *data, "censored", **NAMED)
    t, d, x, _ = random_study(3)
    assert "cause 2 never occurs in cause" in refusal(survival.fineGray, t, d, x, 2)
