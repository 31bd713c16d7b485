# Written from Prelude.Kalman by `make docs`.
# A field may hide a method of tuple.
# mypy: disable-error-code="assignment"
"""The Kalman filter and smoother, for k states x and m sensors z:

  xₜ = F·xₜ₋₁ + noise of covariance Q        zₜ = H·xₜ + noise of covariance R

`zs` is T×m, or a vector for one sensor, with NaN for each measurement that is missing. `F` and `Q` are k×k, `H` is
m×k and `R` is m×m; each may have a leading time axis, whose entry t serves step t. `x0` and `P0` are the mean and
covariance of the state before the first step. Q, R and P0 may be singular, and P0 may be as vague as 1e16·I.

Covariances are carried as the factors of Prelude.Factors, so none is ever subtracted from another.
"""

import typing as _t

import numpy as _np
import numpy.typing as _npt

from hilbert.interface.results import Result as _Result
from hilbert.prelude._types import definition as _definition
from .Checks import checkFinite as checkFinite
from .Checks import checkWeights as checkWeights
from .Checks import checkDistribution as checkDistribution
from .Checks import checkEvents as checkEvents
from .Factors import loadingsThrough as loadingsThrough
from .Factors import factorCovariance as factorCovariance
from .Factors import triangularFactor as triangularFactor
from .Factors import covarianceFactor as covarianceFactor
from .Factors import isSameFactor as isSameFactor

@_definition
def kalmanFilter(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> _t.Any:
    """def kalmanFilter(zs, F, H, Q, R, x0: [k], P0: [k, k])
    """

@_definition
def kalmanSmooth(zs: _t.Any, F: _t.Any, H: _t.Any, Q: _t.Any, R: _t.Any, x0: _npt.ArrayLike, P0: _npt.ArrayLike) -> _t.Any:
    """def kalmanSmooth(zs, F, H, Q, R, x0: [k], P0: [k, k])
    """
