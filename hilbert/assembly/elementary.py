"""exp, ln and their relatives in plain arithmetic, so that they run in vector lanes. All are good to a few ulps."""

import math
import sys
from collections.abc import Sequence

from hilbert.assembly.code import INDEX, REAL, Progression, Register

# ln 2 in two parts. The first has so few bits that a multiple of it is exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_BIAS, _FRACTION_BITS = 1023, 52
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = 0x4338000000000000


def polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    """Lowest power first. Terms are paired off level by level, which keeps the chain of dependent steps short."""
    terms = [x.code.constant(coefficient, REAL) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [x.times_plus(high, low) for low, high in pairs] + terms[len(terms) // 2 * 2 :]
        x = x * x
    return terms[0]


def _power_of_two(exponent: Register) -> Register:
    return (exponent + _BIAS).apply("shl", _FRACTION_BITS).cast("bitcast", REAL)


def _reduced(x: Register) -> tuple[Register, Register]:
    """eˣ = 2ⁿ · eʳ with |r| ≤ ½ ln 2. Gives n, in the low bits of a float, and eʳ − 1 by its Taylor series."""
    shifted = x.times_plus(math.log2(math.e), _ROUNDER)
    n = shifted - _ROUNDER
    r = n.times_plus(-_LN2_LOW, n.times_plus(-_LN2_HIGH, x))
    return shifted, (r * r).times_plus(polynomial(r, [1 / math.factorial(k) for k in range(2, 14)]), r)


def _moderate_expm1(x: Register) -> Register:
    """For |x| up to 700."""
    shifted, series = _reduced(x)
    power = _power_of_two(shifted.cast("bitcast", INDEX))
    return power.times_plus(series, power - 1.0)


def expm1(x: Register) -> Register:
    result = x.code.variable(_moderate_expm1((x < -40.0).select(-40.0, x)))
    with x.code.seldom(x > 700.0):
        result.set((x > 700.0).select(exp(x), result.get()))
    return x.code.intrinsic("copysign", result.get(), x)


def tanh(x: Register) -> Register:
    doubled = abs(x) * 2.0
    growth = _moderate_expm1((doubled > 40.0).select(40.0, doubled))
    return x.code.intrinsic("copysign", growth / (growth + 2.0), x)


def exp(x: Register) -> Register:
    shifted, growth = _reduced(x)
    series = growth + 1.0
    bits = shifted.cast("bitcast", INDEX)
    result = x.code.variable((series.cast("bitcast", INDEX) + bits.apply("shl", _FRACTION_BITS)).cast("bitcast", REAL))
    with x.code.seldom(~(abs(x) < 708.0)):
        # Two factors, since 2ⁿ itself may be out of range when the result is not.
        exponent = (abs(x) < 746.0).select(bits - _ROUNDER_BITS, 0)
        half = exponent.apply("ashr", 1)
        scaled = series * _power_of_two(half) * _power_of_two(exponent - half)
        result.set((x <= -746.0).select(0.0, (x >= 746.0).select(math.inf, scaled)))
    return result.get()


def ln(x: Register) -> Register:
    """ln x = k ln 2 + ln(1 + f) with 1 + f between √½ and √2, and ln(1 + f) = 2 artanh(s) for s = f / (2 + f)."""
    tiny = x < sys.float_info.min
    bits = (x * tiny.select(2.0**54, 1.0)).cast("bitcast", INDEX)
    exponent = (bits - _SQRT_HALF_BITS).apply("ashr", _FRACTION_BITS)
    f = (bits - exponent.apply("shl", _FRACTION_BITS)).cast("bitcast", REAL) - 1.0
    k = (exponent + _ROUNDER_BITS).cast("bitcast", REAL) - tiny.select(_ROUNDER + 54, _ROUNDER)
    s = f / (f + 2.0)
    square, half_square = s * s, f * f * 0.5
    tail = square.times_plus(polynomial(square, [2 / (2 * j + 1) for j in range(1, 11)]), half_square)
    result = k.times_plus(_LN2_HIGH, f - (half_square - s.times_plus(tail, k * _LN2_LOW)))
    edge = x.equals(0.0).select(-math.inf, (x > 0.0).select(x, math.nan))
    return ((x > 0.0) & (x < math.inf)).select(result, edge)


def ln1p(x: Register) -> Register:
    """ln(1 + x), with what rounding took from 1 + x put back to first order."""
    rounded = x + 1.0
    return ln(rounded) + ((rounded > 0.0) & (rounded < 2.0**53)).select((x - (rounded - 1.0)) / rounded, 0.0)


def maximum(a: Register, b: Register) -> Register:
    return _extreme("ogt", a, b)


def minimum(a: Register, b: Register) -> Register:
    return _extreme("olt", a, b)


def _extreme(predicate: str, a: Register, b: Register) -> Register:
    """The processor's instruction passes on a NaN in b alone. Testing a apart from that keeps both from branching."""
    if b.known is not None or isinstance(b, Progression):
        a, b = b, a
    chosen = a.compare(predicate, b).select(a, b)
    is_number = isinstance(a, Progression) or (a.known is not None and not math.isnan(a.known))
    return chosen if is_number else a.is_nan().select(math.nan, chosen)


def log_add(a: Register, b: Register) -> Register:
    """ln(eᵃ + eᵇ)"""
    gap = a.equals(b).select(0.0, -abs(a - b))
    return maximum(a, b) + ln1p(exp(gap))
