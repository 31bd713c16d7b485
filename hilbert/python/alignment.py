"""Hilbert pairs entries by position, so it refuses arguments whose labels say that they pair otherwise."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.errors import ShapeError, suggestion
from hilbert.frontend.modules.scope import Definition
from hilbert.python.axes import Groups, is_counted, listed, matched, terms_of
from hilbert.python.columns import level_name
from hilbert.python.tensors import Labelled


def labelled_arguments(arguments: Mapping[str, object], prefix: str = "") -> dict[str, Labelled]:
    found = {}
    for name, argument in arguments.items():
        if isinstance(argument, Labelled):
            found[prefix + name] = argument
        elif isinstance(argument, dict):
            found.update(labelled_arguments(argument, f"{prefix}{name}."))
    return found


def check_alignment(definition: Definition, arguments: Mapping[str, Any]) -> None:
    labelled = labelled_arguments(arguments)
    stated = {each.name + ".lengths" * each.is_ragged: each.shape[0] for each in definition.parameters if each.shape}
    # Sequences that lie end to end pair only with others that have the same lengths.
    joined = {f"{each.name}.values": each.name for each in definition.parameters if each.is_ragged}
    for a, b in itertools.combinations([name for path, name in joined.items() if path in labelled], 2):
        ours, theirs = (np.asarray(getattr(each := arguments[name]["lengths"], "values", each)) for name in (a, b))
        if stated[f"{a}.lengths"] == stated[f"{b}.lengths"] and np.array_equal(ours, theirs):
            check_indexes(a, labelled[f"{a}.values"].rows, b, labelled[f"{b}.values"].rows)
    indexed = {name: each.rows for name, each in labelled.items() if each.rows is not None and name not in joined}
    for a, b in itertools.combinations(indexed, 2):
        # Sizes with different stated names are equal only by chance.
        if a not in stated or b not in stated or stated[a] == stated[b]:
            check_indexes(a.removesuffix(".lengths"), indexed[a], b.removesuffix(".lengths"), indexed[b])
    _check_columns({name: each._replace(rows=None) if name in joined else each for name, each in labelled.items()})
    _check_lone_columns(labelled)
    _check_named_levels(labelled)


def fitted_headers(arguments: Mapping[str, object]) -> list[tuple[str, ...]]:
    return [each.columns for each in labelled_arguments(arguments).values() if each.columns and each.is_fitted]


def absent_column(name: str, titles: Sequence[str], fitted: Sequence[Sequence[str]]) -> str | None:
    """Gives the likely cause when a table fails beside a fit: it lacks a column of every fit in the call."""
    if (
        not fitted
        or not len(titles)
        or any(None not in matched(names, titles) for each in fitted for names in (each, terms_of(each)))
    ):
        return None
    terms = terms_of(fitted[0])
    absent = [term for term, place in zip(terms, matched(terms, titles), strict=True) if place is None]
    return f"{name} has no column {listed(absent)}; the fit has {listed(terms)}{suggestion(absent[0], titles)}"


def check_indexes(a: str, first: Any, b: str, second: Any) -> None:
    if first is None or second is None or len(first) != len(second):
        return
    if first.equals(second):
        return
    pairs = enumerate(zip(map(str, first), map(str, second), strict=True))
    if difference := next(((row, one, other) for row, (one, other) in pairs if one != other), None):
        row, one, other = difference
        raise ShapeError(
            f"the indexes of {a} and {b} disagree: row {row} is labelled {one} in {a}, but {other} in {b}; "
            "align them with .reindex or .loc, or pass .to_numpy() to pair them by position"
        )


def _check_columns(labelled: Mapping[str, Labelled]) -> None:
    headers = {each.columns: name for name, each in reversed(list(labelled.items())) if each.columns}
    fitted = set(fitted_headers(labelled))
    strangers = {names for names in headers if not any(_are_same(names, each) for each in fitted)}
    tables = {name: each for name, each in labelled.items() if each.rows is not None and np.ndim(each.values) > 1}
    # pandas numbers the columns that nobody named. That is no name, but it is an order.
    numbered = {tuple(map(str, range(each.values.shape[1]))): name for name, each in tables.items() if not each.columns}
    headers = numbered | headers
    widths = set(map(len, headers))
    for name, each in labelled.items():
        if each.rows is None or len(each.rows) not in widths:
            continue
        names, is_text = tuple(map(level_name, each.rows)), all(isinstance(row, str) for row in each.rows)
        is_of_subjects = any(each.rows.equals(table.rows) for table in tables.values())
        if is_text or not is_of_subjects:
            headers.setdefault(names, f"the index of {name}")
        is_like_columns = is_text or (not is_counted(names) and any(set(names) & set(other) for other in strangers))
        if is_like_columns and np.ndim(each.values) == 1 and not is_of_subjects:
            fitted.add(names)
    for (second, b), (first, a) in itertools.combinations(headers.items(), 2):
        if len(first) != len(second) or _are_same(first, second):
            continue
        places, pair = matched(first, second), {first, second}
        is_other_fit = fitted & pair and not numbered.keys() & pair and (strangers & pair or set(places) - {None})
        if None not in places or is_other_fit:
            raise ShapeError(
                f"{a} has the names {listed(first)}, but {b} has {listed(second)}; "
                "entries pair by position, so give the same columns in the same order"
            )


def _are_same(first: Sequence[str], second: Sequence[str]) -> bool:
    return first == second or matched(first, second) == list(range(len(second)))


def _check_lone_columns(labelled: Mapping[str, Labelled]) -> None:
    """A column that has as many rows as a fit has columns would pass for one whole row."""
    for (a, fit), (b, lone) in itertools.permutations(labelled.items(), 2):
        names = fit.columns if fit.columns and np.ndim(fit.values) == 1 else ()
        if len(names) > 1 and lone.name in names and np.shape(lone.values) == (len(names),):
            raise ShapeError(f"{a} has the names {listed(names)}, but {b} is the column `{lone.name}` alone")


def _check_named_levels(labelled: Mapping[str, Labelled]) -> None:
    """Refuses a series that is indexed by levels in another order. Contrasts may lack the first level or the last."""
    known = {its: path for path, x in labelled.items() for its in (x.levels, *(x.kept or ())) if type(its) is Groups}
    for (name, series), levels in itertools.product(labelled.items(), known):
        if series.rows is None or len(levels) - len(series.rows) not in (0, 1):
            continue
        names = tuple(map(level_name, series.rows))
        if series.rows.dtype.kind in "iuf":
            # Numbers may only say which rows of a table these are.
            is_of_rows = any(each.levels and np.shape(each.values)[:1] == (len(names),) for each in labelled.values())
            are_levels = set(names) <= set(levels) and not is_of_rows and not is_counted(names)
        else:
            are_levels = bool(set(names) & set(levels)) and not any(_are_its_rows(x, names) for x in labelled.values())
        if are_levels and not any(names in (each, each[1:], each[:-1]) for each in known):
            raise ShapeError(
                f"{name} has the names {listed(names)}, but the levels of {known[levels]} are {listed(levels)}; "
                "entries pair by position, so reindex it, or give the levels as a categorical in its order"
            )


def _are_its_rows(labels: Labelled, names: tuple[str, ...]) -> bool:
    """Says whether these names are the index of an argument of labels, or its entries."""
    if labels.rows is not None and (labels.levels or labels.kind):
        return tuple(map(level_name, labels.rows)) == names
    return isinstance(labels.levels, Sequence) and tuple(labels.levels[int(k)] for k in labels.values.flat) == names
