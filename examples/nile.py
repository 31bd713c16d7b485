"""The Nile at Aswan, 1871–1970: Durbin and Koopman's local level fit, and a forecast."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent

year, flow = np.loadtxt(HERE / "data" / "nile.csv", delimiter=",", skiprows=1, unpack=True)
river = hilbert.load(HERE / "Nile.hb").river(flow, years=3)

print(f"measurement variance {river.r:.0f}, level variance {river.q:.0f}")
print("year  flow  level, 95% band")
for t in range(0, len(year), 9):
    print(f"{year[t]:.0f}  {flow[t]:4.0f}  {river.level[t]:4.0f} ± {river.margin[t]:.0f}")
print(f"the level fell fastest into {year[1 + np.diff(river.level).argmin()]:.0f}")
for ahead, (mean, margin) in enumerate(zip(river.forecast, river.forecastMargin, strict=True), 1):
    print(f"forecast for {year[-1] + ahead:.0f}: {mean:.0f} ± {margin:.0f}")
