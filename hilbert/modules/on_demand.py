"""A shipped module is parsed a definition at a time, since a call needs few of them and all are known to be sound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from hilbert import locks
from hilbert.errors import Source
from hilbert.syntax import tree
from hilbert.syntax.parser import parse

_Definition = TypeVar("_Definition")
# The formatter starts a line with these words only at the top level.
_DECLARATION = re.compile(r"^(?:def|fn) (\w+)", re.MULTILINE)


def openings(source: Source) -> Sequence[tree.Opening]:
    first = _DECLARATION.search(source.text)
    return parse(source, 0, first.start() if first else None).openings


class Definitions(Mapping[str, _Definition]):
    def __init__(
        self, source: Source, make: Callable[[tree.Declaration], _Definition], check: Callable[[_Definition], None]
    ) -> None:
        found = list(_DECLARATION.finditer(source.text))
        stops = [*(match.start() for match in found[1:]), None]
        self._places = {match[1]: (match.start(), stop) for match, stop in zip(found, stops, strict=False)}
        self._source, self._make, self._check = source, make, check
        self._ready: dict[str, _Definition] = {}
        self._unchecked: dict[str, _Definition] = {}
        self._is_checking = False

    def __getitem__(self, name: str) -> _Definition:
        if name in self._ready:
            return self._ready[name]
        with locks.compiling():
            if name not in self._ready and name not in self._unchecked:
                self._unchecked[name] = self._make(parse(self._source, *self._places[name]).declarations[0])
            if self._is_checking:
                return self._ready.get(name) or self._unchecked[name]
            self._check_all()
            return self._ready[name]

    def _check_all(self) -> None:
        """Checking one looks up those that it calls, which join the queue."""
        self._is_checking = True
        try:
            checked = 0
            while checked < len(self._unchecked):
                self._check(list(self._unchecked.values())[checked])
                checked += 1
            self._ready |= self._unchecked
        finally:
            self._is_checking, self._unchecked = False, {}

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
