"""Runs every workload beside its peers, checks that the answers agree, and prints Markdown tables.

Words on the command line keep only the rows whose titles hold one of them.
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import workloads
from measuring import Workload, best_times, duration, megabytes, peak_megabytes, print_header, print_row, warm_up

STATES = (4, 16, 64)
# Each row: its title, its floor, and its workload. The geometric mean is taken over those that have a floor.
ROWS: list[tuple[str, float | None, Callable[..., Workload]]] = [
    *((f"`seqLogLikelihood`, {states} states", 1.5, partial(workloads.score, states)) for states in STATES),
    *((f"`smoothed`, {states} states", 2, partial(workloads.smoothed, states)) for states in STATES),
    *((f"`bestPath`, {states} states", 2, partial(workloads.best_path, states)) for states in STATES),
    ("`baumWelchEpoch`, 1,000 sequences", 4, workloads.baum_welch),
    ("`kalmanSmooth`, 1 state", 15, partial(workloads.kalman, 1, 1)),
    ("`kalmanSmooth`, 4 states, 2 sensors", 4, partial(workloads.kalman, 4, 2)),
    ("`kaplanMeier`, 10⁶ rows, whole days", 1, partial(workloads.kaplan_meier, 0)),
    ("`cox`, 10⁵ × 10", 2, workloads.cox),
    ("a user's own recurrence", 0.9, workloads.own_recurrence),
    ("a new process, to a score", 2, workloads.new_process),
    *((f"`seqLogLikelihood`, {states} states", None, partial(workloads.score, states)) for states in (2, 256)),
    *((f"`smoothed`, {states} states", None, partial(workloads.smoothed, states)) for states in (2, 256)),
    *((f"`bestPath`, {states} states", None, partial(workloads.best_path, states)) for states in (2, 256)),
    ("`seqLogLikelihood`, 16 states, banded", None, partial(workloads.score, 16, "banded")),
    ("`smoothed`, 16 states, banded", None, partial(workloads.smoothed, 16, "banded")),
    ("`seqLogLikelihood`, 16 states, left to right", None, partial(workloads.score, 16, "left to right")),
    ("`fitGaussian`, 20,000 × 2, 3 states", None, workloads.gaussian_fit),
    ("`kalmanSmooth`, 1 state, 10% missing", None, partial(workloads.kalman, 1, 1, 0.1)),
    ("`kalmanSmooth`, 4 states, 10% missing", None, partial(workloads.kalman, 4, 2, 0.1)),
    ("`kaplanMeier`, 10⁶ rows, tenths of a day", None, partial(workloads.kaplan_meier, 1)),
    ("`kaplanMeier`, 10⁶ rows, thousandths of a day", None, partial(workloads.kaplan_meier, 3)),
    ("`kaplanMeier`, 10⁶ rows, no ties", None, partial(workloads.kaplan_meier, 12)),
]


def compare(title: str, floor: float | None, make: Callable[..., Workload], larger: bool) -> float:
    ours, peers, tolerance = make()
    answer = ours()
    for name, peer in peers.items():
        np.testing.assert_allclose(answer, peer(), tolerance, tolerance, err_msg=f"{title}: {name} disagrees")
    warm_up(ours)
    mine, *theirs = best_times([ours, *peers.values()])
    time, name = min(zip(theirs, peers, strict=True))
    peak, growth = peak_megabytes(ours), ""
    if larger:
        tenfold = make(scale=10).ours
        growth = f"{best_times([tenfold], 0)[0] / mine:.1f}×, {megabytes(peak_megabytes(tenfold))}"
    verdict = "" if floor is None else f"{floor}×" + (" missed" if time / mine < floor else "")
    print_row(
        title, duration(mine), f"{name} {duration(time)}", f"{time / mine:.1f}×", verdict, megabytes(peak), growth
    )
    return time / mine


def warm_call() -> float:
    model = [np.array(each) for each in ([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])]
    score = workloads.load("Prelude.Sequences").seqLogLikelihood
    return min(timeit.repeat(lambda: score(*model), number=1000, repeat=20)) / 1000


def main(words: list[str]) -> None:
    print_header("workload", "Hilbert", "fastest peer", "ratio", "floor", "peak memory", "at ten times the size")
    chosen = [row for row in ROWS if not words or any(word in row[0] for word in words)]
    ratios = [(floor, compare(title, floor, make, larger=not words)) for title, floor, make in chosen]
    if counted := [ratio for floor, ratio in ratios if floor is not None]:
        print(f"\nGeometric mean of the {len(counted)} rows with a floor: {statistics.geometric_mean(counted):.1f}×")
    print(f"A warm call of seqLogLikelihood on three steps: {duration(warm_call())}")


if __name__ == "__main__":
    main(sys.argv[1:])
