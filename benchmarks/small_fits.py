"""Small fits beside R's, as a script meets them: in a loop, and once from the shell. Needs R's survival package."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from measuring import duration, middle_of_three, print_header, print_row, print_title

DATA = Path(__file__).parent.parent / "examples" / "data"
CALLS = 20
# Each script prints the mean time of the calls after the first, and an answer.
IN_PYTHON = """
import time, pandas, hilbert
rows, function = pandas.read_csv("{file}.csv"), hilbert.load("Prelude.{module}").{function}
arguments = dict({arguments})
result, start = function(**arguments), time.perf_counter()
for _ in range({calls}):
    function(**arguments)
print((time.perf_counter() - start) / {calls}, result.{answer})
"""
# R also prints the time from its start to its first answer.
IN_R = """
{library}rows <- read.csv("{file}.csv")
fit <- function() suppressWarnings({call})
result <- fit(); first <- proc.time()[[3]]; start <- Sys.time()
for (i in 1:{calls}) fit()
cat(as.numeric(Sys.time() - start, units = "secs") / {calls}, format(result${answer}, digits = 12), first)
"""


class Fit(NamedTuple):
    title: str
    file: str
    function: str
    # A text names a column, or several with commas between them.
    arguments: dict[str, object]
    in_r: str
    answers: tuple[str, str]


class Times(NamedTuple):
    empty: float
    full: float
    in_r: float
    shell: float
    shell_in_r: float


def regressions(file: str, rows: str, covariates: str) -> list[Fit]:
    arguments: dict[str, object] = {"t": "time", "d": "event", "x": covariates}
    formula, answers = f"Surv(time, event) ~ {covariates.replace(',', '+')}, rows", ("logLikelihood", "loglik[2]")
    return [
        Fit(f"`{ours}`, {rows} rows", file, f"Survival.{ours}", arguments, f"{theirs}({formula})", answers)
        for ours, theirs in (("cox", "coxph"), ("weibullRegression", "survreg"))
    ]


FITS = [
    Fit(
        "`kaplanMeier`, 227 rows in two groups",
        "lung",
        "Survival.kaplanMeier",
        {"t": "time", "d": "event", "group": "sex"},
        "survfit(Surv(time, event) ~ sex, rows)",
        ("survival.min()", "surv |> min()"),
    ),
    *regressions("lung", "227", "age,sex,ecog"),
    *regressions("rotterdam", "2,982", "year,age,nodes"),
    Fit(
        "`fitArima`, the airline model",
        "airline",
        "TimeSeries.fitArima",
        {"y": "value", "order": [0, 1, 1], "seasonal": [0, 1, 1], "period": 12},
        "arima(ts(rows$value, frequency = 12), c(0, 1, 1), c(0, 1, 1))",
        ("logLikelihood", "loglik"),
    ),
    Fit(
        "`fitArima`, an ARMA(2, 2) of 100 years",
        "nile",
        "TimeSeries.fitArima",
        {"y": "flow", "order": [2, 0, 2]},
        "arima(rows$flow, c(2, 0, 2))",
        ("logLikelihood", "loglik"),
    ),
    Fit(
        "`fitLocalLevel`, 100 years",
        "nile",
        "Kalman.fitLocalLevel",
        {"zs": "flow"},
        "StructTS(rows$flow, 'level')",
        ("r", "coef[['epsilon']]"),
    ),
]


def in_python(value: object) -> str:
    return f"rows[{value.split(',') if ',' in value else value!r}]" if isinstance(value, str) else repr(value)


def times(fit: Fit) -> Times:
    module, function = fit.function.split(".")
    arguments = ", ".join(f"{name}={in_python(value)}" for name, value in fit.arguments.items())
    ours = IN_PYTHON.format(
        file=fit.file, module=module, function=function, arguments=arguments, calls=CALLS, answer=fit.answers[0]
    )
    library = "library(survival); " * (module == "Survival")
    theirs = IN_R.format(file=fit.file, library=library, call=fit.in_r, calls=CALLS, answer=fit.answers[1])
    words = [f"{name}={f'{fit.file}.csv:' * isinstance(value, str)}{value}" for name, value in fit.arguments.items()]
    with tempfile.TemporaryDirectory() as cache:

        def printed(*command: str) -> list[bytes]:
            return subprocess.check_output(command, cwd=DATA, env=os.environ | {"HILBERT_CACHE": cache}).split()

        (empty, _), (full, answer) = (map(float, printed(sys.executable, "-c", ours)) for _ in range(2))
        in_r, r_answer, shell_in_r = map(float, printed("Rscript", "-e", theirs.strip().replace("\n", "; ")))
        assert abs(answer / r_answer - 1) < 1e-3, (fit.title, answer, r_answer)
        for _ in range(2):
            start = time.perf_counter()
            printed(sys.executable, "-m", "hilbert", "run", f"Prelude.{module}", function, *words)
        return Times(empty, full, in_r, time.perf_counter() - start, shell_in_r)


def main() -> None:
    print_title("Small fits in a script")
    print_header("fit", "empty cache", "full cache", "R", "ratio", "`hilbert run`", "`Rscript`", "ratio")
    ratios = []
    for fit in FITS:
        found = middle_of_three(lambda fit=fit: times(fit), lambda each: each.in_r / each.full)
        ratios.append((loop := found.in_r / found.full, shell := found.shell_in_r / found.shell))
        print_row(fit.title, *map(duration, found[:3]), f"{loop:.1f}×", *map(duration, found[3:]), f"{shell:.1f}×")
    loop, shell = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print_row("geometric mean", "", "", "", f"{loop:.1f}×", "", "", f"{shell:.1f}×")


if __name__ == "__main__":
    main()
