"""Times what a script waits for, from importing a library to the end of its third call, in a new process each time.

Words on the command line keep only the rows whose titles hold one of them.
"""

import compileall
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
CALLS, ATTEMPTS, RESTARTS = 3, 2, 10
Call = Callable[[], Any]
Pair = tuple[Call, Call]


def dataset(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "examples" / "data" / f"{name}.csv")


def ours(module: str, name: str, *arguments: Any) -> Call:
    def call() -> Any:
        import hilbert.prelude

        return getattr(getattr(hilbert.prelude, module), name)(*arguments)

    return call


def kaplan_meier() -> Pair:
    lung = dataset("lung")

    def peer() -> Any:
        from statsmodels.duration.survfunc import SurvfuncRight

        return SurvfuncRight(lung.time, lung.event)

    return ours("Survival", "kaplanMeier", lung.time, lung.event), peer


def small_cox() -> Pair:
    lung = dataset("lung")
    covariates = lung[["age", "sex", "ecog"]]

    def peer() -> Any:
        from statsmodels.duration.hazard_regression import PHReg

        return PHReg(lung.time, covariates, status=lung.event, ties="efron").fit()

    return ours("Survival", "cox", lung.time, lung.event, covariates), peer


def large_cox() -> Pair:
    rng = np.random.default_rng(1)
    covariates = rng.standard_normal((100_000, 10))
    days = np.ceil(rng.exponential(365 / np.exp(covariates @ np.full(10, 0.1))))
    events = rng.binomial(1, 0.7, len(days)).astype(np.int32)

    def peer() -> Any:
        from survival.regression import coxph_fit

        return coxph_fit(days, events, covariates)

    return ours("Survival", "cox", days, events, covariates), peer


def restarted(model: str, series: Any, **options: str) -> Call:
    def peer() -> float:
        from hmmlearn import hmm

        options.update(implementation="scaling")
        models = (getattr(hmm, model)(3, n_iter=500, tol=1e-4, random_state=k, **options) for k in range(RESTARTS))
        return max(each.fit(series).score(series) for each in models)

    return peer


def gaussian() -> Pair:
    eruptions = dataset("geyser").to_numpy()
    return ours("HiddenMarkov", "fitGaussian", eruptions, 3), restarted(
        "GaussianHMM", eruptions, covariance_type="full"
    )


def poisson() -> Pair:
    counts = dataset("earthquakes")["count"].to_numpy()
    return ours("HiddenMarkov", "fitPoisson", counts, 3), restarted("PoissonHMM", counts[:, None])


def local_level() -> Pair:
    flow = dataset("nile").flow.to_numpy(float)

    def peer() -> Any:
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        return UnobservedComponents(flow, level="local level").fit(disp=False)

    return ours("Kalman", "fitLocalLevel", flow), peer


def smoother() -> Pair:
    rng = np.random.default_rng(1)
    readings, sensors, unit = rng.standard_normal((10_000, 2)), rng.standard_normal((2, 4)), np.eye(4)

    def peer() -> Any:
        from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

        model = KalmanSmoother(2, 4, transition=0.9 * unit, design=sensors, obs_cov=np.eye(2))
        model["selection"] = model["state_cov"] = unit
        model.bind(readings)
        model.initialize_known(np.zeros(4), unit)
        return model.smooth()

    return ours("Kalman", "kalmanSmooth", readings, 0.9 * unit, sensors, unit, np.eye(2), np.zeros(4), unit), peer


def fitted(file: str, name: str, *arguments: Any) -> Call:
    def call() -> Any:
        import hilbert

        return getattr(hilbert.load(ROOT / file), name)(*arguments)

    return call


def logistic() -> Pair:
    lung = dataset("lung")
    covariates = lung[["age", "sex", "ecog"]].assign(constant=1.0)

    def peer() -> Any:
        from statsmodels.discrete.discrete_model import Logit

        return Logit(lung.event, covariates).fit(disp=False).bse

    return fitted("benchmarks/models/Fits.hb", "logistic", covariates, lung.event), peer


def trend() -> Pair:
    flow = dataset("nile").flow.to_numpy(float)

    def peer() -> Any:
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        return UnobservedComponents(flow, level="local linear trend").fit(disp=False).bse

    return fitted("benchmarks/models/Fits.hb", "trend", flow), peer


def garch() -> Pair:
    returns = 100 * np.diff(np.log(dataset("dax").close.to_numpy()))

    def peer() -> Any:
        import jax
        from scipy.optimize import minimize

        jax.config.update("jax_enable_x64", True)

        def loss(p: Any) -> Any:
            h = jax.lax.scan(lambda h, r: (p[0] + p[1] * r**2 + p[2] * h, h), returns.var(), returns)[1]
            return (jax.numpy.log(h) + returns**2 / h).sum() / 2

        best = minimize(jax.jit(jax.value_and_grad(loss)), [0.1, 0.1, 0.8], jac=True, bounds=[(1e-9, None)] * 3)
        return np.linalg.inv(jax.jit(jax.hessian(loss))(best.x))

    return fitted("examples/Garch.hb", "fit", returns), peer


