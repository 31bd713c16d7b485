"""exp, ln and their relatives in plain arithmetic, so that they run in vector lanes. All are good to a few ulps."""

import functools
import math
import sys
from collections.abc import Sequence

from hilbert.assembly.registers import INDEX, REAL, Operand, Progression, Register

# ln 2 in two parts. The first has so few bits that a multiple of it is exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
# A number between this and its inverse has rounding errors that neither underflow nor overflow.
_MODERATE = 1e140
_HIGHEST_POWER = 16
_BIAS, _FRACTION_BITS = 1023, 52
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = 0x4338000000000000
# Taylor series, shortened by Chebyshev's economisation. The first is (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2, and the second
# (2 artanh(s) / s − 2) / s², in powers of s² ≤ 0.02944.
# fmt: off
_EXP_SERIES = (
    0.5000000000000001, 0.1666666666666667, 0.04166666666662413, 0.008333333333326136, 0.001388888891721154,
    0.00019841269874817515, 2.4801521299750923e-05, 2.75572554044176e-06, 2.7620086491464514e-07,
    2.5105215165649368e-08,
)
_ARTANH_SERIES = (
    0.666666666666667, 0.3999999999989895, 0.28571428626199113, 0.22222211101879027, 0.18182891314269,
    0.15331654528864483, 0.1461722010170369,
)
# fmt: on


def polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    """Evaluates a polynomial, lowest power first, by Estrin's scheme, which keeps the chain of steps short."""
    terms = [x.code.constant(coefficient, REAL) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [x.times_plus(high, low) for low, high in pairs] + terms[len(terms) // 2 * 2 :]
        x = x * x
    return terms[0]


def _power_of_two(biased: Register) -> Register:
    return (biased << _FRACTION_BITS).cast("bitcast", REAL)


def _reduced(x: Register) -> tuple[Register, Register]:
    """Writes eˣ as 2ⁿ · eʳ with |r| ≤ ½ ln 2. Gives an integer with n + 1023 in its low bits, and eʳ − 1."""
    shifted = x.times_plus(math.log2(math.e), _ROUNDER + _BIAS)
    n = shifted - (_ROUNDER + _BIAS)
    r = n.times_plus(-_LN2_LOW, n.times_plus(-_LN2_HIGH, x))
    return shifted.cast("bitcast", INDEX), (r * r).times_plus(polynomial(r, _EXP_SERIES), r)


def _moderate_expm1(x: Register) -> Register:
    """Gives eˣ − 1 for |x| up to 700."""
    bits, growth = _reduced(x)
    power = _power_of_two(bits)
    return power.times_plus(growth, power - 1.0)


def expm1(x: Register) -> Register:
    result = _moderate_expm1((x < -40.0).select(-40.0, x)).unless(x > 700.0, lambda: exp(x))
    return x.code.intrinsic("copysign", result, x)


def tanh(x: Register) -> Register:
    doubled = abs(x) * 2.0
    growth = _moderate_expm1((doubled > 40.0).select(40.0, doubled))
    return x.code.intrinsic("copysign", growth / (growth + 2.0), x)


def exp(x: Register) -> Register:
    bits, growth = _reduced(x)

    def at_the_ends() -> Register:
        # Two factors, since 2ⁿ itself may be out of range when the result is not.
        exponents = (abs(x) < 746.0).select(bits - (_ROUNDER_BITS - _BIAS), 2 * _BIAS)
        half = exponents.apply("ashr", 1)
        scaled = (growth + 1.0) * _power_of_two(half) * _power_of_two(exponents - half)
        return (x <= -746.0).select(0.0, (x >= 746.0).select(math.inf, scaled))

    power = _power_of_two(bits)
    return power.times_plus(growth, power).unless(~(abs(x) < 708.0), at_the_ends)


def ln(x: Register) -> Register:
    """A scalar branches around the special cases. Lanes do not, so that LLVM is free to move them."""
    if x.width > 1:
        return _ln_of_any(x)
    is_normal = (x >= sys.float_info.min) & (x < math.inf)
    return _ln_of_normal(x, x.code.constant(_ROUNDER, REAL)).unless(~is_normal, lambda: _ln_of_any(x))


def _ln_of_any(x: Register) -> Register:
    tiny = x < sys.float_info.min
    result = _ln_of_normal(x * tiny.select(2.0**54, 1.0), tiny.select(_ROUNDER + 54, _ROUNDER))
    edge = x.equals(0.0).select(-math.inf, (x > 0.0).select(x, math.nan))
    return ((x > 0.0) & (x < math.inf)).select(result, edge)


def _ln_of_normal(x: Register, rounder: Register) -> Register:
    """ln x = k ln 2 + ln(1 + f) with 1 + f between √½ and √2, and ln(1 + f) = 2 artanh(s) for s = f / (2 + f)."""
    bits = x.cast("bitcast", INDEX)
    exponent = (bits - _SQRT_HALF_BITS).apply("ashr", _FRACTION_BITS)
    f = (bits - (exponent << _FRACTION_BITS)).cast("bitcast", REAL) - 1.0
    k = (exponent + _ROUNDER_BITS).cast("bitcast", REAL) - rounder
    s = f / (f + 2.0)
    square, half_square = s * s, f * f * 0.5
    tail = square.times_plus(polynomial(square, _ARTANH_SERIES), half_square)
    return k.times_plus(_LN2_HIGH, f - (half_square - s.times_plus(tail, k * _LN2_LOW)))


def ln1p(x: Register) -> Register:
    """Gives ln(1 + x). What rounding took from 1 + x is put back to first order."""
    rounded = x + 1.0
    return ln(rounded) + ((rounded > 0.0) & (rounded < 2.0**53)).select((x - (rounded - 1.0)) / rounded, 0.0)


def fmod(x: Register, y: Register) -> Register:
    """Takes away the whole quotient, with one rounding. If what is left lies between 0 and y, it is exact."""
    code, a, b = x.code, abs(x), abs(y)
    rest = code.intrinsic("fma", -code.intrinsic("floor", a / b), b, a)
    return code.intrinsic("copysign", rest, x).unless(~((rest >= 0.0) & (rest < b)), lambda: code.library("fmod", x, y))


def power(x: Register, y: Register) -> Register:
    """Multiplies out a small constant power, and keeps the rounding errors on the side. Others go to C's library."""
    code, n, (x, y) = x.code, y.known or 0, x.code.alike(x, y)
    if not (2 * n % 1 == 0 and 0 < abs(n) <= _HIGHEST_POWER):
        return code.library("pow", x, y)

    def times(a: Register, a_error: Operand, b: Register, b_error: Operand) -> tuple[Register, Register]:
        return a * b, a.times_plus(b_error, b.times_plus(a_error, code.intrinsic("fma", a, b, -(a * b))))

    root = code.intrinsic("sqrt", x)
    base = (root, code.intrinsic("fma", -root, root, x) / (root + root)) if n % 1 else (x, code.constant(0, REAL))
    value, error = base
    for bit in bin(int(abs(2 * n if n % 1 else n)))[3:]:
        value, error = times(value, error, value, error)
        value, error = times(value, error, *base) if bit == "1" else (value, error)
    if n < 0:
        inverse = 1.0 / value
        value, error = inverse, inverse * (code.intrinsic("fma", -inverse, value, 1.0) - inverse * error)
    is_moderate = (abs(value) > 1 / _MODERATE) & (abs(value) < _MODERATE)
    return (value + error).unless(~is_moderate, lambda: code.library("pow", x, y))


def _extreme(predicate: str, a: Register, b: Register) -> Register:
    """Gives a maximum or a minimum that passes on NaN, with the least work on the path that a loop waits for.

    The processor's instruction passes on a NaN in its second operand alone, so the first is tested apart.
    """
    a, b = sorted(a.code.alike(a, b), key=lambda x: (not _is_number(x), x.is_carried))
    if b.is_carried and not a.is_carried and (inner := b.operands_of(predicate)) and not inner[0].is_carried:
        # Among several operands, the one that the loop waits for goes last.
        a, b = _extreme(predicate, a, inner[0]), inner[1]
    if b.is_carried and not a.is_carried and a.width == 1 and not _is_number(a):
        # Here a branch takes the test out of the loop's way, and one test serves two operands.
        x, y = a.operands_of(predicate) or (a, a)
        early = a if x is y else x.compare(predicate, y).select(x, y)
        usual = early.compare(predicate, b).select(early, b)
        return usual.unless(x.compare("uno", y), lambda: math.nan).made_by(predicate, a, b)
    chosen = a.compare(predicate, b).select(a, b)
    return (chosen if _is_number(a) else a.is_nan().select(math.nan, chosen)).made_by(predicate, a, b)


maximum, minimum = functools.partial(_extreme, "ogt"), functools.partial(_extreme, "olt")


def _is_number(x: Register) -> bool:
    return isinstance(x, Progression) or (x.known is not None and not math.isnan(x.known))


def log_add(a: Register, b: Register) -> Register:
    """Gives ln(eᵃ + eᵇ)."""
    gap = a.equals(b).select(0.0, -abs(a - b))
    return maximum(a, b) + ln1p(exp(gap))
