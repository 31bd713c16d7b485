import json

import numpy as np
import pytest
from helpers import ROOT, assert_close, dataset, refusal
from scipy.optimize import curve_fit, linprog, nnls

import hilbert

OBJECTIVES = """
def parabola(p, d) ≔ d[1] − d[2] · (p − d[0])²
def valley(p, units) ≔ let x ≔ p / units in −100 · (x[1] − x[0]²)² − (1 − x[0])²
def normal(p, x) ≔ −sum((x − p[0])² / p[1] + ln(p[1])) / 2
def squares(p, d) ≔ −sum((apply(d.x, p) − d.y)²)
def nonNegative(p, d) ≔ if minimum(p) < 0 then −∞ else squares(p, d)
def distances(p, d) ≔ −sum(abs(apply(d.x, p) − d.y))
def inBall(p, d) ≔ if sum(p²) ≤ 1 then p @ d.pull else d.outside
def twinPeaks(p, d) ≔ −(p[0]² − 1)² − p[1]²
def nearest(p, d) ≔ −sum((p − d)²)
def logarithm(p, sign) ≔ sign · ln(p)
def decay(p, y) ≔ −sum((y − p[0] · exp(−p[1] · positions(y)))²)
def each(p, d) ≔ p
-- The local level model, in the logarithms of its two variances.
def level(p, zs: [T]) ≔
  let [q, r] ≔ exp(p),
      s[t in range(T)] ≔
        if t = 0 then { x ≔ zs[0], P ≔ r, score ≔ 0 }
        else let P ≔ s[t − 1].P + q, v ≔ zs[t] − s[t − 1].x
             in { x ≔ s[t − 1].x + P / (P + r) · v, P ≔ P · r / (P + r), score ≔ −(ln(P + r) + v² / (P + r)) / 2 }
  in sum(s.score)
"""


@pytest.fixture(scope="module")
def objectives():
    return hilbert.loads(OBJECTIVES)


@pytest.fixture(scope="module")
def maximize():
    return hilbert.load("Prelude.Optimize").maximize


def regression(columns):
    rng = np.random.default_rng(columns)
    return {"x": rng.normal(size=(40, columns)), "y": rng.normal(size=40)}


@pytest.mark.parametrize("units", [[1, 1], [1e-9, 1e9]])
def test_rosenbrock_in_any_units(load, objectives, units):
    for start in (np.multiply([-1.2, 1], units), [0, 0]):
        found = load("Prelude.Optimize").maximize(objectives.valley, start, units)
        assert found.converged and found.iterations < 200
        assert_close(found.at, units, rtol=1e-7, atol=0)


@pytest.mark.parametrize(
    "shape", [[3, 0, 1], [3, 1e9, 1], [1e12, 5, 1e-24], [1e-12, 5, 1e24], [3, 0, 1e-30], [1, 0, 1]]
)
def test_a_scalar_start(maximize, objectives, shape):
    found = maximize(objectives.parabola, 1, shape)
    assert found.converged and isinstance(found.at, float)
    assert_close([found.at, found.value], shape[:2], rtol=1e-6, atol=1e-20)


def test_a_matrix_start(maximize, objectives):
    target = np.arange(6).reshape(2, 3)
    assert_close(maximize(objectives.nearest, np.ones((2, 3)), target).at, target, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_it_backs_away_from_a_negative_variance(maximize, objectives, unit):
    x = np.random.default_rng(0).normal(50, 1, 200) * unit
    found = maximize(objectives.normal, [0, 1], x)
    assert found.converged
    assert_close(found.at, [x.mean(), x.var()], rtol=1e-5, atol=0)


def test_nearly_collinear_parameters(maximize, objectives):
    data = regression(3)
    data["x"] = data["x"] * [0, 10, 1e-6] + [1, 2000, 0]
    found = maximize(objectives.squares, np.zeros(3), data)
    assert_close(found.at, np.linalg.lstsq(data["x"], data["y"])[0], rtol=1e-6)


@pytest.mark.parametrize(("columns", "start"), [(4, 1), (4, 0), (20, 0)])
def test_a_maximum_on_the_bounds(maximize, objectives, columns, start):
    data = regression(columns)
    best, distance = nnls(data["x"], data["y"])
    found = maximize(objectives.nonNegative, np.full(columns, start), data)
    assert found.converged and best.min() == 0
    assert_close(found.value, -(distance**2))
    assert_close(found.at, best, atol=1e-4)


@pytest.mark.parametrize("outside", [-np.inf, np.nan])
def test_a_curved_wall_is_a_bound_unless_it_is_nan(maximize, objectives, outside):
    found = maximize(objectives.inBall, [0, 0], {"pull": [3, -4], "outside": outside})
    assert found.converged == (outside == -np.inf)
    assert_close(found.at, [0.6, -0.8], atol=1e-5)


def test_a_maximum_at_a_kink(maximize, objectives):
    data = regression(3)
    rows = np.c_[data["x"], np.eye(40), -np.eye(40)]
    best = linprog([0] * 3 + [1] * 80, A_eq=rows, b_eq=data["y"], bounds=[(None, None)] * 3 + [(0, None)] * 80)
    assert_close(maximize(objectives.distances, np.zeros(3), data).at, best.x[:3], atol=1e-6)


def test_it_leaves_a_saddle(maximize, objectives):
    assert_close(abs(maximize(objectives.twinPeaks, [0, 0], 0).at), [1, 0], atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_function_without_a_maximum_does_not_converge(maximize, objectives, sign):
    assert not maximize(objectives.logarithm, 1, sign).converged


@pytest.mark.parametrize("start", [[-10, -10], [20, 20], [-20, 5], [5, -60]])
def test_logarithms_of_variances_neither_overflow_nor_stay_on_a_plateau(maximize, objectives, start):
    found = maximize(objectives.level, start, dataset("nile")["flow"])
    assert found.converged
    assert_close(np.exp(found.at), [1469.1, 15099], rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 10, 1e3, 1e8])
def test_logarithms_of_variances_in_any_units(maximize, objectives, unit):
    for start in ([0, 0], [1, 1]):
        found = maximize(objectives.level, start, dataset("nile")["flow"] * unit)
        assert found.converged
        assert_close(np.exp(found.at) / unit**2, [1469.1, 15099], rtol=1e-3)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e-10, 1e-30])
