"""The native engine: a region becomes LLVM assembly, and llvmlite makes that machine code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hilbert.engines.native.machine import MachineCode
from hilbert.engines.native.recursion import FrameTooLarge, RecursiveTranslator
from hilbert.engines.regions import Region
from hilbert.ir import Node
from hilbert.schedule import Program


class NativeKernel:
    def __init__(self, region: Region, program: Program, sizes: Mapping[Node, float]) -> None:
        translator = RecursiveTranslator(region, program, sizes)
        frame = translator.frame
        self._descriptors, self._requests, self._mail_size = translator.outputs, frame.requests, frame.mail_size
        self._tensors = [slot for slot, value in enumerate(region.inputs, 1) if value.rank]
        self._spare = [None] * (frame.slots - 1 - len(region.inputs))
        self._machine = MachineCode(frame.text())

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        mailbox = np.empty(self._mail_size)
        frame: list[Any] = [mailbox, *inputs, *self._spare]
        for slot in self._tensors:
            frame[slot] = np.ascontiguousarray(frame[slot], float)
        self._machine.call(frame, self._requests)
        mail, outputs = mailbox.tolist(), []
        for descriptor in self._descriptors:
            if not descriptor.rank:
                outputs.append(mail[descriptor.start])
                continue
            array, shape = frame[descriptor.slot], descriptor.shape(mail)
            if array.shape != shape:
                array.resize(shape, refcheck=False)
            outputs.append(array)
        return outputs


def compile_kernel(region: Region, program: Program, sizes: Mapping[Node, float]) -> NativeKernel | None:
    """`sizes` are compiled in as constants. None means that the region has to stay in NumPy."""
    try:
        return NativeKernel(region, program, sizes)
    except FrameTooLarge:
        return None
