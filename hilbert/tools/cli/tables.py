"""Gives a run's parameters their columns. Each file is read in one pass, once all that is wanted of it is known."""

from __future__ import annotations

import csv
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilbert.errors import HilbertError, counted
from hilbert.frontend.syntax import tree
from hilbert.python.alignment import absent_column
from hilbert.python.axes import as_columns, levels_in
from hilbert.python.columns import NO_LEVEL, Categories, Column, DataTable, categories_of, occurring
from hilbert.python.covariates import fitted_columns
from hilbert.python.files import readings, selections
from hilbert.python.files.cells import is_missing
from hilbert.python.files.contents import nested
from hilbert.python.files.headers import columns_named
from hilbert.python.files.sheets import Sheet
from hilbert.python.results import Result
from hilbert.python.tables import Contents
from hilbert.python.tensors import Labelled


class Selection(NamedTuple):
    """The columns that one argument asks for. With no names, all of them."""

    sheet: Sheet
    names: Sequence[str]
    is_listed: bool
    parameter: tree.Parameter
    # The fields that the definition reads, if it takes the whole table as a record.
    fields: Collection[str]
    # This says that the names are those of a fit, since the argument gave none.
    is_picked: bool = False

    @property
    def positions(self) -> list[int]:
        return selections.positions_of(self.sheet, self.names)


