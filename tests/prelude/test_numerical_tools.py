"""Matrix exponentials, stationary states, integrals, roots and differential equations, against exact answers."""

import functools
import re

import mpmath
import numpy as np
import pytest
from differences import assert_derivatives
from helpers import assert_close, refusal
from numpy import exp, inf, pi, sqrt
from scipy import linalg, special

import hilbert

algebra = hilbert.load("Prelude.LinearAlgebra", engine="numpy")


@functools.cache
def calculus(source, engine="numpy"):
    return hilbert.loads("open Prelude.Calculus open Prelude.Distributions " + source, engine=engine)


def one_of(formulas):
    """The formula that the parameter k picks, so that one compiled function serves many tests."""
    return " ".join(f"if k = {k} then {formula} else" for k, formula in enumerate(formulas)) + " 0"


def assert_two_derivatives(formula, exact, points, tolerance):
    both = calculus(f"def f(p) ≔ {formula}  fn both(p) ↦ {{ slope ≔ gradient(f, p), bend ≔ hessian(f, p) }}").both
    for point in points:
        axes, (slope, bend) = np.eye(len(point), dtype=int), both(point)
        right = functools.partial(mpmath.diff, exact, point)
        assert_close(slope, [right(tuple(axis)) for axis in axes], tolerance, tolerance)
        assert_close(bend, [[right(tuple(one + other)) for one in axes] for other in axes], tolerance, tolerance)


# ── Linear dynamics ──


@pytest.mark.parametrize(
    "a",
    [
        [[-50, 50], [0, 0]],
        [[1, 1e8], [0, -1]],
        [[-1e9, 1e9, 0], [1, -2, 1], [0, 1e-3, -1e-3]],
        [[0, 100], [-100, 0]],
        [[0, 0], [0, 0]],
        (5 * np.random.default_rng(0).normal(size=(6, 6))).tolist(),
    ],
)
def test_every_entry_of_an_exponential_keeps_its_digits(a):
    with mpmath.workdps(50):
        assert_close(algebra.expm(a), mpmath.expm(mpmath.matrix(a)).tolist(), 1e-11, 0)


def test_a_stationary_distribution_is_left_as_it_is():
    rng = np.random.default_rng(1)
    for n in 1, 2, 7:
        moves = rng.dirichlet(np.ones(n), n)
        settled = algebra.stationary(moves)
        assert_close([*(settled @ moves), settled.sum()], [*settled, 1])
    assert_close(algebra.stationary([[1, 1e-20], [3e-20, 1]]), [0.75, 0.25])
    assert_close(algebra.stationary([[0.5, 0.5, 0], [0, 0, 1], [0, 1, 0]]), [0, 0.5, 0.5])


def test_a_stationary_covariance_solves_lyapunovs_equation_in_any_units():
    F, root = np.random.default_rng(2).normal(size=(2, 4, 4))
    F, Q, units = 0.999 * F / max(abs(np.linalg.eigvals(F))), root @ root.T, np.array([1e-9, 1, 1e3, 1e9])
    found = algebra.stationaryCovariance(F * np.outer(units, 1 / units), Q * np.outer(units, units))
    assert_close(found / np.outer(units, units), linalg.solve_discrete_lyapunov(F, Q))


@pytest.mark.parametrize("scale", [0, 1])
@pytest.mark.parametrize(
    "formula",
    [
        "expm(4 · x)",
        "stationary([softmax(row) for row in x])",
        "stationaryCovariance(x, identity(3) + x @ transpose(x))",
    ],
)
def test_derivatives_of_linear_dynamics(formula, scale):
    assert_derivatives(formula, scale * np.random.default_rng(3).uniform(-0.4, 0.4, (3, 3)))


