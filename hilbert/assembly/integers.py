"""Arithmetic on whole numbers, done in integers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from hilbert.assembly.registers import INDEX, TRUTH, Progression, Register
from hilbert.assembly.tensors import most


def is_exact(x: Register) -> bool:
    """Says whether its `index()` is the same number, and costs nothing."""
    if x.known is not None:
        return bool(x.width == 1 and x.known % 1 == 0 and abs(x.known) < 2**53)
    return isinstance(x, Progression) or (x.kind == TRUTH and x.width == 1)


def native_is_index(i: Register, size: Register | float) -> Register:
    """Tests that i is whole, 0 or more, and below the size."""
    if not (isinstance(size, Register) and size.width == 1 and (i.width == 1 or is_exact(i))):
        return (i >= 0.0) & (i < size) & i.code.intrinsic("floor", i).equals(i)
    # Reading needs the integer anyway. Where there is none, `freeze` gives some other, which fails the test.
    whole, end = (x.index() if is_exact(x) else x.code.emit(f"freeze {x.index()}", INDEX) for x in (i, size))
    is_within = whole.compare("ult", end)
    return is_within if is_exact(i) else is_within & whole.real().equals(i)


def floor_divide(dividend: Register, divisor: int) -> Register:
    if divisor.bit_count() == 1:
        return dividend.apply("ashr", divisor.bit_length() - 1)
    return (dividend - (dividend < 0).select(dividend.code.value(divisor - 1), 0)) // divisor


def _bounded(x: Register, bound: float) -> Register:
    x.at_most = min(x.at_most, bound)
    return x


# The integer forms of the primitives that give whole numbers.
ARITHMETIC: dict[str, Callable[..., Register]] = {
    "+": lambda a, b: _bounded(a + b, most(a) + most(b)),
    "−": lambda a, b: _bounded(a - b, math.inf if b.known is None else most(a) - b.known),
    "·": operator.mul,
    "min": lambda a, b: _bounded((a < b).select(a, b), min(most(a), most(b))),
    "max": lambda a, b: _bounded((a > b).select(a, b), max(most(a), most(b))),
    "abs": lambda a: a.code.larger(a, a.code.value(0) - a),
    "floor": lambda a: a,
    "ceil": lambda a: a,
}
# The integer forms of the primitives that give truth values.
TESTS: dict[str, Callable[..., Register]] = {
    "<": operator.lt,
    "≤": operator.le,
    "=": Register.equals,
    "≠": lambda a, b: a.compare("ne", b),
    "isSize": lambda a: a >= 0,
}