class Tables:
    def __init__(self, options: Namespace) -> None:
        separator = "\t" if options.separator in ("tab", r"\t") else options.separator
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise HilbertError(f"--separator is one character, or tab, but is given {separator!r}")
        self._options, self._separator = options, separator
        self.sheets: dict[Path, Sheet] = {}
        # The levels, such as `007`, that a fit or --categories has as text. They are no numbers elsewhere in the call.
        self.spellings: set[str] = set()
        # The columns whose levels a fit knows.
        self._factors: list[str] = []
        # The rows in use of each table of data, where some are dropped.
        self._kept: dict[Sheet, NDArray[np.intp]] = {}

    def request(self, file: Path, wanted: str, parameter: tree.Parameter, fields: Collection[str]) -> Selection:
        listed = [name.strip() for name in next(csv.reader([wanted.replace("\n", " ")], skipinitialspace=True))]
        names = list(filter(None, listed)) or [wanted] * bool(wanted)
        if file not in self.sheets:
            self.sheets[file] = Sheet(file, [*names, wanted] if len(names) > 1 else names, self._separator)
        if wanted and wanted in self.sheets[file].header:
            listed = names = [wanted]
        return Selection(self.sheets[file], names, len(listed) > 1, parameter, () if names else fields)

    def values(self, requests: dict[str, Selection], fits: Sequence[Result], takes_lengths: bool) -> dict[str, Any]:
        """The value of each request, and `lengths` if --by is to fill that."""
        axes = (names for fit in fits for field in Contents.of(fit).fields for names in field.axes[-1:])
        headers = list(dict.fromkeys(filter(None, map(as_columns, axes))))
        self._factors = [column for header in headers for column in levels_in(header)]
        levels = [*(fit._levels for fit in fits), *(each for header in headers for each in levels_in(header).values())]
        self.spellings.update(level for each in levels for level in each if readings.is_respelt(level))
        requests = {name: _for_fit(each, headers) for name, each in requests.items()}
        data = {name: each for name, each in requests.items() if not each.fields}
        self._check_options(list(data.values()), takes_lengths)
        for sheet in dict.fromkeys(each.sheet for each in data.values()):
            self._load(sheet, [each for each in data.values() if each.sheet is sheet])
        for sheet in dict.fromkeys(each.sheet for each in data.values()):
            for position in _found(sheet, self._options.categories):
                self.spellings.update(filter(readings.is_respelt, map(str.strip, sheet.cells(position).levels)))
        values = {name: self._whole_beside(each, headers) for name, each in requests.items()}
        if self._options.drop_missing:
            self._drop_missing([(each.sheet, values[name]) for name, each in data.items()])
        values |= {name: self._finished(each, values[name]) for name, each in data.items()}
        if (by := self._options.by) and not any(each.parameter.is_ragged for each in data.values()):
            sheet = next(each.sheet for each in data.values() if columns_named(each.sheet.header, by))
            values["lengths"] = np.bincount(self._sequence_numbers(sheet, by, together=True))
        for sheet in self.sheets.values():
            if sheet.gaps:
                first = f"line {sheet.gaps[0]}" + (f" and {len(sheet.gaps) - 1} more" if sheet.gaps[1:] else "")
                fix = "write NA in it if it is a missing observation"
                print(f"note: {sheet.file}: skipped the empty row at {first}; {fix}", file=sys.stderr)
        return values

    def _check_options(self, data: Sequence[Selection], takes_lengths: bool) -> None:
        options = self._options
        if options.by is not None and not (data and (takes_lengths or any(each.parameter.is_ragged for each in data))):
            raise HilbertError(
                "--by splits a table for a parameter of shape [N, *], or fills a parameter called lengths, "
                "but this call has no use for either"
            )
        if not data and (options.drop_missing or options.dates is not None):
            option = "--drop-missing" if options.drop_missing else "--dates"
            raise HilbertError(f"{option} works on the columns of a table, but this call is given none")
        for name in (options.by, options.dates):
            if name is not None and not any(columns_named(each.sheet.header, name) for each in data):
                data[0].sheet.find(name)
        for name in options.categories:
            if name != options.by and not any(
                set(columns_named(each.sheet.header, name)) & set(each.positions)
                for each in data
                if each.parameter.kind
            ):
                raise HilbertError(
                    f"--categories names `{name}`, which is not among the labels or covariates of this call"
                )

    def _load(self, sheet: Sheet, requests: Sequence[Selection]) -> None:
        numbers, texts = set[int](), set(_found(sheet, [self._options.by, self._options.dates]))
        for each in requests:
            for k in each.positions:
                is_text = k in _found(sheet, self._options.categories) or readings.looks_like_text(sheet, k)
                (texts if each.parameter.kind == "labels" or (each.parameter.kind and is_text) else numbers).add(k)
        sheet.load(numbers, texts)

    def _whole_beside(self, request: Selection, headers: Sequence[Sequence[str]]) -> Any:
        """A file that lacks one of a fit's columns is read whole, with columns that were never meant."""
        try:
            return self._whole(request)
        except HilbertError as error:
            titles = request.sheet.header if request.parameter.kind == "covariates" and not request.names else ()
            if absent := absent_column(request.sheet.file, titles, headers):
                raise HilbertError(f"{absent}. Nor can it be read whole: {error.message}") from None
            raise

    def _whole(self, request: Selection) -> Any:
        sheet = request.sheet
        if request.fields:
            return nested(selections.record(sheet, request.fields).items())
        if request.parameter.kind is None or request.parameter.is_ragged:
            as_matrix = request.is_listed or len(request.parameter.shape or ()) - request.parameter.is_ragged == 2
            return selections.tensor(sheet, request.names, as_matrix)
        columns = [self._column(sheet, position, request.parameter.kind) for position in request.positions]
        selections.refuse_empty_rows(sheet, request.positions)
        titles = tuple(sheet.header[position] for position in request.positions)
        is_series = len(columns) == 1 and not request.is_listed
        return DataTable(columns, titles if all(titles) else None, is_series, is_picked=request.is_picked)

    def _column(self, sheet: Sheet, position: int, kind: str) -> Column:
        as_written = position in _found(sheet, self._options.categories)
        is_known = kind == "labels" or position in _found(sheet, self._factors)
        if is_known and not self.spellings.isdisjoint(map(str.strip, sheet.cells(position).levels)):
            as_written = True
        if kind == "labels":
            return readings.as_labels(sheet, position, as_written)
        if as_written or (is_known and not readings.looks_like_text(sheet, position)):
            return categories_of(readings.as_labels(sheet, position, as_written))
        return readings.as_covariate(sheet, position)

    def _drop_missing(self, tables: Sequence[tuple[Sheet, Labelled | DataTable]]) -> None:
        """Files of one length may pair row by row, so they lose the same rows."""
        gaps: dict[int, dict[str, NDArray[np.bool_]]] = defaultdict(dict)
        for sheet, table in tables:
            for title, is_gap in (*_gaps(table), *self._gaps_in_options(sheet)):
                gaps[len(sheet)][title] = is_gap | gaps[len(sheet)].get(title, False)
        for length, columns in gaps.items():
            sheets = list(dict.fromkeys(sheet for sheet, _ in tables if len(sheet) == length))
            rows = np.flatnonzero(~np.logical_or.reduce(list(columns.values())))
            files = " and ".join(sheet.file for sheet in sheets)
            where = ", ".join(f"{is_gap.sum()} in {title}" for title, is_gap in columns.items() if is_gap.any())
            if not rows.size:
                raise HilbertError(f"every row of {files} has a gap ({where}), so --drop-missing leaves none")
            dropped = f"left out {length - len(rows)} of {counted(length, 'row')}"
            print(f"note: {files}: {dropped}" + (f" for their gaps ({where})" if where else ""), file=sys.stderr)
            self._kept |= dict.fromkeys(sheets if where else (), rows)

    def _gaps_in_options(self, sheet: Sheet) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        for position in _found(sheet, [self._options.by, self._options.dates]):
            distinct, codes = sheet.cells(position)
            yield f"`{sheet.header[position]}`", np.array(list(map(is_missing, distinct)))[codes]

    def _sequence_numbers(self, sheet: Sheet, by: str, together: bool) -> NDArray[np.intp]:
        as_written = sheet.find(by)[0] in _found(sheet, self._options.categories)
        return selections.sequence_numbers(sheet, by, as_written, self._rows(sheet), together)

    def _rows(self, sheet: Sheet) -> NDArray[np.intp]:
        return self._kept[sheet] if sheet in self._kept else np.arange(len(sheet))

    def _finished(self, request: Selection, table: Labelled | DataTable) -> Any:
        sheet, names, shape, dates = request.sheet, request.names, request.parameter.shape, self._options.dates
        if isinstance(table, Labelled) and not request.parameter.is_ragged:
            if shape is None and (names or not selections.is_saved(sheet)):
                selections.refuse_lone_cell(table, sheet, names)
            may_be_scalar = shape == () or (shape is None and not names)
            if may_be_scalar and not isinstance(number := selections.scalar_or(table, sheet, names), Labelled):
                return number
        if sheet in self._kept:
            table = _taken(table, self._kept[sheet])
        index = (
            selections.dates_in(sheet, dates, self._rows(sheet)).as_index if dates and _found(sheet, [dates]) else None
        )
        if request.parameter.is_ragged and isinstance(table, Labelled):
            if self._options.by is None:
                fix = "name the column that tells them apart with --by, or give a JSON list of lists"
                raise HilbertError(f"{request.parameter.name} takes several sequences; {fix}")
            numbers = self._sequence_numbers(sheet, self._options.by, together=False)
            # A position among the regrouped values is no longer a row of the column.
            values = table.values[order := np.argsort(numbers, kind="stable")]
            texts, codes = sheet.cells(sheet.find(self._options.by)[0])
            firsts = codes[self._rows(sheet)][np.unique(numbers, return_index=True)[1]]
            return {
                "values": Labelled(
                    values, table.columns if values.ndim > 1 else None, rows=None if index is None else index[order]
                ),
                "lengths": Labelled(np.bincount(numbers).astype(float), tuple(str(texts[code]) for code in firsts)),
            }
        return table if index is None else table._replace(rows=index)


