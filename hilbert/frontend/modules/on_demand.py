"""A shipped module is parsed a definition at a time, since a call needs few of them and all are known to be sound."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from hilbert.errors import Source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse

_Definition = TypeVar("_Definition")
# The formatter starts a line with these words only at the top level.
_DECLARATION = re.compile(r"^(?:def|fn) (\w+)", re.MULTILINE)


def openings(source: Source) -> Sequence[tree.Opening]:
    first = _DECLARATION.search(source.text)
    return parse(source, 0, first.start() if first else None).openings


class Definitions(Mapping[str, _Definition]):
    def __init__(self, source: Source, make: Callable[[tree.Declaration], _Definition]) -> None:
        found = list(_DECLARATION.finditer(source.text))
        stops = [*(match.start() for match in found[1:]), None]
        self._places = {match[1]: (match.start(), stop) for match, stop in zip(found, stops, strict=False)}
        self._source, self._make = source, make
        self._parsed: dict[str, _Definition] = {}

    def __getitem__(self, name: str) -> _Definition:
        if name not in self._parsed:
            # Where two threads both get here, the first one's definition stands.
            self._parsed.setdefault(name, self._make(parse(self._source, *self._places[name]).declarations[0]))
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
