"""Calls a region's machine code."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from hilbert.assembly.frame import Request
from hilbert.ir.nodes import Node, walk
from hilbert.runtime import threads
from hilbert.runtime.native.routines import routine_of
from hilbert.runtime.native.translations import Translation
from hilbert.runtime.regions import Region

# A draft works on copies of the tensors that it overwrites, if they have no more entries than this.
_COPIED_ENTRIES = 2**20
# A kernel does about this many nanoseconds of its own work between polls.
_BETWEEN_POLLS = 10e6


class _Superseded(Exception):
    """Stops a draft, once there is optimised code."""


class NativeKernel:
    def __init__(self, translation: Translation, region: Region, writable: Container[Node], may_draft: bool) -> None:
        self._descriptors, self._mail_size = translation.outputs, translation.mail_size
        self._requests: list[Request] = [threads.poll, *translation.requests]
        self._tensors = [slot for slot, value in enumerate(region.inputs, 1) if value.rank]
        self._spare = [None] * (translation.slots - 1 - len(region.inputs))
        self._overwritten = {k for k, value in enumerate(region.inputs) if value.rank and value in writable}
        self._routine = routine_of(translation.assembly, may_draft)
        self._has_calls = any(node.op in ("call", "callback") for node in walk(region.nodes))

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        if self._routine.is_draft and self._has_calls:
            # A rerun would count twice in other programs' choice of engine, so this draft is never restarted.
            return self._run(inputs, [self._count_poll, *self._requests[1:]])
        if self._routine.is_draft:
            if sum(inputs[k].size for k in self._overwritten) <= _COPIED_ENTRIES:
                with contextlib.suppress(_Superseded):
                    return self._run_draft(inputs)
            self._routine.optimize()
        return self._run(inputs, self._requests)

    def _count_poll(self, frame: list[Any]) -> None:
        threads.poll(frame)
        self._routine.spend(_BETWEEN_POLLS)

    def _run_draft(self, inputs: Sequence[Any]) -> list[Any]:
        """Runs the draft on copies, and abandons it as soon as there is optimised code in which to start again."""
        since = time.perf_counter_ns()

        def poll(frame: list[Any]) -> None:
            nonlocal since
            threads.poll(frame)
            before, since = since, time.perf_counter_ns()
            self._routine.spend(since - before)
            if not self._routine.is_draft:
                raise _Superseded

        copies = [each.copy() if k in self._overwritten else each for k, each in enumerate(inputs)]
        outputs = self._run(copies, [poll, *self._requests[1:]])
        self._routine.spend(time.perf_counter_ns() - since)
        return outputs

    def _run(self, inputs: Sequence[Any], requests: list[Request]) -> list[Any]:
        mailbox = np.empty(self._mail_size)
        frame: list[Any] = [mailbox, *inputs, *self._spare]
        for slot in self._tensors:
            frame[slot] = np.ascontiguousarray(frame[slot], float)
        # This name keeps the code alive, since another thread may replace it in the middle of the run.
        code = self._routine.code
        code.call(frame, requests)
        mail = mailbox.tolist()
        for start, rank, slot in self._descriptors:
            if rank and frame[slot].shape != (shape := tuple(mail[start : start + rank])):
                frame[slot].resize([*map(int, shape)], refcheck=False)
        return [frame[slot] if rank else mail[start] for start, rank, slot in self._descriptors]
