"""Passes what a running program reports, its failures, warnings and progress, to whoever made the call."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from hilbert.assembly.tensors import Tensor
from hilbert.errors import HilbertWarning
from hilbert.ir.nodes import CheckFailed, Diagnostic, Node
from hilbert.ir.primitives.table import Destination, Structured, define


class Listener(Protocol):
    """Any of a call's threads may use these."""

    def warn(self, failed: CheckFailed) -> None: ...

    def advance(self, share: float) -> None: ...


LISTENER = contextvars.ContextVar[Listener | None]("listener", default=None)


def verify(check: Node, holds: Any, *details: Any) -> None:
    if not np.all(holds):
        position = np.unravel_index(np.argmin(holds), np.shape(holds))
        values = [float(detail[position] if np.ndim(detail) else detail) for detail in details]
        raise CheckFailed(check, list(map(int, position)), values)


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
    return target.frame.number(1)


def _trace(search: Callable[..., float], shape: tuple[int, ...], *inputs: Any) -> float:
    return search(*inputs)


define(Structured("progress", _progress, _native_progress), Structured("trace", _trace))
