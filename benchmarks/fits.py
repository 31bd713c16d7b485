"""Times fits of users' own likelihoods, beside methods that were written for each model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Workload, best_times, duration, print_header, print_row
from scipy import optimize, sparse, special
from statsmodels.tsa.statespace.structural import UnobservedComponents

import hilbert

HERE = Path(__file__).parent
MODELS = hilbert.load(HERE / "models" / "Fits.hb", engine="native")


def newton(x: Any, y: Any) -> Any:
    coefficients, step = np.zeros(x.shape[1]), np.inf
    while np.abs(step).max() > 1e-8:
        chance = special.expit(x @ coefficients)
        step = np.linalg.solve(x.T * (chance * (1 - chance)) @ x, x.T @ (y - chance))
        coefficients += step
    return coefficients


def logistic(rows: int) -> Workload:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 50))
    y = 1.0 * (rng.random(rows) < special.expit(x @ rng.normal(0, 0.2, 50)))
    return Workload(lambda: MODELS.logistic(x, y).at, {"Newton's method in NumPy": lambda: newton(x, y)}, 1e-6)


def trend() -> Workload:
    flow = np.loadtxt(HERE.parent / "examples" / "data" / "nile.csv", delimiter=",", skiprows=1)[:, 1]
    model = UnobservedComponents(flow, "lltrend", use_exact_diffuse=True)
    return Workload(lambda: MODELS.trend(flow).at, {"statsmodels": lambda: model.fit(disp=False).params}, 0.05)


def many_features(rows: int = 50_000, count: int = 5000) -> Workload:
    rng = np.random.default_rng(0)
    features = rng.integers(count, size=(rows, 10))
    x = sparse.csr_array((np.ones(features.size), (np.repeat(np.arange(rows), 10), features.ravel())))
    y = 1.0 * (rng.random(rows) < special.expit(x @ rng.normal(0, 0.3, count)))

    def loss(coefficients: Any) -> tuple[float, Any]:
        odds = x @ coefficients
        value = np.logaddexp(0, odds).sum() - y @ odds + coefficients @ coefficients / 2
        return value, x.T @ (special.expit(odds) - y) + coefficients

    def by_scipy() -> Any:
        return optimize.minimize(loss, np.zeros(count), method="L-BFGS-B", jac=True, tol=1e-14).x

    return Workload(lambda: MODELS.sparse(features, y, count).at, {"SciPy's L-BFGS-B": by_scipy}, 1e-5)


def workloads() -> Iterator[tuple[str, Workload]]:
    yield "logistic, 5,000 × 50", logistic(5000)
    yield "logistic, 100,000 × 50", logistic(100_000)
    yield "5,000 features, 50,000 rows", many_features()
    yield "a trend through `kalmanFilter`, 100 steps", trend()


if __name__ == "__main__":
    print_header("fit", "Hilbert", "peer", "its time")
    for title, workload in workloads():
        ((name, peer),) = workload.peers.items()
        answer = peer()
        np.testing.assert_allclose(workload.ours(), answer, rtol=0, atol=workload.tolerance * np.abs(answer).max())
        ours, theirs = best_times([workload.ours, peer], 1)
        print_row(title, duration(ours), name, duration(theirs))
