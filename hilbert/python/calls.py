"""One call's arguments, taken apart into what the compiler sees and what the program is given."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.analysis.kinds import Marked
from hilbert.frontend.lowering import Fields, Outline, Size
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import Headings, Node
from hilbert.passes.schedule import Program
from hilbert.python.alignment import labelled_arguments
from hilbert.python.arguments import Argument
from hilbert.python.axes import Groups, Names, as_columns
from hilbert.python.dates import Dates, Stamps
from hilbert.python.results import LEVEL_NAMES
from hilbert.python.tensors import Labelled


def fingerprint(argument: Argument, tensors: list[Any]) -> Hashable:
    """Everything about an argument but its numbers, which go onto the list."""
    if isinstance(argument, np.ndarray):
        tensors.append(argument)
        return argument.shape
    if isinstance(argument, float):
        tensors.append(argument)
        return ()
    if isinstance(argument, Labelled) and argument.levels is not None:
        return fingerprint(argument._replace(levels=None), tensors), fingerprint(argument.level_vector, tensors)
    if isinstance(argument, Labelled):
        axes = tuple([(type(names).__name__, names) for names in argument.stamped_axes])
        references = tuple([getattr(name, "reference", None) for name in argument.columns or ()])
        values = argument.values if np.ndim(argument.values) else float(argument.values)
        return (
            fingerprint(values, tensors),
            axes,
            argument.name,
            argument.kind,
            argument.rows is None,
            argument.is_picked,
            references,
        )
    if isinstance(argument, dict):
        return tuple([(name, fingerprint(inner, tensors)) for name, inner in argument.items()]), "record"
    return argument


class Layout:
    """Numbers the sizes of the arguments.

    Axes of one length share a size, so most shape checks vanish, and a program serves every call with the same
    pattern of equal lengths. Axes with different stated names, and named columns, are kept apart. So are the unnamed
    axes of a length that named columns have, or the names would spread from one that matches them to all the others.
    """

    def __init__(self, definition: Definition, arguments: Mapping[str, Argument]) -> None:
        self.lengths: list[float] = []
        self.sizes: list[Size] = []
        self._numbers: dict[Hashable, int] = {}
        self._along: dict[int, Names] = {}
        self._names: dict[str, str] = {}
        # These are the sizes of the columns that were picked to match a fit.
        self._picked: list[int] = []
        labelled = labelled_arguments(arguments).values()
        self._widths = {len(names) for each in labelled for names in each.stamped_axes if names}
        self._widths |= {len(each.levels) for each in labelled if isinstance(each.levels, Sequence)}
        stated = {each.name: () if each.is_ragged else each.shape or () for each in definition.parameters}
        # Stated names and labels come first, so that the other axes can join them.
        has_names = {name for name, each in arguments.items() if isinstance(each, Labelled) and any(each.stamped_axes)}
        order = sorted(arguments, key=lambda name: (name not in has_names, not stated[name]))
        outlines = {name: self._outline(arguments[name], name, stated[name]) for name in order}
        self.outlines = {name: outlines[name] for name in arguments}
        # This maps the name of each size of levels to its number.
        self._level_sizes: dict[str, int] = {}
        for parameter in definition.parameters:
            if (size := parameter.levels) and isinstance(each := arguments.get(parameter.name), Labelled):
                (self._level_sizes[size],) = levels = tuple(self._axes(each.level_vector, (size,)))
                self.outlines[parameter.name] = Fields((("positions", outlines[parameter.name]), ("levels", levels)))

    @property
    def pattern(self) -> Hashable:
        return tuple(self.outlines.items()), tuple(self._along)

    def names_along(self, program: Program) -> dict[Node, Names]:
        return {program.block.params[k]: names for k, names in self._along.items() if not isinstance(names, Stamps)}

    def level_notes(self) -> dict[str, str]:
        """Gives the note by which the records of a result remember the call's levels, if it has any."""
        named = {name: list(self._along[k]) for name, k in self._level_sizes.items() if k in self._along}
        return {LEVEL_NAMES: json.dumps(named, ensure_ascii=False)} if named else {}

    def doubtful(self, program: Program) -> dict[Dates, bool]:
        """The dates that may not suit the program. Each says whether it is taken as consecutive steps, or by order."""
        found: dict[Dates, bool] = {}
        for k, names in self._along.items():
            if isinstance(names, Dates) and k in program.kinds.placed:
                found[names] = found.get(names) or k in program.kinds.ordered
        return {dates: are_steps for dates, are_steps in found.items() if dates.flaw(are_steps)}

    def is_picked_rightly(self, program: Program) -> bool:
        """Says whether the program needs each picked table to have a fit's columns, as a prediction does."""
        return all(k in program.kinds.paired for k in self._picked)

    def headings(self) -> Headings:
        """Gives the names that messages use. They speak of columns and levels by name, and of rows by number."""
        named = {k: names for k, names in self._along.items() if as_columns(names) or isinstance(names, Groups)}
        return Headings(dict(named.items()), self._names)

    def _outline(self, argument: Argument, label: str, stated: tuple[str | int, ...]) -> Outline:
        if isinstance(argument, dict):
            return Fields(
                tuple((name, self._outline(inner, f"{label}.{name}", ())) for name, inner in argument.items())
            )
        if isinstance(argument, Definition):
            return argument
        tensor = argument if isinstance(argument, Labelled) else Labelled(np.asarray(argument))
        if tensor.name is not None:
            self._names[label] = tensor.name
        axes = tuple(self._axes(tensor, stated))
        return Marked(axes, min(tensor.kind), label) if tensor.kind else axes

    def _axes(self, tensor: Labelled, stated: tuple[str | int, ...]) -> Iterator[int]:
        shape = np.shape(tensor.values)
        for axis, (length, names) in enumerate(zip(shape, tensor.stamped_axes, strict=True)):
            name = stated[axis] if len(stated) == len(shape) and isinstance(stated[axis], str) else None
            key = length, name or names or (len(self.sizes) if length in self._widths else None)
            is_picked = tensor.is_picked and axis == len(shape) - 1
            if is_picked:
                # It gets a size of its own, so that the program shows whether it must equal the fit's.
                key = length, name or len(self.sizes)
                self._picked.append(self._numbers.get(key, len(self.sizes)))
            if isinstance(names, Groups) and (length, names) in self._numbers:
                # A fit's levels are those of the parameter that reads it.
                self._numbers.setdefault(key, self._numbers[length, names])
            if key not in self._numbers:
                self._numbers[key] = len(self.sizes)
                self.lengths.append(float(length))
                self.sizes.append(Size(str(length), names is not None))
                if not is_picked:
                    self._numbers.setdefault((length, names), self._numbers[key])
                if names is not None:
                    self._along[self._numbers[key]] = names
            yield self._numbers[key]
