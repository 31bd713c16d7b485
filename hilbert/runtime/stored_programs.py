"""Keeps compiled programs in the cache, under a hash of the compiler, the sources and the outline of the arguments."""

from __future__ import annotations

import functools
import hashlib
import io
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hilbert import limits
from hilbert.frontend.lowering import Fields, Outline, Size, lower
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import walk
from hilbert.passes.pipeline import run_passes
from hilbert.passes.schedule import Program
from hilbert.runtime import cache

# A shorter program compiles in a few milliseconds.
_FEWEST_NODES = 150


def _compiler() -> str:
    """NumPy folds the constants, in ways that depend on the processor."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    surroundings = sys.version, np.__version__, np.show_config("dicts"), limits.ARRAY_BYTES
    return hashlib.sha256(b"\0".join([repr(surroundings).encode(), *map(Path.read_bytes, files)])).hexdigest()


# Read now, since an upgrade may replace the files while this process goes on with the old code.
_COMPILER = _compiler()


class _NoSource(Exception):
    """A definition belongs to a module without a digest."""


class Options(NamedTuple):
    optimize: bool = True
    # Whether derivatives are taken the slow way, which holds at zeros, infinities and ties in the data.
    is_careful: bool = False


def compile_program(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    options: Options,
    inspect: Callable[[str, Program], None] = lambda name, program: None,
) -> Program:
    """`inspect` sees the IR after each pass."""
    block, result = lower(definition, arguments, sizes, *options)
    return run_passes(Program(block, result), options.optimize, inspect)


def program_of(
    definition: Definition, arguments: Mapping[str, Outline], sizes: Sequence[Size], options: Options
) -> Program:
    compiled = functools.cache(functools.partial(compile_program, definition, arguments, sizes, options))
    try:
        call = _described(definition), _described(Fields(tuple(arguments.items()))), [size.labelled for size in sizes]
    except _NoSource:
        return compiled()
    key = hashlib.sha256(ascii((_COMPILER, call, options)).encode()).hexdigest()
    if stored := cache.read(key):
        return pickle.loads(stored)[1]  # type: ignore[no-any-return]
    _store(key, compiled())
    return compiled()


def _described(outline: Outline) -> object:
    if isinstance(outline, Fields):
        return [(name, _described(inner)) for name, inner in outline.outlines]
    if not isinstance(outline, Definition):
        return outline
    if not outline.module.digest:
        raise _NoSource
    return f"{outline.module.digest} {outline.name}"


def _store(key: str, program: Program) -> None:
    if len(nodes := list(walk(program.block.nodes))) < _FEWEST_NODES:
        return
    pickler = pickle.Pickler(stream := io.BytesIO())
    try:
        # In the order in which they run, no node leads far back through its operands.
        pickler.dump((nodes, program))
    except RecursionError:  # hundreds of definitions that call one another
        return
    cache.write(key, stream.getvalue())
