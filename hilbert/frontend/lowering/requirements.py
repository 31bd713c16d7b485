"""Turns a `require` into a check whose message points at the entry that broke it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from hilbert.errors import DomainError, HilbertWarning, ShapeError, number_text
from hilbert.frontend.lowering.values import ABSENT, Local, Phrase, at_path, describe
from hilbert.frontend.syntax import tree
from hilbert.ir.builder import Builder
from hilbert.ir.nodes import Block, Failure, Node
from hilbert.ir.primitives import ENTRYWISE

# A stored program names this module for its messages, and should not bring in all of lowering.
if TYPE_CHECKING:
    from hilbert.frontend.lowering.scopes import Scope

Part: TypeAlias = str | Node | Phrase
_SOURCES_SEARCHED = 100


def require(step: tree.Require, scope: Scope) -> None:
    builder, start = scope.builder, len(scope.read)
    (condition,) = scope.operands([step.value])
    read, message = scope.read_since(start), list[Part](step.message or ["this requirement does not hold"])
    for position, name in list(enumerate(step.message))[1::2]:
        first, *path = name.split(".")
        value, label, _ = scope.locals.get(first) or Local(
            ABSENT if path else scope.lower(tree.Name(step.span, name)), name
        )
        if (printed := at_path(value, path)) is None:
            message[position] = f"{{{name}}}"
        elif isinstance(printed, Node | Phrase) and _lines_up(builder, printed, condition):
            # In "v is {v}", the first v becomes the name that the caller knows.
            lead, said, rest = step.message[position - 1].rpartition(f"{name} is ")
            if said and not rest and not re.match(r"[\w.]", lead[-1:]):
                message[position - 1] = f"{lead}{'.'.join([label, *path])} is "
            message[position] = printed
        else:
            raise ShapeError(f"a message can print a scalar, but {name} is {describe(builder, printed)}", builder.site)
    named = {local.label: local.value for local in read if isinstance(local.value, Node)}
    named |= dict(origin for local in read for origin in local.origins)
    if not step.only_warns:
        return _check(builder, condition, message, named, DomainError)
    # A warning stands in an attempt, since what follows cannot rely on it.
    with builder.inside(Block(results=())) as tried:
        _check(builder, condition, message, named, HilbertWarning)
    builder.append(Node("attempt", blocks=(tried, Block(results=())), outputs=()))


def _check(
    builder: Builder,
    condition: Node,
    message: Sequence[Part],
    read: Mapping[str, Node],
    kind: type[DomainError | HilbertWarning],
) -> None:
    """Builds the check for a `require`. `read` holds the named values that went into the condition."""
    printed = [node for part in message for node in _details(part)]
    feeding = _entrywise_sources(condition)
    shown = {label: node for label, node in read.items() if condition.rank and (node in feeding or not node.rank)}
    others = [label for label, node in read.items() if label not in shown and node.rank >= condition.rank]
    is_reduced = any(read[label].rank > condition.rank for label in others)

    if condition.equals(0) and not builder.depth and all(node in builder.size_texts for node in printed):
        # A guard on rank has failed already, and what it guards may not even compile.
        words = (builder.size_texts[part] if isinstance(part, Node) else str(part) for part in message)
        raise DomainError("".join(words), builder.site)
    parts = [part if isinstance(part, str) else _printed(part) for part in message]
    tensor = next((label for label, node in shown.items() if node.rank), "")
    worded = Requirement(parts, [size.heading for size in condition.shape], list(shown), tensor, others, is_reduced)
    builder.check(condition, [*printed, *shown.values()], kind, worded)


def _details(part: Part) -> Sequence[Node]:
    return part.details if isinstance(part, Phrase) else [part] if isinstance(part, Node) else []


def _printed(part: Node | Phrase) -> tuple[int, Callable[[Failure], str]]:
    return len(_details(part)), part.worded if isinstance(part, Phrase) else _number


def _number(failure: Failure) -> str:
    return number_text(*failure.details)


@dataclass(frozen=True)
class Requirement:
    """Words the message of a `require` that has failed."""

    # Each part is text, or else a count of details and the function that words them.
    parts: Sequence[str | tuple[int, Callable[[Failure], str]]]
    # There is one heading for each axis of the condition.
    headings: Sequence[int | None]
    # These name the values shown on failure, the first tensor among them, and the other tensors that were read.
    shown: Sequence[str]
    tensor: str
    others: Sequence[str]
    # If the condition has summed an axis away, its last axis is not called a column.
    is_reduced: bool

    def __call__(self, failure: Failure) -> str:
        numbers, text = iter(failure.details), ""
        for part in self.parts:
            text += part if isinstance(part, str) else part[1](failure._replace(details=[*islice(numbers, part[0])]))
        if not self.headings:
            return text
        place = self._place(failure)
        within = f" {'in' if ' of ' in place else 'of'} {' and '.join(self.others)}" if self.others else ""
        facts = (f"{label} is {number_text(next(numbers))}" for label in self.shown)
        values = " and ".join(fact for fact in facts if not text.startswith(f"{fact}, but"))
        return f"{text} (at {place}{within}{f', where {values}' if values else ''})"

    def _place(self, failure: Failure) -> str:
        # A comprehension of several indices may have been checked a row at a time.
        headings, labels = self.headings[-len(failure.position) :], failure.labels
        shown, column = list(map(labels.entry, headings, failure.position)), labels.arguments.get(self.tensor)
        match shown:
            case [only] if headings[0] in labels.along:
                return f"{getattr(labels.along[headings[0]], 'noun', 'column')} {only}"
            case [only]:
                return f"position {only}" if column is None else f"row {only} of `{column}`"
            case [row, last] if not self.is_reduced:
                return f"row {row} of {last}" if headings[1] in labels.along else f"row {row}, column {last}"
        return f"position [{', '.join(shown)}]"


def _entrywise_sources(condition: Node) -> set[Node]:
    """Finds the nearest tensors that reach the condition through entrywise operations alone."""
    found = [condition]
    for node in found:
        if node.op in ENTRYWISE and len(found) < _SOURCES_SEARCHED:
            found += [arg for arg in node.args if arg.rank and arg not in found]
    return set(found)


def _lines_up(builder: Builder, part: Node | Phrase, condition: Node) -> bool:
    """Says whether a part of the message has a value at each position of the condition."""
    shape = list(map(builder.settled, condition.shape))
    return all(not node.rank or list(map(builder.settled, node.shape)) == shape for node in _details(part))
