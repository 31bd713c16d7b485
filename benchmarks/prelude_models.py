"""Times the prelude's models beside their peers, after checking that the answers agree.

Words on the command line keep only the rows whose titles hold one of them.
"""

import statistics
import sys
import timeit
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import fits
import numpy as np
import workloads
from measuring import (
    Call,
    Timing,
    Workload,
    cores,
    duration,
    megabytes,
    peak_megabytes,
    print_header,
    print_row,
    print_title,
    timings,
    warm_up,
)
from xla import with_whole_loops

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
    ("`kalmanSmooth`, monthly seasons, 13 states", None, partial(workloads.seasonal_smoother, 12)),
    ("`kalmanSmooth`, weekly seasons, 53 states", None, partial(workloads.seasonal_smoother, 52)),
    ("`kaplanMeier`, 10⁶ rows, tenths of a day", None, partial(workloads.kaplan_meier, 1)),
    ("`kaplanMeier`, 10⁶ rows, thousandths of a day", None, partial(workloads.kaplan_meier, 3)),
    ("`kaplanMeier`, 10⁶ rows, no ties", None, partial(workloads.kaplan_meier, 12)),
]
FITS: list[tuple[str, Callable[[], Workload]]] = [
    ("`fitArima`, the airline model", fits.airline),
    ("`fitArima`, 100 such series in one comprehension", fits.many_airlines),
    ("`fitStructural`, 192 months with a regressor", fits.seat_belts),
    ("`maximumLikelihood`, logistic, 5,000 × 50", partial(fits.logistic, 5000)),
    ("`maximumLikelihood`, logistic, 100,000 × 50", partial(fits.logistic, 100_000)),
    ("`maximumLikelihood` through `kalmanFilter`, 100 steps", fits.trend),
    ("`maximize`, 5,000 features, 50,000 rows", fits.many_features),
]


def checked(title: str, workload: Workload, calls: Mapping[str, Call]) -> dict[str, float]:
    """Compares each call's answer with Hilbert's, and gives a rough time for it."""
    answer = workload.ours()
    for name, call in calls.items():
        np.testing.assert_allclose(answer, call(), workload.tolerance, workload.tolerance, err_msg=f"{title}: {name}")
    return {name: min(timeit.repeat(call, number=1, repeat=2)) for name, call in calls.items()}


def dynamax(title: str, make: Callable[[], Workload]) -> Timing:
    workload = make()
    checked(title, workload, {"dynamax": workload.peers["dynamax"]})
    return timings({"dynamax*": workload.peers["dynamax"]}, 0.5)[0]


def compare(title: str, floor: float | None, make: Callable[..., Workload], is_scaled: bool) -> float:
    workload = make()
    ours, by_hand = workload.ours, {"C": workload.in_c} if workload.in_c else {}
    rough = checked(title, workload, workload.peers)
    checked(title, workload, by_hand)
    close = {name: workload.peers[name] for name in rough if rough[name] < 4 * min(rough.values())}
    warm_up(ours)
    found = {each.name: each for each in timings({"Hilbert": ours} | close | by_hand)}
    mine, in_c = found.pop("Hilbert"), found.pop("C", None)
    peer = min([*found.values(), *([with_whole_loops(dynamax, title, make)] if "dynamax" in rough else [])])
    ratio, peak, growth = peer.seconds / mine.seconds, megabytes(peak_megabytes(ours)), ""
    if is_scaled:
        tenfold = make(scale=10).ours
        growth = f"{min(timeit.repeat(tenfold, number=1, repeat=4)) / mine.seconds:.1f}×, "
        growth += megabytes(peak_megabytes(tenfold))
    verdict = "" if floor is None else f"{floor}×" + (" missed" if ratio < floor else "")
    times = duration(mine.seconds), f"{peer.name} {duration(peer.seconds)}", f"{ratio:.1f}×", verdict
    print_row(title, *times, cores(mine.cores, peer.cores), duration(in_c.seconds) if in_c else "", peak, growth)
    return ratio


def warm_call() -> float:
    model = [np.array(each) for each in ([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])]
    score = workloads.load("Prelude.Sequences").seqLogLikelihood
    return min(timeit.repeat(lambda: score(*model), number=1000, repeat=20)) / 1000


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    print_title("The prelude's models")
    print_header("workload", "Hilbert", "fastest peer", "ratio", "floor", "cores", "C", "memory", "ten times the size")
    rows = [*((*row, not words) for row in ROWS), *((title, None, make, False) for title, make in FITS)]
    ratios = [(row[1], compare(*row)) for row in rows if not words or any(word in row[0] for word in words)]
    if counted := [ratio for floor, ratio in ratios if floor is not None]:
        print(f"\nGeometric mean of the {len(counted)} rows with a floor: {statistics.geometric_mean(counted):.1f}×")
    print(f"A warm call of seqLogLikelihood on three steps: {duration(warm_call())}")


if __name__ == "__main__":
    main(sys.argv[1:])
