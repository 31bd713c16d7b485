"""The names along a tensor's axes: columns, groups or dates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

# A plain tuple names columns.
Names: TypeAlias = Sequence[str]
Axes: TypeAlias = Sequence[Names | None]

_NAMES_SHOWN = 8


class Groups(tuple[str, ...]):
    """Labels that name an axis. Unlike columns, they say nothing about which frames fit beside them."""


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
