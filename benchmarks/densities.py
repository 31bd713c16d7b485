"""Models written with ∼ beside their formulas by hand, and tails, quantiles and draws beside SciPy."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Call, best_times, duration, middle_of_three, print_header, print_row, print_title, warm_up

import hilbert

MODELS = Path(__file__).parent / "models" / "Densities.hb"
START = np.array([0.1, 0.1, 0.1])
STEPS, ROWS = 100, 2000
OBSERVATIONS: dict[str, Callable[[np.random.Generator, Any], Any]] = {
    "normal": lambda rng, line: rng.normal(line),
    "volatility": lambda rng, line: rng.normal(0, np.exp(line)),
    "student": lambda rng, line: line + rng.standard_t(4, len(line)),
    "logistic": lambda rng, line: rng.binomial(1, 1 / (1 + np.exp(-line))),
    "binomial": lambda rng, line: rng.binomial(20, 1 / (1 + np.exp(-line))),
    "poisson": lambda rng, line: rng.poisson(np.exp(line)),
    "indexed": lambda rng, line: rng.poisson(np.exp(line)),
    "overdispersed": lambda rng, line: rng.poisson(rng.gamma(2, np.exp(line) / 2)),
    "gamma": lambda rng, line: rng.gamma(2, np.exp(-line)),
    "weibull": lambda rng, line: rng.weibull(2, len(line)) * np.exp(line),
}


def data(name: str, rows: int = ROWS) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return x, OBSERVATIONS.get(name.removesuffix("ByHand"), OBSERVATIONS["normal"])(rng, 1 + 0.3 * x).astype(float)


def ratio(times: Sequence[float]) -> float:
    return times[0] / times[1]


def side_by_side(calls: Sequence[Call]) -> Sequence[float]:
    for call in calls:
        warm_up(call, 10_000, 0.4)
    return middle_of_three(lambda: best_times(calls, 0.15), ratio)


def warm(name: str, job: str, rows: int = ROWS, steps: int = STEPS) -> str:
    models, (x, y) = hilbert.load(MODELS), data(name, rows)
    pair = [getattr(models, each) for each in (name, f"{name}ByHand")]
    calls = [lambda model=model: getattr(models, job)(model, START, x, y) for model in pair]
    np.testing.assert_allclose(calls[0](), calls[1](), rtol=1e-9)
    ours, by_hand = side_by_side(calls)
    return f"{duration(ours / steps)}, {ours / by_hand:.2f}×"


def fit_once(name: str) -> None:
    x, y = data(name)
    start, models = time.perf_counter(), hilbert.load(MODELS)
    models.fit(getattr(models, name), START, x, y)
    print(time.perf_counter() - start)


def fit_in_a_new_process(name: str, cache: str) -> float:
    command, environment = [sys.executable, __file__, "--fit", name], os.environ | {"HILBERT_CACHE": cache}
    return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def first_fits(name: str, cache: str) -> list[float]:
    """Times both spellings of a model, on a copy of a cache that holds only the optimiser."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(cache, copy, dirs_exist_ok=True)
        return [fit_in_a_new_process(each, copy) for each in (name, f"{name}ByHand")]


def beside_scipy(family: str, peer: Any, count: int = 20_000) -> list[str]:
    jobs = f"fn tail(a, x) ↦ {family}.logTail(x)  fn quantile(a, p) ↦ {family}.quantile(p)"
    source = f"open Prelude.Distributions  {jobs}  fn draw(a, counter) ↦ {family}.draw(1, counter)"
    ours, rng = hilbert.loads(source), np.random.default_rng(0)
    x, counter = peer.ppf(p := rng.random(count)), np.arange(float(count))
    np.testing.assert_allclose([ours.tail(3, x), ours.quantile(3, p)], [peer.logsf(x), x], rtol=1e-8)
    pairs = [
        (lambda: ours.tail(3, x), lambda: peer.logsf(x)),
        (lambda: ours.quantile(3, p), lambda: peer.ppf(p)),
        (lambda: ours.draw(3, counter), lambda: peer.rvs(count, random_state=rng)),
    ]
    return [f"{own / count * 1e9:.0f} ns, {theirs / own:.1f}×" for own, theirs in map(side_by_side, pairs)]


def print_peers() -> None:
    # The first fits run this file too, and must not find SciPy loaded.
    from scipy import stats

    print_title("The time for each entry, and SciPy's over that")
    print_header("family, at a = 3", "logTail", "quantile", "draw")
    for family, peer in {
        "Normal(a, 2)": stats.norm(3, 2),
        "StudentT(a, 0, 1)": stats.t(3),
        "Gamma(a, 2)": stats.gamma(3, 0, 0.5),
        "Beta(a, 2)": stats.beta(3, 2),
        "Poisson(10 · a)": stats.poisson(30),
        "Binomial(100, a / 10)": stats.binom(100, 0.3),
    }.items():
        print_row(f"`{family}`", *beside_scipy(family, peer))


def print_models(names: list[str]) -> None:
    print_title("The time of ∼, and its ratio to that of the formula by hand")
    print_header("model", "value, in a loop", "with gradient", "with gradient, one call", "first fit")
    with tempfile.TemporaryDirectory() as cache:
        fit_in_a_new_process("warmUp", cache)
        for name in names:
            ours, by_hand = middle_of_three(partial(first_fits, name, cache), ratio)
            times = warm(name, "values"), warm(name, "gradients"), warm(name, "gradient", 100_000, 1)
            print_row(name, *times, f"{duration(ours)}, {ours / by_hand:.2f}×")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fit"]:
        fit_once(sys.argv[2])
    else:
        print_models(sys.argv[1:] or list(OBSERVATIONS))
        print_peers()
