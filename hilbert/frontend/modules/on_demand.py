"""A shipped module is parsed a definition at a time, since a call needs few of them and all are known to be sound."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from hilbert.errors import Source
from hilbert.frontend.syntax import tree
from hilbert.frontend.syntax.parser import parse

# The formatter starts a line with these words only at the top level.
_DECLARATION = re.compile(r"^(?:def|fn) (\w+)", re.MULTILINE)


class Unread(NamedTuple):
    name: str
    source: Source
    start: int
    stop: int | None


def openings(source: Source) -> Sequence[tree.Opening]:
    first = _DECLARATION.search(source.text)
    return parse(source, 0, first.start() if first else None).openings


def declarations(source: Source) -> list[Unread]:
    heads = itertools.pairwise([*_DECLARATION.finditer(source.text), None])
    return [Unread(head[1], source, head.start(), after.start() if after else None) for head, after in heads if head]
