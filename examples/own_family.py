"""Fits Old Faithful's waiting times with an emission family that is defined in OwnFamily.hb."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent
waits = np.loadtxt(HERE / "data" / "geyser.csv", delimiter=",", skiprows=1, usecols=0)
fit = hilbert.load(HERE / "OwnFamily.hb").fitWald(waits, states=2)

print(f"log-likelihood {fit.logLikelihood:.3f}, AIC {fit.aic:.1f}")
for mean, shape in sorted(zip(*fit.emission, strict=True)):
    print(f"mean wait {mean:.1f} min, shape {shape:.0f}")
