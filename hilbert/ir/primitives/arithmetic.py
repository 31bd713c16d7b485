"""Defines the entrywise primitives."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.assembly import elementary, special
from hilbert.assembly.integers import native_is_index
from hilbert.assembly.registers import INDEX, Register
from hilbert.ir.operations import Op
from hilbert.ir.primitives import special_functions
from hilbert.ir.primitives.rules import Slope, Slopes, Term
from hilbert.ir.primitives.table import Entrywise, define

_LARGEST_SIZE = 2.0**53
_ERF_SLOPE = 2 / math.sqrt(math.pi)
_ENDS = 0, math.inf
_ABSORBING: dict[Op, tuple[tuple[float, ...], ...]] = {
    **dict.fromkeys(("+", "−"), ((math.inf,), (math.inf,))),
    **dict.fromkeys(("·", "/", "atan2"), (_ENDS, _ENDS)),
    "^": ((*_ENDS, 1), _ENDS),
}


def _function(
    name: Op, arity: int, numpy: Callable[..., Any], native: Callable[..., Register] | None, *slopes: Slope
) -> Entrywise:
    """Makes a public entrywise function. If it is given no slopes, it is constant between its jumps."""
    return dataclasses.replace(_operator(name, numpy, native, *slopes), arity=arity, public=True)


def _operator(name: Op, numpy: Callable[..., Any], native: Callable[..., Register] | None, *slopes: Slope) -> Entrywise:
    return Entrywise(name, len(slopes), numpy, native, derivative=Slopes(*slopes), absorbing=_ABSORBING.get(name, ()))


def _native_less(a: Register, b: Register) -> Register:
    """Leaves ∞ out of a comparison, or LLVM would make 0 ≤ a < ∞ a slow test of a's bits."""
    return a <= sys.float_info.max if b.known == math.inf else a < b


def _test(
    name: Op, arity: int, numpy: Callable[..., Any], native: Callable[..., Register], truths: int = 0
) -> Entrywise:
    return Entrywise(name, arity, numpy, native, truths, gives_truth=True)


def _intrinsic(name: str) -> Callable[..., Register]:
    return lambda x: x.code.intrinsic(name, x)


def _library(name: str) -> Callable[..., Register]:
    return lambda *operands: operands[0].code.library(name, *operands)


def is_index(i: Any, size: Any) -> Any:
    return (i >= 0) & (i < size) & (np.floor(i) == i)


# Draws are a hash of the seed and a counter (the SplitMix64 finaliser), so no state is kept and no order matters.
_MIXING = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_ODD_STEP = 0x9E3779B97F4A7C15


def _uniform(seed: Any, counter: Any) -> Any:
    state: Any = np.uint64(0)
    for number in (seed, counter):
        state = state + np.asarray(number + 0.0).view(np.uint64) + np.uint64(_ODD_STEP)
        for shift, factor in _MIXING:
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return np.where(np.isnan(seed) | np.isnan(counter), np.nan, ((state >> np.uint64(12)) + 0.5) * 2.0**-52)


def _native_uniform(seed: Register, counter: Register) -> Register:
    state = seed.code.value(0)
    for number in (seed, counter):
        state = state + (number + 0.0).cast("bitcast", INDEX) + (_ODD_STEP - 2**64)
        for shift, factor in _MIXING:
            state = (state ^ (state >> shift)) * (factor - 2**64 if factor > 1 else 1)
    return seed.compare("uno", counter).select(math.nan, ((state >> 12).real() + 0.5) * 2.0**-52)


def _fits(larger: Callable[[Any, float], Any], *sizes: Any) -> Any:
    return functools.reduce(operator.mul, (larger(size, 1.0) for size in sizes)) <= limits.ARRAY_BYTES / 8


def _reciprocal(x: Term) -> Term:
    """Gives the slope of ln, which is 1 / x, or NaN below 0."""
    return (x < 0).apply("select", math.nan, 1) / x


