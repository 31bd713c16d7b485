"""The two ways of a shortcut differ on purpose here, so that each result shows which of them ran."""

import numpy as np
import pytest
from helpers import refusal

import hilbert

ROOT = "def root(x) ≔ shortcut({ near ≔ sqrt(x), sign ≔ {} }, { near ≔ 100 + sqrt(abs(x)), sign ≔ sign(x) })\n"


def test_the_quick_way_serves_in_loops_and_derivatives_unless_it_gives_nan_in_that_call(loads):
    module = loads(ROOT + "fn each(xs) ↦ [root(x).near for x in xs]  fn one(x) ↦ root(x).near")
    assert module.one(4) == 102
    assert module.each([4, 9]).tolist() == [2, 3]
    assert module.each([4, -9]).tolist() == [102, 103]
    assert module.each([4, 9]).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("let r ≔ root(x) in r.near", 2),
        ("let { near } ≔ root(x), twice(r) ≔ 2 · r.near in near + twice(root(x))", 6),
        ("let r ≔ root(x) in r.near + given(r.sign)", 103),
        ("let r ≔ root(x) in r.near + r.sign", 103),
        ("sum(flatten(root(x)))", 103),
        ("(if x > 0 then root(x) else root(−x)).near", 102),
        ("let x ≔ x in (∂ root(x) / ∂ x).sign + root(x).near", 102),
    ],
)
def test_a_field_that_is_left_out_is_never_missed(formula, expected):
    assert hilbert.loads(f"{ROOT} fn f(xs) ↦ [{formula} for x in xs]").f([4]).tolist() == [expected]


def test_mistakes_and_failures_are_reported_as_ever():
    module = hilbert.loads(
        ROOT + "fn f(xs) ↦ [root(x).far for x in xs]  fn g(xs) ↦ [orElse(root(x).near, 7) for x in xs]"
    )
    assert "has no field far" in refusal(module.f, [4])
    assert module.g([-4]).tolist() == [102]


@pytest.mark.parametrize("middle", ["median(v)", "orElse(median(v), 7)"])
def test_no_later_check_sees_the_nan_of_a_shortcut_in_a_comprehension(middle):
    body = f"let v ≔ [root(x).near for x in xs] in if count(v) > 1 then {middle} else xs[i]"
    f = hilbert.loads(f"open Prelude.Statistics {ROOT} fn f(xs) ↦ [{body} for i if xs[i] > 0]").f
    assert f([4, -9, 16]).tolist() == [103, 103]


def test_a_derivative_that_needs_its_masks_gives_up_the_shortcut():
    source = (
        "fn f(a, z) ↦ ∂ shortcut(2 · sum(select(isMissing(z), 0, a · z)), sum(select(isMissing(z), 0, a · z))) / ∂ a"
    )
    f = hilbert.loads(source).f
    assert f([1, 1], [3, 5]).tolist() == [6, 10]
    assert f([1, 1], [3, np.nan]).tolist() == [3, 0]


def test_an_infinite_value_has_the_derivative_of_the_full_way():
    source = "def g(a, z) ≔ sum(select(z > 0, a · z, −∞))  fn f(a, z) ↦ ∂ shortcut(g(a, z), g(a, z)) / ∂ a"
    assert hilbert.loads(source).f([1, 1], [3, np.nan]).tolist() == [3, 0]