def test_least_squares_in_tiny_units(maximize, objectives, unit):
    y = np.array([5.1, 2.9, 1.9, 1.1, 0.7, 0.4])
    found = maximize(objectives.decay, [1, 1], y * unit)
    assert found.converged
    assert_close(found.at / [unit, 1], curve_fit(lambda x, a, b: a * np.exp(-b * x), range(6), y)[0], rtol=1e-5)


def test_refusals(maximize, objectives):
    assert "at the start" in refusal(maximize, objectives.logarithm, -1, 1)
    assert "NaN or ∞ in start[1]" in refusal(maximize, objectives.nearest, [1, np.nan], 0)
    assert "at least one parameter" in refusal(maximize, objectives.nearest, [], 0)
    assert "objective to be a scalar" in refusal(maximize, objectives.each, [1, 2], 0)


def test_a_function_of_steps():
    assert climbed("−sum(abs(floor(10 · p) − [70, −3]))", [0.3, 0.3]).value == 0


NIST = {
    "BoxBOD": "b[0] · (1 − exp(−b[1] · x))",
    "Eckerle4": "b[0] / b[1] · exp(−((x − b[2]) / b[1])² / 2)",
    "MGH09": "b[0] · (x² + x · b[1]) / (x² + x · b[2] + b[3])",
    "Rat43": "b[0] / (1 + exp(b[1] − b[2] · x))^(1 / b[3])",
}


@pytest.mark.parametrize("name", NIST)
def test_certified_regressions_from_both_starts(name):
    case = json.loads((ROOT / "tests" / "data" / "nist.json").read_text())[name]
    source = f"open Prelude.Optimize  fn fit(start, x, y) ↦ maximize(b ↦ −sum((y − {NIST[name]})²), start)"
    fit = hilbert.loads(source, engine="numpy").fit
    for start in case["starts"]:
        found = fit(start, case["x"], case["y"])
        assert found.converged
        assert_close(found.at, case["certified"], rtol=1e-7)


def climbed(formula, start):
    source = f"open Prelude.Optimize  fn f(start) ↦ maximize(p ↦ {formula}, start)"
    return hilbert.loads(source, engine="numpy").f(start)


@pytest.mark.parametrize(
    ("formula", "start", "best"),
    [
        ("−(1e12 + 100 · (p[1] − p[0]²)² + (1 − p[0])²)", [-1.2, 1], [1, 1]),
        ("−(p − 2)^4", 0, 2),
        ("p − exp(p)", 300, 0),
        ("−abs(p − 3)", 0.1, 3),
        ("exp(−((p − 1.7e9) / 10)²)", 1.7e9 + 7, 1.7e9),
        ("−maximize(q ↦ q · p − q², 0).value + p", 0, 2),
    ],
)
def test_awkward_maxima(formula, start, best):
    found = climbed(formula, start)
    assert found.converged
    assert_close(found.at, best, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("formula", "start", "is_maximum"),
    [
        ("−ln1p(exp(−p))", 0, False),
        ("5 − 1 / (1 + p[0]²) − (p[1] − 1)²", [1, 0], False),
        ("0 · exp(1000 · p) − (p − 2)²", 0, False),
        ("−ln(abs(p − 1))", 0.3, False),
        ("−ln(1 + exp(p)) + p − ln(1 + exp(p / 500)) + p / 500", 0, False),
        ("lnGamma(p + 1) − lnGamma(p) − ln(p + 1) − 5", 1, False),
        ("if p[0] + p[1] < 1 then −sum((p − 1)²) else −1e10", [0.1, 0.2], True),
        ("3 · p[0] + p[1] − 4 · logSumExp(p)", [0, 0], True),
        ("−(p[0] · p[1] − 6)² − 1", [1, 1], True),
    ],
)
def test_only_a_maximum_or_a_ridge_of_them_converges(formula, start, is_maximum):
    assert climbed(formula, start).converged == is_maximum


def test_thousands_of_named_parameters():
    fit = hilbert.loads(
        """open Prelude.Optimize
        fn f(y: [n], units) ↦
          maximize(p ↦ let η ≔ p.η / units in sum(y · η − exp(η)) − (p.c − η[1])², { η ≔ zeros(n), c ≔ 1 })""",
        engine="numpy",
    ).f
    rng = np.random.default_rng(0)
    y, units = rng.uniform(1, 9, 2000), 10 ** rng.uniform(-1, 1, 2000)
    found = fit(y, units)
    assert found.converged
    assert_close([*found.at.η / units, found.at.c], np.log([*y, y[1]]), atol=1e-6)
    y[77] = 0
    assert not fit(y, units).converged
