"""Chooses among the versions of one compiled definition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from hilbert import locks
from hilbert.errors import IndeterminateError
from hilbert.ir.nodes import CheckFailed, Complaint
from hilbert.passes.schedule import Program
from hilbert.runtime.stored_programs import Options
from hilbert.runtime.tiers import Engine, Executable


class Versions:
    """Every version takes the same inputs and gives the same outputs. Each is compiled when it is first needed."""

    def __init__(
        self, compiled: Callable[[Options], Program], options: Options, engine: Engine, threads: int | None
    ) -> None:
        self._compiled, self._options, self._engine, self._threads = compiled, options, engine, threads
        self._made: dict[Options, Executable] = {}
        self.inlined = self._version(options)
        self.program = self.inlined.program

    def _version(self, options: Options) -> Executable:
        with locks.compiling():
            if options not in self._made:
                self._made[options] = Executable(self._compiled(options), self._engine, self._threads)
        return self._made[options]

    def run(self, *inputs: Any) -> Sequence[Any]:
        try:
            return self.inlined.run(*inputs)
        except CheckFailed as failed:
            if failed.check.attr_as(Complaint).kind is not IndeterminateError:
                raise
        return self._version(self._options._replace(is_careful=True)).run(*inputs)
