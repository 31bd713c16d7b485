"""Gives the derivatives of lnGamma, to any order. The order is a constant."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from hilbert.assembly import elementary
from hilbert.assembly.registers import Register
from hilbert.ir.primitives.rules import Slopes
from hilbert.ir.primitives.table import Entrywise, define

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


_NEXT_ORDER = Slopes(lambda _, x, order: x.apply("polygamma", order + 1), None)
define(Entrywise("polygamma", 2, polygamma, _native_polygamma, derivative=_NEXT_ORDER))
