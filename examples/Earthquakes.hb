-- Quiet and active periods in the yearly count of major earthquakes.

open Prelude.HiddenMarkov

-- Fits Poisson regimes, decodes the regime of each year, and gives the count to expect in each year ahead.
fn regimes(counts: [T], states: [], yearsAhead: [] ≔ 3) ↦
  let fit ≔ fitPoisson(counts, states), logEm ≔ poissonLogEm(counts, fit.rates) in
  { fit ≔ fit,
    path ≔ bestPath(logEm, fit.transition, fit.start).path,
    expected ≔ apply(forecast(logEm, fit.transition, fit.start, yearsAhead), fit.rates) }
