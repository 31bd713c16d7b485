"""The names along a tensor's axes: columns, groups or dates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

# A plain tuple names columns.
Names: TypeAlias = Sequence[str]
Axes: TypeAlias = Sequence[Names | None]

_NAMES_SHOWN = 8


class Groups(tuple[str, ...]):
    """Labels that name an axis. Unlike columns, they say nothing about which frames fit beside them."""

    # Messages speak of one of them by this word.
    noun = "level"


@dataclass(frozen=True)
class Coordinates(Sequence[str]):
    """The values at which an axis stands, such as times. They may be many, so each becomes text only when shown."""

    name: str
    values: tuple[float | str, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Coordinates(self.name, self.values[at])
        return value if isinstance(value := self.values[at], str) else f"{value + 0:.15g}"


class Indicator(str):
    """The name of a 0/1 column. It remembers the level that got no column, and so a fit knows all its levels."""

    column: str
    level: str
    reference: str

    def __new__(cls, column: str, level: str, reference: str) -> Indicator:
        name = super().__new__(cls, f"{column}: {level}")
        name.column, name.level, name.reference = column, level, reference
        return name

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.column, self.level, self.reference


def as_columns(names: Names | None) -> tuple[str, ...] | None:
    return names if type(names) is tuple else None


def is_counted(names: Sequence[str]) -> bool:
    """Says whether the names only count from 0, as those of an axis do when nobody has named it."""
    return all(name == str(k) for k, name in enumerate(names))


def fit_shape(axes: Axes, shape: Sequence[int]) -> bool:
    return len(axes) == len(shape) and all(
        names is None or len(names) == n for names, n in zip(axes, shape, strict=True)
    )


def terms_of(header: Iterable[str]) -> tuple[str, ...]:
    """The columns that a fit was given, before they became indicators."""
    return tuple(dict.fromkeys(title.column if isinstance(title, Indicator) else title for title in header))


def matched(wanted: Sequence[str], titles: Sequence[str]) -> list[int | None]:
    """Where each name stands among the titles. Letter case is overlooked only if that confuses no two names."""
    is_clear = all(len({name.casefold() for name in names}) == len(set(names)) for names in (wanted, titles))
    spelled = str.casefold if is_clear else str
    positions = {spelled(title): position for position, title in enumerate(titles)}
    return [positions.get(spelled(name)) for name in wanted]


def levels_in(names: Iterable[str]) -> dict[str, list[str]]:
    """The levels of each column that became indicators, the reference first."""
    levels: dict[str, dict[str, None]] = {}
    for name in names:
        if isinstance(name, Indicator):
            levels.setdefault(name.column, {name.reference: None})[name.level] = None
    return {column: list(each) for column, each in levels.items()}


def indicators(column: str, levels: Sequence[str]) -> list[Indicator]:
    return [Indicator(column, level, levels[0]) for level in levels[1:]]


def listed(names: Names) -> str:
    return ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
