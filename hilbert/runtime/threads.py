"""Shares the turns of an independent loop among threads.

Every thread runs the same kernel on the same tables, and claims blocks of turns, in rising order, until none is left.
No turn depends on who runs it. So the number of threads, and the clock that says when to call them in, change no bit.
"""

from __future__ import annotations

import contextlib
import contextvars
import math
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert import limits, locks
from hilbert.errors import HilbertError
from hilbert.ir.nodes import CheckFailed

# This many nanoseconds of work are worth waking a thread for.
WORTH_A_THREAD = 100e3
_BLOCKS_PER_THREAD = 32

# It takes the loop's inputs, an array of the next free position and the block length, and one to note its block in.
SharedRun = Callable[[Sequence[Any], Any, Any], object]


class _Role(NamedTuple):
    """Says how many threads this one may spread its work over, and what it does when a kernel polls."""

    threads: int = 1
    poll: Callable[[], None] = lambda: None


_role = contextvars.ContextVar("role", default=_Role())  # noqa: B039


class _Cancelled(Exception):
    """Stops a thread whose results nobody will see."""


def thread_count(asked: int | None) -> int:
    if asked is not None:
        return _checked("threads", asked)
    if setting := os.environ.get("HILBERT_THREADS", "").strip():
        return _checked("HILBERT_THREADS", int(setting) if setting.isdecimal() and len(setting) < 10 else setting)
    return min(*limits.core_caps(), limits.THREADS)


def _checked(name: str, count: object) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not 1 <= count <= limits.THREADS:
        raise HilbertError(f"{name} is a whole number from 1 to {limits.THREADS}, not {count!r}")
    return int(count)


def with_threads(threads: int, run: Callable[..., Sequence[Any]]) -> Callable[..., Sequence[Any]]:
    role = _Role(threads)

    def run_in_role(*inputs: Any) -> Sequence[Any]:
        outer = _role.set(role)
        try:
            return run(*inputs)
        finally:
            _role.reset(outer)

    return run_in_role


def poll(frame: list[Any]) -> None:
    _role.get().poll()


class Team:
    """Runs a loop once, on several threads. The caller works too, and waits only for helpers that have begun."""

    def __init__(self, kernel: SharedRun, inputs: Sequence[Any], count: float) -> None:
        self._kernel, self._inputs, self._count, self._outer = kernel, inputs, count, _role.get()
        self._threads = max(min(self._outer.threads, int(count - inputs[0])), 1)
        self._claims = np.array([inputs[0], max(count // (self._threads * _BLOCKS_PER_THREAD), 1)], float)
        self._changed, self._busy, self._invited, self._is_over = threading.Condition(), 0, 0, False
        # These are the earliest block that has failed so far, and its error.
        self._failed_at, self._error = math.inf, BaseException()
        self.nanoseconds = 0

    def run(self, expected_nanoseconds: float) -> None:
        try:
            self._invite(int(min(expected_nanoseconds / WORTH_A_THREAD, self._threads)) - 1)
            contextvars.copy_context().run(self._work)
            self._wait()
        except BaseException as interruption:
            self._fail(-math.inf, interruption)
            self._wait()
        if self._failed_at < math.inf:
            raise self._error

    def _invite(self, helpers: int) -> None:
        if helpers > self._invited:
            with self._changed:
                more, self._invited = helpers - self._invited, max(helpers, self._invited)
            _pool.offer([contextvars.copy_context() for _ in range(more)], self._help, self._outer.threads - 1)

    def _help(self) -> None:
        with self._changed:
            if self._is_over:
                return
            self._busy += 1
        try:
            self._work()
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify()

    def _work(self) -> None:
        block, start = np.array([-1.0]), time.perf_counter_ns()

        def poll() -> None:
            self._outer.poll()
            if block[0] > self._failed_at:
                raise _Cancelled
            self._invite(self._threads - 1)

        # Loops inside this one may have the threads that it has no turns for.
        _role.set(_Role(self._outer.threads // self._threads, poll))
        try:
            self._kernel(self._inputs, self._claims, block)
        except (CheckFailed, HilbertError, MemoryError, _Cancelled) as error:
            self._fail(block[0], error)
        except Exception as error:
            # What a signal handler raises, a timeout for instance, cannot wait for the turns before.
            self._fail(-math.inf, error)
        self.nanoseconds += time.perf_counter_ns() - start

    def _fail(self, block: float, error: BaseException) -> None:
        """Records an error and stops new claims. Earlier blocks go on, since one of them may fail too."""
        with self._changed:
            self._claims[0] = self._count
            if block < self._failed_at:
                self._failed_at, self._error = block, error

    def _wait(self) -> None:
        with self._changed:
            self._is_over = True
            while self._busy:
                self._changed.wait(locks.SIGNAL_SECONDS)


class _Pool:
    """Keeps threads that wait for work. They are daemons, so they outlast every caller and hold up no exit."""

    def __init__(self) -> None:
        self._offers = queue.SimpleQueue[tuple[contextvars.Context, Callable[[], None]]]()
        self._size = 0

    def offer(self, contexts: Sequence[contextvars.Context], work: Callable[[], None], threads: int) -> None:
        # Python may be shutting down, or have no thread to spare. The caller then does more of the work.
        with contextlib.suppress(RuntimeError):
            while self._size < threads:
                threading.Thread(target=self._serve, name="hilbert-worker", daemon=True).start()
                self._size += 1
        for context in contexts[: self._size]:
            self._offers.put((context, work))

    def _serve(self) -> None:
        while True:
            contextvars.Context.run(*self._offers.get())


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.__init__)  # type: ignore[misc]
