"""`x ∼ d`, on a distribution of the test's own."""

import numpy as np
import pytest

import hilbert

GUMBEL = "def Gumbel(μ) ≔ { logDensity ≔ x ↦ μ − x − exp(μ − x) }\n"


def gumbel(x, μ):
    return np.sum(μ - np.asarray(x) - np.exp(μ - np.asarray(x)))


@pytest.mark.parametrize(
    ("formula", "right"),
    [
        ("x ∼ Gumbel(1)", gumbel([0, 2], 1)),
        ("x ~ Gumbel(1)", gumbel([0, 2], 1)),
        ("1 − x ∼ Gumbel(x)", gumbel([1, -1], np.array([0, 2]))),
        ("[x, x] ∼ Gumbel(1)", 2 * gumbel([0, 2], 1)),
        ("(x[0] ∼ Gumbel(0)) + (x[1] ∼ Gumbel(3))", gumbel(0, 0) + gumbel(2, 3)),
        ("sum(x[i] ∼ Gumbel(i) for i)", gumbel(0, 0) + gumbel(2, 1)),
        ("let m ≔ x[1] in ∂ (x ∼ Gumbel(m)) / ∂ m", 1 - np.exp(2)),
        ("{ a ≔ x } ∼ { logDensity ≔ r ↦ −r.a }", -2),
    ],
)
def test_the_log_density_is_summed(formula, right):
    assert hilbert.loads(f"{GUMBEL} fn f(x) ↦ {formula}").f([0, 2]) == pytest.approx(right)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("x ∼ Gumbel(0) + x ∼ Gumbel(1)", "does not chain"),
        ("0 < x ∼ Gumbel(1)", "does not chain"),
        ("x ∼ Gumbel(0) + 1", "parentheses"),
        ("(x[0] ∼ Gumbel(0)) + x ∼ Gumbel(1)", "adds a log density to the observation"),
        ("let prior ≔ sum([x ∼ Gumbel(0), 1 ∼ Gumbel(x)]) in prior + x ∼ Gumbel(1)", "adds a log density"),
        ("x ∼ Gumbel", "this is the definition Gumbel"),
        ("1 ∼ x", "x is a vector"),
        ("x ∼ { logDensity ≔ v ↦ { v } }", "must give numbers"),
        ("~x", "write ¬"),
    ],
)
def test_a_slip_is_explained(formula, words):
    with pytest.raises(hilbert.HilbertError, match=words):
        hilbert.loads(f"{GUMBEL} fn f(x) ↦ {formula}").f([0, 2])


def test_a_failed_check_speaks_of_the_observation_by_its_name():
    source = 'def Half ≔ { logDensity ≔ x ↦ require x > 0 else "low" in −x }  fn f(waits) ↦ waits ∼ Half'
    with pytest.raises(hilbert.DomainError, match="position 1, where waits is -3"):
        hilbert.loads(source).f([1, -3])
    with pytest.raises(hilbert.DomainError, match=r"where `ln\(waits\) − 1` is -1"):
        hilbert.loads(source.replace("waits ∼", "ln(waits) − 1 ∼")).f([1])
