"""A definition as a Python function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbert import locks
from hilbert.errors import DomainError, HilbertError, ShapeError
from hilbert.frontend.modules.scope import Definition
from hilbert.frontend.syntax import tree
from hilbert.ir.nodes import CheckFailed, Node
from hilbert.python.alignment import absent_column, check_alignment, fitted_headers, labelled_arguments
from hilbert.python.arguments import Argument, Conversion, is_ready
from hilbert.python.axes import Axes, terms_of
from hilbert.python.calls import Layout, Prepared, fingerprint
from hilbert.python.names import hilbert_name, python_name
from hilbert.python.outputs import Outputs
from hilbert.python.reporting import Reporter
from hilbert.python.steps import check_steps, dates_ahead
from hilbert.runtime.stored_programs import program_of
from hilbert.runtime.versions import Versions

if TYPE_CHECKING:
    from hilbert.python.library import Library

_PROGRAMS_KEPT = 64
_SHAPES_KEPT = 256


class Function:
    def __init__(self, library: Library, definition: Definition) -> None:
        self._library, self._hilbert_definition = library, definition
        self.__name__ = self.__qualname__ = python_name(definition.name)
        self.__doc__ = definition.declaration.doc
        self._names = tuple(parameter.name for parameter in definition.parameters)
        self._parameters = {each.name: each for each in definition.parameters}
        self._required = max((k + 1 for k, each in enumerate(definition.parameters) if each.is_required), default=0)
        self._declared = {each.name for each in definition.parameters if each.kind or each.is_ragged}
        self._programs: dict[Hashable, Versions] = {}
        self._prepared: dict[Hashable, Prepared] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            conversion, arguments, tensors, prepared = self._call_of(args, kwargs)
            definition, codebook = self._hilbert_definition, conversion.codebook
            executable, layout = prepared.executable, prepared.layout
            for name in prepared.like_masks:
                conversion.refuse_mask(name)
            with np.errstate(all="ignore"):
                if prepared.doubtful:
                    run = functools.partial(executable.run, *layout.lengths)
                    check_steps(
                        definition, arguments, prepared.doubtful, run, tensors, executable.program.kinds.results
                    )
                if executable.program.may_report:
                    with Reporter(self.__name__) as reporter:
                        outputs = executable.run(*layout.lengths, *tensors)
                    reporter.issue_warnings(layout.headings, codebook.worded if codebook else str)
                else:
                    outputs = executable.run(*layout.lengths, *tensors)
            ahead, levels = (
                functools.partial(dates_ahead, definition, arguments),
                layout.level_note or conversion.level_note,
            )
            return Outputs(executable.program, outputs, tensors, prepared.along, levels, codebook, ahead).to_python()
        except CheckFailed as failed:
            error = failed.error(layout.headings)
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

        _, _, tensors, prepared = self._call_of(args, kwargs)
        inputs = [*prepared.layout.lengths, *tensors]
        return explain(self.__name__, prepared.executable.inlined(), inputs, self._library._engine)

    def _result_axes(self, kwargs: Mapping[str, Any]) -> Axes | None:
        """Gives the names along a plain array, which cannot carry them itself."""
        *_, prepared = self._call_of((), kwargs)
        result = prepared.executable.program.result
        return [prepared.along.get(size) for size in result.shape] if isinstance(result, Node) else None

    def _call_of(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Conversion, dict[str, Argument], list[Any], Prepared]:
        """Reads covariates as the columns of a fit beside them, or else whole if the fit is not applied to them."""
        names: Sequence[str] = self._names
        if kwargs or not self._required <= len(args) <= len(names):
            definition = self._hilbert_definition
            names = definition.match([*[None] * len(args), *map(hilbert_name, kwargs)], definition.declaration.span)
        values = dict(zip(names, (*args, *kwargs.values()), strict=False))
        are_ready = all(map(is_ready, values.values())) and self._declared.isdisjoint(values)
        for picks_columns in (True, False):
            conversion, tensors = Conversion(values, picks_columns), list[Any]()
            arguments = values if are_ready else conversion.arguments(self._parameters)
            prepared = self._prepared.get(key := fingerprint(arguments, tensors))
            # Indexes are no part of the key, so they are checked every time.
            if prepared is None or prepared.layout.has_indexes:
                check_alignment(self._hilbert_definition, arguments)
            if (prepared := prepared or self._prepare(key, arguments)).is_picked_rightly:
                return conversion, arguments, tensors, prepared
        raise ShapeError(f"{self.__name__} does not apply its fit to the table of covariates, so name their columns")

    def _prepare(self, key: Hashable, arguments: dict[str, Argument]) -> Prepared:
        layout, library = Layout(self._hilbert_definition, arguments), self._library
        with locks.compiling():
            if (executable := self._programs.get(layout.pattern)) is None:
                compiled = functools.partial(program_of, self._hilbert_definition, layout.outlines, layout.sizes)
                executable = Versions(compiled, library._optimize, library._engine, library._threads)
                _keep(self._programs, layout.pattern, executable, _PROGRAMS_KEPT)
            _keep(self._prepared, key, prepared := Prepared(layout, executable), _SHAPES_KEPT)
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