def test_linear_dynamics_with_no_answer():
    assert "too large" in refusal(algebra.expm, [[800]])
    assert "finite" in refusal(algebra.expm, [[np.nan]])
    assert "states 0 and 2 never reach" in refusal(algebra.stationary, [[1, 0, 0], [0.3, 0.4, 0.3], [0, 0, 1]])
    assert "sum to 1" in refusal(algebra.stationary, [[90, 10], [30, 70]])
    for F in [[1.01, 0], [0, 0]], [[2, -1], [1, 0]], [[0.6, 0.8], [-0.8, 0.6]]:
        assert "explosive" in refusal(algebra.stationaryCovariance, F, np.eye(2))
    assert "symmetric" in refusal(algebra.stationaryCovariance, np.eye(2) / 2, [[1, 1], [0, 1]])


# ── Integrals ──

BELL = "exp(−((x − p) / q)² / 2) / (q · sqrt(2 · π))"
BETA, POWER, WAVE = "x^(p − 1) · (1 − x)^(q − 1)", "abs(x − p)^q", "sin(p · x) / x^q"
INTEGRANDS = [BELL, BETA, POWER, WAVE, BELL + " + exp(−x²)", "x < p", "exp(x) / (1 + exp(x))²", "sqrt(p − x)"]
INTEGRANDS += [COUNTS := "exp((p ∼ Poisson(exp(x))) + x)"]


def integral(formula, p, q, a, b):
    module = calculus(f"fn f(k, p, q, a, b) ↦ integral(x ↦ {one_of(INTEGRANDS)}, a, b)", "auto")
    return module.f(INTEGRANDS.index(formula), p, q, a, b)


@pytest.mark.parametrize(
    ("case", "right"),
    [
        ((BELL, 1000, 1, -inf, inf), 1),
        ((BELL, -50, 0.01, -inf, 0), 1),
        ((BELL, 0, 1e-9, -inf, inf), 1),
        ((BELL, 0, 1e9, inf, -inf), -1),
        ((BELL, 0.3, 1e-6, 0, 1), 1),
        ((BELL, 0, 1, -1e6, 1e6), 1),
        ((BELL, 0, 1, 20, inf), special.ndtr(-20)),
        ((BELL + " + exp(−x²)", 1000, 1, -inf, inf), 1 + sqrt(pi)),
        ((BELL + " + exp(−x²)", 0.4, 1e-3, 0, 1), 1 + sqrt(pi) / 2 * special.erf(1)),
        ((BETA, 0.1, 0.1, 0, 1), special.beta(0.1, 0.1)),
        ((BETA, -0.01, 1, 1, inf), 100),
        ((POWER, 0.5, 1, 0, 1), 0.25),
        ((POWER, 0, -0.5, -1, 1), 4),
        ((WAVE, 1000, 0, 0, 10), (1 - np.cos(1e4)) / 1000),
        ((WAVE, 1, 1, -1, 1), 2 * special.sici(1)[0]),
        ((BELL, 123.456, 1e-5, 0, 1000), 1),
        ((BELL, 1e6, 1, -inf, inf), 1),
        ((POWER, 0, -0.5, 0, 0), 0),
        (("x < p", 1234, 0, 0, inf), 1234),
        (("x < p", 1, 0, 2, 5), 0),
        ((BELL, 0, 1, 50, 60), 0),
        ((WAVE, 0, 0, 0, 1), 0),
        (("exp(x) / (1 + exp(x))²", 0, 0, -inf, inf), 1),
        ((COUNTS, 3, 0, -inf, inf), 1),
    ],
)
def test_integrals(case, right):
    assert_close(integral(*case), right, 1e-8, 0)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ((BETA, 0, 1, 0, 1), "diverges towards 0"),
        ((BETA, 1, 0, 0, 1), "diverges towards 1"),
        ((BETA, 0, 1, 1, inf), "diverges towards inf"),
        ((WAVE, 1, 0, 0, inf), "diverges towards inf"),
        ((POWER, 0.3, -1, 0, 1), "does not settle near x = 0.3"),
        ((BELL, 1e12, 1, 0, inf), "does not settle"),
        ((BELL, 0, 1, 50, inf), "0 at every point tried"),
        (("sqrt(p − x)", 1, 0, 0, inf), "at x = 1.0"),
        ((COUNTS, 2.5, 0, 0, 1), "2.5"),
        ((BELL, 0, 1, 0, np.nan), "limits"),
    ],
)
def test_an_integral_that_is_not_sure_is_refused(case, words):
    assert words in refusal(integral, *case)


