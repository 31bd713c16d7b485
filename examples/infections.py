"""Interferon against the infections of chronic granulomatous disease: an event that recurs, from a raw file."""

from pathlib import Path

import pandas as pd

from hilbert.prelude import Survival

rows = pd.read_csv(Path(__file__).parent / "data" / "cgd.csv")

first = rows[rows.entry == 0]
curves = Survival.kaplanMeier(first.time, first.event, group=first.treat)
print("Days before the first infection, of the first 300:", Survival.restrictedMean(curves, 300), sep="\n", end="\n\n")

# Andersen and Gill's model counts every infection. Those of one patient are not independent.
data = rows.time, rows.event, rows[["treat", "inherit", "age"]]
fit = Survival.cox(*data, entry=rows.entry, strata=rows.hospital, cluster=rows.id)
trend = Survival.proportionalHazards(fit, *data, entry=rows.entry, strata=rows.hospital)
print(fit, end="\n\n")
print(f"interferon: rate ratio {fit.hazardRatio[0]:.3f} ({fit.lower[0]:.3f} to {fit.upper[0]:.3f})")
print(f"proportional hazards: p = {trend.overall.pValue:.2f}")
