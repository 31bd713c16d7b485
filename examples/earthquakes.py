"""Zucchini and MacDonald's three regimes in the yearly count of major earthquakes, 1900–2006."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent
years, counts = np.loadtxt(HERE / "data" / "earthquakes.csv", delimiter=",", skiprows=1, dtype=int, unpack=True)
models = hilbert.load(HERE / "Earthquakes.hb")
fit, path, expected = models.regimes(counts, states=3)

print("rates", *(f"{rate:.3f}" for rate in fit.rates))
print(f"log-likelihood {fit.logLikelihood:.3f}")
for spell in np.split(np.arange(len(years)), np.flatnonzero(np.diff(path)) + 1):
    print(f"{years[spell[0]]}-{years[spell[-1]]}", ["quiet", "middling", "active"][path[spell[0]]])
for year, count in enumerate(expected, years[-1] + 1):
    print(f"expected in {year}: {count:.1f}")

print("\nA stationary chain, by maximum likelihood", models.stationaryRegimes(counts, fit.rates), sep="\n")
