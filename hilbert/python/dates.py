"""The dates or periods of a series, as the names along its rows."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HOUR, _DAY, _WEEK = (np.timedelta64(hours, "h") for hours in (1, 24, 168))
_A_SATURDAY = np.datetime64("2000-01-01")
# Dates that are at least this far apart may be months on their last trading days.
_SHORTEST_MONTH = 24 * _DAY
_FIRST_YEAR, _END_OF_YEARS = 1600, 2200
# Ids and the row numbers of a part of a table may lie in that range too, so all but floats need such a name.
_NAME_OF_YEARS = re.compile("year|yr|date|time|period", re.IGNORECASE)
# Only a likely year starts a date, so that an id such as 1003-02 is none.
_ISO = re.compile(r"(1[6-9]|2[01])\d\d((?P<Q>-?Q[1-4])|(?P<M>-\d\d)|-\d\d-\d\d([ T][\d:.]+(?P<zone>Z|[-+][\d:]+)?)?)")


class Dates(Sequence[str]):
    """Wraps a pandas index, which knows the calendar."""

    def __init__(self, index: Any) -> None:
        self.as_index = index

    @staticmethod
    def of(index: Any) -> Dates | None:
        if index is None or index.dtype.kind in "biuf" or not len(index):
            return None
        index = (
            index.categories[index.codes].rename(index.name)
            if index.dtype.name == "category" and not index.hasnans
            else index
        )
        if type(index).__name__ in ("DatetimeIndex", "PeriodIndex"):
            return Dates(index)
        if index.dtype.kind in "OM" and index.inferred_type in ("date", "datetime", "datetime64"):
            is_zoned = any(getattr(each, "tzinfo", None) is not None for each in index)
            return Dates(importlib.import_module("pandas").to_datetime(list(index), utc=is_zoned).rename(index.name))
        if isinstance(first := index[0], str) and (form := _ISO.fullmatch(first)):
            period, zone = "Q" if form["Q"] else form["M"] and "M", form["zone"] and "UTC"
            # Text that only looks like dates, such as the season 2019-20, is none.
            with contextlib.suppress(ValueError, TypeError):
                if not period or set(map(len, index)) == {len(first)}:
                    return Dates(Dates.parsed(index.tolist(), period, zone).as_index.rename(index.name))
        return None

    @staticmethod
    def parsed(texts: Sequence[str], period: str | None = None, zone: str | None = None) -> Dates:
        pandas = importlib.import_module("pandas")
        if period:
            return Dates(pandas.PeriodIndex(list(texts), freq=period))
        index = pandas.to_datetime(list(texts), format="ISO8601", utc=bool(zone))
        try:
            return Dates(index.tz_convert(_zone_name(zone)) if zone else index)
        except (LookupError, ValueError):
            # A zone that has no name, or that this machine lacks, is known by the offset of the last date.
            return Dates(index.tz_convert(pandas.Timestamp(texts[-1]).tz))

    def written(self) -> dict[str, Any]:
        """All that a file needs to hold, as JSON."""
        index = self.as_index
        zone = None if self.period or index.tz is None else _zone_name(str(index.tz))
        entry: dict[str, Any] = {"dates": list(self), "period": self.period, "zone": zone}
        if isinstance(index.name, str):
            entry["name"] = index.name
        if not self.period and index.freq is not None:
            options = dict(index.freq.kwds)
            if (calendar := options.pop("calendar", None)) is not None:
                options |= {"weekmask": "".join(map(str, calendar.weekmask.astype(int))), "holidays": calendar.holidays}
            plain = {key: _plain(value) for key, value in options.items() if key != "offset"}
            entry["step"] = {"offset": type(index.freq).__name__, "n": index.freq.n, "options": plain}
        return entry

    @staticmethod
    def read(entry: Mapping[str, Any]) -> Dates:
        """Undoes `written`."""
        index = Dates.parsed(entry["dates"], entry.get("period"), entry.get("zone")).as_index.rename(entry.get("name"))
        if step := entry.get("step"):
            offsets = importlib.import_module("pandas").offsets
            # The dates are worth having even if their step cannot be restored.
            with contextlib.suppress(AttributeError, TypeError, ValueError):
                index.freq = getattr(offsets, step["offset"])(step["n"], **step["options"])
        return Dates(index)

    @property
    def period(self) -> str | None:
        return self.as_index.freqstr if type(self.as_index).__name__ == "PeriodIndex" else None

    @property
    def moments(self) -> NDArray[Any]:
        """As datetime64, by the local clock. A period stands at its start."""
        moments: NDArray[Any] = (
            self.as_index.to_timestamp() if self.period else self.as_index.tz_localize(None)
        ).values
        return moments

    def following(self, steps: int) -> Dates | None:
        """The next dates, if these are evenly spaced."""
        pandas, index = importlib.import_module("pandas"), self.as_index
        if index.hasnans or not index.is_monotonic_increasing or not index.is_unique:
            return None
        if self.period:
            (stride, *others) = set(np.diff(index.asi8).tolist()) or {index.freq.n}
            ordinals = [index.asi8[-1] + stride * k for k in range(1, steps + 1)]
            return (
                None if others else Dates(pandas.PeriodIndex.from_ordinals(ordinals, freq=index.freq, name=index.name))
            )
        if not (spacing := index.freq or pandas.DatetimeIndex(index, freq="infer").freq):
            return None
        # Days and longer steps go by the local clock, whose time of day may be skipped or repeated on some date.
        is_local = index.tz is not None and not (isinstance(spacing, pandas.offsets.Tick) and spacing.rule_code != "D")
        last = index[-1].tz_localize(None) if is_local else index[-1]
        try:
            coming = pandas.date_range(last, periods=steps + 1, freq=spacing, name=index.name)[1:]
        except (OverflowError, ValueError):
            return None
        if is_local:
            coming = coming.tz_localize(index.tz, ambiguous=np.ones(steps, bool), nonexistent="shift_forward")
        return Dates(coming)

    def flaw(self, are_steps: bool = True) -> str | None:
        """Why these are not in order, or no consecutive steps, and what mends that.

        Trading days are consecutive, and so are events at uneven times: neither has a calendar with a row left out.
        """
        index = self.as_index
        if index.hasnans:
            return f"row {np.argmax(index.isna())} has no date; drop that row, or give it one"
        if (back := np.flatnonzero(np.diff(index.asi8) < 0)).size:
            return f"its dates are out of order: {self[back[0] + 1]} comes after {self[back[0]]}; sort the rows by date"
        gaps = np.diff(index.asi8)
        if (
            not are_steps
            or not gaps.size
            or (gaps[0] and not np.ptp(gaps))
            or (not self.period and index.freq is not None)
        ):
            return None
        distinct = Dates(index.unique())
        if (holes := distinct._holes()) is None:
            return None
        if len(distinct) < len(self):
            return f"the date {self[int(np.argmax(index.duplicated()))]} is repeated; keep one row for each date"
        if holes.size:
            place = f"between {self[holes[0]]} and {self[holes[0] + 1]}"
            return f"it has no row for the dates {place}; give each a row that holds NaN, as pandas' asfreq does"
        return None

    def _holes(self) -> NDArray[np.intp] | None:
        """The rows after which a regular calendar has a date that these lack. None if there is no such calendar."""
        if len(self) < 3 or self.period == "B":
            return None
        moments = self.moments
        days, months = moments.astype("datetime64[D]"), moments.astype("datetime64[M]")
        shortest = np.diff(moments).min()
        if shortest >= _SHORTEST_MONTH and np.ptp(np.diff(days)) and (gaps := np.diff(months).astype(int)).all():
            is_month_end = months != (days + 1).astype("datetime64[M]")
            if not np.ptp(days - months) or is_month_end.all() or _is_usual(gaps):
                return np.flatnonzero(gaps > np.gcd.reduce(gaps))
        # A change of the clocks alters the length of a day, but not that of an hour.
        if shortest >= _DAY - _HOUR:
            clock = days[0] + (moments - moments[0] + _DAY // 2) // _DAY
            gaps = np.diff(clock)
        else:
            clock, gaps = moments, np.diff(moments) if self.period else self.as_index.diff()[1:].to_numpy()
        # Periods state their calendar, however few of them are there.
        if not (self.period or _is_usual(gaps)):
            return None
        holes = np.flatnonzero(gaps > gaps.min())
        return None if _has_closures(clock, clock[holes] + gaps.min()) else holes

    def __len__(self) -> int:
        return len(self.as_index)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Dates(self.as_index[position])
        return str(self.as_index[position]).removesuffix(" 00:00:00")

    def __iter__(self) -> Iterator[str]:
        return map(str, self.as_index.astype(str))

    def __hash__(self) -> int:
        return len(self)

    def __eq__(self, other: object) -> bool:
        """Equal dates on different calendars have different futures."""
        if not isinstance(other, Dates):
            return False
        ours, theirs = self.as_index, other.as_index
        return (ours.dtype, ours.freq, ours.name) == (theirs.dtype, theirs.freq, theirs.name) and ours.equals(theirs)


class Stamps(Dates):
    """Durations, years, or dates in a level of a MultiIndex. They are checked as dates are, but name no rows."""

    def __init__(self, index: Any, source: Any, level: int) -> None:
        self.as_index, self._source, self._level = index, source, level

    @staticmethod
    def of(index: Any) -> Dates | None:
        if index is None or not (index.nlevels > 1 or index.dtype.kind == "m" or _are_years(index)):
            return None
        found = None
        for level in reversed(range(index.nlevels)):
            times = index.get_level_values(level)
            if dates := Dates.of(times + _A_SATURDAY if times.dtype.kind == "m" else times):
                return Stamps(dates.as_index, index, level)
            if _are_years(times):
                # Years count as seconds, which have no calendar, so events in uneven years pass.
                found = Stamps(
                    importlib.import_module("pandas").to_datetime(times.astype(float), unit="s"), index, level
                )
        return found

    def flaw(self, are_steps: bool = True) -> str | None:
        """The other levels tell the series of a panel apart."""
        others = [level for level in range(self._source.nlevels) if level != self._level]
        keys = [self._source.codes[level] for level in others] or np.zeros(len(self))
        parts = self.as_index.to_series().groupby(keys).indices.values()
        return next(filter(None, (Dates.flaw(self[rows], are_steps) for rows in parts)), None)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice | np.ndarray):
            return Stamps(self.as_index[position], self._source[position], self._level)
        key = self._source[position]
        return " ".join(str(each).removesuffix(" 00:00:00") for each in (key if isinstance(key, tuple) else [key]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stamps) and bool(self._source.equals(other._source))

    __hash__ = Dates.__hash__


def _are_years(index: Any) -> bool:
    is_named = index.name is not None and _NAME_OF_YEARS.search(str(index.name))
    if index.dtype.kind not in ("iufO" if is_named else "f") or not len(index):
        return False
    try:
        years = index.astype(float)
    except (TypeError, ValueError):
        return False
    return bool(((years >= _FIRST_YEAR) & (years < _END_OF_YEARS)).all())


def _is_usual(gaps: NDArray[Any]) -> bool:
    """Says whether most of the gaps are the shortest, and the rest are multiples of it."""
    return bool(2 * np.count_nonzero(gaps == gaps.min()) > len(gaps) and not (gaps % gaps.min()).any())


def _has_closures(present: NDArray[Any], absent: NDArray[Any]) -> bool:
    """Says whether a market is closed: at a time of the day or week that is absent again and again, or on Saturdays."""
    for cycle in (_DAY, _WEEK):
        ours, theirs = (present - _A_SATURDAY) % cycle, (absent - _A_SATURDAY) % cycle
        never, counts = np.unique(theirs[~np.isin(theirs, ours)], return_counts=True)
        if (counts > 1).any():
            return True
    return bool((never < _DAY).any() and (ours >= 2 * _DAY).all())


def _zone_name(zone: str) -> str:
    """pandas cannot read back what dateutil calls its zones."""
    found = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", zone)
    return f"dateutil/{found[1]}" if found else zone


def _plain(option: Any) -> Any:
    """An option of a pandas offset, as JSON. Holidays and opening hours become text."""
    if isinstance(option, tuple | list | np.ndarray):
        return [each.strftime("%H:%M") if hasattr(each, "minute") else str(each) for each in option]
    return option if isinstance(option, int | float | str | None) else str(option)
