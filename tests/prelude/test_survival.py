"""Curves, tests and concordance. Figures said to be R's are from its survival package, 3.8."""

import tracemalloc

import numpy as np
import pytest
from helpers import assert_close, dataset, refusal
from survival_reference import event_moments, random_study, reordered

import hilbert

# For tests that try many sizes, each of which would be compiled.
plain = hilbert.load("Prelude.Survival", engine="numpy")


@pytest.fixture
def survival(load):
    return load("Prelude.Survival")


def test_the_leukaemia_trial_of_freireich(survival):
    treated = [6, 6, 6, 7, 10, 13, 16, 22, 23, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    control = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    d = [1] * 9 + [0] * 12
    curve = survival.kaplanMeier(treated, d)
    assert_close(curve.survival[curve.events > 0], [0.857, 0.807, 0.753, 0.690, 0.627, 0.538, 0.448], atol=5e-4)
    assert curve.median == 23
    assert_close(survival.logRank(treated + control, d + [1] * 21, [0] * 21 + [1] * 21).statistic, 16.79, atol=5e-3)


def test_options_match_r():
    lung, heart = dataset("lung"), dataset("heart")
    t, d, weights = lung["time"], lung["event"], 0.5 + lung["age"] % 4 / 2
    curve = plain.kaplanMeier(t, d, weights=weights, level=0.9, robust=0)
    year = np.searchsorted(curve.time, 365, "right") - 1
    assert_close(
        [column[year] for column in (curve.survival, curve.stdErr, curve.lower, curve.upper, curve.cumulativeHazard)],
        [0.4195804162014, 0.0334527401307, 0.3641965407208, 0.4738906940039, 0.8623991835418],
    )
    assert_close(plain.logRank(t, d, lung["ecog"], strata=lung["sex"]).statistic, 21.5962383705)
    assert_close(plain.concordance(t, d, lung["age"], weights=weights), 0.546542163824)
    c = plain.concordance(heart["time"], heart["event"], heart["age"], entry=heart["entry"], strata=heart["surgery"])
    assert_close(c, 0.572164948454)


def test_a_curve_is_read_whatever_the_order_of_its_rows(survival):
    assert_close(
        survival.survivalAt({"time": [3, 1, 2], "survival": [0.1, 0.9, 0.5]}, [0, 1, 2, 3]), [1, 0.9, 0.5, 0.1]
    )
    assert_close(survival.survivalAt({"time": 5, "survival": 0.5}, [4, 5]), [1, 0.5])


@pytest.mark.parametrize("option", ["entry", "strata", "weights"])
def test_an_option_with_columns_is_refused_by_its_name(option):
    message = refusal(plain.cox, [1, 2, 3], [1, 1, 1], [1, 0, 1], **{option: np.ones((3, 2))})
    assert message.startswith(f"{option} must be a vector") and "3 rows" in message


def test_rounded_times_are_counted_in_any_units(survival):
    rng = np.random.default_rng(0)
    months, d = rng.integers(0, 60, 2000) / 12, rng.integers(0, 2, 2000)
    one_apart = np.r_[months[:-1], months[0] + 1e-7]
    for t in (months, one_apart, months * 1e-320, (months - 2.5) * 6e307, 0 * months, rng.random(2000).round(3)):
        curve, (times, codes) = survival.kaplanMeier(t, d, np.full(2000, -1.7e308)), np.unique(t, return_inverse=True)
        assert curve.time.tolist() == times.tolist()
        assert_close([curve.events, curve.atRisk], [np.bincount(codes, d), (t >= times[:, None]).sum(axis=1)])


@pytest.mark.parametrize("names", [(), ("entry",), ("weights",), ("entry", "weights")])
def test_curves_match_brute_force(names):
    for seed in range(10):
        t, d, _, options = random_study(seed, ties=seed % 2, options=names)
        cause, w = d * (1 + np.arange(len(t)) % 3), options.get("weights", np.ones(len(t)))
        times = np.unique(t[w > 0])
        at_risk = ((options.get("entry", -1) < times[:, None]) & (times[:, None] <= t)) @ w
        events = (times[:, None] == t) @ ((cause[:, None] == [1, 2, 3]) * w[:, None])
        hazard = events.sum(axis=1) / at_risk
        alive = np.cumprod(1 - hazard)
        curve, risks = plain.kaplanMeier(t, d, robust=0, **options), plain.cumulativeIncidence(t, cause, **options)
        assert_close([curve.time, risks.time, curve.atRisk, curve.events], [times, times, at_risk, events.sum(axis=1)])
        assert_close([curve.survival, curve.cumulativeHazard], [alive, np.cumsum(hazard)])
        assert_close(risks.incidence, np.cumsum(events * (np.r_[1, alive[:-1]] / at_risk)[:, None], axis=0))
        k = (alive > 1e-12).sum()
        assert_close(curve.stdErr[:k], alive[:k] * np.cumsum(hazard[:k] / (1 - hazard[:k]) / at_risk[:k]) ** 0.5)
        assert ((curve.lower <= curve.survival) & (curve.survival <= curve.upper)).all()


def test_the_band_closes_at_one_and_zero(survival):
    curve = survival.kaplanMeier([0, 1, 2, 2], [0, 1, 1, 1], weights=[1, 0.1, 0.2, 0.7])
    for column, ends in (
        (curve.survival, [1, 0]),
        (curve.lower, [1, 0]),
        (curve.upper, [1, 0]),
        (curve.stdErr, [0, 0]),
    ):
        assert list(column[[0, -1]]) == ends


def test_a_heavy_row_does_not_cancel_the_light_ones(survival):
    curve = survival.kaplanMeier([1, 2, 3, 5], [1, 1, 0, 1], entry=[0, 0, 0, 2.5], weights=[1, 1, 1, 1e30])
    assert_close(curve.survival, [2 / 3, 1 / 3, 1 / 3, 0])
    assert_close(survival.kaplanMeier([1, 2], [1, 0], weights=[1e30, 1]).survival, [1e-30, 1e-30], atol=0)


def test_the_median_is_the_first_time_at_a_half():
    for n in (2, 6, 14, 1000, 200_000):
        assert plain.kaplanMeier(np.arange(n) + 1, np.ones(n)).median == n / 2
    assert plain.kaplanMeier([1, 2, 3], [1, 0, 0]).median == np.inf


def test_a_curve_is_read_in_the_shape_of_the_times(survival):
    curve = survival.kaplanMeier([-3, -1, 4, 4], [1, 0, 1, 0], entry=-5)
    assert_close(survival.survivalAt(curve, 4), 0.375)
    assert_close(survival.survivalAt(curve, [[np.inf, -3], [-3.5, 3.9]]), [[np.nan, 0.75], [1, 0.75]])
    assert survival.survivalAt(curve, []).shape == (0,)
    assert "position 1" in refusal(survival.survivalAt, curve, [1, np.nan])


def test_causes_that_never_occur(survival):
    assert_close(survival.cumulativeIncidence([1, 2], [2, 0]).incidence, [[0, 0.5], [0, 0.5]])
    assert survival.cumulativeIncidence([1, 2], [0, 0]).incidence.shape == (2, 0)


@pytest.mark.parametrize("names", [(), ("entry",), ("entry", "strata")])
def test_log_rank_matches_brute_force(names):
    for seed in range(10):
        t, d, x, options = random_study(seed, ties=seed % 2, options=names)
        # Some groups are confined to one stratum, which lowers the rank.
        group = np.round(x[:, 0]) / 3 + 10 * (seed > 5) * options.get("strata", 0)
        members, excess, variance = group[:, None] == np.unique(group), 0, 0
        for _, _, at_risk, fails in event_moments(t, d, **options):
            n, m, share = at_risk.sum(), fails.sum(), members[at_risk].mean(axis=0)
            excess += members[fails].sum(axis=0) - m * share
            variance += m * (n - m) / max(n - 1, 1) * (np.diag(share) - np.outer(share, share))
        test = plain.logRank(t, d, group, **options)
        assert_close(test.statistic, excess @ np.linalg.pinv(variance, 1e-10) @ excess)
        assert test.df == np.linalg.matrix_rank(variance, 1e-10)


def test_a_group_that_leaves_before_any_event_is_left_out(survival):
    with_it = survival.logRank([1, 2, 3, 4, 5], [0, 1, 1, 1, 1], [9, 0, 0, 1, 1])
    assert_close(with_it, [49 / 17, 1, 0.08955507], 1e-7)


@pytest.mark.parametrize("names", [(), ("entry",), ("strata",), ("entry", "strata", "weights")])
def test_concordance_matches_brute_force(names):
    for seed in range(10):
        t, d, x, options = random_study(seed, ties=seed % 2, options=names)
        risk, w = np.round(x[:, 0], seed % 3), options.get("weights", np.ones(len(t)))
        score = pairs = 0
        for _, _, at_risk, fails in event_moments(t, d, **options):
            weight = np.outer(w * fails, w * (at_risk & ~fails))
            score, pairs = score + (weight * (1 + np.sign(risk[:, None] - risk)) / 2).sum(), pairs + weight.sum()
        assert_close(plain.concordance(t, d, risk, **options), score / pairs)


def test_row_order_and_units_change_nothing():
    t, d, x, options = random_study(0, options=["entry"])
    order, group = np.random.default_rng(0).permutation(len(t)), x[:, 0] > 0
    moved = {"entry": 1e-12 * reordered(order, options)["entry"]}
    assert_close(plain.kaplanMeier(1e-12 * t[order], d[order], **moved).upper, plain.kaplanMeier(t, d, **options).upper)
    for function in (plain.logRank, plain.concordance):
        assert_close(function(1e-12 * t[order], d[order], group[order], **moved), function(t, d, group, **options))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"d": [1, 2, 1]}, ["subtract 1", "position 1", "d is 2"]),
        ({"d": [1, np.nan, 1]}, ["position 1"]),
        ({"t": [1, 2, -3]}, ["negative", "position 2", "t is -3"]),
        ({"t": [np.nan, 2, 3]}, ["finite", "position 0"]),
        ({"t": [1, 2, np.inf]}, ["finite", "position 2"]),
        ({"t": [], "d": []}, ["t is empty"]),
        ({"entry": [0, 2, 0]}, ["position 1", "entry is 2", "t is 2"]),
        ({"entry": [0, 0, np.nan]}, ["position 2", "entry"]),
        ({"entry": [0, 0]}, ["entry", "3 rows"]),
        ({"weights": [1, -1, 1]}, ["position 1", "weights is -1"]),
        ({"weights": [0, 0, 0]}, ["weights are all 0"]),
        ({"weights": [[1], [1], [1]]}, ["weights", "vector"]),
        ({"level": 1}, ["level"]),
    ],
)
def test_a_bad_study_is_refused(change, words):
    message = refusal(plain.kaplanMeier, **{"t": [1, 2, 3], "d": [1, 0, 1]} | change)
    assert all(word in message for word in words), message