def test_a_narrow_peak_is_found_beside_a_broad_one():
    rng = np.random.default_rng(4)
    for centre, width in zip(rng.uniform(-900, 900, 20), 10 ** rng.uniform(-4, 0, 20), strict=True):
        for reach in 1000, inf:
            assert_close(integral(BELL + " + exp(−x²)", centre, width, -reach, reach), 1 + sqrt(pi), 1e-7, 0)


def test_narrow_peaks_are_found_wherever_the_formula_puts_them():
    parts = [
        "sum(exp(x ∼ Normal(c, 1e-4)) for c in cs)",
        "exp(x ∼ Cauchy(0, 1)) − 1e4 · max(0, 1 − abs(x + cs[1]) / 1e-4)",
        "exp(x ∼ LogNormal(cs[0], 1e-6)) + exp(x ∼ Uniform(77.7, 77.701))",
    ]
    areas = calculus(f"fn f(k, cs) ↦ integral(x ↦ exp(−x²) + ({one_of(parts)}), −∞, ∞)").f
    assert_close([areas(k, [3.21, 45.6, -78.9]) - sqrt(pi) for k in range(3)], [3, 0, 2], 0, 1e-6)


HIDDEN = {
    "1e5 · exp(−((x² − 1391) / 0.01)²)": 500 * sqrt(pi / 1391),
    "1e4 · exp(1e10 · (cos(x / 10 − 3) − 1))": 2 * sqrt(2 * pi),
    "1e6 · exp(−(ln(x / 37) / 1e-6)²)": 37 * sqrt(pi),
    "1e4 · (x · (110 − x) / 3025)^1e9": 55e4 * special.beta(0.5, 1e9 + 1),
    "1e-21 / (1e-14 + (sqrt(x) − 3.3)²)²": 3.3 * pi,
    "if x² < 50 then 0 else if x² < 50.001 then 1e4 else 0": 1e4 * (sqrt(50.001) - sqrt(50)),
    "2e3 · x · sum((cs ≤ x²) · (x² ≤ cs + 1e-3))": 3,
    "let p[i in range(4)] ≔ if i = 0 then 0 else p[i − 1] + 2e3 · x · exp(−(1e3 · (x² − cs[i − 1]))²) in p[3]": 3
    * sqrt(pi),
}


@pytest.mark.parametrize("peak", HIDDEN)
def test_a_narrow_peak_is_found_at_no_number_of_the_formula(peak):
    area = calculus(f"fn f(k, cs) ↦ integral(x ↦ 1 + ({one_of(f'({each})' for each in HIDDEN)}), 0, 100)", "native").f
    assert_close(area(list(HIDDEN).index(peak), [17.7, 2222, 9000.1]) - 100, HIDDEN[peak], 1e-5)


def test_a_gamma_density_of_a_vast_shape_is_found_beside_a_broad_one():
    source = "open Prelude.Distributions  fn f(a) ↦ integral(x ↦ exp(Gamma(a, 3).logDensity(x)) + exp(−x), 0, ∞)"
    assert_close([calculus(source).f(shape) for shape in (1e8, 1e9)], [2, 2], 1e-6)


def test_a_formula_that_swings_for_ever_is_still_integrated():
    area = calculus("fn f(c) ↦ integral(x ↦ exp(c · cos(x) − x) · (1 + c · sin(x)), 0, ∞)").f
    assert_close(area(5), exp(5))


