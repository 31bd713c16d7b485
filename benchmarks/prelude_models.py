"""Times the prelude's models with default settings, beside their peers, after checking that the answers agree.

Words on the command line keep only the rows whose titles hold one of them. It needs R with its survival package.
"""

import math
import statistics
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import fits
import numpy as np
import workloads
from in_r import InR
from measuring import (
    Call,
    Workload,
    cores_used,
    duration,
    megabytes,
    middle_of_three,
    peak_megabytes,
    print_header,
    print_row,
    print_title,
)

from hilbert import locks

Row = tuple[str, Callable[[], Workload]]

STATES = (4, 16, 64)
# The geometric mean is taken over these.
MAIN_ROWS: list[Row] = [
    *((f"`seqLogLikelihood`, {states} states", partial(workloads.score, states)) for states in STATES),
    *((f"`smoothed`, {states} states", partial(workloads.smoothed, states)) for states in STATES),
    *((f"`bestPath`, {states} states", partial(workloads.best_path, states)) for states in STATES),
    ("`baumWelchEpoch`, 1,000 sequences", workloads.baum_welch),
    ("`kalmanSmooth`, 1 state", partial(workloads.kalman, 1, 1)),
    ("`kalmanSmooth`, 4 states, 2 sensors", partial(workloads.kalman, 4, 2)),
    ("`kaplanMeier`, 10⁶ rows, whole days", partial(workloads.kaplan_meier, 0)),
    ("`cox`, 10⁵ × 10", workloads.cox),
    ("a user's own recurrence", workloads.own_recurrence),
    ("a new process, to a score", workloads.new_process),
]
OTHER_ROWS: list[Row] = [
    ("`seqLogLikelihood`, 2 states", partial(workloads.score, 2)),
    ("`smoothed`, 2 states", partial(workloads.smoothed, 2)),
    ("`bestPath`, 2 states", partial(workloads.best_path, 2)),
    ("`seqLogLikelihood`, 16 states, left to right", partial(workloads.score, 16, is_left_to_right=True)),
    ("`fitGaussian`, 20,000 × 2, 3 states", workloads.gaussian_fit),
    ("`kalmanSmooth`, 1 state, 10% missing", partial(workloads.kalman, 1, 1, 0.1)),
    ("`kalmanSmooth`, 4 states, 10% missing", partial(workloads.kalman, 4, 2, 0.1)),
    ("`kalmanSmooth`, monthly seasons, 13 states", partial(workloads.seasonal_smoother, 12)),
    ("`kalmanSmooth`, weekly seasons, 53 states", partial(workloads.seasonal_smoother, 52)),
    ("`kaplanMeier`, 10⁶ rows, tenths of a day", partial(workloads.kaplan_meier, 1)),
    ("`kaplanMeier`, 10⁶ rows, no ties", partial(workloads.kaplan_meier, 12)),
    ("`fitArima`, the airline model", fits.airline),
    ("`fitArima`, 100 such series in one comprehension", fits.many_airlines),
    ("`fitStructural`, 192 months with a regressor", fits.seat_belts),
    ("`maximumLikelihood`, logistic, 5,000 × 50", partial(fits.logistic, 5000)),
    ("`maximumLikelihood` through `kalmanFilter`, 100 steps", fits.trend),
    ("`maximize`, 5,000 features, 50,000 rows", fits.many_features),
]
# A run, or a round of warming up, goes on for this many seconds.
RUN = 0.1
# A peer whose first call takes this many times as long as the best is not timed again.
OUTCLASSED = 4


def timed(call: Call) -> tuple[float, Any]:
    start, answer = time.perf_counter(), call()
    return call.first_seconds if isinstance(call, InR) else time.perf_counter() - start, answer


def times_of(call: Call) -> list[float]:
    times = list[float]()
    while sum(times) < RUN:
        times.append(call.seconds() if isinstance(call, InR) else timed(call)[0])
    return times


def settle(call: Call) -> None:
    """Takes Hilbert to the code that it stays in: until twelve rounds in a row have neither compiled nor gained."""
    best, quiet, deadline = math.inf, 0, time.perf_counter() + 20
    while quiet < 12 and time.perf_counter() < deadline:
        start, times = time.perf_counter(), times_of(call)
        locks.wait_for_llvm()
        has_compiled = time.perf_counter() - start > RUN + max(RUN, 2 * best)
        quiet, best = 0 if has_compiled or min(times) < 0.8 * best else quiet + 1, min(best, *times)


def contenders(title: str, workload: Workload) -> dict[str, Call]:
    """Compares each peer's answer with Hilbert's, and gives the peers that may be the fastest."""
    ours, first = np.ravel(workload.compared(workload.ours())), {}
    for name, call in workload.peers.items():
        first[name], theirs = timed(call)
        np.testing.assert_allclose(ours, np.ravel(theirs), workload.tolerance, workload.tolerance, err_msg=title + name)
    limit = OUTCLASSED * min(first.values()) + RUN
    return {name: call for name, call in workload.peers.items() if first[name] < limit}


def compare(title: str, make: Callable[[], Workload]) -> float:
    settle((workload := make()).ours)
    cores, peak = cores_used(workload.ours, RUN), peak_megabytes(workload.ours)
    peers = contenders(title, workload)

    def run() -> tuple[float, float, float, str]:
        ours, (theirs, peer) = min(times_of(workload.ours)), min((min(times_of(peers[name])), name) for name in peers)
        return theirs / ours, ours, theirs, peer

    ratio, ours, theirs, peer = middle_of_three(run)
    print_row(title, duration(ours), f"{peer} {duration(theirs)}", f"{ratio:.1f}×", f"{cores:.1f}", megabytes(peak))
    return ratio


def warm_call() -> float:
    model = [np.array(each) for each in ([[0.9, 0.2], [0.1, 0.8], [0.9, 0.2]], [[0.7, 0.3], [0.4, 0.6]], [0.6, 0.4])]
    score = workloads.load("Prelude.Sequences").seqLogLikelihood
    return min(timeit.repeat(lambda: score(*model), number=1000, repeat=20)) / 1000


def main(words: list[str]) -> None:
    def ratios(rows: list[Row]) -> list[float]:
        return [compare(title, make) for title, make in rows if not words or any(word in title for word in words)]

    warnings.simplefilter("ignore")
    print_title("The prelude's models")
    print_header("workload", "Hilbert", "fastest peer", "ratio", "cores", "memory")
    if counted := ratios(MAIN_ROWS):
        mean = statistics.geometric_mean(counted)
        print_row(f"**geometric mean of these {len(counted)}**", "", "", f"**{mean:.1f}×**", "", "")
    ratios(OTHER_ROWS)
    print(f"\nA warm call of `seqLogLikelihood` on three steps takes {duration(warm_call())}.")


if __name__ == "__main__":
    main(sys.argv[1:])
