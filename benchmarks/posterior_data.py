"""The data of each posterior in posteriors.py. It needs only NumPy, so the peers' environment can import it too."""

from pathlib import Path
from typing import Any

import numpy as np

TITLES = {
    "schools": "eight schools",
    "trend": "a trend in uncentred years",
    "logistic": "logistic regression, 1,000 rows",
    "groups": "85 groups, 919 rows",
    "garch": "GARCH(1, 1), 1,859 days",
    "regimes": "an HMM, 500 steps",
    "process": "a Gaussian process, 40 points",
    "items": "item response, 200 × 20",
    "areas": "counts in 10,000 areas",
}


def data_of(name: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)

    def coins(logits: Any) -> Any:
        return 1.0 * (rng.logistic(size=logits.shape) < logits)

    match name:
        case "schools":
            return {
                "y": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
                "sigma": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
            }
        case "trend":
            years = np.arange(1950.0, 2012)
            return {"x": years, "y": rng.normal(0.02 * years - 30, 1)}
        case "logistic":
            x = rng.normal(size=(1000, 25)) + 0.5 * rng.normal(size=(1000, 1))
            return {"x": x, "y": coins(x @ rng.normal(0, 0.3, 25))}
        case "groups":
            g = np.concatenate([np.arange(85), rng.choice(85, 834, p=rng.dirichlet(np.ones(85)))])
            x = 1.0 * (rng.random(919) < 0.2)
            return {"g": g, "x": x, "y": rng.normal(1.5 + rng.normal(0, 0.3, 85)[g] - 0.7 * x, 0.75)}
        case "garch":
            days = np.genfromtxt(Path(__file__).parent.parent / "examples/data/dax.csv", delimiter=",", names=True)
            return {"y": 100 * np.diff(np.log(days["close"]))}
        case "regimes":
            return {"y": rng.normal(np.where(np.cumsum(rng.random(500) < 0.15) % 2, 8.0, 4.0), 1)}
        case "process":
            x = np.sort(rng.uniform(0, 10, 40))
            return {"x": x, "y": rng.normal(np.sin(x), 0.3)}
        case "items":
            return {"y": coins(rng.lognormal(0, 0.3, 20) * (rng.normal(size=(200, 1)) - rng.normal(size=20)))}
    return {"y": 1.0 * rng.poisson(rng.lognormal(2, 0.7, 10_000))}
