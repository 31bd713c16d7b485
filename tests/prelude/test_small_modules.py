from fractions import Fraction

import numpy as np
import pytest
from helpers import assert_close, refusal
from scipy import special

import hilbert


@pytest.mark.parametrize("x", [[], [0.5], [[2, 0], [-1.5, 7]], [3, -1e3, 800], 4])
def test_reductions(load, x):
    core, x = load("Prelude.Core"), np.array(x, float)
    found = [core.all(x), core.any(x), core.product(x), core.logSumExp(x)]
    assert_close(found, [x.all(), x.any(), x.prod(), np.logaddexp.reduce(x.ravel(), initial=-np.inf)])


def test_probabilities_keep_their_digits_in_the_tails(load):
    core, x = load("Prelude.Core"), np.array([-np.inf, -700, -40, -1, 0, 2, 40, 700])
    assert_close(core.sigmoid(x), special.expit(x), rtol=1e-14, atol=0)
    assert_close(core.softmax(x + 1e3), special.softmax(x), rtol=1e-14, atol=0)


def test_rounding_near_a_half(load):
    halves = np.r_[np.arange(-4, 4) + 0.5, 2.0**51 + 0.5, 2.0**52 + 1]
    x = np.r_[halves, np.nextafter(halves, -np.inf), np.nextafter(halves, np.inf), -1e-20]
    assert_close(load("Prelude.Core").round(x), np.round(x), rtol=0, atol=0)


def test_a_quantile_on_an_entry_has_the_slope_of_the_line_from_it(loads):
    slopes = loads(
        "open Prelude.Statistics  fn f(x, p) ↦ { p ≔ ∂ sum(quantile(x, p)) / ∂ p, x ≔ ∂ quantile(x, p) / ∂ x }"
    )
    found = slopes.f([30, 0, 10, 70, 130], [0, 0.25, 0.6, 1])
    assert_close(found.p, [40, 80, 160, 240])
    assert_close(found.x, [[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0.6, 0, 0, 0.4, 0], [0, 0, 0, 0, 1]])


def test_ones_takes_sizes_as_zeros_does(load):
    ones = load("Prelude.Core").ones
    assert [ones(*sizes).shape for sizes in ([3], [0], [3, 2], [3, 2, 4], [[5, 6]])] == [
        (3,),
        (0,),
        (3, 2),
        (3, 2, 4),
        (2,),
    ]
    assert ones(2, 2).tolist() == [[1, 1], [1, 1]] and "2.5" in refusal(ones, 2.5)


@pytest.mark.parametrize("optimize", [False, True])
def test_binned_keeps_what_is_not_finite_in_its_own_group(optimize):
    binned = hilbert.load("Prelude.Core", optimize=optimize).binned
    np.testing.assert_equal(binned([0, 1, 7, 2], [np.nan, 1, np.nan, np.inf], 4), [np.nan, 1, np.inf, 0])
    np.testing.assert_equal(binned([1, 0], [[np.inf, 2], [3, 4]], 2), [[3, 4], [np.inf, 2]])


def test_quantiles(load):
    quantile, x, p = load("Prelude.Statistics").quantile, np.random.default_rng(0).normal(size=23), np.arange(21) / 20
    assert_close(quantile(x, p), np.quantile(x, p))
    assert [quantile([1, np.inf, np.inf], p) for p in (0, 0.25, 0.75)] == [1, np.inf, np.inf]
    assert quantile([-np.inf, 1, 2, np.inf], np.arange(4) / 3).tolist() == [-np.inf, 1, 2, np.inf]
    assert quantile([7], [0, 1]).tolist() == [7, 7]
    assert "p is 95" in refusal(quantile, x, [0.5, 95])
    assert "position 1" in refusal(quantile, [1, np.nan], 0.5)


def test_products(load):
    algebra, rng = load("Prelude.LinearAlgebra"), np.random.default_rng(0)
    a, b, u, v = (rng.normal(size=shape) for shape in ((3, 4), (4, 3), 4, 4))
    assert_close(algebra.mul(a, b), a @ b)
    assert_close(algebra.mul(a, u), a @ u)
    assert_close(algebra.transpose(a), a.T)
    assert_close(algebra.dot(u, v), u @ v)
    assert_close(algebra.outer(u, v), np.outer(u, v))
    assert_close(algebra.trace(a @ b), np.trace(a @ b))
    assert_close(algebra.identity(3), np.eye(3))
    assert_close(algebra.diagonal([np.inf, 2]), np.diag([np.inf, 2]))


