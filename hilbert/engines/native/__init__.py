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


class Kernel:
    def __init__(self, region: Region, program: Program, sizes: Mapping[Node, float]) -> None:
        translator = RecursiveTranslator(region, program, sizes)
        frame = translator.frame
        self._parcels, self._requests, self._mail_size = translator.outputs, frame.requests, frame.mail_size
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
        for parcel in self._parcels:
            if not parcel.rank:
                outputs.append(mail[parcel.start])
                continue
            array, shape = frame[parcel.slot], parcel.shape(mail)
            if array.shape != shape:
                array.resize(shape, refcheck=False)
            outputs.append(array)
        return outputs


def compile_kernel(region: Region, program: Program, sizes: Mapping[Node, float]) -> Kernel | None:
    """`sizes` are compiled in as constants. None means that the region has to stay in NumPy."""
    try:
        return Kernel(region, program, sizes)
    except FrameTooLarge:
        return None
