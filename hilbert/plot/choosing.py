"""Chooses the picture from a result's fields and shapes, whatever made it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes

from hilbert.errors import ShapeError
from hilbert.plot.correlations import correlation_panels
from hilbert.plot.curves import STARTS, draw_life_table, draw_predicted, draw_residuals, is_times
from hilbert.plot.estimates import draw_caterpillar, draw_intervals, is_ratio
from hilbert.plot.labelling import Options
from hilbert.plot.series import Series, draw_series
from hilbert.plot.tensors import draw_tensor
from hilbert.python.axes import Coordinates, Groups
from hilbert.python.dates import Dates
from hilbert.python.tables import Field, within
from hilbert.python.tensors import Labelled

Panel: TypeAlias = Callable[[Axes], None]

# Estimates, each with the field that holds its variance.
_LEVELS = {"level": "variance", "means": "covariances", "mean": "variance"}
# The field in which a fit keeps the observations.
OBSERVED = "series"


def panels(fields: Sequence[Field], options: Options, is_forecast: bool, may_split: bool) -> list[Panel]:
    named = {field.name: field for field in fields}
    if correlations := correlation_panels(named, options):
        return correlations if may_split else correlations[:1]
    numbers = [field for field in fields if field.values.size and field.values.dtype.kind != "U"]
    drawable = [field for field in numbers if field.values.ndim in (1, 2)]
    estimate, time = _banded(named), named.get("time")
    band = [named["lower"], named["upper"]] if estimate else []
    beside = {f.name: f for f in fields if time and time.values.ndim == 1 and f.values.ndim and f.rows == time.rows}
    timed = [field for field in drawable if field.name in beside and field is not time]
    if estimate and is_forecast and not timed:
        return _stacked([Series(estimate, band[0].values, band[1].values).along_steps()], options, True, may_split)
    if timed and (estimate is None or estimate.name in beside):
        curve = estimate or next((field for field in timed if field.name in STARTS), timed[0])
        return [lambda ax: draw_life_table(ax, curve, band, beside, options)]
    if named.keys().isdisjoint(STARTS) and (
        points := [f for f in drawable if f.values.ndim == 2 and is_times(f.axes[0])]
    ):
        draw = functools.partial(draw_residuals, residuals=points[0], named=named)
        return [functools.partial(draw, column=k) for k in range(points[0].values.shape[1])]
    if estimate and estimate.values.shape[1:] == (1,) and isinstance(estimate.axes[1], Coordinates):
        # A table of one column is no curve.
        estimate, *band = (
            Field(f"{f.name}[{estimate.axes[1][0]}]", f.values[:, 0], f.axes[:1]) for f in (estimate, *band)
        )
    elif predicted := _predicted(numbers, estimate, options):
        return [lambda ax: draw_predicted(ax, predicted, band if predicted is estimate else [], options)]
    if not drawable:
        raise ShapeError("there is nothing to draw: the result has no vector or matrix with entries")
    if estimate and (options.x or options.data or isinstance(estimate.axes[0], Dates)):
        return _stacked([Series(estimate, band[0].values, band[1].values)], options, is_forecast, may_split)
    if estimate and estimate.values.ndim == 1:
        return [lambda ax: draw_intervals(ax, estimate, band[0], band[1], options)]
    if factors := _effects(drawable):
        if options.x or options.data or isinstance(factors[0].field.axes[0], Dates):
            return _stacked(factors, options, is_forecast, may_split)
        count = max(len(factor.components()) for factor in factors) if may_split else 1
        return [
            functools.partial(draw_caterpillar, factors=factors, component=k, options=options) for k in range(count)
        ]
    if level := level_of(named):
        return _stacked([level], options, is_forecast, may_split)
    if parts := _parts(named):
        observed = named[OBSERVED]
        is_fitted = parts[0].field is not observed
        data = options.data or (Labelled(observed.values, kept=observed.axes) if is_fitted else None)
        return _stacked(parts, options._replace(data=data), False, may_split)
    longest = max(drawable, key=lambda field: (len(field.values), field.values.ndim))
    return [lambda ax: draw_tensor(ax, longest, options)]


def _stacked(series: Sequence[Series], options: Options, is_forecast: bool, may_split: bool) -> list[Panel]:
    """One component to a panel. Data go with the first, or column by column if there is one for each."""
    components = [each for whole in series for each in whole.components()] if may_split else []
    if len(components) < 2:
        return [functools.partial(draw_series, series=series[0], options=options, is_forecast=is_forecast)]
    data, own = options.data, [options, *[options._replace(data=None)] * (len(components) - 1)]
    if data is not None and data.values.ndim == 2 and data.values.shape[1] != len(components) == len(data.values):
        data = Labelled(data.values.T, kept=data.axes[::-1])
    if data is not None and data.values.shape[1:] == (len(components),):
        names = data.columns or [None] * len(components)
        pairs = zip(data.values.T, names, strict=True)
        own = [options._replace(data=Labelled(column, None, name, kept=data.axes[:1])) for column, name in pairs]
    return [
        functools.partial(draw_series, series=component, options=its, is_forecast=is_forecast)
        for component, its in zip(components, own, strict=True)
    ]


def _banded(named: Mapping[str, Field]) -> Field | None:
    """The tensor that `lower` and `upper` are the bounds of."""
    lower, upper = named.get("lower"), named.get("upper")
    if lower is None or upper is None or not lower.values.ndim or lower.values.shape != upper.values.shape:
        return None
    within = [
        field
        for field in named.values()
        if field.name not in ("lower", "upper", "time" if lower.values.ndim == 1 else "")
        and field.values.shape == lower.values.shape
        if field.values.size and field.values.dtype.kind != "U"
        if not np.any((field.values < lower.values) | (field.values > upper.values))
    ]
    # Another field may lie inside the band by chance.
    return min(within, key=lambda field: field.name not in STARTS and not is_ratio(field), default=None)


def _predicted(fields: Sequence[Field], estimate: Field | None, options: Options) -> Field | None:
    """A curve without its times. Bare rows of probabilities that never rise along `x` are taken for survival."""
    if len(fields) == 1 and options.x is not None and fields[0].values.shape[-1:] == options.x.values.shape:
        values = fields[0].values
        is_curves = values.ndim == 2 or (values.ndim == 1 and options.x.name == "time")
        if is_curves and not np.any((values < 0) | (values > 1)) and not np.any(np.diff(values) > 0):
            return fields[0]._replace(name="survival")
    if estimate and estimate.values.ndim == 1 and isinstance(estimate.axes[0], Groups):
        return None
    if estimate and estimate.values.ndim == 2 and isinstance(estimate.axes[1], Coordinates):
        return estimate
    return next((field for field in fields if field.name in STARTS and 0 < field.values.ndim <= 3), None)


def level_of(named: Mapping[str, Field]) -> Series | None:
    """A series of estimates, with the variance of each. Beside a `transition` matrix, the rows are states instead."""
    for name, spread in _LEVELS.items():
        if name in named and spread in named and "transition" not in named:
            means, variances = named[name].values, named[spread].values
            if means.ndim == 2 and variances.shape == (*means.shape, means.shape[1]):
                variances = np.einsum("tii->ti", variances)
            if means.ndim in (1, 2) and means.size and variances.shape == means.shape:
                return Series.with_variances(named[name], variances)
    return None


def _effects(fields: Sequence[Field]) -> list[Series]:
    """Each tensor of `at`, with a band from its `stdErr`."""
    errors = {field.name.replace("stdErr", "at", 1): field.values for field in within(fields, "stdErr")}
    return [
        Series.with_variances(field._replace(name=field.name[3:] or "effect"), errors[field.name] ** 2)
        for field in within(fields, "at")
        if field.name in errors and errors[field.name].shape == field.values.shape
    ]


def _parts(named: Mapping[str, Field]) -> list[Series]:
    """The vectors that a fit gives beside its observations: `level` first, or else the observations themselves."""
    if OBSERVED not in named or named[OBSERVED].values.ndim != 1:
        return []
    shape, first = named[OBSERVED].values.shape, "level" if "level" in named else OBSERVED
    # Beside regressors, it is the level with their effect that follows the observations.
    if "trend" in named and "regression" in named:
        first, named = "trend" if np.any(named["regression"].values) else first, dict(named)
        named.pop("level" if first == "trend" else "trend", None)
    vectors = {name: field for name, field in named.items() if field.values.shape == shape and "." not in name}
    others = [name for name in vectors if name not in (first, OBSERVED) and not name.endswith("StdErr")]
    return [
        Series.with_variances(vectors[name], vectors[f"{name}StdErr"].values ** 2)
        if f"{name}StdErr" in vectors
        else Series(vectors[name])
        for name in (first, *sorted(others, key=lambda name: name == "residuals"))
        if name in vectors and np.any(abs(vectors[name].values) > 0)
    ]
