"""Holds a call's dated arguments to the steps that it takes them for, and dates the steps that it forecasts."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.analysis.kinds import POSITION, Kind
from hilbert.errors import DomainError, HilbertError
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import CheckFailed
from hilbert.python.alignment import labelled_arguments
from hilbert.python.arguments import Argument
from hilbert.python.axes import Coordinates, Names
from hilbert.python.dates import Dates, Stamps
from hilbert.python.tensors import Labelled

# A market may close for this much longer than it ever did in the series.
_LONGEST_HOLIDAY = np.timedelta64(10, "D")
# Another order of the terms may change a sum by this share.
_ROUNDING = 1e-11
_SHUFFLES = 4


def check_steps(
    definition: Definition,
    arguments: Mapping[str, Argument],
    doubtful: Mapping[Dates, bool],
    run: Callable[..., Iterable[Any]],
    tensors: Sequence[Any],
    kinds: Sequence[Kind],
) -> None:
    """Refuses these dates, unless `lengths` cuts them into consecutive steps, or their order proves not to matter."""
    labelled = labelled_arguments(arguments)
    for path, dates in _dated(labelled).items():
        # The call that made an earlier result has judged its dates.
        if labelled[path].kept is not None or dates not in doubtful:
            continue
        name = path.removesuffix(".values")
        lengths = (owner if isinstance(owner := arguments.get(name), dict) else arguments).get("lengths")
        sizes = lengths.values if isinstance(lengths, Labelled) else lengths
        is_cut = isinstance(sizes, np.ndarray) and sizes.sum() == len(dates) and (sizes >= 0).all()
        ends = np.cumsum(np.asarray(sizes if is_cut else len(dates), int))
        are_steps, parts = doubtful[dates], itertools.pairwise([0, *ends])
        if not (flaw := next(filter(None, (dates[start:stop].flaw(are_steps) for start, stop in parts)), None)):
            continue
        values = labelled[path].values
        if not are_steps and dates.as_index.is_unique and _is_sorted(values) and not _is_sorted(dates.as_index.asi8):
            # The caller has ranked the rows by their values.
            continue
        # Within each sequence, the rows are tried by date, and steps are shuffled too. Equal steps show nothing.
        keys = [dates.as_index.asi8, *np.random.default_rng(0).random((_SHUFFLES * are_steps, len(dates)))]
        orders = [np.lexsort([key, ends.searchsorted(np.arange(len(dates)), "right")]) for key in keys]
        are_alike = are_steps and all(np.array_equal(values, _moved(values, each), equal_nan=True) for each in orders)
        if are_alike or not _is_unmoved(run, tensors, orders, kinds):
            use = "as consecutive steps" if are_steps else "by their positions"
            raise DomainError(
                f"{definition.name} takes the rows of {name} {use}, but {flaw}. "
                "To take the rows as they stand, pass them without their dates"
            )


def _is_sorted(x: Any) -> bool:
    return bool(x.ndim == 1 and ((np.diff(x) >= 0).all() or (np.diff(x) <= 0).all()))


def _is_unmoved(
    run: Callable[..., Iterable[Any]], tensors: Sequence[Any], orders: Sequence[Any], kinds: Sequence[Kind]
) -> bool:
    """Says whether the rows give the same results in each of these orders, as they do in a symmetric sum over i < j."""

    def is_same(a: Any, b: Any) -> bool:
        return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=_ROUNDING, atol=0, equal_nan=True)

    def are_same_rows(ours: Any, theirs: Any, order: Any) -> bool:
        return is_same(np.flatnonzero(np.isin(order, ours)), np.ravel(theirs))

    try:
        results = [np.array(each) for each in run(*tensors)]
        # A result that is NaN throughout shows nothing.
        return any(np.isfinite(each).any() for each in results) and all(
            is_same(ours, theirs)
            or is_same(_moved(ours, order), theirs)
            or (kind >= POSITION and are_same_rows(ours, theirs, order))
            for order in orders
            for kind, ours, theirs in zip(kinds, results, run(*[_moved(each, order) for each in tensors]), strict=True)
        )
    except (CheckFailed, HilbertError):
        return False


def _moved(x: Any, order: Any) -> Any:
    for axis, length in enumerate(np.shape(x)):
        x = x.take(order, axis) if length == len(order) else x
    return x


def dates_ahead(
    definition: Definition, arguments: Mapping[str, Argument], shape: Sequence[int]
) -> tuple[int, Names | None]:
    """The axis of a forecast's steps, and their dates. A batch has numbers unless all its series end alike."""
    for ends in _histories(definition, arguments):
        if len(shape) > 1 and shape[0] == len(ends):
            coming = {each.following(shape[1]) if each else None for each in set(ends)}
            dates = coming.pop() if len(coming) == 1 else None
            return 1, dates or Coordinates("step", tuple(range(1, shape[1] + 1)))
    return 0, _dates_after(definition, arguments, shape[0])


def _histories(definition: Definition, arguments: Mapping[str, Argument]) -> Iterator[list[Dates | None]]:
    """For each argument that is a batch of series, the dates of each."""
    for parameter in definition.parameters:
        if isinstance(batch := arguments.get(parameter.name), Labelled) and batch.across:
            yield [batch.across] * len(batch.values)
        elif parameter.is_ragged and isinstance(batch, dict):
            values, lengths = batch["values"], batch["lengths"]
            ends = np.cumsum(np.asarray(lengths.values if isinstance(lengths, Labelled) else lengths, int))
            dates = Dates.of(values.rows) if isinstance(values, Labelled) else None
            yield [dates and dates[start:stop] for start, stop in itertools.pairwise([0, *ends])]


def _dates_after(definition: Definition, arguments: Mapping[str, Argument], steps: int) -> Dates | None:
    """The dates of one forecast. Other arguments that have a dated row for each step must be dated for those steps."""
    labelled = labelled_arguments(arguments)
    dated = {name: dates for name, dates in _dated(labelled).items() if not isinstance(dates, Stamps)}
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
    return {name: names for name, each in labelled.items() for names in each.stamped_axes if isinstance(names, Dates)}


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
