"""Kinds of eruption at Old Faithful in August 1985, with the number of kinds chosen by BIC."""

from pathlib import Path

import numpy as np

import hilbert

HERE = Path(__file__).parent
eruptions = np.loadtxt(HERE / "data" / "geyser.csv", delimiter=",", skiprows=1)
kinds = hilbert.load(HERE / "OldFaithful.hb").kinds

results = [kinds(eruptions, states) for states in (2, 3)]
for fit, shares in results:
    print(f"{len(shares)} states: log-likelihood {fit.logLikelihood:.3f}, BIC {fit.bic:.1f}")

fit, shares = min(results, key=lambda result: result.fit.bic)
for state, ((wait, duration), share, moves) in enumerate(zip(fit.means, shares, fit.transition, strict=True)):
    print(
        f"state {state}: {share:.0%} of eruptions, wait {wait:.0f} min, last {duration:.1f} min, next", moves.round(2)
    )
