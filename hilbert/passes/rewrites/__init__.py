"""Lists the small named rules that give a formula the cost of the best algorithm for it."""

from hilbert.ir.nodes import Block
from hilbert.passes.rewrites import comparisons, filters, invariants, maxima, repairs, rows, shares, spreads
from hilbert.passes.rewrites.formulas import on_term
from hilbert.passes.rewrites.rewriter import Rewriter, Rule
from hilbert.passes.schedule import Fired

# The first rule that does not decline wins.
RULES: dict[str, list[Rule]] = {
    "entrywise": [
        spreads.drop_identity,
        spreads.work_before_spreading,
        rows.count_from_zero,
        rows.add_in_place,
        rows.update_row,
        invariants.shares_as_product,
    ],
    "read": [spreads.gather_before_spreading, spreads.read_before_spreading, rows.read_directly, spreads.read_window],
    "check": [spreads.check_by_counting, spreads.check_the_ends],
    "nonzero": [filters.list_directly],
    "put": [rows.put_directly],
    "contract": [
        repairs.sum_in_arms,
        on_term(comparisons.reduce_comparison, shares.sum_shares, maxima.find_first_maximum, spreads.contract_factors),
        spreads.reduce_alone,
        maxima.maximize_in_steps,
        invariants.log_sum_as_product,
        invariants.transpose_once,
        maxima.watch_once,
    ],
}


def rewrite(block: Block, is_careful: bool = False) -> tuple[Block, list[Fired]]:
    rewriter = Rewriter(block, RULES, is_careful)
    return rewriter.top, rewriter.fired
