"""Times warm fits of Prelude.TimeSeries beside statsmodels, checks that they agree, and prints a Markdown table."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Workload, best_times, duration, print_header, print_row
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.statespace.structural import UnobservedComponents

import hilbert

DATA = Path(__file__).parent.parent / "examples" / "data"
SOURCE = """
open Prelude.TimeSeries
fn airlines(all: [N, T]) ↦ [fitArima(y, [0, 1, 1], [0, 1, 1], 12).logLikelihood for y in all]
"""
series = hilbert.loads(SOURCE, engine="native")


def peer_airline(y: np.ndarray) -> float:
    """Differencing first is statsmodels' quickest way to this likelihood."""
    model = SARIMAX(y, order=(0, 1, 1), seasonal_order=(0, 1, 1, 12), simple_differencing=True, concentrate_scale=True)
    return float(model.fit(disp=0).llf)


def airline() -> Workload:
    y = np.log(pd.read_csv(DATA / "airline.csv").value.to_numpy())
    return Workload(
        lambda: series.fitArima(y, [0, 1, 1], [0, 1, 1], 12).logLikelihood,
        {"statsmodels": lambda: peer_airline(y)},
        1e-5,
    )


def many_airlines() -> Workload:
    y = np.log(pd.read_csv(DATA / "airline.csv").value.to_numpy())
    noisy = y + np.random.default_rng(0).normal(0, 0.01, (100, len(y)))
    return Workload(lambda: series.airlines(noisy), {"statsmodels": lambda: [peer_airline(y) for y in noisy]}, 1e-4)


def seat_belts() -> Workload:
    roads = pd.read_csv(DATA / "seatbelts.csv")
    y, x = np.log(roads.drivers.to_numpy()), roads[["law"]].to_numpy(float)

    def peer() -> float:
        model = UnobservedComponents(y, "llevel", seasonal=12, exog=x, mle_regression=False, use_exact_diffuse=True)
        # It counts ½ ln 2π against each of the 13 diffuse states.
        return float(model.fit(disp=0).llf + 13 * np.log(2 * np.pi) / 2)

    return Workload(lambda: series.fitStructural(y, period=12, x=x).logLikelihood, {"statsmodels": peer}, 1e-4)


ROWS = [
    ("`fitArima`, the airline model", airline),
    ("`fitArima`, 100 such series in one comprehension", many_airlines),
    ("`fitStructural`, 192 months with a regressor", seat_belts),
]


def main() -> None:
    warnings.simplefilter("ignore")
    print_header("workload", "Hilbert", "statsmodels", "ratio")
    for title, make in ROWS:
        ours, peers, tolerance = make()
        theirs = -time.perf_counter()
        expected = peers["statsmodels"]()
        theirs += time.perf_counter()
        np.testing.assert_allclose(ours(), expected, tolerance, err_msg=title)
        # A peer that takes seconds is timed once.
        mine, *again = best_times([ours, *([peers["statsmodels"]] if theirs < 3 else [])])
        theirs = min([theirs, *again])
        print_row(title, duration(mine), duration(theirs), f"{theirs / mine:.1f}×")


if __name__ == "__main__":
    main()
