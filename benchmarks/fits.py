"""Fits of time series and of users' own likelihoods, beside methods that were written for each model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from in_r import InR
from measuring import Workload
from scipy import optimize, sparse, special
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.statespace.structural import UnobservedComponents

import hilbert

HERE = Path(__file__).parent
DATA = HERE.parent / "examples" / "data"
MODELS = hilbert.load(HERE / "models" / "Fits.hb")
# Differencing first is each peer's quickest way to this likelihood.
AIRLINE_IN_R = (
    "arima(diff(diff(y), 12), c(0, 0, 1), list(order = c(0, 0, 1), period = 12), include.mean = FALSE)$loglik"
)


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
    peers = {
        "Newton in NumPy": lambda: newton(x, y),
        "R": InR("glm.fit(x, y, family = binomial())", "coef(answer)", x=x, y=y),
    }
    return Workload(lambda: MODELS.logistic(x, y).at, peers, 1e-6)


def trend() -> Workload:
    flow = np.loadtxt(DATA / "nile.csv", delimiter=",", skiprows=1)[:, 1]
    model = UnobservedComponents(flow, "lltrend", use_exact_diffuse=True)
    # The peers stop a little short of the top, so the variances are compared as shares of the data's.
    peers = {
        "statsmodels": lambda: model.fit(disp=False).params / flow.var(),
        "R": InR('StructTS(flow, "trend")', "answer$coef[c(3, 1, 2)] / var(flow)", flow=flow),
    }
    return Workload(lambda: MODELS.trend(flow).at / flow.var(), peers, 0.02)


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


def peer_airline(y: np.ndarray) -> float:
    model = SARIMAX(y, order=(0, 1, 1), seasonal_order=(0, 1, 1, 12), simple_differencing=True, concentrate_scale=True)
    return float(model.fit(disp=0).llf)


def airline() -> Workload:
    y = np.log(pd.read_csv(DATA / "airline.csv").value.to_numpy())
    return Workload(
        lambda: MODELS.fitArima(y, [0, 1, 1], [0, 1, 1], 12).logLikelihood,
        {"statsmodels": lambda: peer_airline(y), "R": InR(AIRLINE_IN_R, y=y)},
        1e-5,
    )


def many_airlines() -> Workload:
    y = np.log(pd.read_csv(DATA / "airline.csv").value.to_numpy())
    noisy = y + np.random.default_rng(0).normal(0, 0.01, (100, len(y)))
    peers = {
        "statsmodels": lambda: [peer_airline(y) for y in noisy],
        "R": InR(f"apply(noisy, 1, function(y) {AIRLINE_IN_R})", noisy=noisy),
    }
    return Workload(lambda: MODELS.airlines(noisy), peers, 1e-4)


def seat_belts() -> Workload:
    roads = pd.read_csv(DATA / "seatbelts.csv")
    y, x = np.log(roads.drivers.to_numpy()), roads[["law"]].to_numpy(float)

    def peer() -> float:
        model = UnobservedComponents(y, "llevel", seasonal=12, exog=x, mle_regression=False, use_exact_diffuse=True)
        # It counts ½ ln 2π against each of the 13 diffuse states.
        return float(model.fit(disp=0).llf + 13 * np.log(2 * np.pi) / 2)

    return Workload(lambda: MODELS.fitStructural(y, period=12, x=x).logLikelihood, {"statsmodels": peer}, 1e-4)
