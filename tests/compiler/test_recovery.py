"""`orElse`, warnings and progress."""

import io
import sys
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, refusal

import hilbert
from hilbert.frontend.lowering import calls
from hilbert.python import reporting
from hilbert.runtime import threads

ROOT = 'def root(x) ≔ require x ≥ 0 else "negative" in sqrt(x)\n'
XS = np.array([4.0, -9, 9, -1, 16])


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ("[orElse(root(x), −1) for x in xs]", [2, -1, 3, -1, 4]),
        ("orElse(root(xs), 2 · xs)", 2 * XS),
        ("orElse(root(abs(xs)), 2 · xs)", [2, 3, 3, 1, 4]),
        ("[orElse(xs[i + 3], 0) for i in range(4)]", [-1, 16, 0, 0]),
        ("[orElse(orElse(root(x), root(x + 2)), 7) for x in xs]", [2, 7, 3, 1, 4]),
        ("[orElse({ a ≔ root(x), b ≔ [x, 1] }, { b ≔ [0, 0], a ≔ 0 }) for x in xs].b[:, 0]", [4, 0, 9, 0, 16]),
        ("[count(orElse(zeros(x), [1])) for x in xs]", [4, 1, 9, 1, 16]),
        ("orElse(sum(root(x) for x in xs), sum(xs))", 19),
        ("let h[t] ≔ orElse(h[t − 1], 0) + xs[t] in h", np.cumsum(XS)),
        # What the failed value wrote is undone.
        ("let go(t, v) ≔ if t = 5 then v else go(t + 1, put(v, t, root(v[t]))), v ≔ xs + 0 in orElse(go(0, v), v)", XS),
        ("let first(t) ≔ orElse(root(−xs[t]), first(t + 1)) in first(0) + sum(xs)", 22),
        ("[orElse(product(root(xs[j]) for j in range(i)), 0) for i in range(4)]", [1, 2, 0, 0]),
        ("[orElse(root(sum(xs[j] for j if (xs[j] > 0) = k)), −1) for k in range(2)]", [-1, np.sqrt(29)]),
        ("∂ sum(orElse(root(x), 3 · x) for x in xs) / ∂ xs", [1 / 4, 3, 1 / 6, 3, 1 / 8]),
        ("let a ≔ 1, s ≔ ∂ sum(orElse(root(a · x), a³) for x in xs) / ∂ a in [s, ∂ s / ∂ a]", [10.5, 12 - 9 / 4]),
        ("[orElse(∂ root(x) / ∂ x, 0) for x in xs]", [1 / 4, 0, 1 / 6, 0, 1 / 8]),
    ],
)
def test_the_fallback_stands_in_for_a_value_that_fails(loads, formula, right):
    assert_close(loads(f"{ROOT} fn f(xs) ↦ {formula}").f(XS), right)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("orElse(root(xs), root(xs − 1))", "negative"),
        ("orElse(xs + xs[which(xs > 0)], xs)", "equal shapes"),
        ("orElse(sum(cumsum(range(1e9 · xs[0]³))), 0)", "past the limit"),
        ("orElse(xs, 0)", "the value and the fallback of an orElse must be alike"),
        ("let go(t) ≔ if t > 3 then 0 else orElse(go(t + 1), 0) in go(0)", "only in the fallback"),
    ],
)
def test_other_mistakes_still_stop_the_call(loads, formula, words):
    assert words in refusal(loads(f"{ROOT} fn f(xs) ↦ {formula}").f, XS)


def test_a_failure_on_another_thread_is_caught(loads):
    source = f"{ROOT} fn f(m) ↦ [orElse(sum(median(root(row)) for row in each), −1) for each in m]"
    m = np.ones((3, 40, 5))
    m[1, 30, 2] = -1
    with mock.patch.object(threads, "WORTH_A_THREAD", 1):
        assert_close(loads(f"open Prelude.Statistics {source}", threads=3).f(m), [40, -1, 40])


def test_a_failure_in_another_program_is_caught_and_its_warning_is_heard():
    source = f"""{ROOT}
        def total(g, v, t) ≔
          if t < 0 then (require v < 10 else warn "large" in 0) else orElse(g(v[t]), 100) + total(g, v, t − 1)
        fn f(other, m) ↦ [total(x ↦ root(x), m[0], 4), orElse(total(x ↦ x, root(m[0]), 4), −1)]"""
    f, row = hilbert.loads(source).f, pd.DataFrame([XS], columns=list("abcde"))
    with mock.patch.object(calls, "_FEWEST_EXPRESSIONS", 0), pytest.warns(hilbert.HilbertWarning, match="`e`"):
        assert_close(f(pd.DataFrame(1.0, [0], list("uvwxyz")), row), [209, -1])
    assert next(iter(f._programs.values())).program.callees


def warned(function, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*args)
    assert all(each.category is hilbert.HilbertWarning and each.filename == __file__ for each in caught)
    return result, [str(each.message) for each in caught]


def test_a_warning_lets_the_call_go_on(loads):
    f = loads('fn f(xs) ↦ [require x > 0 else warn "{x} is low" in 2 · x for x in xs]').f
    result, messages = warned(f, XS)
    assert_close(result, 2 * XS)
    assert [each.split(" (")[0] for each in messages] == ["-9 is low", "-1 is low"]
    assert warned(f, abs(XS))[1] == []
    assert len(many := warned(f, -np.arange(1000.0))[1]) == 11 and many[-1].endswith("more like this")


def test_nothing_relies_on_a_condition_that_only_warns(loads):
    f = loads('fn f(x: [n], i) ↦ require 0 ≤ i < n else warn "outside" in sum(x) + x[i]').f
    with pytest.raises(hilbert.DomainError):
        f([1, 2], 5)


def test_warn_is_still_a_name():
    assert hilbert.loads("fn f(warn) ↦ if warn then 1 else warn").f(0) == 0


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(loads, is_terminal):
    f, screen = loads("fn f(xs: [n]) ↦ [progress(1 / n, 2 · x) for x in xs]").f, io.StringIO()
    screen.isatty = lambda: is_terminal
    waits = mock.patch.multiple(reporting, SECONDS_BEFORE_A_BAR=0, SECONDS_BETWEEN_DRAWINGS=0)
    with waits, mock.patch.object(sys, "stderr", screen), mock.patch.dict(sys.modules) as modules:
        modules.pop("ipykernel", None)
        assert_close(f(XS), 2 * XS)
    shown = screen.getvalue()
    assert all(f"] {percent}%" in shown for percent in range(20, 101, 20)) if is_terminal else shown == ""
    assert shown.rstrip("\r").rpartition("\r")[2].strip() == ""
