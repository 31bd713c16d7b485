"""Competing risks beside R's cmprsk, whose regression is quadratic, and alone on a million rows. Needs r-cran-cmprsk.

Prints processor time, with default settings: our first call from an empty cache, and the best of the next two.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measuring import duration, print_header, print_row

import hilbert

SHARED_SIZES, LARGE = (1_000, 4_000), 10**6
IN_R = """
suppressMessages(library(cmprsk))
rows <- read.table(commandArgs(TRUE)[1])
timed <- function(job) {
  calls <- 0; start <- proc.time()
  repeat { answer <- job(); calls <- calls + 1; spent <- sum((proc.time() - start)[1:2]); if (spent > 0.5) break }
  cat(spent / calls, format(answer, digits = 15), "\\n")
}
timed(function() sqrt(diag(crr(rows[, 1], rows[, 2], rows[, 4:6])$var)))
timed(function() cuminc(rows[, 1], rows[, 2], rows[, 3])$Tests[, 1])
"""


def study(n: int) -> tuple[Any, Any, Any, Any]:
    """Two causes, three groups and three covariates, with no ties."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    times = rng.exponential([np.ones(n), np.exp(-x[:, 0] / 2), np.exp(x[:, 1] / 2)])
    return times.min(axis=0), 1.0 * times.argmin(axis=0), 1.0 * rng.integers(3, size=n), x


def timed(call: Callable[[], Any]) -> tuple[Any, str, float]:
    """The answer, the time of the first call, and the best of the next two."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        answer = call()
        seconds.append(time.process_time() - start)
    return answer, duration(seconds[0]), min(seconds[1:])


def beside_r(n: int) -> None:
    t, cause, group, x = columns = study(n)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder) / "rows.txt", np.column_stack(columns))
        lines = subprocess.run(["Rscript", "-e", IN_R, file], capture_output=True, text=True, check=True).stdout
    survival = hilbert.load("Prelude.Survival")
    calls = {
        "fineGray": lambda: survival.fineGray(t, cause, x).stdErr,
        "grayTest": lambda: survival.grayTest(t, cause, group).statistic,
    }
    for (name, call), line in zip(calls.items(), lines.splitlines(), strict=True):
        (theirs, *expected), (answer, first, later) = map(float, line.split()), timed(call)
        np.testing.assert_allclose(answer, expected, 1e-3)
        print_row(f"`{name}`", f"{n:,}", duration(theirs), first, duration(later), f"{theirs / later:,.1f}×")


def alone(n: int) -> None:
    (t, cause, group, x), times = study(n), np.linspace(0, 1, 100)
    survival, statistics = hilbert.load("Prelude.Survival"), hilbert.load("Prelude.Statistics")
    fits = {}
    calls: dict[str, Callable[[], Any]] = {
        "fineGray": lambda: survival.fineGray(t, cause, x),
        "fineGrayPrediction": lambda: survival.fineGrayPrediction(fits["fineGray"], x[:100], times),
        "effectsOverTime": lambda: survival.effectsOverTime(fits["fineGray"], t, cause, x),
        "grayTest": lambda: survival.grayTest(t, cause, group),
        "cumulativeIncidence": lambda: survival.cumulativeIncidence(t, cause, group=group),
        "weibullRegression": lambda: survival.weibullRegression(t, cause == 1, x, entry=np.minimum(t / 2, 0.01)),
        "parametricQuantile": lambda: survival.parametricQuantile(fits["weibullRegression"], x, [0.5]),
        "naturalSpline": lambda: statistics.naturalSpline(x[:, 0], [-2, -1, 0, 1, 2]),
    }
    for name, call in calls.items():
        fits[name], first, later = timed(call)
        print_row(f"`{name}`", f"{n:,}", "", first, duration(later), "")


if __name__ == "__main__":
    os.environ["HILBERT_CACHE"] = "off"
    print_header("call", "rows", "cmprsk", "first call", "later calls", "cmprsk over later calls")
    for size in SHARED_SIZES:
        beside_r(size)
    alone(LARGE)
