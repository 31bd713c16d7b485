"""Decodes Old Faithful and filters the Nile, with every loop in machine code."""

import textwrap
from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent
demo = hilbert.load(HERE / "Demo.hb", engine="native")

waiting, _ = np.loadtxt(HERE / "data" / "geyser.csv", delimiter=",", skiprows=1, unpack=True)
geyser = demo.regimes(waiting)
print(f"Old Faithful: {len(waiting)} waits, short (.) or long (|); log-likelihood {geyser.logLikelihood:.2f}")
print(textwrap.fill("".join(".|"[state] for state in geyser.state), 100))
print(f"{np.sum(np.maximum(geyser.long, 1 - geyser.long) > 0.95)} of them are more than 95% certain")

year, flow = np.loadtxt(HERE / "data" / "nile.csv", delimiter=",", skiprows=1, unpack=True)
level = demo.levels(flow)
print("\nThe Nile at Aswan\nyear  flow  filtered level")
for t in range(0, len(year), 11):
    print(f"{year[t]:.0f}  {flow[t]:4.0f}  {level[t]:7.2f}")
