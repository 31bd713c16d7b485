"""Times fitMixed beside lme4, glmmTMB and TMB, which need R. `--quick` takes four of the small cases."""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from measuring import best_times, duration, print_header, print_row, print_title, warm_up

import hilbert

HERE = Path(__file__).parent
# Each case of random_effects.R has its model in Mixed.hb, and a description.
TEXTBOOK = {
    "Dyestuff": ("oneWay", "6 batches"),
    "sleepstudy": ("slopes", "18 intercepts and slopes"),
    "Penicillin": ("twoWay", "24 × 6 crossed"),
    "Pastes": ("twoWay", "30 casks in 10 batches"),
    "cbpp": ("binomial", "15 herds"),
    "epil": ("poisson", "59 patients"),
    "discoveries": ("counts", "an AR(1) of 100 counts"),
}
LARGE = {
    "logistic": ("logisticSlopes", "10,000 groups of 20, with slopes"),
    "volatility": ("volatility", "20,000 steps"),
    "crossed": ("twoWay", "3,000 × 300 in 30,000 rows"),
}
# A fit and the callbacks of its search become one program after some hundreds of calls.
CALLS_TO_SETTLE = 3000
# glmer's Laplace approximation differs from TMB's by up to this much.
AGREEMENT = 0.01


def in_r(case: str, folder: str) -> tuple[float, str, float]:
    """Gives the quickest peer's seconds, name and log-likelihood. It leaves the data in the folder."""
    command = ["Rscript", str(HERE / "random_effects.R"), folder, case]
    output = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True, check=True).stdout
    lines = [line.split() for line in output.splitlines() if line.startswith("timed")]
    return min((float(seconds), peer, float(value)) for _, peer, seconds, value in lines)


def fit_of(case: str, folder: str) -> Any:
    rows = pd.read_csv(f"{folder}/{case}.csv")
    columns = {name: rows[name].to_numpy(float) for name in "ynz" if name in rows}
    columns |= {name: pd.factorize(rows[name])[0] for name in "ab" if name in rows}
    columns |= {"x": rows.filter(like="x.").to_numpy(float)} if "x.1" in rows else {}
    module = hilbert.load(str(HERE / "models" / "Mixed.hb"), threads=1)
    return functools.partial(getattr(module, (TEXTBOOK | LARGE)[case][0]), **columns)


def seconds_of(fit: Any) -> float:
    start = time.thread_time()
    fit()
    return time.thread_time() - start


def compare(case: str, folder: str) -> float:
    (theirs, peer, value), fit = in_r(case, folder), fit_of(case, folder)
    start = time.process_time()
    assert abs(fit().logLikelihood - value) < AGREEMENT, case
    first = time.process_time() - start
    early = duration(statistics.mean(seconds_of(fit) for _ in range(100))) if case in TEXTBOOK else ""
    for _ in range(3):
        warm_up(fit, CALLS_TO_SETTLE, 2)
    (ours,) = best_times([fit], 0.5, time.thread_time)
    cells = duration(first), early, duration(ours), f"{duration(theirs)} ({peer})", f"{theirs / ours:.3g}×"
    print_row(f"{case}: {(TEXTBOOK | LARGE)[case][1]}", *cells)
    return theirs / ours


def main() -> None:
    is_quick = "--quick" in sys.argv
    print_title("Random effects")
    print_header("data", "first fit", "the next 100, each", "warm", "R", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        # The cache holds the search from another model, and none of the models that are timed.
        os.environ["HILBERT_CACHE"] = folder
        source = "open Prelude.RandomEffects fn f(y: [n]) ↦ fitMixed((μ, u) ↦ −sum((u − μ)² + (y − u)²), 0, zeros(n))"
        hilbert.loads(source).f([1, 2, 4])
        ratios = [compare(case, folder) for case in list(TEXTBOOK)[:: 2 if is_quick else 1]]
        print_row("geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.3g}×")
        for case in () if is_quick else LARGE:
            compare(case, folder)


if __name__ == "__main__":
    main()
