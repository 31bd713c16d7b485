"""Times what a script waits for, from importing a library to the end of its third call, in a new process each time.

Each side gives one number of its answer, and the two must agree. Words on the command line keep only the rows whose
titles hold one of them.
"""

import compileall
import functools
import itertools
import logging
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
CALLS, RESTARTS = 3, 10
# The peers stop their searches early, and statsmodels has only nearly a diffuse start.
AGREEMENT = 0.01
Call = Callable[[], Any]
Pair = tuple[Call, Call]
Row = tuple[str, str, Callable[[], Pair]]


def dataset(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "examples" / "data" / f"{name}.csv")


def ours(module: str, name: str, compared: Callable[[Any], float], *arguments: Any) -> Call:
    def call() -> float:
        import hilbert.prelude

        return compared(getattr(getattr(hilbert.prelude, module), name)(*arguments))

    return call


def first_coefficient(fit: Any) -> float:
    return float(fit.coef[0])


def log_likelihood(fit: Any) -> float:
    return float(fit.logLikelihood)


def kaplan_meier() -> Pair:
    lung = dataset("lung")

    def peer() -> Any:
        from statsmodels.duration.survfunc import SurvfuncRight

        return SurvfuncRight(lung.time, lung.event).surv_prob[-1]

    return ours("Survival", "kaplanMeier", lambda curve: curve.survival[-1], lung.time, lung.event), peer


def small_cox() -> Pair:
    lung = dataset("lung")
    covariates = lung[["age", "sex", "ecog"]]

    def peer() -> Any:
        from statsmodels.duration.hazard_regression import PHReg

        return PHReg(lung.time, covariates, status=lung.event, ties="efron").fit().params[0]

    return ours("Survival", "cox", first_coefficient, lung.time, lung.event, covariates), peer


def large_cox() -> Pair:
    rng = np.random.default_rng(1)
    covariates = rng.standard_normal((100_000, 10))
    days = np.ceil(rng.exponential(365 / np.exp(covariates @ np.full(10, 0.1))))
    events = rng.binomial(1, 0.7, len(days)).astype(np.int32)

    def peer() -> Any:
        from survival.regression import coxph_fit

        return coxph_fit(days, events, covariates).coefficients[0]

    return ours("Survival", "cox", first_coefficient, days, events, covariates), peer


def restarted(model: str, series: Any, **options: str) -> Call:
    def peer() -> float:
        from hmmlearn import hmm

        options.update(implementation="scaling")
        models = (getattr(hmm, model)(3, n_iter=500, tol=1e-4, random_state=k, **options) for k in range(RESTARTS))
        return max(each.fit(series).score(series) for each in models)

    return peer


def gaussian() -> Pair:
    eruptions = dataset("geyser").to_numpy()
    peer = restarted("GaussianHMM", eruptions, covariance_type="full")
    return ours("HiddenMarkov", "fitGaussian", log_likelihood, eruptions, 3), peer


def poisson() -> Pair:
    counts = dataset("earthquakes")["count"].to_numpy()
    return ours("HiddenMarkov", "fitPoisson", log_likelihood, counts, 3), restarted("PoissonHMM", counts[:, None])


def local_level() -> Pair:
    flow = dataset("nile").flow.to_numpy(float)

    def peer() -> Any:
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        return UnobservedComponents(flow, level="local level").fit(disp=False).params[0]

    return ours("Kalman", "fitLocalLevel", lambda fit: fit.r, flow), peer


def smoother() -> Pair:
    rng = np.random.default_rng(1)
    readings, sensors, unit = rng.standard_normal((10_000, 2)), rng.standard_normal((2, 4)), np.eye(4)

    def peer() -> Any:
        from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

        model = KalmanSmoother(2, 4, transition=0.9 * unit, design=sensors, obs_cov=np.eye(2))
        model["selection"] = model["state_cov"] = unit
        model.bind(readings)
        model.initialize_known(np.zeros(4), unit)
        return model.smooth().smoothed_state[0, 100]

    system = 0.9 * unit, sensors, unit, np.eye(2), np.zeros(4), unit
    return ours("Kalman", "kalmanSmooth", lambda states: states.means[100, 0], readings, *system), peer


def fitted(file: str, name: str, compared: Callable[[Any], float], *arguments: Any) -> Call:
    def call() -> float:
        import hilbert

        return compared(getattr(hilbert.load(ROOT / file), name)(*arguments))

    return call


def logistic() -> Pair:
    lung = dataset("lung")
    covariates = lung[["age", "sex", "ecog"]].assign(constant=1.0)

    def peer() -> Any:
        from statsmodels.discrete.discrete_model import Logit

        return Logit(lung.event, covariates).fit(disp=False).bse.iloc[0]

    return fitted("benchmarks/models/Fits.hb", "logistic", lambda fit: fit.stdErr[0], covariates, lung.event), peer


def trend() -> Pair:
    flow = dataset("nile").flow.to_numpy(float)

    def peer() -> Any:
        from statsmodels.tsa.statespace.structural import UnobservedComponents

        fit = UnobservedComponents(flow, level="local linear trend").fit(disp=False)
        assert fit.bse[0] > 0
        return fit.params[0]

    return fitted("benchmarks/models/Fits.hb", "trend", lambda fit: fit.at.noise, flow), peer


