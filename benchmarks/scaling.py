"""Time and peak memory of the paper formulas in Prelude.Sequences, as the data grows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from measuring import Call, best_times, duration, megabytes, peak_megabytes, print_header, print_row
from workloads import load, study

SEQUENCES = load("Prelude.Sequences")


def on_study(name: str, subjects: int) -> Call:
    t, d, x = study(subjects, 5, decimals=12)
    b = np.full(5, 0.1)
    args = {"coxLogPartial": (t, d, x, b), "coxScore": (t, d, x, b), "coxFit": (10, 0.5 / subjects, t, d, x)}
    return partial(getattr(SEQUENCES, name), *args.get(name, (t, d)))


def on_chain(steps: int) -> Call:
    rng = np.random.default_rng(0)
    return partial(SEQUENCES.seqLogLikelihood, rng.random((steps, 4)), rng.dirichlet(np.ones(4), 4), np.full(4, 0.25))


def report(title: str, make: Callable[[int], Call], sizes: tuple[int, ...]) -> None:
    calls = map(make, sizes)
    print_row(title, *(f"{duration(best_times([call], 1)[0])}, {megabytes(peak_megabytes(call))}" for call in calls))


if __name__ == "__main__":
    print_header("subjects, no ties, 5 covariates", "10⁴", "10⁵", "10⁶")
    for name in ("survival", "hazardAt", "coxLogPartial", "coxScore", "coxFit"):
        report(f"`{name}`" + ", 10 steps" * (name == "coxFit"), partial(on_study, name), (10**4, 10**5, 10**6))
    print_header("steps, 4 states", "10⁵", "10⁶", "10⁷")
    report("`seqLogLikelihood`", on_chain, (10**5, 10**6, 10**7))
