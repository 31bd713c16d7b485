"""Gives the assembly of a kernel, with all that Python needs to run it. It is written only once, and then cached."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.assembly.frame import Descriptor, Request
from hilbert.passes.schedule import Program
from hilbert.runtime.derived import derived
from hilbert.runtime.native import machine
from hilbert.runtime.native.translator import Translator
from hilbert.runtime.regions import Region, Variant


class Translation(NamedTuple):
    assembly: str
    outputs: Sequence[Descriptor]
    mail_size: int
    slots: int
    # The first request of every kernel is the poll, which is left out here.
    requests: Sequence[Request]


def translation_of(
    translate: Callable[[Region, Program, Variant, bool], Translator],
    region: Region,
    program: Program,
    variant: Variant,
    may_draft: bool,
) -> Translation:
    def translated() -> Translation:
        translator = translate(region, program, variant, may_draft)
        frame = translator.frame
        return Translation(frame.text(), translator.outputs, frame.mail_size, frame.slots, frame.requests[1:])

    numbers = program.numbers
    inputs = [(numbers.get(each), variant.constants.get(each), each in variant.whole_numbers) for each in region.inputs]
    extent = [numbers.get(each) for each in (*region.nodes, *region.outputs)]
    return derived(program, (translate.__name__, inputs, extent, may_draft, machine.register_entries()), translated)
