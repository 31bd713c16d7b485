"""The North Central Cancer Treatment Group's lung study: curves by sex, the log-rank test, and a Cox table."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent

time, event, age, sex, ecog = np.loadtxt(HERE / "data" / "lung.csv", delimiter=",", skiprows=1, unpack=True)
survival = hilbert.load("Prelude.Survival")
study = hilbert.load(HERE / "Lung.hb").study(time, event, sex, np.column_stack([age, sex, ecog]))

alive = survival.survivalAt(study.curves, 365)
for k, name in enumerate(["men", "women"]):
    print(f"{name}: median {study.curves.median[k]:.0f} days, {alive[k]:.1%} alive at one year")
print(f"log-rank chi-square {study.difference.statistic:.2f}, p = {study.difference.pValue:.4f}")

fit = study.fit
print("      hazard ratio, 95% band  p")
for k, name in enumerate(["age", "sex", "ecog"]):
    print(f"{name:5} {fit.hazardRatio[k]:.3f} ({fit.lower[k]:.3f} to {fit.upper[k]:.3f})  {fit.pValue[k]:.2g}")
print(f"concordance {fit.concordance:.3f}; test of proportional hazards, p = {study.trend.pValue:.2f}")
print(f"a woman of 60 with no symptoms: {survival.coxSurvival(fit, [60, 2, 0], [365])[0, 0]:.1%} alive at one year")
