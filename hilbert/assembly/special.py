"""Special functions that C's library lacks."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbert.assembly.elementary import ln, polynomial
from hilbert.assembly.frame import Frame
from hilbert.assembly.registers import POINTER, REAL, Register

# The normal quantile as three ratios of polynomials, lowest power first, from Wichura's algorithm AS 241 (1988).
# fmt: off
_CENTRE = (
    (
        3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946,
        45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227,
    ),
    (
        1.0, 42.31333070160091, 687.1870074920579, 5394.196021424751,
        21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852854,
    ),
)
_TAIL = (
    (
        1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045,
        1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414,
    ),
    (
        1.0, 2.053191626637759, 1.6763848301838038, 0.6897673349851,
        0.14810397642748008, 0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09,
    ),
)
_FAR_TAIL = (
    (
        6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487,
        0.026532189526576124, 0.0012426609473880784, 2.7115555687434876e-05, 2.0103343992922881e-07,
    ),
    (
        1.0, 0.599832206555888, 0.1369298809227358, 0.014875361290850615,
        0.0007868691311456133, 1.8463183175100548e-05, 1.421511758316446e-07, 2.0442631033899397e-15,
    ),
)
# fmt: on
_CALL_COST = 500


def _ratio(x: Register, coefficients: Sequence[Sequence[float]]) -> Register:
    return polynomial(x, coefficients[0]) / polynomial(x, coefficients[1])


def erfc_inverse(y: Register) -> Register:
    """Gives the normal quantile of 1 − y / 2, divided by √2."""
    code, q = y.code, (-y + 1.0) * 0.5

    def in_a_tail() -> Register:
        depth = code.intrinsic("sqrt", -ln((y < 1.0).select(y, -y + 2.0) * 0.5))
        size = _ratio(depth - 1.6, _TAIL).unless(depth > 5.0, lambda: _ratio(depth - 5.0, _FAR_TAIL))
        return code.intrinsic("copysign", depth.equals(math.inf).select(depth, size), q)

    return (q * _ratio(q.times_plus(-q, 0.180625), _CENTRE)).unless(~(abs(q) <= 0.425), in_a_tail) * math.sqrt(0.5)


def gamma_tail(a: Register, x: Register) -> Register:
    """Calls SciPy's own compiled function directly. Its address is looked up when it is first needed."""
    frame, (a, x) = a.code, a.code.alike(a, x)
    assert isinstance(frame, Frame)
    is_known, function, slot = frame.flag(), frame.cell(POINTER).pinned(), frame.new_slot()
    with frame.when(~is_known.get(), rarely=True):
        function.set(frame.load(frame.ask(functools.partial(_look_up, slot), slot), POINTER))
        is_known.set(True)
    frame.cost += _CALL_COST * a.width
    calls = (f"call double {function.get().text}({a.lanes([k])}, {x.lanes([k])}, i32 1)" for k in range(a.width))
    return frame.join([frame.emit(call, REAL) for call in calls])


def _look_up(slot: int, frame: list[Any]) -> None:
    from scipy.special import cython_special

    # Python refuses the capsule unless the function has this signature.
    signature = b"double (double, double, int __pyx_skip_dispatch)"
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    opened = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    frame[slot] = np.array([opened(cython_special.__pyx_capi__["gammaincc"], signature)], np.uintp)