def _power_in_base(_: Term, x: Term, n: Term) -> Term | float:
    if n.node.equals(0):
        return 0
    slope = n * x.apply("^", n - 1)
    return slope if n.node.op == "constant" else x.apply("=", 0).apply("∧", n.apply("=", 0)).apply("select", 0, slope)


def _power_in_exponent(y: Term, x: Term, _: Term) -> Term:
    return x.apply("=", 0).apply("select", 0, y * x.apply("ln"))


def _share(name: Op) -> Entrywise:
    slopes = (lambda y, *_: y), (lambda y, *_: -y)
    return _operator(name, lambda a, b: np.exp(a - b), lambda a, b: elementary.exp(a - b), *slopes)


def _native_sign(x: Register, at_zero: Register) -> Register:
    return (x > 0.0).select(1.0, (x < 0.0).select(-1.0, x + at_zero))


def _tanh_slope(odds: Any) -> Any:
    return odds * 4.0 / ((odds + 1.0) * (odds + 1.0))


def _native_tanh_slope(y: Register, x: Register) -> Register:
    """Computes the slope of tanh as 1 − y², but uses exp in the tails, where that would lose its digits."""
    return (-y * y + 1.0).unless(abs(x) > 3.0, lambda: _tanh_slope(elementary.exp(abs(x) * -2.0)))


def _tanh_curvature(slope: Term, y: Term, _: Term) -> Term:
    return -2 * slope * y


def _cosine(sine: Term) -> Term:
    return ((1 - sine) * (1 + sine)).apply("sqrt")


def _turning(a: Term, b: Term) -> Term:
    """Gives a / (a² + b²), scaled so that the squares cannot overflow."""
    unit = a.apply("abs").apply("max", b.apply("abs"))
    a, b = a / unit, b / unit
    return a / (a * a + b * b) / unit


