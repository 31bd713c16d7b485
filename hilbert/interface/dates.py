"""The dates or periods of a series, as the names along its rows."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray


class Dates(Sequence[str]):
    """Wraps a pandas index, which knows the calendar."""

    def __init__(self, index: Any) -> None:
        self.as_index = index

    @staticmethod
    def of(index: Any) -> Dates | None:
        """Only dates in order make a series."""
        is_dated = type(index).__name__ in ("DatetimeIndex", "PeriodIndex")
        return Dates(index) if is_dated and len(index) and index.is_monotonic_increasing else None

    @staticmethod
    def parsed(texts: Sequence[str], period: str | None = None, zone: str | None = None) -> Dates:
        pandas = importlib.import_module("pandas")
        if period:
            return Dates(pandas.PeriodIndex(list(texts), freq=period))
        index = pandas.to_datetime(list(texts), format="ISO8601", utc=bool(zone))
        return Dates(index.tz_convert(zone) if zone else index)

    @property
    def period(self) -> str | None:
        return self.as_index.freqstr if type(self.as_index).__name__ == "PeriodIndex" else None

    @property
    def zone(self) -> str | None:
        return None if self.period or self.as_index.tz is None else str(self.as_index.tz)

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
        if self.period:
            (stride, *others) = set((index.asi8[1:] - index.asi8[:-1]).tolist()) or {index.freq.n}
            ordinals = [index.asi8[-1] + stride * k for k in range(1, steps + 1)]
            return (
                None if others else Dates(pandas.PeriodIndex.from_ordinals(ordinals, freq=index.freq, name=index.name))
            )
        spacing = index.freq or pandas.DatetimeIndex(index, freq="infer").freq
        return spacing and Dates(pandas.date_range(index[-1], periods=steps + 1, freq=spacing, name=index.name)[1:])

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
        return (
            isinstance(other, Dates)
            and self.as_index.dtype == other.as_index.dtype
            and self.as_index.equals(other.as_index)
        )
