"""Keeps what is derived from a stored program in the cache too, such as its Python and the assembly of its kernels."""

from __future__ import annotations

import hashlib
import io
import pickle
from collections.abc import Callable
from typing import TypeVar

from hilbert.ir.nodes import Node
from hilbert.passes.schedule import Program
from hilbert.runtime import cache

T = TypeVar("T")


def derived(program: Program, description: object, make: Callable[[], T]) -> T:
    """Gives what `make` does. Its nodes are stored by their numbers, so they come back as the program's own."""
    if not program.digest:
        return make()
    if stored := cache.read(key := hashlib.sha256(repr((program.digest, description)).encode()).hexdigest()):
        found: T = _Unpickler(stored, program).load()
        return found
    _Pickler(stream := io.BytesIO(), program).dump(made := make())
    cache.write(key, stream.getvalue())
    return made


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
