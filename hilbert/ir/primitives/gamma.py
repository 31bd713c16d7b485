"""Gives the derivatives of lnGamma and gammaTail, to any order. The order is a constant."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from hilbert.assembly import elementary
from hilbert.assembly.registers import Register
from hilbert.ir.primitives.rules import Slopes, Term
from hilbert.ir.primitives.table import Entrywise, define

T = TypeVar("T", Term, Any)

# With the Bernoulli numbers B₂, B₄, …, the asymptotic series is exact to rounding from this argument on.
_BERNOULLI, _ASYMPTOTIC_FROM = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510), 10


def _horner(coefficients: Sequence[float], x: Any) -> Any:
    return functools.reduce(lambda total, c: x * total + c, coefficients[::-1])


def _polygamma(using: Any, x: Any, n: int) -> Any:
    """Reflects a negative x, steps up by ψ(x) = ψ(x + 1) − 1 / x, and sums the asymptotic series."""
    start = using.where(is_negative := x < 0.0, -x + 1.0, x)

    def power(base: Any, exponent: int) -> Any:
        return functools.reduce(operator.mul, [base] * exponent)

    steps = functools.reduce(operator.add, (power(1.0 / (start + k), n + 1) for k in range(_ASYMPTOTIC_FROM)))
    r = 1.0 / (far := start + _ASYMPTOTIC_FROM)
    series = [b * math.factorial(2 * k + n - 1) / math.factorial(2 * k) for k, b in enumerate(_BERNOULLI, 1)]
    lead = power(r, n) * float(math.factorial(n - 1)) if n else -using.log(far)
    tail = lead + power(r, n + 1) * (_horner(series, r * r) * r + math.factorial(n) / 2)
    value = (tail + steps * float(math.factorial(n))) * (-1.0) ** (n + 1)
    part = using.where(is_negative, x - using.floor(x), 0.5)
    reflected = value * (-1.0) ** n - _horner(_cotangent_slope(n), 1.0 / using.tan(part * math.pi))
    return using.where(is_negative, reflected, value)


@functools.cache
def _cotangent_slope(order: int) -> Sequence[float]:
    """Gives this derivative of π cot πx as a polynomial in cot πx, lowest power first."""
    if not order:
        return [0.0, math.pi]
    slope = np.arange(1, order + 1) * _cotangent_slope(order - 1)[1:]
    return list(map(float, np.convolve(slope, [-math.pi, 0, -math.pi])))


def polygamma(x: Any, order: float) -> Any:
    """Computes polygamma in NumPy. SciPy has it too, but takes longer to import than a small fit does to run."""
    return _polygamma(np, x, int(order))[()]


def _native_polygamma(x: Register, order: Register) -> Any:
    floor, tan = functools.partial(x.code.intrinsic, "floor"), functools.partial(x.code.library, "tan")
    like_numpy = SimpleNamespace(where=Register.select, log=elementary.ln, floor=floor, tan=tan)
    return _polygamma(like_numpy, x, int(order.known))


def _density_factor(order: int, log_x: T, polygamma: Callable[[int], T]) -> T | float:
    """Gives ∂ⁿf/∂aⁿ over f, for a gamma density f ∝ exp(a ln x − ln Γ(a)). That is a Bell polynomial."""
    slopes = [log_x - polygamma(0), *(-polygamma(k) for k in range(1, order))] if order else []
    bell: list[T | float] = [1.0]
    for n in range(order):
        bell.append(functools.reduce(operator.add, (slopes[k] * bell[n - k] * math.comb(n, k) for k in range(n + 1))))
    return bell[-1]


def _tail_slope(a: Any, x: Any, order: float) -> Any:
    """Integrates over ln x, along the smaller tail, by the exp-sinh rule."""
    from scipy import special

    is_upper, log_x = x > np.maximum(a, 1), np.log(x)
    scale = np.where(is_upper, 1, -1) / (abs(x - a) + np.sqrt(np.where(is_upper, x, np.minimum(a, a * a))))
    scale = np.where(is_upper | (a > 1), scale, -1 / a)
    of_shape, total = functools.cache(lambda k: polygamma(a, k)), 0.0
    for t in np.arange(-4, 2.5, step := 1 / 24):
        distance = scale * math.exp(math.pi / 2 * math.sinh(t))
        share = np.exp(a * distance - x * np.expm1(distance)) * distance * (step * math.pi / 2 * math.cosh(t))
        total = total + share * _density_factor(int(order), log_x + distance, of_shape)
    slope = np.exp(a * log_x - x - special.gammaln(a)) * total
    return np.where(a > 0, np.where((x == 0) | (x == math.inf), 0.0, slope), math.nan)[()]


def _tail_in_limit(order: float, a: Term, x: Term) -> Term:
    """Gives the slope in x of gammaTail's derivative of this order."""
    log_x = x.apply("ln")
    # x⁰ is 1 at x = 0 too.
    power = (a.apply("=", 1).apply("∧", x.apply("=", 0))).apply("select", 0, (a - 1) * log_x)
    density = (power - x - a.apply("lnGamma")).apply("exp")
    factor = _density_factor(int(order), log_x, functools.partial(a.apply, "polygamma"))
    return x.apply("=", math.inf).apply("select", 0, -density * factor)


# These serve gammaTail, which has no third operand, and its derivatives in the shape.
TAIL_SLOPES = (
    lambda _, a, x, order=None: a.apply("gammaTailSlope", x, order + 1 if order else 1),
    lambda _, a, x, order=None: _tail_in_limit(order.node.number if order else 0, a, x),
)
_NEXT_ORDER = Slopes(lambda _, x, order: x.apply("polygamma", order + 1), None)

define(
    Entrywise("polygamma", 2, polygamma, _native_polygamma, derivative=_NEXT_ORDER),
    Entrywise("gammaTailSlope", 3, _tail_slope, None, derivative=Slopes(*TAIL_SLOPES, None)),
)
