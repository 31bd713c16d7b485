"""The compiler, from a definition to a scheduled program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from hilbert.analysis.counting import WholeNumbers
from hilbert.frontend.lowering import Outline, Size, lower
from hilbert.frontend.modules.scope import Definition
from hilbert.ir.nodes import Block
from hilbert.passes.pruning import prune
from hilbert.passes.rewrites import rewrite
from hilbert.passes.schedule import Program
from hilbert.passes.schedule.appending import append_in_place
from hilbert.passes.schedule.columns import keep_columns
from hilbert.passes.schedule.counters import leave_blank, merge_counters
from hilbert.passes.schedule.filters import count_without_listing
from hilbert.passes.schedule.forwarding import forward_entries
from hilbert.passes.schedule.hoisting import find_invariants
from hilbert.passes.schedule.memory import guard_memory
from hilbert.passes.schedule.ordering import check_shapes_first, sink
from hilbert.passes.schedule.ownership import find_writable, insert_copies
from hilbert.passes.schedule.proofs import drop_proved_checks
from hilbert.passes.schedule.sizes import settle_sizes


def compile_program(
    definition: Definition,
    arguments: Mapping[str, Outline],
    sizes: Sequence[Size],
    optimize: bool = True,
    inspect: Callable[[Block], None] = lambda block: None,
) -> Program:
    """`inspect` sees the IR after each pass."""
    block, result = lower(definition, arguments, sizes, optimize)
    inspect(block)
    check_shapes_first(block)
    inspect(block)
    block, fired = rewrite(block) if optimize else (block, [])
    inspect(block)
    whole = WholeNumbers.of(block)
    if optimize:
        settle_sizes(block, whole)
        drop_proved_checks(block, whole)
    live = prune(block)
    if optimize and merge_counters(block, whole):
        live = prune(block)
    inspect(block)
    if optimize:
        count_without_listing(block)
        forward_entries(block, whole)
    append_in_place(block)
    writable = find_writable(block)
    sink(block, writable)
    inspect(block)
    guard_memory(block)
    inspect(block)
    once = find_invariants(block) if optimize else {}
    if optimize and keep_columns(block, writable, once):
        once = find_invariants(block)
    insert_copies(block, writable, once)
    if optimize:
        leave_blank(block)
    inspect(block)
    return Program(block, result, once, writable, [each for each in fired if each.replacement in live], whole)
