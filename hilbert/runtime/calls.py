"""Runs the calls of one program, and the callbacks that they make."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hilbert.ir.nodes import CheckFailed
from hilbert.ir.primitives.calls import RUN, Call, Callback
from hilbert.ir.primitives.reports import LISTENER, Listener
from hilbert.passes.schedule import Program

Run = Callable[..., Sequence[Any]]


class _Relay(NamedTuple):
    """Passes on what a callee reports, and says which of the caller's names its sizes have."""

    listener: Listener
    call: Call

    def warn(self, failed: CheckFailed) -> None:
        failed.headings = failed.headings or self.call.headings
        self.listener.warn(failed)

    def advance(self, share: float) -> None:
        self.listener.advance(share)


def with_calls(run: Run, runnable: Callable[[Program, bool], Run], on_callback: Callable[[], None]) -> Run:
    """Makes a program's run able to reach other programs. `runnable` is also told whether a program is a callee."""

    def call(attr: Call, operands: Sequence[Any]) -> Sequence[Any]:
        stop, captured = len(attr.callee.block.params), []
        own = operands[:stop]
        for _, count in attr.callbacks:
            captured.append(operands[stop : (stop := stop + count)])

        def call_back(callback: Callback, arguments: Sequence[Any]) -> Sequence[Any]:
            on_callback()
            body = runnable(attr.callbacks[callback.position][0], False)
            return _answer(callback, call, body, *arguments, *captured[callback.position])

        outer = LISTENER.set((listener := LISTENER.get()) and _Relay(listener, attr))
        try:
            return _answer(attr, call_back, runnable(attr.callee, True), *own)
        finally:
            LISTENER.reset(outer)

    return functools.partial(_within, call, run)


def _within(handler: Callable[..., Sequence[Any]], run: Run, *inputs: Any) -> Sequence[Any]:
    outer = RUN.set(handler)
    try:
        return run(*inputs)
    finally:
        RUN.reset(outer)


def _answer(attr: Call | Callback, handler: Callable[..., Sequence[Any]], run: Run, *inputs: Any) -> Sequence[Any]:
    try:
        outputs = _within(handler, run, *inputs)
    except CheckFailed as failed:
        if isinstance(attr, Call) and not failed.callers:
            failed.headings = attr.headings
        failed.callers.append(attr.site)
        raise
    # The node's outputs may be written in place, so none may share memory with an input or another output.
    owned, taken = list[Any]([1.0]), set(map(id, inputs))
    for each in outputs:
        is_shared = isinstance(each, np.ndarray) and (each.base is not None or id(each) in taken)
        owned.append(np.array(each) if is_shared else each)
        taken.add(id(each))
    return owned
