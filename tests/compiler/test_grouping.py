"""Loops over groups and prefixes cost about one pass over the data, and give what they give entry by entry."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, refusal
from work import peak_memory, work_done

import hilbert
from hilbert.frontend.lowering.expressions import Lowering
from hilbert.frontend.syntax import tree
from hilbert.runtime import cache
from hilbert.runtime.native import requests

HEAD = """open Prelude.Statistics open Prelude.Times open Prelude.LinearAlgebra
def smoothed(v, k ≔ 0, s ≔ 0) ≔ if k = count(v) then s else smoothed(v, k + 1, s / 2 + v[k])
def times(v, k ≔ 0, s ≔ 1) ≔ if k ≥ count(v) then s else times(v, k + 1, s · v[k])
fn f(g, c, t, x: [n]) ↦ let K ≔ n / 4 in """


def data(n):
    """g names many groups of four, c three large ones, and t holds times that are tied in pairs."""
    rng = np.random.default_rng(0)
    return rng.permutation(n) // 4, rng.permutation(n) % 3, rng.permutation(n) // 2, rng.random(n)


def plainly(formula):
    return hilbert.loads(HEAD + formula, engine="numpy", optimize=False).f


LINEAR = [
    "[sum((x[i] − x[k])² for i if g[i] = k) for k in range(K)]",
    "[variance(x[i] for i if k = g[i]) for k in range(K)]",
    "[smoothed(x[which(g = s)]) for s in distinctValues(g)]",
    "[smoothed(x[i] for i if x[i] > x[k] ∧ g[i] = k ∧ t[i] > 3) for k in range(K)]",
    "[smoothed(x[i] for i if g[i] = k ∧ c[i] = a) for k in range(K), a in range(3)]",
    "[smoothed(x[j] · x[i] for j in range(i) if g[j] = g[i]) for i]",
    "[smoothed(x[j] for j if t[i] − 1 < t[j] ≤ t[i]) for i]",
    "sum(abs(x[i] − x[j]) for i, j if g[i] = g[j] ∧ i < j)",
    "let go(k, s) ≔ if k = K then s else go(k + 1, s / 2 + median(x[which(g = k)])) in go(0, 0)",
    # The results of a group are stored.
    "[(x[i] − mean(x[j] for j if c[j] = c[i])) / std(x[j] for j if c[j] = c[i]) for i]",
    "let s[i] ≔ if i = 0 then 0 else s[i − 1] / 2 + sum((x[j] − x[c[i]])² for j if c[j] = c[i]) / n in s",
    # Sums are taken beforehand, with their checks.
    "let s[i] ≔ if i = 0 then 0 else s[i − 1] / 2 + mean(x[j] for j if t[j] ≥ t[i]) in s",
    "let s[i] ≔ let v ≔ [x[j] for j if t[j] > t[i]] in if i = 0 ∨ count(v) = 0 then 0 else s[i − 1] + mean(v) in s / n",
    "let go(i, s) ≔ if i = n then s else go(i + 1, s / 2 + mean(x[:i + 1])) in go(0, 0)",
    # A loop over a prefix is resumed.
    "[product(1 − x[j] / n for j if t[j] ≤ t[i]) for i]",
    "[product(1 − x[j] / count(l for l if t[l] ≥ t[j]) for j if t[j] ≤ t[i]) for i]",
    "[times(1 − x[g[j]] / n for j if t[j] > t[i] ∧ c[j] = c[i] ∧ x[j] > 0.2) for i]",
    "[product(1 − x[i:] / n) for i in range(n)]",
    "[smoothed(x[j] for j in range(i) if c[j] = c[i]) for i]",
    "[let go(k, s) ≔ if k = i then s else go(k + 1, sin(s + x[k])) in go(0, 0) for i in range(n)]",
]


@pytest.mark.parametrize("formula", LINEAR)
@pytest.mark.parametrize("form", ["{}", "∂ sum(sin({})) / ∂ x"])
def test_the_work_grows_as_the_data(formula, form):
    source, given = HEAD + form.format(formula), data(72)
    expected = plainly(form.format(formula))(*given)
    for engine in ("numpy", "native"):
        assert_close(hilbert.loads(source, engine=engine).f(*given), expected)
    assert work_done(source, *data(400)) < 4.6 * work_done(source, *data(100))


@pytest.mark.parametrize("times", [1, 3], ids=["scanned", "sorted"])
def test_odd_keys_select_what_a_comparison_does(loads, times):
    f = loads(HEAD + "[smoothed(x[j] for j if g[j] = key) for key in c]").f
    keys = [np.nan, 0, -0.0, np.inf, 1, -np.inf, 2] * times
    given = [np.nan, -0.0, np.inf, 0, 2, np.nan, np.inf], keys, 0, np.arange(1.0, 8)
    assert_close(f(*given), [0, 5, 5, 8.5, 0, 0, 5] * times)
    assert "sort and slice" in f.explain(*given)


def test_labels_are_grouped():
    f = hilbert.loads("open Prelude.Statistics fn f(id: labels, x) ↦ [median(x[j] for j if id[j] = id[i]) for i]").f
    given = pd.Series(["b", "a", "b", "b", "a"] * 4), [1, 2, 9, 4, 8] * 4
    assert_close(f(*given), [4, 5, 4, 4, 5] * 4)
    assert "sort and slice" in f.explain(*given)


@pytest.mark.parametrize("fold", ["smoothed", "(v ↦ times(v, 1))", "(v ↦ times(v[:count(v) − 1]))"])
def test_a_loop_that_minds_the_order_keeps_it(loads, fold):
    formula = f"[{fold}(x[j] + 0.5 for j if t[j] ≤ t[i]) for i]"
    assert_close(loads(HEAD + formula).f(*data(40)), plainly(formula)(*data(40)))


@pytest.mark.parametrize(
    "formula",
    [
        "[variance(x[j] for j if t[j] = t[i] ∧ j ≠ 7) + x[3 · c[i]] for i]",
        '[let v ≔ x[which(c = c[i])] in mean(v) + (require i < 1 else "late" in 0) + std(v[:c[i] + 2]) for i]',
        "let s[i] ≔ if i = 0 then 0 else s[i − 1] + mean(sqrt(t[j] − 2) for j if t[j] ≥ t[i]) in s",
        '[product(require t[j] ≠ 17 else "bad" in x[j] for j if t[j] ≤ t[i]) for i]',
        """[let go(k, s) ≔ if k = i then s else require s < 9 else "{s}" in go(k + 1, s + x[k])
            in go(0, 0) for i in range(n)]""",
    ],
)
def test_errors_keep_their_words(loads, formula):
    assert refusal(loads(HEAD + formula).f, *data(40)) == refusal(plainly(formula), *data(40))


def test_a_group_that_nothing_asks_for_does_not_fail(loads):
    f = loads(HEAD + "[variance(x[j] for j if g[j] = c[i]) for i]").f
    assert_close(f([0, 0, 1], [0, 0, 0], 0, [1, 3, 5]), [2, 2, 2])


def test_a_resumed_loop_beside_a_sum_that_may_fail_has_a_derivative(loads):
    rows = "[x[j] for j if t[j] < t[i]]"
    formula = f"∂ sum(let v ≔ {rows} in times(v) + orElse(logSumExp(v), x[i]) for i) / ∂ x"
    assert_close(loads(HEAD + formula).f(*data(20)), plainly(formula)(*data(20)))


@pytest.mark.parametrize("clause", ["", " if x[i{0}] < x[j{0}]"])
def test_nested_sums_lower_their_body_once(clause):
    body = "tan(x[0])"
    for k in range(3):
        body = f"sum(abs(x[i{k}] − x[j{k}] + {body}) for i{k}, j{k}{clause.format(k)})"
    lowered, lower = [], Lowering.lower

    def noting(lowering, expression, *args, **kwargs):
        lowered.append(tree.dotted(expression))
        return lower(lowering, expression, *args, **kwargs)

    with mock.patch.object(Lowering, "lower", noting), mock.patch.object(cache, "read", return_value=None):
        found = hilbert.loads(f"fn f(x) ↦ {body}", engine="numpy").f([1, 2])
    assert lowered.count(["tan"]) == 1
    assert_close(found, hilbert.loads(f"fn f(x) ↦ {body}", engine="numpy", optimize=False).f([1, 2]))


ALGEBRA = """sum(let r ≔ which(g = k), V ≔ identity(count(r)) + [x[a] · x[b] for a in r, b in r]
    in x[r] @ solve(V, x[r]) + logDet(V) + sum(cholesky(V)) for k in range(K))"""
RECURSIONS = [
    "let go(z) ≔ if count(z) = 0 then 0 else z[0]² + go(z[1:]) / 2 in go(x)",
    """let go(a, b) ≔ if b − a = 1 then x[a] · range(99)
        else let h ≔ floor((a + b) / 2) in go(a, h) / 2 + go(h, b) in go(0, n)""",
    """let go(z) ≔ if count(z) < 2 then z else let p ≔ z[0], r ≔ z[1:]
        in concatenate(concatenate(go(r[which(r < p)]), [p]), go(r[which(r ≥ p)])) in go(x) · t""",
    "let go(k) ≔ if k = 0 then zeros(n) else let h ≔ go(k − 1) in put(h, k − 1, x[k − 1] + h[0]) in go(n)",
    """let go(k, z) ≔ if k = 0 then z else if mod(k, 3) = 0 then go(k − 1, concatenate(z[1:], [sum(z) / 9]))
        else go(k − 1, z)[:5] / 2 + z[:5] in go(n, x[:9])""",
    """[let go(z) ≔ if count(z) = 0 then z else concatenate(go(z[1:]), [z[0]²])
        in go(x[which(g = k)])[0] for k in range(K)]""",
]


@pytest.mark.parametrize("formula", [ALGEBRA, *RECURSIONS])
@pytest.mark.parametrize("form", ["{}", "∂ sum(sin({})) / ∂ x"])
def test_sizes_that_vary_stay_in_machine_code(formula, form, runs):
    given, f = data(120), hilbert.loads(HEAD + form.format(formula), engine="native").f
    with mock.patch.object(requests, "_opened", side_effect=AssertionError):
        assert_close(f(*given), plainly(form.format(formula))(*given))
    assert runs["kernel"] and "runs as NumPy" not in f.explain(*given)


def test_a_recursion_frees_what_its_calls_have_made():
    f, given = hilbert.loads(HEAD + RECURSIONS[1], engine="native").f, data(4000)
    assert peak_memory(f, *given) < 20 * given[-1].nbytes
