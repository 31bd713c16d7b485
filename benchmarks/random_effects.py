"""Times fitMixed beside lme4, glmmTMB and TMB, which need R. Names of cases may follow."""

import functools
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from measuring import duration, middle_of_three, print_header, print_row, print_title, warm_up

import hilbert

HERE = Path(__file__).parent
# Each case of random_effects.R has its model in Mixed.hb, and a description.
TEXTBOOK = {
    "Dyestuff": ("oneWay", "6 batches"),
    "sleepstudy": ("slopes", "18 intercepts and slopes"),
    "Penicillin": ("twoWay", "24 × 6 crossed"),
    "cbpp": ("binomial", "15 herds"),
    "discoveries": ("counts", "an AR(1) of 100 counts"),
}
LARGE = {
    "logistic": ("logisticSlopes", "2,000 groups of 20, with slopes"),
    "volatility": ("volatility", "20,000 steps"),
    "crossed": ("twoWay", "3,000 × 300 in 30,000 rows"),
}
CALLS_IN_A_LOOP = 20
# A small fit and the callbacks of its search become one program within this many calls.
CALLS_TO_SETTLE = 300
SECONDS_OF_A_RUN = 0.15
# glmer's Laplace approximation differs from TMB's by up to this much.
AGREEMENT = 0.01


def in_r(cases: list[str], folder: str) -> dict[str, tuple[float, str, float]]:
    """Gives the quickest peer's seconds, name and log-likelihood for each case. It leaves the data in the folder."""
    command = ["Rscript", str(HERE / "random_effects.R"), folder, *cases]
    output = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True, check=True).stdout
    lines = [line.split()[1:] for line in output.splitlines() if line.startswith("timed")]
    return {
        case: min((float(seconds), peer, float(value)) for name, peer, seconds, value in lines if name == case)
        for case in cases
    }


def fit_of(case: str, folder: str) -> Any:
    rows = pd.read_csv(f"{folder}/{case}.csv")
    columns = {name: rows[name].to_numpy(float) for name in "ynz" if name in rows}
    columns |= {name: pd.factorize(rows[name])[0] for name in "ab" if name in rows}
    columns |= {"x": rows.filter(like="x.").to_numpy(float)} if "x.1" in rows else {}
    module = hilbert.load(str(HERE / "models" / "Mixed.hb"), threads=1)
    return functools.partial(getattr(module, (TEXTBOOK | LARGE)[case][0]), **columns)


def in_new_process(cache: str, job: Callable[..., Any], *arguments: Any) -> Any:
    os.environ["HILBERT_CACHE"] = cache
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(job, arguments)


def compile_the_search() -> None:
    source = "open Prelude.RandomEffects fn f(y: [n]) ↦ fitMixed((μ, u) ↦ −sum((u − μ)² + (y − u)²), 0, zeros(n))"
    hilbert.loads(source).f([1, 2, 4])


def seconds_of(fit: Callable[[], Any]) -> float:
    start = time.process_time()
    fit()
    return time.process_time() - start


def early_calls(case: str, folder: str) -> list[float]:
    fit = fit_of(case, folder)
    return [seconds_of(fit) for _ in range(1 + CALLS_IN_A_LOOP * (case in TEXTBOOK))]


def warm_call(case: str, folder: str, log_likelihood: float) -> float:
    fit = fit_of(case, folder)
    warm_up(fit, CALLS_TO_SETTLE, 4 if case in TEXTBOOK else 2)

    def run() -> float:
        times: list[float] = []
        while sum(times) < SECONDS_OF_A_RUN:
            start, found = time.thread_time(), fit()
            times.append(time.thread_time() - start)
            assert abs(found.logLikelihood - log_likelihood) < AGREEMENT, case
        return min(times)

    return middle_of_three(run)


def compare(case: str, folder: str, theirs: float, peer: str, log_likelihood: float) -> None:
    cache = f"{folder}/cache"

    def run() -> list[float]:
        shutil.rmtree(cache, ignore_errors=True)
        return in_new_process(shutil.copytree(f"{folder}/search", cache), early_calls, case, folder)

    first, *later = middle_of_three(run, sum)
    warm = in_new_process(cache, warm_call, case, folder, log_likelihood)
    ours = [statistics.mean(later) if later else None, warm]
    times = [duration(each) if each else "" for each in (first, *ours)]
    ratios = [f"{theirs / each:.3g}×" if each else "" for each in ours]
    print_row(f"{case}: {(TEXTBOOK | LARGE)[case][1]}", *times, f"{duration(theirs)} ({peer})", *ratios)


def main() -> None:
    cases = sys.argv[1:] or [*TEXTBOOK, *LARGE]
    print_title("Random effects")
    print_header("data", "first fit", "calls 2 to 21, each", "warm", "R", "ratio in a loop", "ratio warm")
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(f"{folder}/search", compile_the_search)
        for case, timing in in_r(cases, folder).items():
            compare(case, folder, *timing)


if __name__ == "__main__":
    main()