def test_other_bad_input():
    t, d = [1, 2, 3], [1, 0, 1]
    assert "has 1" in refusal(plain.logRank, t, d, [4, 4, 4])
    assert "has 2000" in refusal(plain.logRank, np.ones(2000), np.ones(2000), np.arange(2000))
    assert "position 2" in refusal(plain.logRank, t, d, [0, 1, np.nan])
    assert "no event" in refusal(plain.logRank, t, [0, 0, 0], [0, 1, 1])
    assert "nothing to compare" in refusal(plain.logRank, t, d, [0, 1, 1], strata=[0, 1, 1])
    assert "no pair" in refusal(plain.concordance, t, [0, 0, 1], [3, 2, 1])
    assert "risk" in refusal(plain.concordance, t, d, [3, np.nan, 1])
    for cause in (-1, 1.5, np.nan, 1e9):
        assert "position 1" in refusal(plain.cumulativeIncidence, t, [0, cause, 1])


def test_no_pairs_of_rows_are_stored():
    t, d, x, options = random_study(0, n=20_000, ties=False, options=["entry", "strata", "weights"])
    entry, strata, weights = options.values()
    tracemalloc.start()
    plain.survivalAt(plain.kaplanMeier(t, d, entry, weights), t)
    plain.cumulativeIncidence(t, d, entry, weights)
    plain.logRank(t, d, x[:, 0] > 0, entry, strata)
    plain.concordance(t, d, x[:, 0], entry, strata, weights)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * t.nbytes


