"""Keeps compiled programs in the cache, under a hash of the compiler, the sources and the outline of the arguments."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbert import limits
from hilbert.errors import HilbertError
from hilbert.frontend.lowering import Fields, Outline, Size, lower
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import walk
from hilbert.ir.options import Options
from hilbert.passes.schedule import Program
from hilbert.runtime import cache

if TYPE_CHECKING:
    from hilbert.frontend.lowering.calls import Callee

# A shorter program compiles in a few milliseconds.
_FEWEST_NODES = 150


def _compiler() -> str:
    """Hashes the compiler and its surroundings. NumPy counts, as its constant folding depends on the processor."""
    digest = hashlib.sha256(repr((sys.version, np.__version__, np.show_config("dicts"), limits.ARRAY_BYTES)).encode())
    folders = os.walk(os.path.dirname(limits.__file__))
    for path in sorted(os.path.join(its, name) for its, _, names in folders for name in names if name.endswith(".py")):
        with open(path, "rb", buffering=0) as file:
            digest.update(file.read() + b"\0")
    return digest.hexdigest()


# The files are read now, since an upgrade may replace them while this process goes on with the old code.
_COMPILER = _compiler()


class _NoSource(Exception):
    """Signals that a definition's module has no digest, so its program cannot be cached."""


def program_of(
    definition: Definition, arguments: Mapping[str, Outline], sizes: Sequence[Size], options: Options
) -> Program:
    try:
        call = _described(definition), _described(Fields(tuple(arguments.items()))), [size.labelled for size in sizes]
    except _NoSource:
        return compile_program(definition, arguments, sizes, options)
    program: Program | None = _read(key := _key(call, options))
    if program is None:
        _write(key, program := compile_program(definition, arguments, sizes, options), program)
    return program


def compile_program(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    options: Options,
    inspect: Callable[[str, Program], None] = lambda name, program: None,
) -> Program:
    """Lowers a definition and runs the passes. `inspect` sees the IR after each pass."""
    from hilbert.passes.pipeline import run_passes

    def compiled(program: Program) -> Program:
        return run_passes(program, options.optimize, inspect)

    callees = _Callees(options, compiled) if options.keeps_calls or options.keeps_asked else None
    try:
        return compiled(lower(definition, arguments, sizes, options, callees))
    except HilbertError:
        if not (callees and callees.were_sought):
            raise
    # Inlining the calls may let it compile. If it is still a mistake, the error now has its usual wording.
    return compile_program(definition, arguments, sizes, options._replace(keeps_calls=False, keeps_asked=False))


class _Callees:
    def __init__(self, options: Options, compiled: Callable[[Program], Program]) -> None:
        # A callee is the same whatever these two are.
        options = options._replace(takes_shortcuts=False, is_hot=False)
        self._options, self._compiled, self.were_sought = options, compiled, False

    def find(self, description: object) -> Callee | None:
        self.were_sought = True
        callee: Callee | None = _read(_key(description, self._options))
        return callee

    def add(self, description: object, lowered: Callee, is_for_all_sizes: bool) -> Callee:
        callee = lowered._replace(program=self._compiled(Program(lowered.program, is_for_all_sizes=is_for_all_sizes)))
        _write(_key(description, self._options), callee.program, callee)
        return callee


def _described(outline: Outline) -> object:
    if isinstance(outline, Fields):
        return [(name, _described(inner)) for name, inner in outline.outlines]
    if not isinstance(outline, Definition):
        return outline
    if not outline.module.digest:
        raise _NoSource
    return f"{outline.module.digest} {outline.name}"


def _key(description: object, options: Options) -> str:
    return hashlib.sha256(ascii((_COMPILER, description, options)).encode()).hexdigest()


def _read(key: str) -> Any:
    if (stored := cache.read(key)) is None:
        return None
    _, programs, entry = pickle.loads(stored)
    _sign(programs, stored)
    return entry


def _write(key: str, program: Program, entry: object) -> None:
    programs = program.parts
    # The nodes are pickled in the order in which they run, callees first, so that pickle need not recurse deeply.
    nodes = [node for each in reversed(programs) for node in walk(each.block.nodes)]
    if len(nodes) >= _FEWEST_NODES and cache.is_on():
        try:
            cache.write(key, stored := pickle.dumps((nodes, programs, entry)))
        except RecursionError:  # Hundreds of definitions call one another.
            return
        _sign(programs, stored)


def _sign(programs: Sequence[Program], stored: bytes) -> None:
    """Gives each program a digest. A callee keeps that of its own entry, so all its callers find the same kernels."""
    digest = hashlib.sha256(_COMPILER.encode() + stored).hexdigest()
    for position, program in enumerate(programs):
        program.digest = program.digest or f"{digest} {position}"
