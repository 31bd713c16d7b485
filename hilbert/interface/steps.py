"""Holds a call's dated arguments to the steps that it takes them for, and dates the steps that it forecasts."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from hilbert.errors import DomainError
from hilbert.frontend.modules.scope import Definition
from hilbert.interface.alignment import labelled_arguments
from hilbert.interface.arguments import Argument
from hilbert.interface.dates import Dates
from hilbert.interface.tensors import Labelled

# A market may close for this much longer than it ever did in the series.
_LONGEST_HOLIDAY = np.timedelta64(10, "D")


def check_steps(definition: Definition, arguments: Mapping[str, Argument], doubtful: Sequence[Dates]) -> None:
    """Refuses these dates, unless `lengths` cuts them into sequences that are each consecutive steps."""
    labelled = labelled_arguments(arguments)
    for path, dates in _dated(labelled).items():
        # The call that made an earlier result has judged its dates.
        if labelled[path].kept is not None or dates not in doubtful:
            continue
        name = path.removesuffix(".values")
        lengths = (owner if isinstance(owner := arguments.get(name), dict) else arguments).get("lengths")
        sizes = lengths.values if isinstance(lengths, Labelled) else lengths
        is_cut = isinstance(sizes, np.ndarray) and sizes.sum() == len(dates)
        for start, stop in itertools.pairwise([0, *np.cumsum(np.asarray(sizes if is_cut else len(dates), int))]):
            if flaw := dates[start:stop].flaw():
                raise DomainError(
                    f"{definition.name} takes the rows of {name} as consecutive steps, but {flaw}. "
                    "To take the rows as they stand, pass them without their dates"
                )


def dates_ahead(definition: Definition, arguments: Mapping[str, Argument], steps: int) -> Dates | None:
    """The dates of a forecast. Other arguments that have a dated row for each step must be dated for those steps."""
    labelled = labelled_arguments(arguments)
    dated = _dated(labelled)
    covariates = {each.name for each in definition.parameters if each.kind == "covariates"}
    fitted = [name for name in dated if labelled[name].kept is not None]
    fresh = [name for name in dated if name not in fitted and name not in covariates]
    # Rows that are as many as the steps are more likely to be the coming ones.
    series = next(iter([name for name in fresh if len(dated[name]) != steps] or fitted or fresh), None)
    coming = {name: dates for name, dates in dated.items() if len(dates) == steps and name not in (series, *fitted)}
    if series is None:
        return next(iter(coming.values()), None)
    history = dated[series]
    expected = history.following(steps)
    for name, dates in coming.items():
        if series not in fitted and dates.as_index.equals(history.as_index):
            continue
        if not _follows(dates, history, expected):
            due = f"so they run from {expected[0]} to {expected[-1]}" if expected else "so they follow that"
            raise DomainError(
                f"{name} is dated from {dates[0]} to {dates[-1]}, but is for the coming steps; "
                f"the series ends at {history[-1]}, {due}"
            )
        expected = dates
    return expected


def _dated(labelled: Mapping[str, Labelled]) -> dict[str, Dates]:
    return {name: names for name, each in labelled.items() for names in each.axes if isinstance(names, Dates)}


def _follows(dates: Dates, history: Dates, expected: Dates | None) -> bool:
    """Where the calendar is unknown, or has holidays that it may not list, the dates need only come soon after."""
    if expected and np.array_equal(dates.moments, expected.moments):
        return True
    past = history.moments
    days = past.astype("datetime64[D]")
    is_traded = np.is_busday(days).all() and (np.diff(days).astype(int) <= 1).any()
    if expected and not is_traded:
        return False
    longest = _LONGEST_HOLIDAY + np.diff(past, prepend=past[0]).max()
    gaps = np.diff(dates.moments, prepend=past[-1])
    return bool(((gaps > np.timedelta64(0)) & (gaps <= longest)).all())
