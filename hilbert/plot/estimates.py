"""Estimates with their intervals: a forest plot, or a caterpillar."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from hilbert.plot.labelling import MOST_NAMES, Options, literal, name_rows
from hilbert.plot.series import Series
from hilbert.python.summaries import exported
from hilbert.python.tables import Contents, Field, field_of, within

_MOST_TICKS = 8


def is_ratio(field: Field) -> bool:
    return field.name.lower().endswith("ratio")


def as_rows(fields: Sequence[Field]) -> Sequence[Field]:
    """Turns estimates and bands that are records, matrices or scalars into vectors, with the rows that they print."""
    name = "at" if within(fields, "at") else "mean"
    estimates = within(fields, name)
    if not (estimates and within(fields, "lower") and within(fields, "upper")):
        return fields
    is_tensor = estimates[0].name == name
    if is_tensor and (name == "mean" or estimates[0].values.ndim == 1):
        return fields
    table, _ = exported(Contents(fields, notes={"_summary": f"{name}{'/' * is_tensor}, lower, upper"}))
    titles = ("estimate", "lower", "upper")
    return [field_of(title, values, [table.rows]) for title, (_, values) in zip(titles, table.columns, strict=True)]


def draw_intervals(ax: Axes, estimate: Field, lower: Field, upper: Field, options: Options) -> None:
    """Ratios go on a logarithmic axis, around 1."""
    is_logarithmic = is_ratio(estimate) and not np.any(estimate.values <= 0)
    rows = np.arange(len(estimate.values)) + 0.18 * len(ax.collections)
    (dots,) = ax.plot(estimate.values, rows, "o", label=options.label and literal(options.label))
    ax.hlines(rows, lower.values, upper.values, color=dots.get_color())
    ax.axvline(1 if is_logarithmic else 0, color="0.5", linewidth=0.8, linestyle="--", zorder=0)
    if is_logarithmic:
        ax.set_xscale("log")
        ax.autoscale(axis="x")
        # Setting the ticks widens the axis to hold them.
        ax.set_xticks(_ticks_around_one(*ax.get_xlim()))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    name_rows(ax, estimate)
    # Parameters in different units share the axis, where the small ones could not be read.
    if estimate.name == "estimate" and not options.label and len(rows) <= MOST_NAMES:
        for row, at, low, high in zip(rows, estimate.values, lower.values, upper.values, strict=True):
            words = f"  {at:.3g}" + ("" if np.isnan(low) else f" ({low:.3g} to {high:.3g})")
            ax.text(1, row, words, transform=ax.get_yaxis_transform(), va="center", size=min(9, 240 / len(rows)))
    ax.set_ylim(rows[-1] + 0.5, -0.5)
    ax.set_xlabel(literal(estimate.name))


def draw_caterpillar(ax: Axes, factors: Sequence[Series], component: int, options: Options) -> None:
    """The levels of each factor stand side by side, in the order of their first components."""
    names: list[str] = []
    for factor in factors:
        parts = factor.components()
        order = np.argsort(parts[0].field.values, kind="stable")
        places = len(names) + np.arange(len(order))
        names += [factor.field.axes[0][k] if factor.field.axes[0] else str(k) for k in order]
        for part in parts[component : component + 1]:
            label = options.label or (part.field.name if len(factors) > 1 else None)
            size = 5 if len(order) <= MOST_NAMES else 1
            (dots,) = ax.plot(places, part.field.values[order], "o", markersize=size, label=label and literal(label))
            ax.vlines(places, part.lower[order], part.upper[order], color=dots.get_color(), alpha=0.5)
            ax.set_ylabel(literal("effect" if len(factors) > 1 else part.field.name))
    ax.axhline(0, color="0.5", linewidth=0.8, linestyle="--", zorder=0)
    if len(names) <= MOST_NAMES:
        ax.set_xticks(range(len(names)), list(map(literal, names)), rotation=90, fontsize=min(10, 400 / len(names)))


def _ticks_around_one(low: float, high: float) -> list[float]:
    """The finest round numbers that are few enough, with at least one on each side of 1."""
    ladders = [[1 + k * digit * 10.0**power for k in range(-9, 10)] for power in range(-5, 0) for digit in (1, 2, 5)]
    ladders = [[tick for tick in ladder if tick > 0.1] for ladder in ladders if high < 4 * low]
    ladders.append([digit * 10.0**power for power in range(-4, 5) for digit in (1, 2, 5)])
    ladders += [[10.0 ** (stride * k) for k in range(-9, 10)] for stride in (1, 2, 5, 10, 34)]
    for ladder in ladders:
        middle = next(k for k, tick in enumerate(ladder) if math.isclose(tick, 1))
        ticks = [tick for k, tick in enumerate(ladder) if low <= tick <= high or abs(k - middle) <= 1]
        if len(ticks) <= _MOST_TICKS and ladder[0] <= low and high <= ladder[-1]:
            break
    return ticks
