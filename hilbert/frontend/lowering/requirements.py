"""Turns a `require` into a check whose message points at the entry that broke it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from hilbert.errors import DomainError, number_text
from hilbert.frontend.lowering.values import Phrase
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Failure, Node, Shape
from hilbert.ir.primitives import ENTRYWISE

Part: TypeAlias = str | Node | Phrase
_SOURCES_SEARCHED = 100


def require(builder: Builder, condition: Node, message: Sequence[Part], read: Mapping[str, Node]) -> None:
    """`read` holds the named values that went into the condition."""
    printed = [node for part in message for node in _details(part)]
    feeding = _entrywise_sources(condition)
    shown = {label: node for label, node in read.items() if condition.rank and (node in feeding or not node.rank)}
    others = [label for label, node in read.items() if label not in shown and node.rank >= condition.rank]
    is_reduced = any(read[label].rank > condition.rank for label in others)

    def worded(failure: Failure) -> str:
        numbers = iter(failure.details)
        text = "".join(_text(part, numbers, failure) for part in message)
        if not condition.rank:
            return text
        tensor = next((label for label, node in shown.items() if node.rank), "")
        place = _place(failure, condition.shape, failure.labels.arguments.get(tensor), is_reduced)
        within = f" {'in' if ' of ' in place else 'of'} {' and '.join(others)}" if others else ""
        values = " and ".join(f"{label} is {number_text(next(numbers))}" for label in shown)
        return f"{text} (at {place}{within}{f', where {values}' if values else ''})"

    if condition.equals(0) and not builder.depth and all(node in builder.size_texts for node in printed):
        # A guard on rank has failed already, and what it guards may not even compile.
        words = (builder.size_texts[part] if isinstance(part, Node) else str(part) for part in message)
        raise DomainError("".join(words), builder.site)
    builder.check(condition, [*printed, *shown.values()], DomainError, worded)


def _details(part: Part) -> Sequence[Node]:
    return part.details if isinstance(part, Phrase) else [part] if isinstance(part, Node) else []


def _text(part: Part, numbers: Iterator[float], failure: Failure) -> str:
    if isinstance(part, Phrase):
        return part.worded(failure._replace(details=[next(numbers) for _ in part.details]))
    return part if isinstance(part, str) else number_text(next(numbers))


def _entrywise_sources(condition: Node) -> set[Node]:
    """The nearest tensors whose entry at a position goes into the condition at that very position."""
    found = [condition]
    for node in found:
        if node.op in ENTRYWISE and len(found) < _SOURCES_SEARCHED:
            found += [arg for arg in node.args if arg.rank and arg not in found]
    return set(found)


def lines_up(builder: Builder, part: Node | Phrase, condition: Node) -> bool:
    """Whether it has a value at each position of the condition."""
    shape = list(map(builder.settled, condition.shape))
    return all(not node.rank or list(map(builder.settled, node.shape)) == shape for node in _details(part))


def _place(failure: Failure, shape: Shape, column: str | None, is_reduced: bool) -> str:
    """In a condition that has summed an axis away, the last position is no column."""
    # A comprehension of several indices may have been checked a row at a time.
    names = [failure.labels.along.get(size) for size in shape[-len(failure.position) :]]
    shown = [str(at) if named is None else f"`{named[at]}`" for at, named in zip(failure.position, names, strict=True)]
    match shown:
        case [only] if names[0] is not None:
            return f"column {only}"
        case [only]:
            return f"position {only}" if column is None else f"row {only} of `{column}`"
        case [row, last] if not is_reduced:
            return f"row {row}, column {last}" if names[1] is None else f"row {row} of {last}"
    return f"position [{', '.join(shown)}]"