def test_a_curve_that_reaches_0_spoils_no_other_group_without_the_rewrites():
    curves = hilbert.load("Prelude.Survival", optimize=False).kaplanMeier(
        [1, 2, 3, 4], [1, 1, 0, 1], group=[0, 1, 0, 1]
    )
    assert_close(curves.survival, [0.5, 0.5, 0.5, 0])


@pytest.mark.parametrize("labels", [None, ["b", "a", "c"], [0.5, -7, 1e9]])
def test_whole_days_are_counted_as_other_times_are_sorted(labels):
    rng = np.random.default_rng(0)
    t, d = rng.choice([3.0, 4, 9, 20, 21], 400), rng.integers(2, size=400)
    options = {"group": np.array(labels)[(t > 4) * rng.integers(3, size=400)]} if labels else {}
    counted, by_sorting = plain.kaplanMeier(t, d, **options), plain.kaplanMeier(t + 0.5, d, **options)
    for name, found in counted._asdict().items():
        is_a_time = name == "time" or name.startswith("median")
        np.testing.assert_array_equal(found + 0.5 if is_a_time else found, getattr(by_sorting, name))
    assert "an event is coded 1" in refusal(plain.kaplanMeier, t, d + (np.arange(400) == 7) / 2, **options)
    assert "a time cannot be negative" in refusal(plain.kaplanMeier, t - 4, d, **options)


def test_whole_days_take_no_memory_for_each_row():
    t, curve = np.arange(100_000.0) % 50, hilbert.load("Prelude.Survival", engine="native").kaplanMeier
    d = 1.0 * (t > 9)
    curve(t, d)
    tracemalloc.start()
    assert curve(t, d).atRisk[0] == len(t)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < t.nbytes / 4