def test_a_narrow_peak_is_found_at_a_multiple_of_x():
    area = calculus("fn f(c) ↦ integral(x ↦ 1 + 1e5 · exp(−(3e5 · x − c)²), 0, 1)").f
    assert_close(area(123456), 1 + sqrt(pi) / 3, 1e-8)


def test_a_factor_of_zero_establishes_an_integral_of_zero():
    both = calculus("fn f(c) ↦ let area ≔ integral(x ↦ c · exp(−x) / 2, 0, ∞) in [area, ∂ area / ∂ c]").f
    assert_close(both(0), [0, 0.5])


def test_derivatives_of_an_integral_follow_a_kink_and_the_limits():
    def exact(c, a, b, k):
        return k * ((b - c) * abs(b - c) - (a - c) * abs(a - c)) / 2

    points = [0.5, 0, 1, 2], [0, -1, 2, 1], [0.3, 1, -1, 1], [0.3, 1, 1, 1]
    assert_two_derivatives("integral(x ↦ p[3] · abs(x − p[0]), p[1], p[2])", exact, points, 1e-8)


def test_derivatives_of_singular_and_endless_integrals():
    formula = "integral(x ↦ (x − p[0])^p[1] · exp(−p[2] · x), p[0], ∞)"

    def exact(a, power, rate):
        return mpmath.gamma(power + 1) * mpmath.exp(-rate * a) / rate ** (power + 1)

    assert_two_derivatives(formula, exact, ([1, -0.5, 2], [0, 1.5, 0.1]), 1e-7)


def test_a_jump_that_may_move_has_no_derivative():
    assert "split it" in refusal(calculus("fn f(c) ↦ ∂ integral(x ↦ x · (x < c), 0, c + 1) / ∂ c").f, 0.3)


# ── Roots ──

EQUATIONS = ["x³ − c", "sign(x − c) · abs(x − c)^0.2", "exp(x) − c", "tan(x)", "floor(x) − c", "x / sqrt(x² − c)"]


def root(formula, c, a, b):
    return calculus(f"fn f(k, c, a, b) ↦ findRoot(x ↦ {one_of(EQUATIONS)}, a, b)").f(EQUATIONS.index(formula), c, a, b)


def test_roots_have_all_their_digits():
    for c, a, b in (8, 0, 10), (8, 10, 2), (1e-30, -1, 1e6), (0, -1, 2):
        assert_close(root("x³ − c", c, a, b), np.cbrt(c), 1e-15, 1e-100)
    assert_close(root(EQUATIONS[1], 0.1, -3, 1), 0.1, 1e-15, 0)
    assert_close(root("exp(x) − c", 1e-200, -1000, 1000), np.log(1e-200), 1e-15, 0)


def test_what_is_no_root():
    assert "f(3) is 19 and f(10) is 992" in refusal(root, "x³ − c", 8, 3, 10)
    assert "pole or a jump" in refusal(root, "tan(x)", 0, 1, 2)
    assert "pole or a jump" in refusal(root, "floor(x) − c", 2.5, 0, 10)
    assert "NaN at x" in refusal(root, EQUATIONS[5], 1, -2, 2)
    assert "finite limits" in refusal(root, "x³ − c", 8, 0, inf)


def test_derivatives_of_a_root():
    assert_two_derivatives("findRoot(x ↦ x^p[1] − p[0], p[2], 10)", lambda c, n, _: c ** (1 / n), [[8, 3, 1]], 1e-12)


# ── Differential equations ──

RATES = ["c · y", "y²", "c · (cos(t) − y)", "c · (t > 5) − y", "t^c", "1 / (t − c)", "exp(−((t − 50) / c)²)"]


def solved(formula, c, y0, times):
    module = calculus(f"fn f(k, c, y0, times) ↦ solveOde((t, y) ↦ {one_of(RATES)}, y0, times)", "native")
    return module.f(RATES.index(formula), c, y0, times)