def test_an_inverse_does_not_depend_on_units(load):
    inverse = load("Prelude.LinearAlgebra").inverse
    a, rows, columns = np.random.default_rng(1).normal(size=(3, 3)), [1e-20, 1, 1e20], [1e9, 1e-9, 1]
    assert_close(inverse(a * np.outer(rows, columns)) * np.outer(columns, rows), np.linalg.inv(a))
    assert "singular" in refusal(inverse, np.arange(9).reshape(3, 3) / 10)
    assert "row 1, column 2" in refusal(inverse, [[1, 0, 0], [0, 1, np.nan], [0, 0, 1]])


@pytest.mark.parametrize("shape", [(7,), (8,), (3, 4)])
def test_summaries(load, shape):
    statistics, x = load("Prelude.Statistics"), np.random.default_rng(2).normal(size=shape)
    found = [getattr(statistics, name)(x) for name in ("total", "mean", "variance", "std", "median")]
    assert_close(found, [x.sum(), x.mean(), x.var(ddof=1), x.std(ddof=1), np.median(x)])


def test_a_large_mean_costs_the_variance_no_digits(load):
    variance = load("Prelude.Statistics").variance
    assert_close(variance(1e15 + np.array([0, 0.125, 0.5])), np.var([0, 0.125, 0.5], ddof=1))
    assert variance([0.1] * 3) == 0


def test_summaries_refuse_gaps_and_too_few_values(load):
    statistics = load("Prelude.Statistics")
    for summary in (statistics.total, statistics.mean, statistics.std, statistics.median):
        assert "position 1" in refusal(summary, [1, np.nan, 3])
    assert "at least one" in refusal(statistics.mean, [])
    assert "at least one" in refusal(statistics.median, [])
    assert "at least two" in refusal(statistics.variance, [1])


def test_least_squares_on_columns_in_any_units(load):
    module, rng = load("Prelude.Multivariate"), np.random.default_rng(3)
    x, y, units = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), np.array([1e-170, 1, 1e170])
    best = np.linalg.lstsq(x, y)[0]
    assert_close(module.coefficients(x * units, y[:, 0]) * units, best[:, 0])
    assert_close(module.fitted(x * units, y), x @ best)
    assert_close(module.residuals(x * units, y), y - x @ best)
    assert_close(module.gram(x), x.T @ x)
    assert_close(module.moment(x, y), x.T @ y)


def test_a_quadratic_in_the_calendar_year_matches_exact_arithmetic(load):
    x, y = np.vander(np.arange(1990, 2020), 3), np.random.default_rng(4).integers(100, size=30)
    system = (x.T.astype(object) @ np.c_[x, y].astype(object)) * Fraction(1)
    for j in range(3):
        row = system[j] / system[j, j]
        system -= np.outer(system[:, j], row)
        system[j] = row
    assert_close(load("Prelude.Multivariate").coefficients(x, y), system[:, 3], rtol=1e-8)


def test_least_squares_names_what_is_wrong(load):
    coefficients, rng = load("Prelude.Multivariate").coefficients, np.random.default_rng(5)
    a, b = 1e6 + rng.normal(size=(2, 500))
    for last in (0 * a, 0.1 * a, 0.1 * a - 0.1 * b):
        message = refusal(coefficients, np.c_[a, b, last], a)
        assert "collinear" in message and "position 2" in message
    assert "x has 500 and y has 4" in refusal(coefficients, np.c_[a, b, a * b], a[:4])
    assert "as many rows" in refusal(coefficients, [[1, 2, 3]], [1])
    assert "y is NaN" in refusal(coefficients, np.eye(3), [1, np.nan, 3])


@pytest.mark.parametrize("shape", [(5, 3), (2, 4), (0, 2)])
def test_decompositions(load, shape):
    algebra, a = load("Prelude.LinearAlgebra"), np.random.default_rng(6).normal(size=shape)
    (u, s, v), (values, vectors) = algebra.svd(a), algebra.eigenSymmetric(a.T @ a)
    assert_close(u * s @ v.T, a)
    assert_close([u.T @ u, v.T @ v], [np.eye(len(s))] * 2)
    assert_close(vectors * values @ vectors.T, a.T @ a)
    assert_close(values[::-1][: len(s)], s**2)
    assert_close(vectors[:, ::-1][:, : len(s)], v)
    assert "row 0, column 1" in refusal(algebra.eigenSymmetric, [[1, 2], [3, 4]])
    assert "finite" in refusal(algebra.svd, [[np.nan]])
