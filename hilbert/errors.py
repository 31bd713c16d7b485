"""Defines the errors, which carry their places in the source as data."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NamedTuple

_CALLS_SHOWN = 12
_LINE_WIDTH = 120


class Source(NamedTuple):
    file: str
    text: str
    # This is set for the shipped modules, apart from the one that is always open.
    is_library: bool = False


class Span(NamedTuple):
    """Marks a part of a source text. Messages cite `offset`, which is its name, operator or bracket."""

    source: Source
    offset: int
    # These count its characters from the offset on, and before the offset.
    after: int = 1
    before: int = 0

    @property
    def start(self) -> int:
        return self.offset - self.before

    @property
    def end(self) -> int:
        return self.offset + self.after

    def place(self, definition: str = "") -> Place:
        file, text, _ = self.source
        start = text.rfind("\n", 0, self.offset) + 1
        end = text.find("\n", self.offset)
        line, column = text[start : end if end >= 0 else None], self.offset - start + 1
        return Place(file, text.count("\n", 0, start) + 1, column, line, definition, self.after, self.before)


class Site(NamedTuple):
    """Marks a place in a definition, with the call that led there."""

    span: Span
    definition: str
    caller: Site | None

    def __str__(self) -> str:
        return str(self.span.place(self.definition))


class Place(NamedTuple):
    file: str
    line: int
    column: int
    text: str
    definition: str
    # These are the extent of its span, which may run over other lines.
    after: int = 1
    before: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" + (f" in {self.definition}" if self.definition else "")

    def excerpt(self) -> str:
        start = max(0, self.column - _LINE_WIDTH)
        at = self.column - 1 - start
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : self.column + _LINE_WIDTH])
        first = max(at - self.before, min(at, len(shown) - len(shown.lstrip())))
        last = min(at + self.after, len(shown))
        return f"    {shown}\n    {' ' * first}{'^' * max(last - first, 1)}"


class HilbertError(Exception):
    """A mistake in a program or its arguments. `places` lists where it is, then the calls that led there."""

    def __init__(self, message: str, where: Site | Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.places = [where.place()] if isinstance(where, Span) else _places(where)

    def __str__(self) -> str:
        if not self.places:
            return self.message
        first, *callers = self.places
        return "\n".join([self.message, f"  at {first}", first.excerpt(), *(f"  called from {c}" for c in callers)])


class CompileError(HilbertError):
    """The text is not a program, or a call does not fit its definition."""


class ShapeError(HilbertError):
    """Ranks, sizes or fields do not fit together."""


class DomainError(HilbertError):
    """A value is outside what an operation accepts."""


class LimitError(DomainError):
    """The job is too large for this machine, which `orElse` does not take for a failed check."""


class HilbertWarning(UserWarning):
    """A definition has given its result, but has doubts about it."""


class IndeterminateError(HilbertError):
    """A derivative came out as NaN. No user sees this: the call runs again, with its derivatives taken carefully."""


class ShortcutError(HilbertError):
    """A `shortcut` did not serve. No user sees this: the definition is compiled again without any."""


class CircleError(CompileError):
    """Definitions call each other in a circle."""


class UnfinishedError(CompileError):
    """The text ends where more is needed."""


class ContextError(HilbertError):
    """The mistake depends on the caller: another could pass a fixed number, or take a definition as a result."""


class UnfixedError(ContextError, CompileError):
    """A number that has to be known when compiling is not."""


class UnlikeBranchesError(ContextError, ShapeError):
    """The branches of an `if` differ in rank or fields."""


class DefinitionResultError(ContextError, CompileError):
    """A call from outside gives a definition, which is no value there."""


def chain(site: Site | None) -> list[Site]:
    sites = []
    while site is not None:
        sites.append(site)
        site = site.caller
    return sites


def called_from(sites: Iterable[Site | None]) -> Site | None:
    """Joins sites from different programs, each of which was called at the next."""
    joined = None
    for link in reversed([link for site in sites for link in chain(site)]):
        joined = link._replace(caller=joined)
    return joined


def _places(site: Site | None) -> list[Place]:
    sites = chain(site)
    del sites[_CALLS_SHOWN // 2 : -_CALLS_SHOWN // 2]
    return [link.span.place(link.definition) for link in sites]


def nearest(word: str, known: Iterable[str]) -> str | None:
    spelled = {name.casefold(): name for name in known}
    return next((spelled[near] for near in difflib.get_close_matches(word.casefold()[:100], spelled, n=1)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Gives the end of a message that offers the nearest known word, or "" if none is near."""
    return f"; did you mean {near}?" if (near := nearest(word, known)) else ""


def number_text(value: float) -> str:
    """Gives the shortest text that tells the number from its neighbours."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NaN")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
