"""Compiles one text of assembly: to a quick draft at first, and to optimised code once that has run for long.

The two give the same bits. So, unlike the choice of engine, the choice between them may go by the clock and the cache.
"""

from __future__ import annotations

import atexit
import contextlib
import math
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from hilbert import locks
from hilbert.ir.primitives.calls import RUN
from hilbert.runtime.native import machine
from hilbert.runtime.native.machine import DRAFT, OPTIMIZED, MachineCode

# Optimising takes this many nanoseconds, and this many more for each line.
_OPTIMIZING, _OPTIMIZING_LINE = 10e6, 75e3
# A draft is replaced once it has run for a share of that time, while the calls go on. Where the wait is short and the
# runs are not, it is replaced sooner, and the call waits.
_SHARE, _SHARE_IF_WAITING = 1 / 8, 1 / 32
_SHORT_WAIT, _SHORT_RUN = 300e6, 0.3e6

_routines: weakref.WeakValueDictionary[str, Routine] = weakref.WeakValueDictionary()
_exiting = threading.Event()


class Routine:
    def __init__(self, assembly: str, level: int) -> None:
        self._assembly, self._optimizer = assembly, threading.Thread()
        cost = _OPTIMIZING + _OPTIMIZING_LINE * assembly.count("\n")
        self._is_quick, self._patience = cost <= _SHORT_WAIT, cost
        code = machine.cached(assembly, OPTIMIZED) or (machine.cached(assembly, DRAFT) if level == DRAFT else None)
        self.code = code or _interruptibly(lambda: machine.compiled(assembly, level))

    @property
    def is_draft(self) -> bool:
        return self.code.level == DRAFT

    def optimize(self) -> None:
        """Waits for the optimised code."""
        if self.is_draft:
            _interruptibly(self._optimized)

    def spend(self, nanoseconds: float) -> None:
        """Notes time spent in the draft. A program that makes calls is itself a first version, and never waits."""
        waits = self._is_quick and nanoseconds > _SHORT_RUN and not RUN.get(None)
        self._patience -= nanoseconds / (_SHARE_IF_WAITING if waits else _SHARE)
        if self._patience > 0 or not self.is_draft:
            return
        if waits:
            self.optimize()
        elif not self._optimizer.is_alive():  # After a fork, the child has no such thread.
            self._optimizer = _in_thread(locks.BACKGROUND, lambda: _exiting.is_set() or self._optimized())

    def _optimized(self) -> MachineCode:
        if self.is_draft:
            # Where no more memory may be made executable, the draft has to do.
            self._patience = math.inf
            with contextlib.suppress(OSError):
                self.code = machine.cached(self._assembly, OPTIMIZED) or machine.compiled(self._assembly, OPTIMIZED)
        return self.code


def routine_of(assembly: str, may_draft: bool) -> Routine:
    """Gives the routine for this assembly. Regions with the same text share one."""
    routine = _routines.get(assembly) or Routine(assembly, DRAFT if may_draft else OPTIMIZED)
    _routines[assembly] = routine
    if not may_draft:
        routine.optimize()
    return routine


def _in_thread(lock: AbstractContextManager[object], work: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        with lock:
            work()

    thread = threading.Thread(target=run, name="hilbert-llvm", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # Python is shutting down, or has no thread to spare.
        run()
    return thread


def _interruptibly(work: Callable[[], MachineCode]) -> MachineCode:
    """Runs LLVM's work in a thread of its own, which leaves this one free to answer Ctrl-C."""
    outcome = Future[MachineCode]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = _in_thread(locks.FOREGROUND, run)
    while thread.is_alive():
        thread.join(locks.SIGNAL_SECONDS)
    return outcome.result()


@atexit.register
def _let_llvm_finish() -> None:
    """Waits for LLVM before its tables are freed at exit. After Ctrl-C there is no need: Python dies by the signal."""
    _exiting.set()
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        locks.wait_for_llvm()
