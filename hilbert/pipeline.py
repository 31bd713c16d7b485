"""The compiler, from a definition to a scheduled program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from hilbert.frontend.lowering import Outline, Size, lower
from hilbert.frontend.modules.scope import Definition
from hilbert.passes.pipeline import run_passes
from hilbert.passes.schedule import Program


def compile_program(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    optimize: bool = True,
    inspect: Callable[[str, Program], None] = lambda name, program: None,
) -> Program:
    """`inspect` sees the IR after each pass."""
    block, result = lower(definition, arguments, sizes, optimize)
    return run_passes(Program(block, result), optimize, inspect)