def garch() -> Pair:
    returns = 100 * np.diff(np.log(dataset("dax").close.to_numpy()))

    def peer() -> Any:
        import jax
        from scipy.optimize import minimize

        jax.config.update("jax_enable_x64", True)

        def loss(p: Any) -> Any:
            h = jax.lax.scan(lambda h, r: (p[0] + p[1] * r**2 + p[2] * h, h), returns.var(), returns)[1]
            return (jax.numpy.log(h) + returns**2 / h).sum() / 2

        slope = jax.jit(jax.value_and_grad(loss))
        best = minimize(slope, [0.1, 0.1, 0.8], jac=True, bounds=[(1e-9, 1)] * 3, tol=1e-12)
        return np.linalg.inv(jax.jit(jax.hessian(loss))(best.x))[1, 1] ** 0.5

    return fitted("examples/Garch.hb", "fit", lambda fit: fit.stdErr.α, returns), peer


def another_model() -> Pair:
    def call() -> Any:
        import hilbert

        source = "open Prelude.Optimize  fn f(y) ↦ maximumLikelihood(μ ↦ −sum((y − μ)²), 0)"
        return hilbert.loads(source).f([1, 2, 4]).at

    return call, call


ROWS: list[Row] = [
    ("`kaplanMeier`, 227 patients", "statsmodels", kaplan_meier),
    ("`cox`, 227 × 3", "statsmodels", small_cox),
    ("`cox`, 10⁵ × 10", "survival", large_cox),
    ("`fitGaussian`, 299 × 2, 3 states", "hmmlearn", gaussian),
    ("`fitPoisson`, 107 counts, 3 states", "hmmlearn", poisson),
    ("`fitLocalLevel`, 100 years", "statsmodels", local_level),
    ("`kalmanSmooth`, 10⁴ steps, 4 states", "statsmodels", smoother),
]
# These likelihoods are a user's own. Each is fitted once, with its standard errors.
FITS: list[Row] = [
    ("logistic regression, 227 × 4", "statsmodels", logistic),
    ("GARCH(1, 1), 1,859 days", "JAX", garch),
    ("level and slope through `kalmanFilter`, 100 years", "statsmodels", trend),
]
SCRIPTS = [*(script for *_, script in ROWS + FITS), another_model]


class Run(NamedTuple):
    seconds: float
    cores: float
    answer: float


def time_here(row: int, side: int) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    call, start, used = SCRIPTS[row]()[side], time.perf_counter(), time.process_time()
    answers = [call() for _ in range(CALLS if row < len(ROWS) else 1)]
    print(elapsed := time.perf_counter() - start, (time.process_time() - used) / elapsed, float(answers[-1]))


def time_afresh(row: int, side: int, cache: str) -> Run:
    command = [sys.executable, __file__, "--child", str(row), str(side)]
    return Run(*map(float, subprocess.check_output(command, env={**os.environ, "HILBERT_CACHE": cache}).split()))


def attempt(row: int, primed: str | None = None) -> list[Run]:
    """Runs with an empty cache, with a copy of any `primed` one, with what that left there, and last the peer."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as used:
        caches = [empty, used, used] if primed else [empty, empty]
        if primed:
            shutil.copytree(primed, used, dirs_exist_ok=True)
        runs = [*(time_afresh(row, 0, cache) for cache in caches), time_afresh(row, 1, empty)]
    np.testing.assert_allclose([each.answer for each in runs], runs[-1].answer, rtol=AGREEMENT)
    return runs


def main(words: list[str]) -> None:
    # It imports Hilbert, which the processes that are timed must do for themselves.
    from measuring import cores, duration, middle_of_three, print_header, print_row, print_title

    def measured(rows: list[Row], first: int, primed: str | None = None) -> Iterator[tuple[list[str], list[Run]]]:
        for row, (title, peer, _) in enumerate(rows, first):
            if not words or any(word in title for word in words):
                job = functools.partial(attempt, row, primed)
                *mine, theirs = runs = middle_of_three(job, lambda runs: runs[-1].seconds / runs[0].seconds)
                cells = ((duration(each.seconds), f"{theirs.seconds / each.seconds:.1f}×") for each in mine)
                yield [title, f"{peer} {duration(theirs.seconds)}", *itertools.chain(*cells)], runs

    # The peers have their bytecode, as Hilbert has when pip installs it.
    compileall.compile_dir(ROOT / "hilbert", quiet=1)
    print_title("First calls")
    print_header("script", "peer", "empty cache", "ratio", "full cache", "ratio", "cores")
    ratios = []
    for cells, (empty, full, theirs) in measured(ROWS, 0):
        ratios.append((theirs.seconds / empty.seconds, theirs.seconds / full.seconds))
        print_row(*cells, cores(empty.cores, theirs.cores))
    if ratios:
        means = [f"{statistics.geometric_mean(column):.1f}×" for column in zip(*ratios, strict=True)]
        print_row("geometric mean", "", "", means[0], "", means[1], "")
    print_header(
        "likelihood", "peer", "empty cache", "ratio", "after another model", "ratio", "after this one", "ratio"
    )
    with tempfile.TemporaryDirectory() as primed:
        time_afresh(len(SCRIPTS) - 1, 0, primed)
        for cells, _ in measured(FITS, len(ROWS), primed):
            print_row(*cells)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        time_here(*map(int, sys.argv[2:]))
    else:
        main(sys.argv[1:])
