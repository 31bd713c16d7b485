"""Gas used in the United Kingdom, 1960–1986: two models, compared on the years that neither has seen."""

from pathlib import Path

import numpy as np
import pandas as pd

import hilbert

HERE = Path(__file__).parent

table = pd.read_csv(HERE / "data" / "gas.csv")
gas = pd.Series(np.log(table.gas.to_numpy()), pd.PeriodIndex(table.quarter, freq="Q"))
past, future = gas[:"1983"], gas["1984":]

series = hilbert.load("Prelude.TimeSeries")
structural = series.fitStructural(past, slope=True, period=4)
arima = series.fitArima(past, [0, 1, 2], [0, 1, 1], 4)

for name, fit in (("structural", structural), ("ARIMA", arima)):
    ahead = series.forecastSeries(fit, len(future))
    inside = (ahead.lower < future) & (future < ahead.upper)
    print(f"── {name} ──\n{fit}\n")
    print(f"Ljung–Box on 12 lags: p = {series.ljungBox(fit.residuals, 12, fitted=3).pValue:.2f}")
    print(f"the largest residual is in {past.index[np.nanargmax(abs(fit.residuals))]}")
    print(f"1984–1986: {np.mean(abs(ahead.mean - future)):.1%} out on average, {inside.sum()} of 12 in the 95% band\n")
