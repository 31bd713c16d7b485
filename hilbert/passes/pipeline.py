"""Lists, by name and in order, the passes that turn lowered IR into a program that the engines can run."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hilbert.analysis.kinds import infer_kinds
from hilbert.analysis.whole_numbers import WholeNumbers
from hilbert.passes.closures import lift_callbacks
from hilbert.passes.pruning import prune
from hilbert.passes.rewrites import rewrite
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.appending import append_in_place
from hilbert.passes.schedule.columns import keep_columns
from hilbert.passes.schedule.filters import count_without_listing
from hilbert.passes.schedule.hoisting import find_invariants
from hilbert.passes.schedule.memory import guard_memory
from hilbert.passes.schedule.ordering import check_shapes_first, sink
from hilbert.passes.schedule.ownership import find_writable, insert_copies
from hilbert.passes.schedule.proofs import drop_proved_checks


class Pass(NamedTuple):
    """Describes one step of the pipeline, which edits the program that it is given."""

    name: str
    run: Callable[[Program], object]
    # It relies on the work of these earlier passes.
    after: tuple[str, ...] = ()
    # `optimize=False` runs only the passes that are required.
    is_required: bool = False


def _infer_kinds(program: Program) -> None:
    program.kinds = infer_kinds(program.block)


def _rewrite(program: Program) -> None:
    program.block, program.fired = rewrite(program.block, program.is_careful)


def _find_whole_numbers(program: Program) -> None:
    program.whole = WholeNumbers.of(program.block)


def _prune(program: Program) -> None:
    live = prune(program.block)
    program.fired = [each for each in program.fired if each.replacement in live]


PASSES = (
    # This comes first, since it judges the program as it was written.
    Pass("infer kinds", _infer_kinds, is_required=True),
    # From here on, each callback is a program of its own, and goes through the passes beside its caller.
    Pass("lift callbacks", lift_callbacks, after=("infer kinds",), is_required=True),
    Pass("check shapes first", check_shapes_first, is_required=True),
    Pass("rewrite", _rewrite),
    Pass("find whole numbers", _find_whole_numbers, is_required=True),
    Pass("drop proved checks", drop_proved_checks, after=("rewrite", "find whole numbers")),
    # From here on, a view stands in no block.
    Pass("prune", _prune, is_required=True),
    Pass("count without listing", count_without_listing, after=("prune",)),
    Pass("append in place", append_in_place, after=("prune",), is_required=True),
    Pass("find writable", find_writable, after=("append in place",), is_required=True),
    Pass("sink", sink, after=("find writable",), is_required=True),
    Pass("guard memory", guard_memory, after=("sink",), is_required=True),
    Pass("keep columns", keep_columns, after=("guard memory",)),
    Pass("find invariants", find_invariants, after=("keep columns",)),
    # No node may move or gain a reader after this, since a write in place is safe only in this order.
    Pass("insert copies", insert_copies, after=("find writable", "sink"), is_required=True),
)


def run_passes(
    program: Program, optimize: bool = True, inspect: Callable[[str, Program], None] = lambda name, program: None
) -> Program:
    """Schedules a program that has just been lowered. `inspect` sees it then, and after each pass, with its name."""
    inspect("lower", program)
    for each in PASSES:
        for part in (program, *program.callbacks) if optimize or each.is_required else ():
            each.run(part)
            part.needs.clear()
            inspect(each.name, part)
    return program
