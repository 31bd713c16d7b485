"""Gives the NumPy forms of the special functions.

They are SciPy's, but importing that takes longer than most calls do. So a few ordinary entries, such as the p-values
of a fit, are worked out with Python's own mathematics.
"""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hilbert.ir.primitives.gamma import polygamma


def _by_scipy(name: str, *operands: Any) -> Any:
    return getattr(importlib.import_module("scipy.special"), name)(*operands)


def _instead_of(name: str, most_entries: int, plain: Callable[..., float | None], *operands: Any) -> Any:
    """Applies a plain form to each entry. It gives None for one that it cannot compute to full accuracy."""
    if (together := np.broadcast(*operands)).size > most_entries:
        return _by_scipy(name, *operands)
    values = [_by_scipy(name, *entry) if (value := plain(*map(float, entry))) is None else value for entry in together]
    return np.reshape(values, together.shape)[()]


@functools.cache
def _taylor_series(zero: int) -> list[float]:
    return [float(polygamma(float(zero), k)) / math.factorial(k + 1) for k in range(16)]


def _ln_gamma(x: float) -> float | None:
    """Computes ln Γ, by a Taylor series near its zeros at 1 and 2, where math.lgamma loses relative accuracy."""
    if 3 <= x < 1e300 or 0 < x <= 0.5 or x in (1, 2):
        return math.lgamma(x)
    if 0.5 < x < 3:
        gap = x - (zero := 1 if x < 1.5 else 2)
        terms = (coefficient * gap**k for k, coefficient in enumerate(_taylor_series(zero), 1))
        return math.fsum(terms) if abs(gap) < 0.1 else math.log(math.gamma(x))
    return x if math.isnan(x) else None


def _erfc_inverse(y: float) -> float | None:
    from statistics import NormalDist

    return 0.0 - NormalDist().inv_cdf(y / 2) / math.sqrt(2) if 1e-300 < y < 2 else y if math.isnan(y) else None


def _gamma_tail(a: float, x: float) -> float | None:
    """Computes Q for whole and half a, as in a χ² test, by the sum Q(a + 1, x) = Q(a, x) + xᵃ e⁻ˣ / Γ(a + 1)."""
    if not (0 < a <= 100 and (2 * a).is_integer() and x >= 0):
        return x if math.isnan(x) else None
    if x == 0 or x > 1e4:
        return float(x == 0)
    powers = [a - k for k in range(1, int(a) + 1)]
    terms = (math.exp(power * math.log(x) - x - math.lgamma(power + 1)) for power in powers)
    return min(math.fsum([math.erfc(math.sqrt(x)) if a % 1 else 0, *terms]), 1)


erfc = functools.partial(_instead_of, "erfc", 256, math.erfc)
ln_gamma = functools.partial(_instead_of, "gammaln", 256, _ln_gamma)
erfc_inverse = functools.partial(_instead_of, "erfcinv", 256, _erfc_inverse)
gamma_tail = functools.partial(_instead_of, "gammaincc", 16, _gamma_tail)