def another_model() -> Pair:
    def call() -> Any:
        import hilbert

        return hilbert.loads("open Prelude.Optimize  fn f(y) ↦ maximumLikelihood(μ ↦ −sum((y − μ)²), 0)").f([1, 2, 4])

    return call, call


ROWS: list[tuple[str, str, Callable[[], Pair]]] = [
    ("`kaplanMeier`, 227 patients", "statsmodels", kaplan_meier),
    ("`cox`, 227 × 3", "statsmodels", small_cox),
    ("`cox`, 10⁵ × 10", "survival", large_cox),
    ("`fitGaussian`, 299 × 2, 3 states", "hmmlearn", gaussian),
    ("`fitPoisson`, 107 counts, 3 states", "hmmlearn", poisson),
    ("`fitLocalLevel`, 100 years", "statsmodels", local_level),
    ("`kalmanSmooth`, 10⁴ steps, 4 states", "statsmodels", smoother),
]
# These likelihoods are a user's own. Each is fitted once, with its standard errors.
FITS: list[tuple[str, str, Callable[[], Pair]]] = [
    ("logistic regression, 227 × 4", "statsmodels", logistic),
    ("GARCH(1, 1), 1,859 days", "JAX", garch),
    ("level and slope through `kalmanFilter`, 100 years", "statsmodels", trend),
]
SCRIPTS = [*(script for *_, script in ROWS + FITS), another_model]


def time_here(row: int, side: int) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    call, start, used = SCRIPTS[row]()[side], time.perf_counter(), time.process_time()
    for _ in range(CALLS if row < len(ROWS) else 1):
        call()
    print(elapsed := time.perf_counter() - start, (time.process_time() - used) / elapsed)


def time_afresh(row: int, side: int, cache: str) -> tuple[float, ...]:
    """The seconds, and the cores that it kept busy."""
    command = [sys.executable, __file__, "--child", str(row), str(side)]
    return tuple(map(float, subprocess.check_output(command, env={**os.environ, "HILBERT_CACHE": cache}).split()))


def attempt(row: int) -> list[tuple[float, ...]]:
    """With an empty cache, with what that left in it, and the peer."""
    with tempfile.TemporaryDirectory() as cache:
        return [time_afresh(row, side, cache) for side in (0, 0, 1)]


def attempt_fit(row: int) -> list[float]:
    """Times a fit with an empty cache, after another model and after itself, and then its peer."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as used:
        time_afresh(len(SCRIPTS) - 1, 0, used)
        return [time_afresh(row, *how)[0] for how in ((0, empty), (0, used), (0, used), (1, empty))]


def main(words: list[str]) -> None:
    # It imports Hilbert, which the processes that are timed must do for themselves.
    from measuring import cores, duration, print_header, print_row, print_title

    # The peers have their bytecode, as Hilbert has when pip installs it.
    compileall.compile_dir(ROOT / "hilbert", quiet=1)
    print_title("A new process, to its answer")
    print_header("script", "peer", "empty cache", "ratio", "full cache", "ratio", "cores")
    ratios = []
    for row, (title, peer, _) in enumerate(ROWS):
        if not words or any(word in title for word in words):
            attempts = zip(*(attempt(row) for _ in range(ATTEMPTS)), strict=True)
            (empty, our_cores), (full, _), (theirs, their_cores) = map(min, attempts)
            ratios.append((theirs / empty, theirs / full))
            cells = (cell for mine in (empty, full) for cell in (duration(mine), f"{theirs / mine:.1f}×"))
            print_row(title, f"{peer} {duration(theirs)}", *cells, cores(our_cores, their_cores))
    if ratios:
        empty, full = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"\nGeometric means: {empty:.1f}× with an empty cache, and {full:.1f}× with a full one")
    print_title("A new process, to the estimates of your own likelihood")
    print_header(
        "likelihood", "peer", "empty cache", "ratio", "after another model", "ratio", "after this one", "ratio"
    )
    for row, (title, peer, _) in enumerate(FITS, len(ROWS)):
        if not words or any(word in title for word in words):
            *times, theirs = map(min, zip(*(attempt_fit(row) for _ in range(ATTEMPTS)), strict=True))
            cells = (cell for mine in times for cell in (duration(mine), f"{theirs / mine:.1f}×"))
            print_row(title, f"{peer} {duration(theirs)}", *cells)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        time_here(*map(int, sys.argv[2:]))
    else:
        main(sys.argv[1:])
