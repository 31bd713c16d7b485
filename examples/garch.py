"""A likelihood of your own, fitted with Prelude.Optimize. The returns are simulated, so the true values are known."""

from pathlib import Path

import numpy as np

import hilbert

DAYS, OMEGA, ALPHA, BETA = 5000, 2e-6, 0.08, 0.9

returns = np.random.default_rng(1).normal(size=DAYS)
variance = OMEGA / (1 - ALPHA - BETA)
for day in range(DAYS):
    returns[day] *= np.sqrt(variance)
    variance = OMEGA + ALPHA * returns[day] ** 2 + BETA * variance

fit = hilbert.load(Path(__file__).parent / "Garch.hb").fit(returns)

print(f"simulated: {DAYS} daily returns, with ω = {OMEGA}, α = {ALPHA} and β = {BETA}")
print(fit)
