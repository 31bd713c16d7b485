"""Keeps the assembly of each kernel in the cache, with all that Python needs to run it, so it is written only once."""

from __future__ import annotations

import hashlib
import io
import pickle
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hilbert.assembly.frame import Descriptor, Request
from hilbert.ir.nodes import Node
from hilbert.passes.schedule import Program
from hilbert.runtime import cache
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
    """Gives a region's translation, cached under the program's digest, since it refers to nodes by number."""

    def translated() -> Translation:
        translator = translate(region, program, variant, may_draft)
        frame = translator.frame
        return Translation(frame.text(), translator.outputs, frame.mail_size, frame.slots, frame.requests[1:])

    if not program.digest:
        return translated()
    numbers = program.numbers
    inputs = [(numbers.get(each), variant.constants.get(each), each in variant.whole_numbers) for each in region.inputs]
    extent = [numbers.get(each) for each in (*region.nodes, *region.outputs)]
    description = program.digest, translate.__name__, inputs, extent, may_draft, machine.register_entries()
    key = hashlib.sha256(repr(description).encode()).hexdigest()
    if stored := cache.read(key):
        translation: Translation = _Unpickler(stored, program).load()
        return translation
    _Pickler(stream := io.BytesIO(), program).dump(translation := translated())
    cache.write(key, stream.getvalue())
    return translation


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, program: Program) -> None:
        super().__init__(stream)
        self._program = program

    def persistent_id(self, value: object) -> int | None:
        return self._program.numbers.get(value) if isinstance(value, Node) else -1 if value is self._program else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, stored: bytes, program: Program) -> None:
        super().__init__(io.BytesIO(stored))
        self._known = [*program.numbers, program]

    def persistent_load(self, number: int) -> object:
        return self._known[number]
