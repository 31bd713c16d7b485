"""One call's arguments, taken apart into what the compiler sees and what the program is given."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.analysis.kinds import Marked
from hilbert.frontend.lowering import Outline, Size
from hilbert.frontend.lowering.values import Record, record
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import Headings
from hilbert.python.alignment import labelled_arguments
from hilbert.python.arguments import Argument
from hilbert.python.axes import Groups, Names, as_columns
from hilbert.python.dates import Dates, Stamps
from hilbert.python.tensors import Labelled
from hilbert.runtime.versions import Versions

# Zeros and ones may well be positions among two rows.
_FEWEST_ROWS_OF_A_MASK = 3


def fingerprint(argument: Argument, tensors: list[Any]) -> Hashable:
    """Everything about an argument but its numbers, which go onto the list."""
    if isinstance(argument, np.ndarray):
        tensors.append(argument)
        return argument.shape
    if isinstance(argument, float):
        tensors.append(argument)
        return ()
    if isinstance(argument, Labelled):
        values, columns, name, rows, _, kind, _, is_picked, levels = argument
        shape = fingerprint(values if np.ndim(values) else float(values), tensors)
        axes = tuple([(type(names).__name__, names) for names in argument.stamped_axes])
        references = tuple([getattr(title, "reference", None) for title in columns or ()])
        of_levels = levels is not None and fingerprint(argument.level_vector, tensors)
        return shape, axes, name, kind, rows is None, is_picked, references, of_levels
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
        self.along: dict[int, Names] = {}
        self._titles: dict[str, str] = {}
        # These are the sizes of the columns that were picked to match a fit.
        self.picked: list[int] = []
        labelled = labelled_arguments(arguments).values()
        self.has_indexes = any(each.rows is not None for each in labelled)
        self._widths = {len(names) for each in labelled for names in each.stamped_axes if names}
        self._widths |= {len(each.levels) for each in labelled if isinstance(each.levels, Sequence)}
        stated = {each.name: () if each.is_ragged else each.shape or () for each in definition.parameters}
        # Stated names and labels come first, so that the other axes can join them.
        has_names = {name for name, each in arguments.items() if isinstance(each, Labelled) and any(each.stamped_axes)}
        order = sorted(arguments, key=lambda name: (name not in has_names, not stated[name]))
        outlines = {name: self._outline(arguments[name], name, stated[name]) for name in order}
        self.outlines = {name: outlines[name] for name in arguments}
        levels: dict[str, list[str]] = {}
        for parameter in definition.parameters:
            if (size := parameter.levels) and isinstance(each := arguments.get(parameter.name), Labelled):
                axes = tuple(self._axes(each.level_vector, (size,)))
                self.outlines[parameter.name] = record((("positions", outlines[parameter.name]), ("levels", axes)))
                if axes[0] in self.along:
                    levels[size] = list(self.along[axes[0]])
        # By this note the records of a result remember the call's levels.
        self.level_note = json.dumps(levels, ensure_ascii=False) if levels else None
        # Messages speak of columns and levels by name, and of rows by number.
        named = {k: names for k, names in self.along.items() if as_columns(names) or isinstance(names, Groups)}
        self.headings = Headings(dict(named.items()), self._titles)
        # Calls with equal patterns share a program.
        self.pattern: Hashable = tuple(self.outlines.items()), tuple(self.along)

    def _outline(self, argument: Argument, label: str, stated: tuple[str | int, ...]) -> Outline:
        if isinstance(argument, dict):
            return record(
                tuple((name, self._outline(inner, f"{label}.{name}", ())) for name, inner in argument.items())
            )
        if isinstance(argument, Definition):
            return argument
        tensor = argument if isinstance(argument, Labelled) else Labelled(np.asarray(argument))
        if tensor.name is not None:
            self._titles[label] = tensor.name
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
                self.picked.append(self._numbers.get(key, len(self.sizes)))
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
                    self.along[self._numbers[key]] = names
            yield self._numbers[key]


class Prepared:
    """Holds what the calls with one fingerprint share: their program, and what it needs of their arguments."""

    def __init__(self, layout: Layout, executable: Versions) -> None:
        self.layout, self.executable = layout, executable
        params, kinds, lengths = executable.program.block.params, executable.program.kinds, layout.lengths
        self.along = {params[k]: names for k, names in layout.along.items() if not isinstance(names, Stamps)}
        # This is false if columns were picked to match a fit, but the program does not apply the fit to them.
        self.is_picked_rightly = kinds.paired.issuperset(layout.picked)
        dated = {k: names for k, names in layout.along.items() if isinstance(names, Dates) and k in kinds.placed}
        steps = [dates for k, dates in dated.items() if k in kinds.ordered]
        # These dates may not suit the program. Each says whether it is taken as consecutive steps, or only by order.
        self.doubtful = {dates: dates in steps for dates in dated.values() if dates.flaw(dates in steps)}
        names = list(_tensor_names(record(tuple(layout.outlines.items())), ""))
        # These arguments are indexes with an entry for each row that they index, as a mask has.
        self.like_masks = [
            names[index - len(lengths)]
            for index, size in kinds.indexes
            if lengths[params.index(params[index].shape[0])] == lengths[size] >= _FEWEST_ROWS_OF_A_MASK
        ]


def _tensor_names(outline: object, path: str) -> Iterator[str]:
    if isinstance(outline, Record):
        for name, inner in outline.fields:
            yield from _tensor_names(inner, f"{path}.{name}")
    elif not isinstance(outline, Definition):
        yield path[1:]
