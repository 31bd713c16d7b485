"""Makes a kernel's requests of Python: to report a failed check, or to run a primitive that has no native form."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hilbert.assembly.frame import Descriptor, Frame, Request
from hilbert.assembly.registers import Register
from hilbert.assembly.tensors import Tensor, every_entry, every_index, is_small
from hilbert.errors import HilbertWarning
from hilbert.ir.nodes import CheckFailed, Diagnostic, Node
from hilbert.ir.primitives import PRIMITIVES, Entrywise
from hilbert.ir.primitives.reports import catch

_Function = Callable[[list[Any]], Sequence[Any]]


def check(frame: Frame, node: Node, condition: Tensor, details: Sequence[Tensor]) -> None:
    if condition.sizes:
        return _check_entries(frame, node, condition, details)
    holds = condition.at(())
    if holds.known is None or not abs(holds.known) > 0:
        with frame.when(~holds.truth(), rarely=True):
            _report(frame, node, [detail.at(()) for detail in details])


def _check_entries(frame: Frame, node: Node, condition: Tensor, details: Sequence[Tensor]) -> None:
    """Tests the entries in lanes. Only a failure goes through them one by one, to find the first."""
    failed, passed = frame.fresh("failed"), frame.fresh("passed")
    flat = (not is_small(condition.sizes) and condition.flattened()) or condition
    for index in every_index(frame, flat.sizes):
        frame.jump_if((~flat.at(index).truth()).any(), failed, rarely=True)
    frame.jump(passed)
    frame.label(failed)
    for at in every_entry(frame, condition.sizes, math.inf):
        with frame.when(~condition.at(at).truth()):
            _report(frame, node, [*at, *(each.at(at if each.sizes else ()) for each in details)])
    frame.enter(passed)


def _report(frame: Frame, node: Node, numbers: Sequence[Register]) -> None:
    diagnostic = node.attr_as(Diagnostic)
    is_caught = bool(frame.handlers) and diagnostic.is_caught
    if not is_caught or diagnostic.kind is HilbertWarning:
        frame.post(numbers)
        frame.ask(functools.partial(_fail, node))
    frame.escape(frame.handlers[-1] if is_caught else "leave")


def _fail(node: Node, frame: list[Any]) -> None:
    rank, mail = node.args[0].rank, frame[0].tolist()
    failed = CheckFailed(node, list(map(int, mail[:rank])), mail[rank : rank + len(node.args) - 1])
    if node.attr_as(Diagnostic).kind is not HilbertWarning:
        raise failed
    catch(failed)


def call_numpy(frame: Frame, node: Node, operands: Sequence[Tensor], sizes: Sequence[Tensor]) -> list[int]:
    """Has Python run the node's NumPy form, and gives the slots of the frame that then hold its values."""
    return call_python(frame, functools.partial(_numpy_form, node), [*sizes, *operands], len(node.values))


def call_python(frame: Frame, function: _Function, operands: Sequence[Tensor], results: int) -> list[int]:
    slots = [frame.new_slot() for _ in range(results)]
    request = functools.partial(_run, function, frame.send(operands), slots)
    if frame.handlers:
        has_failed = frame.load(frame.ask(functools.partial(_attempt, request)))
        frame.jump_if(has_failed.truth(), frame.handlers[-1], rarely=True)
    else:
        frame.ask(request)
    return slots


def _attempt(request: Request, frame: list[Any]) -> None:
    """Runs a request inside an attempt, and leaves 1 in the mailbox if a check failed in it."""
    try:
        request(frame)
        frame[0][0] = 0
    except CheckFailed as failed:
        catch(failed)
        frame[0][0] = 1


def _numpy_form(node: Node, values: list[Any]) -> Sequence[Any]:
    primitive = PRIMITIVES[node.op]
    assert primitive.numpy is not None
    if isinstance(primitive, Entrywise):
        result = primitive.numpy(*values[node.rank :])
    else:
        result = primitive.numpy(node.attr, tuple(map(int, values[: node.rank])), *values[node.rank :])
    return [result] if node.outputs is None else list(result)


def _run(function: _Function, descriptors: Sequence[Descriptor], slots: Sequence[int], frame: list[Any]) -> None:
    for slot, value in zip(slots, function(_opened(descriptors, frame)), strict=True):
        frame[slot] = np.asarray(value, float, order="C")


def _opened(descriptors: Sequence[Descriptor], frame: list[Any]) -> list[Any]:
    """Gives the values that a kernel has sent. A tensor is a view of the start of its array."""
    mail = frame[0].tolist()
    return [
        np.ndarray([*map(int, mail[start : start + rank])], float, frame[slot]) if rank else mail[start]
        for start, rank, slot in descriptors
    ]
