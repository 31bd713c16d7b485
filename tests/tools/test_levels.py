"""Parameters that are declared `in G`."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, refusal

import hilbert

MODEL = hilbert.loads("""
    def _totals(y, g: [n] in G) ≔ [sum(y[i] for i if g[i] = k) for k in range(G)]
    fn totals(y: [n], g: [n] in G) ↦ { total ≔ _totals(y, g) }
    fn both(y: [n], a: [n] in A, b: [n] in B) ↦ { byA ≔ { total ≔ _totals(y, a) }, byB ≔ _totals(y, b) }
    fn fitted(fit, g in G) ↦ fit.total[g]
    fn renamed(fit, h in H) ↦ fit.total[h]
    fn crossed(fit, b: [n] in B, a: [n] in A) ↦ fit.byA.total[a] + 100 · fit.byB[b]
    fn games(home: [n] in K, away: [n] in K) ↦ { played ≔ binned(concatenate(home, away), ones(2 · n), K) }
    fn pairs(teams: [n, 2] in K) ↦ teams
    fn read(g: [n] in G, u: [G]) ↦ { picked ≔ u[g], doubled ≔ 2 · u }
    fn loose(u, g: [n] in G) ↦ [u[g[i]] for i]
    fn sized(g?: [n] in G, start ≔ if given(g) then zeros(G) else [7]) ↦ start
    fn inner(codes) ↦ _totals(codes, codes)
    fn positive(y: [n], g: [n] in G) ↦ let t ≔ _totals(y, g) in require t > 0 else "low" in t