@pytest.mark.parametrize(
    ("case", "right"),
    [
        (("c · y", -1, 1e-9, [0, 0, 30, 30]), 1e-9 * exp([0, 0, -30, -30])),
        (("c · y", 1, 1, [3, 1, 0]), exp([0, -2, -3])),
        (("c · y", 1, 1, [7]), [1]),
        (("y²", 0, 1, [0, 0.9]), [1, 10]),
        (("c · (cos(t) − y)", 1e3, 0, [0, 10]), [0, (1e6 * np.cos(10) + 1e3 * np.sin(10)) / (1e6 + 1)]),
        (("c · (t > 5) − y", 2, 0, [0, 5, 7]), [0, 0, 2 - 2 * exp(-2)]),
        (("t^c", 6, 0, [0, 2]), [0, 128 / 7]),
        ((RATES[6], 0.3, 0, [0, 100]), [0, 0.3 * sqrt(pi)]),
    ],
)
def test_solutions(case, right):
    assert_close(solved(*case), right, 2e-7, 0)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (("y²", 0, 1, [0, 2]), "explodes"),
        (("y²", 0, 1, [0, 1]), "explodes"),
        (("c · y", 1, 1, [0, 3000]), "explodes"),
        (("1 / (t − c)", 1, 0, [0, 2.3]), "explodes"),
        (("c · (cos(t) − y)", 1e7, 0, [0, 10]), "is stiff: at t = 0.000"),
        (("1 / (t − c)", 0, 0, [0, 1]), "at the start"),
        (("c · y", 1, 1, [0, 2, 1]), "in order"),
        (("c · y", 1, np.nan, [0, 1]), "y0"),
    ],
)
def test_an_equation_that_cannot_be_solved(case, words):
    assert words in refusal(solved, *case)


def test_derivatives_of_a_solution_hold_at_an_equilibrium_too():
    formula = "solveOde((t, y) ↦ p[0] · y · (1 − y), p[1], [p[2], 1, p[3]])[2]"

    def exact(rate, y, start, end):
        return 1 / (1 + (1 / y - 1) * mpmath.exp(rate * (start - end)))

    assert_two_derivatives(formula, exact, ([1, 0.1, 0, 3], [2, 1, 0, 1.5], [1, 0.3, 1, 1]), 1e-5)


def test_a_state_may_be_a_record():
    source = "fn f(times) ↦ solveOde((t, s) ↦ { v ≔ −s.x, x ≔ s.v }, { x ≔ [0, 1], v ≔ [1, 0] }, times)"
    assert_close(calculus(source).f([0, 1]).x, [[0, 1], [np.sin(1), np.cos(1)]], 1e-7)


def test_an_equation_has_derivatives_across_a_jump_only_at_one_of_its_times():
    m = calculus("""
        def last(v, times) ≔ solveOde((t, y) ↦ select(t < v[0], v[1], −0.5) · min(y, v[2]) + (y > v[2]), 1, times)[2]
        fn moving(v) ↦ hessian(v ↦ last(v, [0, v[0], 4]), v)[:2, :2]
        fn fixed(v, times) ↦ gradient(v ↦ last(v, times), v)[1]""")
    τ, rate = 2.6, 0.5
    y, mixed = np.exp(rate * τ - (4 - τ) / 2), 1 + τ * (rate + 0.5)
    assert_close(m.moving([τ, rate, 99]), y * np.array([[(rate + 0.5) ** 2, mixed], [mixed, τ**2]]), 1e-6)
    assert_close(m.fixed([τ, rate, 99], [0, τ, 4]), y * τ, 1e-7)
    assert re.search(r"jumps at t = 2\.(6|59)", refusal(m.fixed, [τ, rate, 99], [0, 1, 4]))
    assert "jumps at t = 1.386" in refusal(m.fixed, [9, rate, 2], [0, 1, 4])
