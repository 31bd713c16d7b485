"""Time and peak memory of Prelude.Survival as a study grows, with late entry, strata, sampling weights and clusters.

Words on the command line choose the rows.
"""

import sys
from functools import cache, partial
from typing import Any

import numpy as np
from measuring import Call, best_times, duration, megabytes, peak_megabytes, print_header, print_row

import hilbert

SURVIVAL = hilbert.load("Prelude.Survival", engine="native")
SIZES = (10**5, 10**6)


@cache
def analyses(n: int) -> dict[str, Call]:
    rng = np.random.default_rng(0)
    x, d, weights = rng.normal(size=(n, 3)), 1.0 * (rng.random(n) < 0.7), rng.random(n) + 0.5
    t, strata = rng.exponential(np.exp(-x[:, 0] / 2)), 1.0 * rng.integers(50, size=n)
    entry, cluster, times = 0.9 * t * rng.random(n), 1.0 * (np.arange(n) // 2), np.linspace(0, 2, 100)
    options: dict[str, Any] = {"entry": entry, "strata": strata, "weights": weights}
    curve = cache(partial(SURVIVAL.kaplanMeier, t, d, entry, weights, group=strata))
    fit = cache(partial(SURVIVAL.cox, t, d, x, cluster=cluster, **options))
    return {
        "kaplanMeier": curve.__wrapped__,
        "bandAt": lambda: SURVIVAL.bandAt(curve(), times),
        "restrictedMean": lambda: SURVIVAL.restrictedMean(curve(), 2),
        "incidenceAt": partial(SURVIVAL.incidenceAt, t, d * (1 + (x[:, 1] > 0)), times, entry, weights, group=strata),
        "logRank": partial(SURVIVAL.logRank, t, d, x[:, 0] > 0, entry, strata),
        "concordance": partial(SURVIVAL.concordance, t, d, x[:, 0], **options),
        "cox": fit.__wrapped__,
        "coxResiduals": lambda: SURVIVAL.coxResiduals(fit(), t, d, x, **options),
        "proportionalHazards": lambda: SURVIVAL.proportionalHazards(fit(), t, d, x, **options),
        "coxPrediction": lambda: SURVIVAL.coxPrediction(fit(), x[:100], times, strata[:100]),
        "weibullRegression": partial(SURVIVAL.weibullRegression, t, d, x, strata, weights, cluster=cluster),
    }


if __name__ == "__main__":
    print_header("rows, no ties, 3 covariates, 50 strata", "10⁵", "10⁶")
    for name in sys.argv[1:] or analyses(SIZES[0]):
        calls = (analyses(n)[name] for n in SIZES)
        cells = (f"{duration(best_times([call], 0)[0])}, {megabytes(peak_megabytes(call))}" for call in calls)
        print_row(f"`{name}`", *cells)