""")


def by_name(result, field):
    return list(result.to_pandas(field)[field].items())


@pytest.mark.parametrize(
    ("labels", "right"),
    [
        (["b", "a", "b", "c"], [("a", 2), ("b", 5), ("c", 8)]),
        ([10, 9, 10, 2020], [("9", 2), ("10", 5), ("2020", 8)]),
        (np.array([0.5, 1, 0.5, 1]), [("0.5", 5), ("1", 10)]),
        (pd.Categorical(["low", "high", "low", "low"], ["low", "none", "high"]), [("low", 13), ("high", 2)]),
        (pd.DataFrame({"school": [1, 1, 2, 2], "class": list("abaa")}), [("1, a", 1), ("1, b", 2), ("2, a", 12)]),
    ],
)
def test_the_levels_name_every_axis_of_their_size(labels, right):
    assert by_name(MODEL.totals([1, 2, 4, 8], labels), "total") == right


def test_parameters_in_one_size_share_its_levels():
    assert by_name(MODEL.games([10, 3], [7, 3]), "played") == [("3", 2), ("7", 1), ("10", 1)]
    assert by_name(MODEL.games(["z", "x"], ["y", "x"]), "played") == [("x", 2), ("y", 1), ("z", 1)]
    for teams in ([["z", "y"], ["x", "z"]], pd.DataFrame({"home": ["z", "x"], "away": ["y", "z"]})):
        assert MODEL.pairs(teams).tolist() == [[2, 1], [0, 2]]


@pytest.mark.parametrize("way", ["kept", "pickled", "json", "npz"])
def test_a_fit_remembers_its_levels(way, tmp_path):
    def again(result):
        if way in ("json", "npz"):
            hilbert.save(result, tmp_path / f"fit.{way}")
            return hilbert.read(tmp_path / f"fit.{way}")
        return pickle.loads(pickle.dumps(result)) if way == "pickled" else result

    fit = again(MODEL.totals([1, 2, 4], ["a", "b", "c"]))
    assert MODEL.fitted(fit, ["c", "b"]).tolist() == MODEL.renamed(fit, ["c", "b"]).tolist() == [4, 2]
    assert MODEL.fitted(fit, "c") == 4
    assert "g has the level `d`, which fit has not seen; it has `a`, `b`, `c`" in refusal(MODEL.fitted, fit, ["d"])
    assert "other names than the levels of h" in refusal(MODEL.renamed, fit, ["x", "y", "z"])
    # Both sets of levels hold 2 and 3, so only the sizes' names can tell them apart.
    fit = again(MODEL.both([1, 2, 4], [1, 2, 3], [2, 3, 4]))
    assert MODEL.crossed(fit, [2, 3], [2, 3]).tolist() == [102, 204]


def test_another_argument_may_fix_the_size():
    assert MODEL.read([2, 2, 0], [10, 20, 30, 40]).picked.tolist() == [30, 30, 10]
    assert MODEL.read([2, 0], pd.Series([10, 20, 30])).picked.tolist() == [30, 10]
    assert MODEL.read([7, 7], pd.Series([10, 20], [2020, 7])).picked.tolist() == [20, 20]
    found = MODEL.read(["p"], pd.Series([10, 20], ["q", "p"]))
    assert found.picked.tolist() == [20] and by_name(found, "doubled") == [("q", 20), ("p", 40)]
    assert "u has no names" in refusal(MODEL.read, ["p"], [10, 20])
    assert "g is 2 at position 0, but G has 2 entries" in refusal(MODEL.read, [2], [10, 20])
    assert "a name twice" in refusal(MODEL.read, ["p"], pd.Series([10, 20], ["p", "p"]))


def test_an_argument_of_no_stated_shape_is_read_by_its_names_or_refused():
    assert MODEL.loose(pd.Series([10, 20, 30], ["r", "q", "p"]), ["p", "r"]).tolist() == [30, 10]
    assert MODEL.loose(pd.Series([10, 20], [2020, 7]), [7, 2020, 7]).tolist() == [20, 10, 20]
    assert MODEL.loose([10, 20], ["b", "a", "b"]).tolist() == [20, 10, 20]
    assert "not one entry for each level" in refusal(MODEL.loose, [10, 20, 30], [2, 2, 0])


def test_the_size_serves_defaults_and_calls_from_hilbert():
    assert MODEL.sized(["a", "b", "a"]).tolist() == [0, 0] and MODEL.sized().tolist() == [7]
    assert_close(MODEL.inner([3, 1, 3]), [0, 1, 0, 6])
    assert "whole number" in refusal(MODEL.inner, [0.5, 1]) and "-1" in refusal(MODEL.inner, [-1, 1])


def test_messages_name_the_level():
    assert "level `b`" in refusal(MODEL.positive, [1, -2], ["a", "b"])
    assert "missing label (at position 1)" in refusal(MODEL.positive, [1, 2], ["a", None])


def test_a_mask_that_a_call_returned_is_still_no_index():
    m = hilbert.loads("fn above(x) ↦ x > 1  fn marked(x) ↦ { mask ≔ x > 1 }  fn read(x, at) ↦ x[at]")
    for mask in (m.above([1, 2, 3]), m.marked([1, 2, 3]).mask):
        assert "mask" in refusal(m.read, [4, 5, 6], mask)
    field = hilbert.loads("fn f(r) ↦ r.x[r.at]").f
    for like in mask.copy(), mask.tolist(), pd.Series(mask), pickle.loads(pickle.dumps(mask)), mask.astype("f4"):
        assert "mask" in refusal(m.read, [4, 5, 6], like) and "mask" in refusal(field, {"x": [4, 5, 6], "at": like})
    assert "mask" in refusal(m.read, [4, 5], m.above([1, 2]).copy())
    assert m.read([0.0, 1.0, 1.0], [0, 1, 1]).tolist() == [0, 1, 1]
    assert "numbered from 0" in refusal(m.read, [4, 5, 6], [0.0, 1.0, -1.0])
    assert m.read([4.0, 5.0, 6.0], [0, 1, 1]).tolist() == m.read([4, 5], mask.copy()).tolist() == [4, 5, 5]
    mask[0] = 2
    assert m.read([4, 5, 6], mask).tolist() == [6, 5, 5]


def test_two_results_whose_levels_would_pair_wrongly_are_refused():
    gaps = hilbert.loads("fn f(before, after) ↦ after.total − before.total").f
    before = MODEL.totals([1, 2], ["a", "b"])
    assert_close(gaps(before, MODEL.totals([5, 3], ["b", "a"])), [2, 3])
    for labels in pd.Categorical(["a", "b"], ["b", "a"]), ["b", "c"]:
        assert "the levels of G are `a`, `b` in before, but `b`" in refusal(gaps, before, MODEL.totals([3, 5], labels))


def test_a_fit_with_no_axis_of_its_levels_remembers_them(tmp_path):
    contrasts = hilbert.loads("""
        fn fit(y: [n], g: [n] in G) ↦ { at ≔ { gaps ≔ binned(g, y, G)[1:] } }
        fn predict(at, g in G) ↦ concatenate([0], at.gaps)[g]
        fn renamed(fit, h in H) ↦ concatenate([0], fit.at.gaps)[h]
        fn branched(at, g in G) ↦ [if g[i] = 0 then 0 else at.gaps[g[i] − 1] for i]
        fn copied(fit) ↦ { at ≔ { gaps ≔ fit.at.gaps } }
    """)
    fit = contrasts.fit([1, 2, 3], ["a", "b", "c"])
    hilbert.save(fit, tmp_path / "fit.npz")
    for each in fit, hilbert.read(tmp_path / "fit.npz"), contrasts.copied(fit):
        assert contrasts.predict(each.at, "c") == contrasts.renamed(each, "c") == 3
        assert "`z`, which at has not seen" in refusal(contrasts.predict, each.at, ["a", "b", "z"])
        own = each.at._asdict()
        for plain in own, {"gaps": np.array(each.at.gaps)}, copy.deepcopy(own), pickle.loads(pickle.dumps(own)):
            assert (
                contrasts.predict(plain, ["c", "b"]).tolist()
                == contrasts.branched(plain, ["c", "b"]).tolist()
                == [3, 2]
            )
            assert "`z`, which at has not seen" in refusal(contrasts.predict, plain, ["a", "b", "z"])
    for predict in contrasts.predict, contrasts.branched:
        assert predict({"gaps": [2, 3]}, ["c", "a", "b"]).tolist() == [3, 0, 2]
        assert "not one fewer than the levels" in refusal(predict, {"gaps": [2, 3]}, ["c", "b"])


def test_contrasts_that_were_taken_out_of_a_fit_keep_its_order_of_levels():
    m = hilbert.loads("""
        fn fit(y: [n], g: [n] in G) ↦ { gaps ≔ binned(g, y, G)[1:] }
        fn predict(gaps, g in G) ↦ concatenate([0], gaps)[g]
    """)
    doses = ["low", "mid", "high"]
    gaps = m.fit([1, 2, 3], pd.Categorical(doses, doses)).gaps
    assert m.predict(gaps, doses).tolist() == m.predict(gaps.copy(), doses).tolist() == [0, 2, 3]
    assert "`top`, which gaps has not seen" in refusal(m.predict, gaps.copy(), ["low", "mid", "top"])
    assert m.predict(gaps[1:], ["a", "b"]).tolist() == [0, 3]
    # Beside a stated shape, whole numbers are still positions.
    assert MODEL.read([1], MODEL.totals([1, 2], [1, 2]).total).picked.tolist() == [2]
    # Entries that the caller has reordered are the caller's own.
    assert m.predict(gaps[::-1], ["a", "b", "c"]).tolist() == m.predict(gaps[[1, 0]], list("abc")).tolist() == [0, 3, 2]
    gaps[0] = 7
    assert m.predict(gaps, doses).tolist() == [0, 7, 3]


def test_a_fits_array_may_be_the_data_of_a_second_stage():
    towns = MODEL.totals([1, 2, 4], ["ayr", "bath", "cork"]).total
    assert MODEL.totals(towns, ["north", "south", "south"]).total.tolist() == [1, 6]
    assert MODEL.totals(towns, ["ayr", "bath", "bath"]).total.tolist() == [1, 6]


def test_coefficients_that_were_taken_out_of_a_fit_keep_its_indicators():
    m = hilbert.loads("""
        fn fit(x: covariates [n, p]) ↦ { coef ≔ einsum("ip->p", x) }
        fn predict(fit, x: covariates) ↦ x @ fit.coef
    """)
    doses = ["low", "mid", "high", "high"]
    fit = m.fit(pd.DataFrame({"dose": pd.Categorical(doses, doses[:3])}))
    for plain in fit._asdict(), copy.deepcopy(fit._asdict()):
        assert m.predict(plain, pd.DataFrame({"dose": doses})).tolist() == [0, 1, 2, 2]
    assert b"hilbert" not in pickle.dumps(fit.coef)


def test_a_series_that_names_the_levels_in_another_order_is_refused():
    m = hilbert.loads("""
        fn predict(gaps, g in G) ↦ concatenate([0], gaps)[g]
        fn shifted(fit, u) ↦ fit.total + u
        fn residuals(fit, y, g in G) ↦ y − fit.total[g]
    """)
    doses, gaps = ["low", "mid", "high"], pd.Series([2, 3], ["mid", "high"])
    assert "the levels of g are `high`, `low`, `mid`" in refusal(m.predict, gaps, doses)
    assert m.predict(gaps, pd.Categorical(doses, doses)).tolist() == [0, 2, 3]
    fit, u = MODEL.totals([1, 2, 3], list("abc")), pd.Series([30, 20, 10], list("cba"))
    assert "u has the names `c`, `b`, `a`" in refusal(m.shifted, fit, u)
    assert m.shifted(fit, u.sort_index()).tolist() == [11, 22, 33]
    assert m.residuals(fit, u, u.index).tolist() == m.residuals(fit, u, u.index.to_series()).tolist() == [27, 18, 9]
    assert "u has the names" in refusal(m.shifted, fit, u.set_axis(pd.CategoricalIndex(u.index)))
    fit, u = MODEL.totals([1, 2, 3], [1, 2, 3]), u.set_axis([3, 2, 1])
    assert "u has the names `3`, `2`, `1`" in refusal(m.shifted, fit, u)
    assert m.residuals(fit, u, [1, 2, 3]).tolist() == [29, 18, 7]