def _for_fit(request: Selection, headers: Sequence[tuple[str, ...]]) -> Selection:
    """Beside a fit, a whole file of covariates stands for the columns that the fit was given."""
    if request.parameter.kind != "covariates" or request.names:
        return request
    titles = [request.sheet.header[position] for position in request.positions]
    names = [titles[k] for k in fitted_columns(headers, titles)]
    return request._replace(names=names, is_listed=True, is_picked=True) if len(names) < len(titles) else request


def _found(sheet: Sheet, names: Sequence[str | None]) -> list[int]:
    return [position for name in names if name is not None for position in columns_named(sheet.header, name)]


def _gaps(table: Labelled | DataTable) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    if isinstance(table, Labelled):
        columns = list(table.values.reshape(len(table.values), -1).T)
        table = DataTable(columns, (table.name,) if table.name else table.columns if table.values.ndim == 2 else None)
    for k, column in enumerate(table.columns):
        is_gap = column.codes == NO_LEVEL if isinstance(column, Categories) else column != column
        yield f"`{table.titles[k]}`" if table.titles else f"column {k + 1}", is_gap


def _taken(table: Labelled | DataTable, rows: NDArray[np.intp]) -> Labelled | DataTable:
    if isinstance(table, Labelled):
        names = table.columns if table.values.ndim > 1 or not table.columns else tuple(table.columns[k] for k in rows)
        return table._replace(values=table.values[rows], columns=names)
    columns = [occurring(c.levels, c.codes[rows]) if isinstance(c, Categories) else c[rows] for c in table.columns]
    return table._replace(columns=columns)
