"""Reads the draws of Markov chains from a result with the note `_draws`, for frames, plots and ArviZ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.errors import HilbertError
from hilbert.python.tables import Contents, Field, field_of, within

_NOTE = "_draws"


class Draws(NamedTuple):
    """The field that holds the draws; its tensors, each with chains × draws first; and which draws diverged."""

    name: str
    quantities: list[Field]
    is_divergent: Any

    def as_rows(self) -> list[Field]:
        """The fields of a table with a row for each draw."""
        chain, draw = np.indices(self.is_divergent.shape).reshape(2, -1)
        own = [
            Field(name, values.reshape(len(draw), *values.shape[2:]), [None, *axes[2:]])
            for name, values, axes in self.quantities
        ]
        return [
            field_of("_chain", chain),
            field_of("_draw", draw),
            *own,
            field_of("_diverged", self.is_divergent.ravel()),
        ]


def draws_in(fields: Sequence[Field], notes: Mapping[str, str]) -> list[Draws]:
    """Lists the draws of a record, and those of the records inside it."""
    found = []
    for prefix, note in ((key.removesuffix(_NOTE), note) for key, note in notes.items() if key.endswith(_NOTE)):
        name, marks = (prefix + each.strip() for each in note.partition(",")[::2])
        own = [each._replace(name=each.name.removeprefix(f"{name}.")) for each in within(fields, name)]
        if len(shapes := {each.values.shape[:2] for each in own}) == 1 and len(shape := shapes.pop()) == 2:
            marked = (each.values != 0 for each in within(fields, marks) if each.values.shape == shape)
            found.append(Draws(name, own, next(marked, np.zeros(shape, bool))))
    return found


def to_arviz(groups: Mapping[str, Any]) -> Any:
    try:
        from arviz_base import from_dict
    except ImportError:
        raise HilbertError("to_arviz needs ArviZ: pip install arviz-base") from None
    data, coords = dict(groups), dict[str, list[str]]()
    for group, contents in ((name, each) for name, each in groups.items() if isinstance(each, Contents)):
        if not (found := draws_in(contents.fields, contents.notes)):
            raise HilbertError(f"the result for ArviZ's {group} holds no draws")
        data[group] = {each.name: each.values for each in found[0].quantities}
        if group == "posterior":
            data.setdefault("sample_stats", {"diverging": found[0].is_divergent})
        for name, _, axes in found[0].quantities:
            # ArviZ calls the axes of a tensor by its name and their numbers.
            coords |= {f"{name}_dim_{axis}": list(map(str, names)) for axis, names in enumerate(axes[2:]) if names}
    return from_dict(data, coords=coords)
