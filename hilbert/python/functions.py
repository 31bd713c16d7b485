"""A definition as a Python function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from hilbert import locks
from hilbert.errors import DomainError, HilbertError, ShapeError
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import CheckFailed, Headings, Node
from hilbert.python.alignment import absent_column, check_alignment, check_positions, fitted_headers, labelled_arguments
from hilbert.python.arguments import Argument, Conversion, is_ready
from hilbert.python.axes import Axes, Coordinates, Names, terms_of
from hilbert.python.calls import Layout, fingerprint
from hilbert.python.dates import Dates
from hilbert.python.labels import Codebook
from hilbert.python.names import hilbert_name, python_name
from hilbert.python.outputs import Outputs
from hilbert.python.reporting import Reporter
from hilbert.python.results import LEVEL_NAMES, Result
from hilbert.python.steps import check_steps, dates_ahead
from hilbert.python.tensors import Labelled
from hilbert.runtime.stored_programs import program_of
from hilbert.runtime.tiers import Engine
from hilbert.runtime.versions import Versions

_PROGRAMS_KEPT = 64
_SHAPES_KEPT = 256


class Owner(Protocol):
    """The library that a function belongs to, with the options that it was loaded with."""

    _optimize: bool
    _engine: Engine
    _threads: int | None


class Prepared(NamedTuple):
    """All that calls with the same shapes share."""

    executable: Versions
    lengths: Sequence[float]
    along: Mapping[Node, Names]
    level_notes: Mapping[str, str]
    headings: Headings
    # The dates that are no consecutive steps, though the program takes them as such, unless `lengths` parts them.
    doubtful: Mapping[Dates, bool]
    # This is false if columns were picked to match a fit, but the program does not apply the fit to them.
    is_picked_rightly: bool


class Function:
    def __init__(self, library: Owner, definition: Definition) -> None:
        self._library, self._hilbert_definition = library, definition
        self.__name__ = self.__qualname__ = python_name(definition.name)
        self.__doc__ = definition.declaration.doc
        self._names = tuple(parameter.name for parameter in definition.parameters)
        self._parameters = {each.name: each for each in definition.parameters}
        self._required = max((k + 1 for k, each in enumerate(definition.parameters) if each.is_required), default=0)
        self._needed = {each.name for each in definition.parameters if each.is_required}
        self._declared = {each.name for each in definition.parameters if each.kind or each.is_ragged}
        self._programs: dict[Hashable, Versions] = {}
        self._prepared: dict[Hashable, Prepared] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        try:
            arguments, codebook, prepared = self._call_of(args, kwargs, tensors)
            executable, lengths, along, level_notes, headings, doubtful, _ = prepared
            for index, size in executable.program.kinds.indexes:
                positions = tensors[index - len(lengths)]
                check_positions(positions, lengths[size], self._as_passed(positions, arguments, args, kwargs))
            with np.errstate(all="ignore"):
                if doubtful:
                    run = functools.partial(executable.run, *lengths)
                    check_steps(
                        self._hilbert_definition, arguments, doubtful, run, tensors, executable.program.kinds.results
                    )
                if executable.program.may_report:
                    outputs = (reporter := Reporter(self.__name__)).run(executable.run, *lengths, *tensors)
                    reporter.issue_warnings(headings, codebook.worded if codebook else str)
                else:
                    outputs = executable.run(*lengths, *tensors)
            ahead = functools.partial(dates_ahead, self._hilbert_definition, arguments)
            for each in (*args, *kwargs.values()):
                # What is made from an earlier result remembers its levels too.
                if not level_notes and isinstance(each, Result) and LEVEL_NAMES in each._notes:
                    level_notes = {LEVEL_NAMES: each._notes[LEVEL_NAMES]}
            return Outputs(executable.program, outputs, tensors, along, level_notes, codebook, ahead).to_python()
        except CheckFailed as failed:
            error = failed.error(headings)
            if isinstance(error, ShapeError):
                for name, table in labelled_arguments(arguments).items():
                    titles = terms_of(table.columns or ()) if name in self._declared else ()
                    if absent := absent_column(name, titles, fitted_headers(arguments)):
                        error = ShapeError(absent)
            if codebook:
                error.args = (error.message,) = (codebook.worded(error.message),)
        except MemoryError:
            error = DomainError(f"{self.__name__} ran out of memory", self._hilbert_definition.declaration.span)
        except HilbertError as mistake:
            error = mistake
        # The place in the Hilbert source is the traceback that matters.
        raise error.with_traceback(None) from None

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Says how this call would run, without running it: loops, contractions, rewrites, memory and code."""
        from hilbert.python.explaining import explain

        tensors: list[Any] = []
        executable, lengths, *_ = self._call_of(args, kwargs, tensors)[2]
        return explain(self.__name__, executable.inlined(), [*lengths, *tensors], self._library._engine)

    def _result_axes(self, kwargs: Mapping[str, Any]) -> Axes | None:
        """The names along a plain array, which cannot carry them itself. A vector called `times` heads its own axis."""
        times: Any = self._call_of((), kwargs, [])[0].get("times")
        if np.ndim(times := getattr(times, "values", times)) == 1:
            kwargs = {**kwargs, "times": Labelled(times, kept=[Coordinates("times", tuple(times.tolist()))])}
        executable, _, along, *_ = self._call_of((), kwargs, [])[2]
        result = executable.program.result
        return [along.get(size) for size in result.shape] if isinstance(result, Node) else None

    def _as_passed(
        self, tensor: Any, arguments: Mapping[str, Argument], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Iterator[Any]:
        """Yields the caller's own value for the argument that holds this tensor, unless that is declared as levels."""
        for name, value in (*zip(self._names, args, strict=False), *((hilbert_name(k), v) for k, v in kwargs.items())):
            fingerprint(arguments.get(name, 0.0), held := list[Any]())
            if any(each is tensor for each in held) and not self._parameters[name].levels:
                yield value

    def _call_of(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], tensors: list[Any]
    ) -> tuple[dict[str, Argument], Codebook | None, Prepared]:
        """Reads covariates as the columns of a fit beside them, or else whole if the fit is not applied to them."""
        for picks_columns in (True, False):
            arguments, codebook = self._bind(args, kwargs, picks_columns)
            if (prepared := self._prepare(arguments, tensors)).is_picked_rightly:
                return arguments, codebook, prepared
            tensors.clear()
        raise ShapeError(f"{self.__name__} does not apply its fit to the table of covariates, so name their columns")

    def _bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], picks_columns: bool
    ) -> tuple[dict[str, Argument], Codebook | None]:
        names: Sequence[str] = self._names
        if kwargs or not self._required <= len(args) <= len(names):
            definition = self._hilbert_definition
            names = definition.match([*[None] * len(args), *map(hilbert_name, kwargs)], definition.declaration.span)
        values = dict(zip(names, (*args, *kwargs.values()), strict=False))
        if all(map(is_ready, values.values())) and self._declared.isdisjoint(values):
            return values, None
        conversion = Conversion(
            {name: each for name, each in values.items() if each is not None or name in self._needed}, picks_columns
        )
        return conversion.arguments(self._parameters), conversion.codebook

    def _prepare(self, arguments: dict[str, Argument], tensors: list[Any]) -> Prepared:
        key = fingerprint(arguments, tensors)
        if prepared := self._prepared.get(key):
            return prepared
        if labelled := labelled_arguments(arguments):
            check_alignment(self._hilbert_definition, arguments)
        if any(each.rows is not None for each in labelled.values()):
            # Indexes are no part of the key, so such calls are filed under another, and are checked every time.
            key = (key,)
            if prepared := self._prepared.get(key):
                return prepared
        layout = Layout(self._hilbert_definition, arguments)
        with locks.compiling():
            executable = self._programs.get(layout.pattern)
            if executable is None:
                library = self._library
                compiled = functools.partial(program_of, self._hilbert_definition, layout.outlines, layout.sizes)
                executable = Versions(compiled, library._optimize, library._engine, library._threads)
                _keep(self._programs, layout.pattern, executable, _PROGRAMS_KEPT)
            program = executable.program
            doubtful = layout.doubtful(program)
            names = layout.names_along(program), layout.level_notes(), layout.headings()
            prepared = Prepared(executable, layout.lengths, *names, doubtful, layout.is_picked_rightly(program))
            _keep(self._prepared, key, prepared, _SHAPES_KEPT)
        return prepared

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [
            inspect.Parameter(python_name(each.name), kind, default=_shown_default(each))
            for each in self._hilbert_definition.parameters
        ]
        # Hilbert lets a parameter without a default follow one that has one.
        return inspect.Signature(parameters, __validate_parameters__=False)

    def __repr__(self) -> str:
        return f"<hilbert function {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._library, self.__name__)


class _WorkedOut:
    """Stands in a signature for a default that is a formula."""

    def __repr__(self) -> str:
        return "..."


def _shown_default(parameter: tree.Parameter) -> object:
    if (default := parameter.default) is None:
        return inspect.Parameter.empty if parameter.is_required else None
    return default.value if isinstance(default, tree.Number) else _WorkedOut()


def _keep(cache: dict[Hashable, Any], key: Hashable, value: Any, most: int) -> None:
    if len(cache) >= most:
        del cache[next(iter(cache))]
    cache[key] = value
