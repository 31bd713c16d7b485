"""Keeps compiled programs in the cache, under a hash of the compiler, the sources and the outline of the arguments."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hilbert import limits
from hilbert.frontend.lowering import Outline, Size
from hilbert.frontend.lowering.values import bundled, leaves, with_leaves
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import walk
from hilbert.ir.options import Options
from hilbert.passes.schedule import Program
from hilbert.runtime import cache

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


def program_of(
    definition: Definition, arguments: Mapping[str, Outline], sizes: Sequence[Size], options: Options
) -> Program:
    outline = bundled([definition, *arguments.values()])
    if not all(each.module.digest for each in leaves(outline) if isinstance(each, Definition)):
        return compile_program(definition, arguments, sizes, options)
    call = with_leaves(outline, lambda each: (each.module.digest, each.name) if isinstance(each, Definition) else each)
    program: Program | None = _read(key := _key((call, list(arguments), [size.labelled for size in sizes], options)))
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
    # A process that finds its programs in the cache needs none of these.
    from hilbert.frontend.lowering.calls import Compiler
    from hilbert.frontend.lowering.programs import lower
    from hilbert.passes.pipeline import run_passes

    compiler = Compiler(
        compiled=lambda program: run_passes(replace(program, is_careful=options.is_careful), options.optimize, inspect),
        find=lambda description: _read(_key(description)),
        keep=lambda description, callee: _write(_key(description), callee.program, callee),
    )
    return lower(definition, arguments, sizes, options, compiler)


def _key(description: object) -> str:
    return hashlib.sha256(ascii((_COMPILER, description)).encode()).hexdigest()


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
