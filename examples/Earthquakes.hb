-- Quiet and active periods in the yearly count of major earthquakes.

open Prelude.HiddenMarkov

-- Fits Poisson regimes, decodes the regime of each year, and gives the count to expect in each year ahead.
fn regimes(counts: [T], states: [], yearsAhead: [] ≔ 3) ↦
  let fit ≔ fitPoisson(counts, states), ahead ≔ forecast(logEmOf(fit, counts), fit.transition, fit.start, yearsAhead)
  in { fit, path ≔ decode(fit, counts).path, expected ≔ ahead @ fit.rates }
