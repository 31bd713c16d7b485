"""Chooses among the versions of one compiled definition.

The first keeps its calls, which is quick to compile. Once their trips through Python have cost enough, it gives way to
one with every call inlined. One that asks `_isHot` gives way to another after much long data. Each has fallbacks, for
the data on which a shortcut or a derivative comes out as NaN.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from hilbert import locks
from hilbert.errors import HilbertError, IndeterminateError, ShortcutError
from hilbert.ir.nodes import CheckFailed, Diagnostic
from hilbert.ir.options import Options
from hilbert.passes.schedule import Program
from hilbert.runtime.calls import Run, with_calls
from hilbert.runtime.estimates import compiling_time
from hilbert.runtime.tiers import REPEATS, Engine, Executable, Use

# One callback loses this many nanoseconds on its way through Python.
_PER_CALLBACK = 40e3
# A callback that runs at all is expected to run this many times.
_RUNS_OF_A_CALLBACK = 12
# Data of this many entries is long, and this many entries of it in all are worth a hot version.
_LONG, _ENTRIES_WHEN_HOT = 2**15, 2**24
# A call that meets one of these failures starts again, with these options.
_FALLBACKS: dict[type, dict[str, bool]] = {
    ShortcutError: {"takes_shortcuts": False},
    IndeterminateError: {"takes_shortcuts": False, "is_careful": True},
}


class _WorthInlining(Exception):
    """Stops a call that has made so many callbacks that it had better start again without them."""


class Versions:
    """Every version takes the same inputs and gives the same outputs. Each is compiled when it is first needed."""

    def __init__(
        self, compiled: Callable[[Options], Program], optimize: bool, engine: Engine, threads: int | None
    ) -> None:
        self._compiled, self._engine, self._threads = functools.cache(compiled), engine, threads
        keeps_calls = optimize and engine != "native"
        self._options = Options(optimize, keeps_calls=keeps_calls, keeps_asked=optimize, takes_shortcuts=optimize)
        self.program = self._compiled(self._options)
        # A callee for all sizes is one kernel from the start, and so is all the rest if it takes definitions.
        self._is_steady = any(each.is_for_all_sizes and each.has_callbacks for each in self.program.callees)
        self._executables: dict[Program, Executable] = {}
        # These are the time lost in callbacks so far, and what it was when the latest call began.
        self._lost = self._lost_before = 0.0
        self._calls = self._entries = 0
        self._inlining = sum(compiling_time(each.block.nodes) for each in self.program.parts if self.program.callees)
        self._version = functools.cache(self._new_version)

    def run(self, *inputs: Any) -> Sequence[Any]:
        self._calls, self._lost_before = self._calls + 1, self._lost
        if self.program.has_hot_version and not self._options.is_hot:
            self._heat(sum(getattr(each, "size", 0) for each in inputs))
        if self._lost and self._options.keeps_calls and self._lost * REPEATS > self._inlining:
            self._inline()
        try:
            return self._run(self._options, inputs)
        except _WorthInlining:
            self._inline()
        return self.run(*inputs)

    def _run(self, options: Options, inputs: Sequence[Any]) -> Sequence[Any]:
        try:
            return self._version(options)(*inputs)
        except CheckFailed as failed:
            fallback = options._replace(**_FALLBACKS.get(failed.check.attr_as(Diagnostic).kind, {}))
            if fallback == options:
                raise
        return self._run(fallback, inputs)

    def inlined(self) -> Program:
        options = self._options._replace(keeps_calls=False, keeps_asked=False)
        return self._compiled(options) if self.program.callees else self.program

    def _change(self, **changes: bool) -> None:
        self._version(options := self._options._replace(**changes))
        self._options = options

    def _heat(self, entries: int) -> None:
        if entries >= _LONG and not self._is_steady:
            if self._engine == "native" or self._entries >= _ENTRIES_WHEN_HOT:
                self._change(is_hot=True)
            self._entries += entries

    def _inline(self) -> None:
        try:
            self._change(keeps_calls=False)
        except HilbertError:
            # Written out, it is past one of the limits, so it keeps its calls.
            self._inlining = math.inf

    def _on_callback(self) -> None:
        if self._engine == "auto" and not self._is_steady:
            self._lost += _PER_CALLBACK
            # Starting again also wastes what the call has done, so it has to earn twice as much.
            if self._lost - self._lost_before > 2 * self._inlining:
                raise _WorthInlining

    def _new_version(self, options: Options) -> Run:
        with locks.compiling():
            has_proved_hot = options.is_hot or (self._lost and not options.keeps_calls)
            return self._runnable(self._compiled(options), math.inf if has_proved_hot else 1)

    def _part(self, program: Program, is_callee: bool) -> Run:
        return self._runnable(program, 1 if is_callee else _RUNS_OF_A_CALLBACK, is_callee)

    def _runnable(self, program: Program, runs: float, is_callee: bool = False) -> Run:
        if program not in self._executables:
            with locks.compiling():
                is_steady = self._is_steady or program.is_for_all_sizes
                # On several threads the order of the callbacks would vary, and with it their choice of engine.
                threads = 1 if is_callee and not is_steady else self._threads
                use = Use(lambda: self._calls, runs, is_callee, is_steady)
                executable = Executable(program, self._engine, threads, use)
                if program.callees:
                    executable.run = with_calls(executable.run, self._part, self._on_callback)
                self._executables.setdefault(program, executable)
        return self._executables[program].run
