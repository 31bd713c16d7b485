-- Quiet and active periods in the yearly count of major earthquakes.

open Prelude.HiddenMarkov
open Prelude.Optimize

-- Fits Poisson regimes, decodes the regime of each year, and gives the count to expect in each year ahead.
fn regimes(counts: [T], states: [], yearsAhead: [] ≔ 3) ↦
  let fit ≔ fitPoisson(counts, states), ahead ≔ forecast(logEmOf(fit, counts), fit.transition, fit.start, yearsAhead)
  in { fit, path ≔ decode(fit, counts).path, expected ≔ ahead @ fit.rates }

-- The same model from its likelihood, for a chain that starts in its stationary distribution. It has standard errors.
fn stationaryRegimes(counts: [T], rates: [S]) ↦
  let ℓ(p) ≔ logLikelihood(distributionLogEm(counts, Poisson(p.λ)), p.moves, stationary(p.moves))
  in maximumLikelihood(ℓ, { λ ≔ rates, moves ≔ 0.3 / S + 0.7 · identity(S) }, atLeast ≔ { λ ≔ 0 },
                       within ≔ { λ ≔ Ordered, moves ≔ Simplex })
