"""Stanford heart transplants: a covariate that changes during follow-up, and the bias of ignoring that."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent

rows = np.loadtxt(HERE / "data" / "heart.csv", delimiter=",", skiprows=1)
entry, time, event = rows[:, :3].T
fits = hilbert.load(HERE / "Heart.hb").transplantEffect(entry, time, event, rows[:, 3:])

for title, fit in (("transplant from the day it happened", fits.timeVarying), ("from day one (biased)", fits.naive)):
    print(f"{title}: hazard ratio, 95% band")
    for k, name in enumerate(["age", "surgery", "transplant"]):
        print(f"  {name:10} {fit.hazardRatio[k]:.3f} ({fit.lower[k]:.3f} to {fit.upper[k]:.3f})")
