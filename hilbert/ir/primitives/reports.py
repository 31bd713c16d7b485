"""Passes what a running program reports, its warnings and its progress, to whoever made the call."""

from __future__ import annotations

import contextvars
from typing import Any, Protocol

from hilbert.assembly.registers import REAL
from hilbert.assembly.tensors import Tensor, scalar
from hilbert.errors import HilbertWarning
from hilbert.ir.nodes import CheckFailed, Diagnostic
from hilbert.ir.primitives.table import Destination, Structured, define


class Listener(Protocol):
    """Any of a call's threads may use these."""

    def warn(self, failed: CheckFailed) -> None: ...

    def advance(self, share: float) -> None: ...


LISTENER = contextvars.ContextVar[Listener | None]("listener", default=None)


def catch(failed: CheckFailed) -> None:
    """Handles a failure that has reached an attempt, and raises it again if it is to stop the call."""
    diagnostic = failed.check.attr_as(Diagnostic)
    if not diagnostic.is_caught:
        raise failed
    if diagnostic.kind is HilbertWarning and (listener := LISTENER.get()):
        listener.warn(failed.with_traceback(None))


def _progress(attr: None, shape: tuple[int, ...], share: Any, *values: Any) -> float:
    if listener := LISTENER.get():
        listener.advance(float(share))
    return 1.0


def _posted_progress(frame: list[Any]) -> None:
    _progress(None, (), frame[0][0])


def _native_progress(target: Destination[None], share: Tensor, *values: Tensor) -> Tensor:
    target.frame.post([share.at(())])
    target.frame.ask(_posted_progress)
    return scalar(target.frame.constant(1, REAL))


define(Structured("progress", _progress, _native_progress))
