"""Runs the calls of one program, and the callbacks that they make."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hilbert.ir.nodes import CheckFailed
from hilbert.ir.primitives.calls import RUN, Call, Callback
from hilbert.passes.schedule import Program

Run = Callable[..., Sequence[Any]]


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

        return _answer(attr, call_back, runnable(attr.callee, True), *own)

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
    # The node's outputs may be written in place, so none may share memory with an input.
    return 1.0, *[np.array(each) if isinstance(each, np.ndarray) else each for each in outputs]
