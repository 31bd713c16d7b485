"""Turns a `require` into a check whose message points at the entry that broke it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from hilbert.errors import DomainError, HilbertWarning, ShapeError, number_text
from hilbert.frontend.lowering.values import ABSENT, Local, Phrase, at_path, describe
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import Block, Failure, Node
from hilbert.ir.primitives import ENTRYWISE

# A stored program names this module for its messages, and should not bring in all of lowering.
if TYPE_CHECKING:
    from hilbert.frontend.lowering.scopes import Scope

_SOURCES_SEARCHED = 100


def require(step: tree.Require, scope: Scope) -> None:
    builder, start = scope.builder, len(scope.read)
    (condition,) = scope.operands([step.value])
    read, message = scope.read_since(start), _message(step, scope, condition)
    named = {local.label: local.value for local in read if isinstance(local.value, Node)}
    named |= dict(origin for local in read for origin in local.origins)
    printed = [node for part in message if isinstance(part, Phrase) for node in part.details]
    # These are the nearest tensors that reach the condition through entrywise operations alone.
    feeding = [condition]
    for node in islice(feeding, _SOURCES_SEARCHED):
        feeding += [arg for arg in node.args if node.op in ENTRYWISE and arg.rank and arg not in feeding]
    shown = {label: node for label, node in named.items() if condition.rank and (node in feeding or not node.rank)}
    others = [label for label, node in named.items() if label not in shown and node.rank >= condition.rank]
    is_reduced = any(named[label].rank > condition.rank for label in others)
    tensor = next((label for label, node in shown.items() if node.rank), "")
    parts = [part if isinstance(part, str) else (len(part.details), part.worded) for part in message]
    worded = Requirement(parts, [size.heading for size in condition.shape], list(shown), tensor, others, is_reduced)
    if step.only_warns:
        # A warning stands in an attempt, since what follows cannot rely on it.
        with builder.inside(Block(results=())) as tried:
            builder.check(condition, [*printed, *shown.values()], HilbertWarning, worded)
        builder.append(Node("attempt", blocks=(tried, Block(results=())), outputs=()))
    elif condition.equals(0) and not builder.depth and all(node in builder.size_texts for node in printed):
        # A guard on rank has failed already, and what it guards may not even compile.
        words = (part if isinstance(part, str) else builder.size_texts[part.details[0]] for part in message)
        raise DomainError("".join(words), builder.site)
    else:
        builder.check(condition, [*printed, *shown.values()], DomainError, worded)


def _message(step: tree.Require, scope: Scope, condition: Node) -> list[str | Phrase]:
    builder, message = scope.builder, list[str | Phrase](step.message or ["this requirement does not hold"])
    shapes = (), tuple(map(builder.settled, condition.shape))
    for position, name in list(enumerate(step.message))[1::2]:
        first, *path = name.split(".")
        local = scope.locals.get(first) or Local(ABSENT if path else scope.lower(tree.Name(step.span, name)), name)
        if (value := at_path(local.value, path)) is None:
            message[position] = f"{{{name}}}"
            continue
        part = Phrase((value,), _number) if isinstance(value, Node) else value
        if not isinstance(part, Phrase) or any(
            tuple(map(builder.settled, node.shape)) not in shapes for node in part.details
        ):
            raise ShapeError(f"a message can print a scalar, but {name} is {describe(builder, value)}", builder.site)
        # In "v is {v}", the first v becomes the name that the caller knows.
        lead, said, rest = step.message[position - 1].rpartition(f"{name} is ")
        if said and not rest and not re.match(r"[\w.]", lead[-1:]):
            message[position - 1] = f"{lead}{'.'.join([local.label, *path])} is "
        message[position] = part
    return message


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