define(
    _operator("+", operator.add, operator.add, lambda *_: 1, lambda *_: 1),
    # The parts of a derivative are joined by this. Unlike a sum that was written, it may be multiplied out.
    _operator("plus", operator.add, operator.add, lambda *_: 1, lambda *_: 1),
    # This is exp(a − b), where b is a log-sum-exp over a. As b has a's rounding already, rewrites may split the two.
    _share("share"),
    # This is the same, but a and b may be so large that only their difference has any digits left.
    _share("wideShare"),
    # This gives its first operand, and lets a derivative through only where the second holds.
    _operator("pin", lambda x, moves: np.where(moves, x, x), lambda x, _: x, lambda y, x, moves: moves.holds(), None),
    # This gives −1 or 1, or its second operand at 0.
    _operator("sign", lambda x, at_zero: np.where(x == 0, at_zero, np.sign(x)), _native_sign, None, None),
    # This gives the slope of tanh, from its value and its operand.
    _operator("tanhSlope", lambda _, x: _tanh_slope(np.exp(-2 * abs(x))), _native_tanh_slope, None, _tanh_curvature),
    _operator("−", operator.sub, operator.sub, lambda *_: 1, lambda *_: -1),
    _operator("·", operator.mul, operator.mul, lambda y, a, b: b, lambda y, a, b: a),
    _operator("/", np.divide, operator.truediv, lambda y, a, b: 1 / b, lambda y, a, b: (1 / b, -y)),
    # np.power takes short cuts, such as a square root for ½, that differ from pow at −0 and −∞.
    _operator("^", np.float_power, elementary.power, _power_in_base, _power_in_exponent),
    _operator("negate", operator.neg, operator.neg, lambda *_: -1),
    _test("<", 2, operator.lt, _native_less),
    _test("≤", 2, operator.le, operator.le),
    _test("=", 2, operator.eq, Register.equals),
    _test("≠", 2, operator.ne, lambda a, b: a.compare("une", b)),
    _test("∧", 2, operator.and_, operator.and_, truths=2),
    _test("∨", 2, operator.or_, operator.or_, truths=2),
    _test("¬", 1, np.logical_not, operator.invert, truths=1),
    _test("isIndex", 2, is_index, native_is_index),
    _test("isSize", 1, lambda n: is_index(n, _LARGEST_SIZE), lambda n: native_is_index(n, _LARGEST_SIZE)),
    _test(
        "approaches",
        3,
        lambda k, step, goal: not (goal - k) * step < 0,
        lambda k, step, goal: ~((goal - k) * step < 0.0),
    ),
    _test("fits", 1, functools.partial(_fits, max), functools.partial(_fits, lambda n, low: (n > low).select(n, low))),
    Entrywise("isMissing", 1, np.isnan, Register.is_nan, gives_truth=True, public=True),
    Entrywise(
        "select",
        3,
        np.where,
        Register.select,
        truths=1,
        public=True,
        derivative=Slopes(None, lambda y, c, *_: c.holds(), lambda y, c, *_: ~c),
    ),
    _operator("max", np.maximum, elementary.maximum, lambda y, a, b: ~(a < b), lambda y, a, b: a < b),
    _operator("min", np.minimum, elementary.minimum, lambda y, a, b: ~(b < a), lambda y, a, b: b < a),
    _function("abs", 1, abs, abs, lambda y, x: x.apply("sign", 0)),
    _function("floor", 1, np.floor, _intrinsic("floor")),
    _function("ceil", 1, np.ceil, _intrinsic("ceil")),
    _function("fmod", 2, np.fmod, elementary.fmod, lambda *_: 1, lambda y, a, b: ((y - a) / b + 0.5).apply("floor")),
    _function("sqrt", 1, np.sqrt, _intrinsic("sqrt"), lambda y, x: 0.5 / (y + 0)),
    _function("exp", 1, np.exp, elementary.exp, lambda y, x: y),
    _function("ln", 1, np.log, elementary.ln, lambda y, x: _reciprocal(x)),
    _function("expm1", 1, np.expm1, elementary.expm1, lambda y, x: x.apply("exp")),
    _function("ln1p", 1, np.log1p, elementary.ln1p, lambda y, x: _reciprocal(1 + x)),
    _function("sin", 1, np.sin, _library("sin"), lambda y, x: x.apply("cos")),
    _function("cos", 1, np.cos, _library("cos"), lambda y, x: -x.apply("sin")),
    _function("tan", 1, np.tan, _library("tan"), lambda y, x: 1 + y * y),
    _function("asin", 1, np.arcsin, _library("asin"), lambda y, x: 1 / _cosine(x)),
    _function("acos", 1, np.arccos, _library("acos"), lambda y, x: -1 / _cosine(x)),
    _function("atan", 1, np.arctan, _library("atan"), lambda y, x: 1 / (1 + x * x)),
    _function(
        "atan2", 2, np.arctan2, _library("atan2"), lambda y, a, b: _turning(b, a), lambda y, a, b: -_turning(a, b)
    ),
    _function("tanh", 1, np.tanh, elementary.tanh, lambda y, x: y.apply("tanhSlope", x)),
    _function(
        "lnGamma",
        1,
        lambda x: special_functions.ln_gamma(np.where(x == -np.inf, np.inf, x)),
        _library("lgamma"),
        lambda y, x: x.apply("polygamma", 0),
    ),
    _function("erfc", 1, special_functions.erfc, _library("erfc"), lambda y, x: -_ERF_SLOPE * (-x * x).apply("exp")),
    _function(
        "erfcInverse",
        1,
        special_functions.erfc_inverse,
        special.erfc_inverse,
        lambda y, x: (y * y).apply("exp") / -_ERF_SLOPE,
    ),
    dataclasses.replace(
        _function("_gammaTail", 2, special_functions.gamma_tail, special.gamma_tail),
        is_slow_to_load=True,
    ),
    _function("uniform", 2, _uniform, _native_uniform),
)
