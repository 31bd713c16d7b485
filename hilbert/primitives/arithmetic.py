"""The entrywise primitives."""

from __future__ import annotations

import functools
import importlib
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.assembly import elementary
from hilbert.assembly.code import INDEX, Register
from hilbert.operations import Op
from hilbert.primitives.table import Entrywise, define

_LARGEST_SIZE = 2.0**53


def _function(name: Op, arity: int, numpy: Callable[..., Any], native: Callable[..., Register] | None) -> Entrywise:
    return Entrywise(name, arity, numpy, native, public=True)


def _test(
    name: Op, arity: int, numpy: Callable[..., Any], native: Callable[..., Register], truths: int = 0
) -> Entrywise:
    return Entrywise(name, arity, numpy, native, truths, gives_truth=True)


def _intrinsic(name: str) -> Callable[..., Register]:
    return lambda x: x.code.intrinsic(name, x)


def _library(name: str) -> Callable[..., Register]:
    return lambda *operands: operands[0].code.library(name, *operands)


def _special(name: str) -> Callable[..., Any]:
    return lambda *operands: getattr(importlib.import_module("scipy.special"), name)(*operands)


def is_index(i: Any, size: Any) -> Any:
    return (i >= 0) & (i < size) & (np.floor(i) == i)


def native_is_index(i: Register, size: Register | float) -> Register:
    if i.width == 1 and isinstance(size, Register) and size.width == 1:
        # Reading needs the integer anyway. Where there is none, `freeze` gives some other, which fails the test.
        whole = i.code.emit(f"freeze {i.index()}", INDEX)
        return whole.compare("ult", i.code.emit(f"freeze {size.index()}", INDEX)) & whole.real().equals(i)
    return (i >= 0.0) & (i < size) & i.code.intrinsic("floor", i).equals(i)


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
            state = state.apply("xor", state.apply("lshr", shift)) * (factor - 2**64 if factor > 1 else 1)
    return seed.compare("uno", counter).select(math.nan, (state.apply("lshr", 12).real() + 0.5) * 2.0**-52)


def _fits(larger: Callable[[Any, float], Any], *sizes: Any) -> Any:
    return functools.reduce(operator.mul, (larger(size, 1.0) for size in sizes)) <= limits.ARRAY_BYTES / 8


define(
    Entrywise("+", 2, operator.add, operator.add),
    Entrywise("−", 2, operator.sub, operator.sub),
    Entrywise("·", 2, operator.mul, operator.mul),
    Entrywise("/", 2, np.divide, operator.truediv),
    # np.power takes short cuts, such as a square root for ½, that differ from pow at −0 and −∞.
    Entrywise("^", 2, np.float_power, _library("pow")),
    Entrywise("negate", 1, operator.neg, operator.neg),
    _test("<", 2, operator.lt, operator.lt),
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
    Entrywise("select", 3, np.where, Register.select, truths=1, public=True),
    Entrywise("max", 2, np.maximum, elementary.maximum),
    Entrywise("min", 2, np.minimum, elementary.minimum),
    _function("abs", 1, abs, abs),
    _function("floor", 1, np.floor, _intrinsic("floor")),
    _function("ceil", 1, np.ceil, _intrinsic("ceil")),
    _function("fmod", 2, np.fmod, _library("fmod")),
    _function("sqrt", 1, np.sqrt, _intrinsic("sqrt")),
    _function("exp", 1, np.exp, elementary.exp),
    _function("ln", 1, np.log, elementary.ln),
    _function("expm1", 1, np.expm1, _library("expm1")),
    _function("ln1p", 1, np.log1p, elementary.ln1p),
    _function("sin", 1, np.sin, _library("sin")),
    _function("cos", 1, np.cos, _library("cos")),
    _function("tan", 1, np.tan, _library("tan")),
    _function("asin", 1, np.arcsin, _library("asin")),
    _function("acos", 1, np.arccos, _library("acos")),
    _function("atan", 1, np.arctan, _library("atan")),
    _function("atan2", 2, np.arctan2, _library("atan2")),
    _function("tanh", 1, np.tanh, _library("tanh")),
    _function("lnGamma", 1, lambda x: _special("gammaln")(np.where(x == -np.inf, np.inf, x)), _library("lgamma")),
    _function("erfc", 1, _special("erfc"), _library("erfc")),
    _function("erfcInverse", 1, _special("erfcinv"), None),
    _function("gammaTail", 2, _special("gammaincc"), None),
    _function("uniform", 2, _uniform, _native_uniform),
)
